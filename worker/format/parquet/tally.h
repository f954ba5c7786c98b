/*
 * tally.h
 *		Estimates how many different integers a column chunk holds.
 */
#ifndef DRILL_PARQUET_TALLY_H
#define DRILL_PARQUET_TALLY_H

#include "format/parquet/cursor.h"

#define TALLY_MOST_ROWS (1 << 18)

typedef struct Tally
{
	double distinct;
	double runs; /* of equal values in a row */
} Tally;

/* The cursor has just started on a leaf of integers that does not repeat. */
MUST_CHECK bool tally_integers(Cursor *cursor, int64_t rows, Arena *arena, Tally *out, Error *err);

#endif
