/*
 * convert.h
 *		Turns stored values into vectors of their leaf's own type.
 *
 * A value that the type cannot hold is an error.  There are no NULLs here.
 * Results may borrow their input.
 */
#ifndef DRILL_PARQUET_CONVERT_H
#define DRILL_PARQUET_CONVERT_H

#include "format/parquet/leaf.h"
#include "vector/vector.h"

/* Days from Parquet's epoch, 1970, to PostgreSQL's, 2000. */
#define EPOCH_SHIFT_DAYS 10957
#define DAY_MICROSECONDS INT64_C(86400000000)
#define EPOCH_SHIFT_MICROSECONDS (EPOCH_SHIFT_DAYS * DAY_MICROSECONDS)

/* Some of the next values: count of the first span, of which the last is one. */
typedef struct Selection
{
	const uint32_t *picks; /* null if all are wanted */
	uint32_t count;
	uint32_t span;
} Selection;

static inline Selection
selection_of_all(uint32_t count)
{
	return (Selection){.count = count, .span = count};
}

/* count is not 0. */
static inline Selection
selection_of_picks(const uint32_t *picks, uint32_t count)
{
	uint32_t span = picks[count - 1] + 1;

	return (Selection){span == count ? NULL : picks, count, span};
}

static inline uint32_t
selection_at(Selection selection, uint32_t i)
{
	return selection.picks ? selection.picks[i] : i;
}

/* Of PLAIN values that have a width. */
MUST_CHECK bool convert_fixed(const Leaf *leaf, const uint8_t *values, Selection selection,
							  Arena *arena, Vector *out, Error *err);

/* Of byte arrays.  is_checked says that they are known to be text. */
MUST_CHECK bool convert_strings(const Leaf *leaf, StringView *strings, uint32_t count,
								bool is_checked, Arena *arena, Vector *out, Error *err);

#endif
