/*
 * snappy_fuzzer.c
 *		Our Snappy decoder and the library's agree on any bytes.
 */
#include <assert.h>
#include <snappy-c.h>
#include <stdlib.h>
#include <string.h>

#include "format/snappy_kernels.h"

#define MOST_OUTPUT (1 << 20)

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	size_t output_size;
	uint8_t *expected;
	uint8_t *found;
	bool is_valid;

	if (snappy_uncompressed_length((const char *) bytes, size, &output_size) != SNAPPY_OK ||
		output_size > MOST_OUTPUT)
		return 0;
	expected = malloc(output_size);
	found = malloc(output_size);
	is_valid = snappy_kernels()->expand(bytes, size, found, output_size);
	assert(is_valid == snappy_kernels_baseline.expand(bytes, size, expected, output_size));
	assert(!is_valid || memcmp(found, expected, output_size) == 0);
	free(expected);
	free(found);
	return 0;
}
