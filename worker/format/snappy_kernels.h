/*
 * snappy_kernels.h
 *		Decompresses Snappy: with our own loops under AVX2, else with the library.
 */
#ifndef DRILL_SNAPPY_KERNELS_H
#define DRILL_SNAPPY_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cpu.h"

typedef struct SnappyKernels
{
	/* False unless the input is valid and gives exactly output_size bytes.  Needs no slack. */
	bool (*expand)(const uint8_t *input, size_t input_size, uint8_t *output, size_t output_size);
} SnappyKernels;

KERNELS_DECLARE(SnappyKernels, snappy_kernels)

#endif
