/*
 * avro_fuzzer.c
 *		Any bytes, read as an Avro file, give values or an error that names the file.
 */
#include "test/unit/format_exercise.h"

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	format_fuzz(&avro_format, bytes, size);
	return 0;
}
