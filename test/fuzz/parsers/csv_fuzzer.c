/*
 * csv_fuzzer.c
 *		Any bytes, read as a CSV file, give values or an error that names the file.
 */
#include "test/unit/format_exercise.h"

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	format_fuzz(&csv_format, bytes, size);
	format_fuzz_options(&csv_format, bytes, size);
	return 0;
}
