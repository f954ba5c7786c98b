/*
 * bloom.h
 *		Looks values up in a column chunk's split-block Bloom filter.
 */
#ifndef DRILL_PARQUET_BLOOM_H
#define DRILL_PARQUET_BLOOM_H

#include "format/parquet/bounded.h"

/* Sets *lacks_all only if a filter proves that.  The values are of the declared type. */
MUST_CHECK bool bloom_lacks_all(const BoundedChunk *bounded, const Cell *values, uint32_t count,
								bool *lacks_all, Error *err);

#endif
