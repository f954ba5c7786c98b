/*
 * vector_kernels.h
 *		Loops that move values, whatever their type.
 */
#ifndef DRILL_VECTOR_KERNELS_H
#define DRILL_VECTOR_KERNELS_H

#include "base/cpu.h"
#include "proto/vector.h"

/* How many entries past the survivors select may write. */
#define SELECT_SLACK 8

typedef struct VectorKernels
{
	/* out[i] = values[picks[i]], for a width of 1, 4, 8 or 16 bytes. */
	void (*gather)(const void *values, size_t width, const uint32_t *picks, uint32_t count,
				   void *out);

	/* out[i] = *value. */
	void (*fill)(const void *value, size_t width, uint32_t count, void *out);

	/* Lists each i whose keep[i] is 1 and not 0, and returns their number. */
	uint32_t (*select)(const uint8_t *keep, uint32_t count, uint32_t *out);

	/* The least magnitude_bits, never 0, that holds for these values. */
	uint8_t (*magnitude_bits)(const int64_t *values, uint32_t count);
} VectorKernels;

KERNELS_DECLARE(VectorKernels, vector_kernels)

#endif
