/*
 * snappy_test.c
 *		Our Snappy decoder against the library's, on valid streams and damaged ones.
 *
 * Buffers have their exact sizes, so the sanitizer sees any step outside them.
 */
#include <setjmp.h>
#include <snappy-c.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "format/snappy_kernels.h"
#include "vector/hash.h"

#define MOST_OUTPUT 200000

static uint8_t stream[6 * MOST_OUTPUT];

static uint64_t
below(uint64_t bound)
{
	static uint64_t counter;

	return hash_word(++counter) % bound;
}

static bool
check_stream(size_t input_size, size_t output_size)
{
	uint8_t *input = memcpy(malloc(input_size), stream, input_size);
	uint8_t *expected = malloc(output_size);
	uint8_t *found = malloc(output_size);
	bool is_valid = snappy_kernels_baseline.expand(input, input_size, expected, output_size);

	for (cpu_isa = ISA_AVX2; cpu_isa <= cpu_best_isa(); cpu_isa++)
	{
		assert_int_equal(snappy_kernels()->expand(input, input_size, found, output_size), is_valid);
		assert_true(!is_valid || memcmp(found, expected, output_size) == 0);
	}
	free(input);
	free(expected);
	free(found);
	return is_valid;
}

static void
check_with_damage(size_t input_size, size_t output_size)
{
	assert_true(check_stream(input_size, output_size));
	assert_false(check_stream(input_size - 1, output_size));
	assert_false(check_stream(input_size, output_size + 1));
	for (int i = 0; i < 12; i++)
	{
		size_t place = below(i % 2 ? input_size : MIN(input_size, 2000));
		uint8_t saved = stream[place];

		stream[place] = i % 3 ? below(256) : 0;
		check_stream(input_size, output_size);
		stream[place] = saved;
	}
}

static uint8_t *
write_literal(uint8_t *next, uint32_t length)
{
	uint32_t size = length <= 60 && below(500) > 0 ? 0 : length <= 256 ? 1 + below(4) : 2;

	*next++ = (size == 0 ? length - 1 : 59 + size) << 2;
	next = mempcpy(next, &(uint32_t){length - 1}, size);
	while (length-- > 0)
		*next++ = below(256);
	return next;
}

static uint8_t *
write_copy(uint8_t *next, uint32_t length, uint32_t offset)
{
	bool is_wide = offset > UINT16_MAX || below(500) == 0;

	if (length >= 4 && length < 12 && offset < 2048 && below(4) > 0)
	{
		*next++ = offset >> 8 << 5 | (length - 4) << 2 | 1;
		return mempcpy(next, &offset, 1);
	}
	*next++ = (length - 1) << 2 | (is_wide ? 3 : 2);
	return mempcpy(next, &offset, is_wide ? 4 : 2);
}

/* Elements that no compressor would choose.  Each stream has its own mix, to reach every loop. */
static size_t
invent_stream(uint32_t size)
{
	static const uint32_t lengths[] = {4, 8, 16, 32, 64};
	static const uint32_t offsets[] = {4, 16, 70, 2047, 66000};
	uint32_t usual_length = lengths[below(LENGTH_OF(lengths))];
	uint32_t usual_offset = offsets[below(LENGTH_OF(offsets))];
	uint8_t *next = stream;

	for (uint32_t rest = size; rest > 0; rest >>= 7)
		*next++ = (rest & 127) | (rest > 127 ? 128 : 0);
	for (uint32_t done = 0, length; done < size; done += length)
	{
		bool is_literal = done == 0 || below(3) == 0;
		uint32_t most_length = below(100) > 0 ? usual_length : is_literal ? 300 : 64;
		uint32_t most_offset = below(50) > 0 ? usual_offset : offsets[below(LENGTH_OF(offsets))];

		length = 1 + below(MIN(most_length, size - done));
		next = is_literal ? write_literal(next, length)
						  : write_copy(next, length, 1 + below(MIN(most_offset, done)));
	}
	return next - stream;
}

static void
expands_any_sequence_of_elements(void **state)
{
	for (int round = 0; round < 400; round++)
	{
		uint32_t size = 1 + below(round % 10 == 0 ? MOST_OUTPUT : round % 2 ? 600 : 12000);

		check_with_damage(invent_stream(size), size);
	}
}

static void
expands_what_the_library_compresses(void **state)
{
	static uint64_t numbers[MOST_OUTPUT / sizeof(uint64_t)];

	for (int bits = 0; bits < 63; bits += 3)
	{
		size_t size = sizeof stream;

		for (size_t i = 1; i < LENGTH_OF(numbers); i++)
			numbers[i] = below(UINT64_C(2) << bits) + (bits % 2 ? 0 : numbers[i - 1]);
		assert_int_equal(
			snappy_compress((const char *) numbers, sizeof numbers, (char *) stream, &size),
			SNAPPY_OK);
		check_with_damage(size, sizeof numbers);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(expands_any_sequence_of_elements),
		cmocka_unit_test(expands_what_the_library_compresses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
