/*
 * pack_kernels.h
 *		Integers of 4 or 8 bytes, kept as their distances from a base in 1, 2 or 4.
 */
#ifndef DRILL_PACK_KERNELS_H
#define DRILL_PACK_KERNELS_H

#include "base/cpu.h"
#include "proto/vector.h"

typedef struct IntegerRange
{
	int64_t least; /* above greatest if there is no value */
	int64_t greatest;
} IntegerRange;

typedef struct Packing
{
	int64_t base;
	uint8_t width;		  /* of the values */
	uint8_t packed_width; /* at most that */
} Packing;

typedef struct PackKernels
{
	/* In these two, nulls may be a null pointer.  A NULL is packed as the base. */
	IntegerRange (*range)(const void *values, size_t width, const uint8_t *nulls, uint32_t count);
	void (*pack)(const void *values, const uint8_t *nulls, uint32_t count, Packing packing,
				 void *out);

	/*
	 * These two need widths that differ, and MEMORY_SLACK after the packed
	 * values.  As they go they prefetch those of the next call, from upcoming,
	 * which is too far away for the processor to guess.
	 */
	void (*unpack)(const void *packed, uint32_t count, Packing packing, const void *upcoming,
				   void *out);
	void (*pick)(const void *packed, const uint32_t *picks, uint32_t count, Packing packing,
				 const void *upcoming, void *out);
} PackKernels;

KERNELS_DECLARE(PackKernels, pack_kernels)

#endif
