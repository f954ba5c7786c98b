/*
 * mask_kernels.h
 *		Loops over masks: one byte per row, 0 or 1.
 */
#ifndef DRILL_MASK_KERNELS_H
#define DRILL_MASK_KERNELS_H

#include "base/cpu.h"
#include "proto/vector.h"

typedef struct MaskKernels
{
	/*
	 * Clears mask[i] unless test[i] is as wanted, and counts the rows left.
	 * Where nulls, which may be a null pointer, is set, keep_nulls decides.
	 */
	uint32_t (*keep)(uint8_t *mask, const uint8_t *test, bool wanted, const uint8_t *nulls,
					 bool keep_nulls, uint32_t count);

	/* In these two, out may be the first argument. */
	void (*either)(const uint8_t *a, const uint8_t *b, uint32_t count, uint8_t *out);
	void (*invert)(const uint8_t *mask, uint32_t count, uint8_t *out);

	/* Where the mask is set, out[i] = values[i], or values[0] if they are constant. */
	void (*blend)(const uint8_t *mask, const void *values, bool constant, size_t width,
				  uint32_t count, void *out);

	/* out[picks[i]] = values[i]. */
	void (*scatter)(const void *values, size_t width, const uint32_t *picks, uint32_t count,
					void *out);
} MaskKernels;

KERNELS_DECLARE(MaskKernels, mask_kernels)

#endif
