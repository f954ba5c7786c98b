/*
 * format_exercise.h
 *		Reads a file in memory in every way that a scan can.
 */
#ifndef DRILL_FORMAT_EXERCISE_H
#define DRILL_FORMAT_EXERCISE_H

#include <stdint.h>

#include "format/format.h"

#define EXERCISE_PATH "exercised"

/*
 * Reads each field whole, then at random rows, then under bounds, and sums up
 * the values in *digest.  Aborts if picked rows differ from the same rows
 * read whole, or if a vector breaks its own promises.
 */
bool format_exercise(const Format *format, const uint8_t *bytes, size_t size, uint64_t *digest,
					 Error *err);

/* For fuzzers: aborts unless the bytes give values, or an error that names the file. */
void format_fuzz(const Format *format, const uint8_t *bytes, size_t size);

/* The same for JSON or CSV, under table options that the bytes' hash chooses. */
void format_fuzz_options(const Format *format, const uint8_t *bytes, size_t size);

#endif
