/*
 * arithmetic_kernels.h
 *		Arithmetic over columns, with no branch for errors or NULLs.
 */
#ifndef DRILL_ARITHMETIC_KERNELS_H
#define DRILL_ARITHMETIC_KERNELS_H

#include "base/cpu.h"
#include "proto/vector.h"

typedef enum Operation
{
	OPERATION_ADD,
	OPERATION_SUBTRACT,
	OPERATION_MULTIPLY,
	OPERATION_DIVIDE,
	OPERATION_MODULO,
	OPERATION_COUNT
} Operation;

/*
 * a and b are flat or constant, and count is 1 if both are constant.  True if
 * some row, perhaps a NULL one, may have failed; the caller then looks closer.
 */
typedef bool (*ArithmeticKernel)(const Vector *a, const Vector *b, uint32_t count, void *out);

typedef void (*ConvertKernel)(const void *values, uint32_t count, void *out);

typedef struct ArithmeticKernels
{
	/* For integer and float types; smallint's own range is left to the caller. */
	ArithmeticKernel checked[LAYOUT_COUNT][OPERATION_COUNT];

	/* +, - and * of scaled integers that are known not to overflow. */
	ArithmeticKernel wrapping[LAYOUT_COUNT][OPERATION_COUNT];

	/* 64-bit factors that fit 32 bits, and those whose product has 128. */
	ArithmeticKernel multiply_narrow;
	ArithmeticKernel multiply_wide;

	/* C's conversions, from one layout to another. */
	ConvertKernel convert[LAYOUT_COUNT][LAYOUT_COUNT];
} ArithmeticKernels;

KERNELS_DECLARE(ArithmeticKernels, arithmetic_kernels)

#endif
