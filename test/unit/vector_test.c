/*
 * vector_test.c
 *		Vector kernels in each instruction set, keys, and numerics as text.
 */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proto/decimal.h"
#include "vector/hash.h"
#include "vector/vector.h"
#include "vector/vector_kernels.h"

static Arena arena;

static uint64_t
next_random(void)
{
	static uint64_t counter;

	return hash_word(++counter);
}

static void
check_select(const VectorKernels *kernels, uint32_t count, uint32_t one_in)
{
	uint8_t *keep = arena_take(&arena, count);
	uint32_t *rows = ARENA_NEW(&arena, uint32_t, count + SELECT_SLACK);
	uint32_t expected = 0;
	uint32_t found;

	for (uint32_t row = 0; row < count; row++)
		keep[row] = next_random() % one_in == 0;
	found = kernels->select(keep, count, rows);
	for (uint32_t row = 0; row < count; row++)
		if (keep[row])
			assert_int_equal(rows[expected++], row);
	assert_int_equal(found, expected);
}

static void
check_gather(const VectorKernels *kernels, uint32_t count, size_t width)
{
	char *values = arena_take(&arena, width * count);
	char *out = arena_take(&arena, width * count);
	uint32_t *picks = ARENA_NEW(&arena, uint32_t, count);

	for (size_t i = 0; i < width * count; i++)
		values[i] = (char) next_random();
	for (uint32_t row = 0; row < count; row++)
		picks[row] = next_random() % count;
	kernels->gather(values, width, picks, count, out);
	for (uint32_t row = 0; row < count; row++)
		assert_memory_equal(out + row * width, values + picks[row] * width, width);
}

static void
every_instruction_set_agrees(void **state)
{
	static const size_t widths[] = {1, 4, 8, 16};

	for (cpu_isa = ISA_BASELINE; cpu_isa <= cpu_best_isa(); cpu_isa++)
		for (int round = 0; round < 200; round++)
		{
			uint32_t count = 1 + next_random() % BATCH_ROWS;

			check_select(vector_kernels(), count, 1 + round % 40);
			check_gather(vector_kernels(), count, widths[round % 4]);
			assert_int_equal(vector_kernels()->magnitude_bits((int64_t[]){3, -257, 255}, 3), 9);
			arena_reset(&arena);
		}
	cpu_isa = cpu_best_isa();
}

static void
padded_views_match_plain_ones(void **state)
{
	static const char text[] = "a long string, with room to read past its end";

	for (uint32_t length = 0; length < 20; length++)
	{
		StringView plain = string_view(text, length);
		StringView padded = string_view_padded(text, length);

		assert_memory_equal(&plain, &padded, sizeof plain);
	}
}

static void
assert_same_key(DataType type, Cell a, Cell b)
{
	Vector left = vector_constant(type, &a, &arena);
	Vector right = vector_constant(type, &b, &arena);

	left = vector_as_key(&left, type, 1, &arena);
	right = vector_as_key(&right, type, 1, &arena);
	assert_memory_equal(left.values, right.values, layout_width(left.layout));
}

#define TEXT(literal) ((Cell){.string = string_view(literal, strlen(literal))})

static void
equal_values_have_equal_keys(void **state)
{
	assert_same_key(type_plain(TYPE_FLOAT8), (Cell){.float64 = 0.0}, (Cell){.float64 = -0.0});
	assert_same_key(type_plain(TYPE_FLOAT4), (Cell){.float32 = NAN}, (Cell){.float32 = -NAN});
	assert_same_key(type_plain(TYPE_BPCHAR), TEXT("a"), TEXT("a              "));
	assert_same_key(type_plain(TYPE_NUMERIC), TEXT("10"), TEXT("10.000"));
	assert_same_key(type_plain(TYPE_INTERVAL), (Cell){.interval = {0, 30, 0}},
					(Cell){.interval = {0, 0, 1}});
}

static void
numerics_survive_text_and_keep_their_order(void **state)
{
	char previous_text[DECIMAL_TEXT_SIZE] = "0";
	StringView previous = string_view(previous_text, 1);
	Int128 previous_value = 0;

	for (int round = 0; round < 5000; round++)
	{
		char text[DECIMAL_TEXT_SIZE];
		UInt128 bits = (UInt128) next_random() << 64 | next_random();
		Int128 value = (Int128) bits % decimal_powers[next_random() % (INT128_DIGITS + 1)];
		int scale = round / 130;
		StringView view = string_view(text, decimal_format(value, scale, text));
		int order = decimal_text_compare(&view, &previous);
		Int128 parsed;
		int parsed_scale;

		assert_true(decimal_parse(&view, &parsed, &parsed_scale));
		assert_true(parsed == value && parsed_scale == scale);
		if (round % 130 != 0)
			assert_int_equal((order > 0) - (order < 0),
							 (value > previous_value) - (value < previous_value));
		previous = string_view(memcpy(previous_text, text, view.length), view.length);
		previous_value = value;
	}
}

static void
special_numerics_are_at_the_ends(void **state)
{
	const Cell ascending[] = {TEXT("-Infinity"), TEXT("-10"),	   TEXT("-9.5"), TEXT("0.00"),
							  TEXT("0.001"),	 TEXT("Infinity"), TEXT("NaN")};

	for (size_t i = 1; i < LENGTH_OF(ascending); i++)
		assert_true(decimal_text_compare(&ascending[i - 1].string, &ascending[i].string) < 0);
	assert_int_equal(decimal_text_compare(&TEXT("2").string, &TEXT("2.00").string), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_instruction_set_agrees),
		cmocka_unit_test(padded_views_match_plain_ones),
		cmocka_unit_test(equal_values_have_equal_keys),
		cmocka_unit_test(numerics_survive_text_and_keep_their_order),
		cmocka_unit_test(special_numerics_are_at_the_ends),
	};
	int failures;

	arena.memory = memory_create(NULL, "test", MEMORY_UNLIMITED);
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	memory_destroy(arena.memory);
	return failures;
}
