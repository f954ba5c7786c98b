/*
 * sort_kernels.h
 *		Loops that turn values into integers of the same order, and compare them.
 */
#ifndef DRILL_SORT_KERNELS_H
#define DRILL_SORT_KERNELS_H

#include "base/cpu.h"
#include "proto/vector.h"

typedef struct SortKernels
{
	/*
	 * Signed codes that order as a flat vector's values do.  A value of 128
	 * bits has two, of which part 0 comes first.  Not for strings.
	 */
	void (*encode)(const Vector *values, int part, uint32_t count, int64_t *codes);

	/* Widens [*least, *greatest] over the codes that are not NULL. */
	void (*range)(const int64_t *codes, const uint8_t *nulls, uint32_t count, int64_t *least,
				  int64_t *greatest);

	/* Appends so many bits to each word: the code's distance from base, or zeros for NULL. */
	void (*pack)(const int64_t *codes, const uint8_t *nulls, uint32_t count, int64_t base,
				 bool descending, int bits, bool first, uint64_t *words);

	/* Each value's Standing to *bound.  False, with nothing done, for layouts it does not know. */
	bool (*compare)(const Vector *values, uint32_t count, const void *bound, bool descending,
					uint8_t *standings);

	/* bytes[i] = value wherever mask[i] is set. */
	void (*overwrite)(uint8_t *bytes, const uint8_t *mask, uint32_t count, uint8_t value);

	/* keep[i] = whether bytes[i] has one of the bits.  Returns whether any has. */
	bool (*test)(const uint8_t *bytes, uint32_t count, uint8_t bits, uint8_t *keep);
} SortKernels;

KERNELS_DECLARE(SortKernels, sort_kernels)

#endif
