/*
 * parquet_test.c
 *		The decoding kernels, and whole files both as written and with each byte damaged.
 */
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "format/parquet/decode_kernels.h"
#include "format_exercise.h"
#include "vector/hash.h"
#include "vector/vector.h"

#define NUMBERS 3000

static uint64_t
next_random(void)
{
	static uint64_t counter;

	return hash_word(++counter);
}

/* Random runs of both kinds, for at least NUMBERS numbers. */
static Bytes
encode_runs(uint32_t width, uint32_t *numbers, uint8_t *out)
{
	uint8_t *next = out;

	for (uint32_t count = 0; count < NUMBERS;)
	{
		uint32_t length = 1 + next_random() % 40;
		bool is_packed = next_random() % 2;
		uint32_t value = next_random() & ((UINT64_C(1) << width) - 1);

		*next++ = length << 1 | is_packed;
		for (uint32_t i = 0; !is_packed && i < length; i++)
			numbers[count++] = value;
		if (!is_packed)
		{
			next = mempcpy(next, &value, (width + 7) / 8);
			continue;
		}
		memset(next, 0, (size_t) length * width);
		for (uint32_t i = 0; i < length * 8; i++, count++)
		{
			numbers[count] = next_random() & ((UINT64_C(1) << width) - 1);
			for (uint32_t bit = 0; bit < width; bit++)
				next[(i * width + bit) / 8] |= (numbers[count] >> bit & 1) << (i * width + bit) % 8;
		}
		next += (size_t) length * width;
	}
	return (Bytes){out, next};
}

static void
check_unpacking(const DecodeKernels *kernels, Hybrid runs, const uint32_t *numbers)
{
	uint32_t out[2 * NUMBERS + UNPACK_SLACK];
	uint32_t picks[NUMBERS];

	for (uint32_t done = 0, span; done < NUMBERS; done += span)
	{
		uint32_t way = next_random() % 3;
		uint32_t count = 0;

		span = 1 + next_random() % 300;
		span = MIN(span, NUMBERS - done);
		for (uint32_t i = 0; way > 0 && i < span; i++)
			if (way == 1 || i == span - 1 || next_random() % 20 == 0)
				picks[count++] = i;
		assert_true(way == 0   ? hybrid_skip(&runs, span)
					: way == 1 ? kernels->unpack(&runs, span, out)
							   : kernels->unpack_picks(&runs, picks, count, out));
		for (uint32_t i = 0; i < count; i++)
			assert_int_equal(out[i], numbers[done + picks[i]]);
	}
	assert_true(runs.width == 0 || !kernels->unpack(&runs, NUMBERS, out));
}

static void
unpacks_every_width(void **state)
{
	static uint32_t numbers[2 * NUMBERS];
	static uint8_t bytes[10 * NUMBERS];

	for (uint32_t width = 0; width <= HYBRID_MOST_WIDTH; width++)
	{
		Hybrid runs = hybrid_open(encode_runs(width, numbers, bytes), width);

		for (cpu_isa = ISA_BASELINE; cpu_isa <= cpu_best_isa(); cpu_isa++)
			check_unpacking(decode_kernels(), runs, numbers);
	}
	cpu_isa = cpu_best_isa();
}

static void
finds_any_byte_that_is_not_ascii(void **state)
{
	static StringView views[1 + 4]; /* with slack */
	uint8_t bytes[256];

	for (cpu_isa = ISA_BASELINE; cpu_isa <= cpu_best_isa(); cpu_isa++)
		for (uint32_t length = 0; length < 140; length++)
			for (uint32_t place = 0; place <= length; place++)
			{
				memset(bytes, 'x', sizeof bytes);
				bytes[place] = (place + length) % 2 ? 0 : 0x80;
				views[0] = string_view((const char *) bytes, length);
				assert_int_equal(decode_kernels()->is_ascii(bytes, length), place == length);
				assert_int_equal(decode_kernels()->are_ascii(views, 1), place == length);
			}
	cpu_isa = cpu_best_isa();
}

static void
for_each_seed(const char *pattern, void (*check)(const char *path, uint8_t *bytes, size_t size))
{
	static uint8_t bytes[1 << 20];
	char full[1024];
	glob_t found;

	snprintf(full, sizeof full, "%s/parquet/%s", getenv("DRILL_SEEDS"), pattern);
	assert_int_equal(glob(full, 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
	{
		FILE *file = fopen(found.gl_pathv[i], "rb");
		size_t size;

		assert_non_null(file);
		size = fread(bytes, 1, sizeof bytes, file);
		fclose(file);
		check(found.gl_pathv[i], bytes, size);
	}
	globfree(&found);
}

static void
check_instruction_sets(const char *path, uint8_t *bytes, size_t size)
{
	uint64_t digests[ISA_AVX512 + 1];
	Error err;

	for (cpu_isa = ISA_BASELINE; cpu_isa <= cpu_best_isa(); cpu_isa++)
	{
		if (!format_exercise(&parquet_format, bytes, size, &digests[cpu_isa], &err))
			fail_msg("%s: %s", path, err.message);
		assert_int_equal(digests[cpu_isa], digests[ISA_BASELINE]);
	}
	cpu_isa = cpu_best_isa();
}

static void
reads_alike_in_every_instruction_set(void **state)
{
	for_each_seed("*", check_instruction_sets);
}

static void
check_damage(const char *path, uint8_t *bytes, size_t size)
{
	size_t refusals = 0;

	for (size_t i = 0; i < 2 * size; i++)
	{
		uint8_t flip = i % 2 ? 0xff : 1 << next_random() % 8;
		uint64_t digest;
		Error err;

		bytes[i / 2] ^= flip;
		if (!format_exercise(&parquet_format, bytes, size, &digest, &err))
		{
			refusals++;
			if (!strstr(err.message, EXERCISE_PATH) &&
				strcmp(err.sqlstate, ERROR_OUT_OF_MEMORY) != 0)
				fail_msg("%s, byte %zu: %s", path, i / 2, err.message);
		}
		bytes[i / 2] ^= flip;
	}
	assert_true(refusals > size / 8);
}

static void
survives_damage_to_any_byte(void **state)
{
	for_each_seed("[0-9]*", check_damage);
}

static void
check_truncation(const char *path, uint8_t *bytes, size_t size)
{
	uint64_t digest;
	Error err;

	while (size-- > 0)
	{
		assert_false(format_exercise(&parquet_format, bytes, size, &digest, &err));
		assert_string_equal(err.sqlstate, ERROR_CORRUPT);
	}
}

static void
refuses_a_file_cut_anywhere(void **state)
{
	for_each_seed("0_*", check_truncation);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unpacks_every_width),
		cmocka_unit_test(finds_any_byte_that_is_not_ascii),
		cmocka_unit_test(reads_alike_in_every_instruction_set),
		cmocka_unit_test(survives_damage_to_any_byte),
		cmocka_unit_test(refuses_a_file_cut_anywhere),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
