/*
 * parquet_exercise.h
 *		Reads a Parquet file in memory in every way that a scan can.
 */
#ifndef DRILL_PARQUET_EXERCISE_H
#define DRILL_PARQUET_EXERCISE_H

#include <stdint.h>

#include "base/error.h"

#define EXERCISE_PATH "exercised.parquet"

/*
 * Reads each field whole, then at random rows, then under bounds, and sums up
 * the values in *digest.  Aborts if picked rows differ from the same rows
 * read whole, or if a vector breaks its own promises.
 */
bool parquet_exercise(const uint8_t *bytes, size_t size, uint64_t *digest, Error *err);

#endif
