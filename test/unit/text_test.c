/*
 * text_test.c
 *		Text kernels in each instruction set against plain loops, and input functions on any bytes.
 */
#include <ctype.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "expr/text/cast.h"
#include "expr/text/text_kernels.h"
#include "vector/hash.h"

#define ROWS 200
#define MOST_LENGTH 150

static Arena arena;

static uint32_t
random_below(uint32_t bound)
{
	static uint64_t counter;

	return hash_word(++counter) % bound;
}

/* Exactly so large, so that the sanitizer sees any read past the end. */
static char *
random_bytes(size_t size, const char *alphabet)
{
	char *bytes = malloc(MAX(size, 1));

	for (size_t i = 0; i < size; i++)
		bytes[i] = alphabet[random_below(strlen(alphabet))];
	return bytes;
}

/* Mostly in order with small gaps, as in a page; sometimes repeated, or far ahead. */
static void
lay_out_strings(const char *page, StringView *strings)
{
	for (uint32_t row = 0; row < ROWS; row++)
	{
		uint32_t length = random_below(random_below(2) ? 20 : MOST_LENGTH);

		strings[row] =
			row > 0 && random_below(20) == 0 ? strings[row - 1] : string_view(page, length);
		page += length + random_below(random_below(20) ? 5 : MOST_LENGTH);
	}
}

static void
check_search(const TextKernels *kernels)
{
	char *page = random_bytes((size_t) ROWS * 2 * MOST_LENGTH, "ab");
	Span needle = {page + random_below(1000), 1 + random_below(random_below(4) ? 9 : 80)};
	StringView strings[ROWS];
	uint8_t found[ROWS];

	lay_out_strings(page, strings);
	kernels->contain(strings, ROWS, needle, found);
	for (uint32_t row = 0; row < ROWS; row++)
	{
		Span text = span_of(&strings[row]);
		char *alone = random_bytes(text.length, "ab");

		assert_int_equal(found[row],
						 memmem(text.bytes, text.length, needle.bytes, needle.length) != NULL);
		assert_ptr_equal(kernels->find(alone, alone + text.length, needle),
						 memmem(alone, text.length, needle.bytes, needle.length));
		free(alone);
	}
	free(page);
}

static void
check_case_and_length(const TextKernels *kernels, uint32_t length)
{
	char *text = random_bytes(length, random_below(2) ? "@AZ[`az{" : "Az\xc3\xa9\x80\xbf");
	char *lowered = random_bytes(length, "?");
	StringView view = string_view(text, length);
	bool is_ascii = kernels->flip_case((Span){text, length}, 'A', lowered);
	int32_t count;

	kernels->count_characters(&view, 1, &count);
	assert_int_equal(is_ascii, utf8_is_ascii((Span){text, length}));
	for (uint32_t i = 0; i < length; i++)
	{
		assert_int_equal((uint8_t) lowered[i], tolower((uint8_t) text[i]));
		count -= !utf8_is_continuation(text[i]);
	}
	assert_int_equal(count, 0);
	free(text);
	free(lowered);
}

static void
every_instruction_set_agrees(void **state)
{
	for (Isa isa = ISA_BASELINE; isa <= cpu_best_isa(); isa++)
	{
		cpu_isa = isa;
		for (uint32_t round = 0; round < 300; round++)
		{
			check_search(text_kernels());
			check_case_and_length(text_kernels(), round);
		}
	}
}

static void
what_is_read_is_spelled_back(void **state)
{
	uint32_t accepted = 0;

	for (int round = 0; round < 20000; round++)
	{
		DataType type = type_plain(round % 2 ? TYPE_UUID : TYPE_BYTEA);
		uint32_t length = round % 2 ? 31 + random_below(4) : random_below(8);
		char *text = random_bytes(length, round % 2 ? "0123456789abcdefABCDEF-" : "\\\\x07a");
		StringView spelled;
		Cell value;
		Cell again;
		Error err;

		if (text_parse(text, length, type, &arena, &value, &err))
		{
			assert_true(text_format(&value, type.id, NULL, &arena, &spelled, &err));
			assert_true(
				text_parse(string_bytes(&spelled), spelled.length, type, &arena, &again, &err));
			assert_true(string_equal(&value.string, &again.string));
			accepted++;
		}
		free(text);
	}
	assert_in_range(accepted, 1000, 19000);
}

static void
another_version_of_a_locale_is_refused(void **state)
{
	Drill__Collation collation = DRILL__COLLATION__INIT;
	Drill__Collation *collations[] = {&collation};
	Drill__Environment message = DRILL__ENVIRONMENT__INIT;
	const Environment *environment;
	Error err;

	message.n_collations = 1;
	message.collations = collations;
	collation.collate = collation.ctype = "C";
	collation.version = "1.0";
	assert_false(environment_create(&message, arena.memory, &environment, &err));
	assert_string_equal(err.sqlstate, "42P21");

	collation.collate = "no_such_locale";
	assert_false(environment_create(&message, arena.memory, &environment, &err));
	assert_non_null(strstr(err.message, "no_such_locale"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_instruction_set_agrees),
		cmocka_unit_test(what_is_read_is_spelled_back),
		cmocka_unit_test(another_version_of_a_locale_is_refused),
	};
	int failures;

	arena.memory = memory_create(NULL, "test", MEMORY_UNLIMITED);
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	memory_destroy(arena.memory);
	return failures;
}
