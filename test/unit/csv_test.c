/*
 * csv_test.c
 *		The vector kernels against the baseline, and quick conversions against the input functions.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "expr/cast.h"
#include "format/csv/convert.h"
#include "vector/hash.h"

#define MOST_BYTES 700

typedef struct Splitting
{
	SplitState state;
	uint32_t edges[MOST_BYTES + SPLIT_SLACK];
	uint32_t ends[MOST_BYTES + SPLIT_SLACK];
} Splitting;

static uint64_t
below(uint64_t bound)
{
	static uint64_t counter;

	return hash_word(++counter) % bound;
}

static void
split_in_two(const char *text, uint32_t middle, uint32_t size, CsvSyntax syntax, Splitting *out)
{
	out->state = (SplitState){.edges = out->edges, .ends = out->ends, .may_open = true};
	split_kernels()->split(text, 0, middle, syntax, &out->state);
	split_kernels()->split(text, middle, size, syntax, &out->state);
}

static void
test_every_instruction_set_splits_alike(void **unused)
{
	static const char *const pieces[] = {",", "\n", "ab", ",\"x,\n\"\"\",", "\"", "\r"};
	static Splitting expected;
	static Splitting actual;

	for (int round = 0; round < 3000; round++)
	{
		char quote = round % 5 ? '"' : '\0';
		CsvSyntax syntax = {',', '\n', quote, quote};
		size_t kinds = 1 + below(LENGTH_OF(pieces));
		char text[MOST_BYTES + 16];
		uint32_t size = 0;

		for (uint32_t wanted = below(MOST_BYTES - 16); size < wanted;)
			size = stpcpy(text + size, pieces[below(kinds)]) - text;
		cpu_isa = ISA_BASELINE;
		split_in_two(text, 0, size, syntax, &expected);
		for (; cpu_isa <= cpu_best_isa(); cpu_isa++)
		{
			split_in_two(text, below(size + 1), size, syntax, &actual);
			assert_int_equal(actual.state.edge_count, expected.state.edge_count);
			assert_int_equal(actual.state.end_count, expected.state.end_count);
			assert_memory_equal(actual.edges, expected.edges, expected.state.edge_count * 4);
			assert_memory_equal(actual.ends, expected.ends, expected.state.end_count * 4);
			assert_int_equal(actual.state.is_quoted, expected.state.is_quoted);
			assert_int_equal(actual.state.has_quote, expected.state.has_quote);
			assert_int_equal(actual.state.has_stray_quote, expected.state.has_stray_quote);
			assert_int_equal(split_kernels()->count_is_odd(text, size, quote),
							 expected.state.is_quoted);
		}
	}
	cpu_isa = cpu_best_isa();
}

/* A spelling with a few bytes changed, cut anywhere, and followed by more that looks like it. */
static CsvField
make_field(const char *model, char *text)
{
	size_t length = strlen(model);

	for (size_t i = 0; i < 2 * MEMORY_SLACK; i++)
		text[i] = model[i % length];
	for (int changes = (int) below(4); changes > 0; changes--)
		text[below(length)] = "01234567890099-.: /\xb0"[below(20)];
	return (CsvField){text, below(2) ? length : below(length + 1)};
}

static bool
convert_quickly(CsvField field, DataType type, bool as_decimals, Arena *arena, Cell *out)
{
	Vector vector = vector_create(type, 1, arena);
	uint32_t left;

	TRY(as_decimals ? csv_convert_decimals(&field, 1, type, &vector)
					: csv_convert_usual(&field, 1, type, &vector, &left) == 0);
	vector = vector_canonical(&vector, type, 1, arena);
	*out = vector_cell(&vector, 0);
	return true;
}

static void
test_quick_conversions_agree_with_input_functions(void **unused)
{
	const struct
	{
		DataType type;
		const char *model;
	} cases[] = {
		{type_plain(TYPE_INT2), "-32768"},
		{type_plain(TYPE_INT4), "2147483647"},
		{type_plain(TYPE_INT8), "9223372036854775807"},
		{type_plain(TYPE_FLOAT8), "-1234567.890123456"},
		{type_plain(TYPE_NUMERIC), "-0.000"},
		{type_plain(TYPE_NUMERIC), "1234567890123456.789"},
		{type_numeric(6, 2), "9999.99"},
		{type_numeric(30, 12), "123456789.5"},
		{type_plain(TYPE_DATE), "2000-02-29"},
		{type_plain(TYPE_TIMESTAMP), "1999-12-31 23:59:59.1234567"},
	};
	Arena arena = {.memory = memory_create(NULL, "test", MEMORY_UNLIMITED)};
	const Environment *environment;
	Error err;

	assert_true(environment_create(NULL, arena.memory, &environment, &err));
	for (size_t i = 0; i < LENGTH_OF(cases); i++)
	{
		DataType type = cases[i].type;
		int converted = 0;

		for (int round = 0; round < 10000; round++, arena_reset(&arena))
		{
			char text[2 * MEMORY_SLACK];
			CsvField field = make_field(cases[i].model, text);
			ProtobufCBinaryData bytes;
			Cell expected;
			Cell actual;

			if (!convert_quickly(field, type, type.id == TYPE_NUMERIC && round % 2, &arena,
								 &actual))
				continue;
			converted++;
			assert_true(cast_parse(text, field.length, type, environment, &arena, &expected, &err));
			bytes = cell_bytes(&expected, type_layout(type));
			assert_int_equal(cell_bytes(&actual, type_layout(type)).len, bytes.len);
			assert_memory_equal(cell_bytes(&actual, type_layout(type)).data, bytes.data, bytes.len);
		}
		assert_true(converted > 100);
	}
	memory_destroy(arena.memory);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_instruction_set_splits_alike),
		cmocka_unit_test(test_quick_conversions_agree_with_input_functions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
