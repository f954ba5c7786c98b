/*
 * lookup_kernels.h
 *		Looks codes up in a dictionary that is small enough to stay in registers.
 */
#ifndef DRILL_LOOKUP_KERNELS_H
#define DRILL_LOOKUP_KERNELS_H

#include "base/cpu.h"
#include "proto/vector.h"

typedef struct LookupKernels
{
	/* Writes the values of a dictionary vector's first rows, perhaps none, and returns how many. */
	uint32_t (*look_up)(const Vector *vector, uint32_t rows, void *out);
} LookupKernels;

KERNELS_DECLARE(LookupKernels, lookup_kernels)

#endif
