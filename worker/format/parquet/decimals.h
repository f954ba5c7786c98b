/*
 * decimals.h
 *		Turns stored integers into numerics, in the narrowest layout that holds them.
 *
 * Arithmetic relies on a type's precision to leave out overflow checks, so a
 * value with more digits than its leaf declares is an error.
 */
#ifndef DRILL_PARQUET_DECIMALS_H
#define DRILL_PARQUET_DECIMALS_H

#include "format/parquet/leaf.h"
#include "vector/vector.h"

/* The values are unsigned if the leaf says so.  The result may borrow them. */
MUST_CHECK bool decimals_from_int64(const Leaf *leaf, const int64_t *values, uint32_t count,
									Arena *arena, Vector *out, Error *err);

/* Of big-endian two's complement integers of any length. */
MUST_CHECK bool decimals_from_bytes(const Leaf *leaf, const StringView *values, uint32_t count,
									Arena *arena, Vector *out, Error *err);

#endif
