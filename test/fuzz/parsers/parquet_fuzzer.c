/*
 * parquet_fuzzer.c
 *		Any bytes, read as a Parquet file, give values or an error that names the file.
 */
#include <assert.h>
#include <string.h>

#include "test/unit/parquet_exercise.h"

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	uint64_t digest;
	Error err;

	if (!parquet_exercise(bytes, size, &digest, &err))
		assert(strstr(err.message, EXERCISE_PATH) ||
			   strcmp(err.sqlstate, ERROR_OUT_OF_MEMORY) == 0 ||
			   strlen(err.message) == sizeof err.message - 1);
	return 0;
}
