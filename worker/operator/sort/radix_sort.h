/*
 * radix_sort.h
 *		Sorts rows by one word each.  Rows with equal words keep their order.
 */
#ifndef DRILL_RADIX_SORT_H
#define DRILL_RADIX_SORT_H

#include "operator/operator.h"

#define RADIX_BITS 11
#define RADIX_BUCKETS (1 << RADIX_BITS)

/* Four arrays of one length. */
typedef struct SortArrays
{
	uint64_t *words;
	uint32_t *rows;
	uint64_t *spare_words;
	uint32_t *spare_rows;
} SortArrays;

/* Sorts a range, on this thread. */
void radix_sort(const SortArrays *arrays, uint32_t first, uint32_t count);

/*
 * Cuts a large range into RADIX_BUCKETS by the highest bits that differ, on
 * idle threads too.  starts gets the place of each, and then the range's end.
 */
MUST_CHECK bool radix_split(const Operator *owner, const SortArrays *arrays, uint32_t first,
							uint32_t count, uint32_t *starts, Error *err);

/* radix_sort for a range that may be too large to sort without looking for a cancel. */
MUST_CHECK bool radix_sort_large(const Operator *owner, const SortArrays *arrays, uint32_t first,
								 uint32_t count, Error *err);

#endif
