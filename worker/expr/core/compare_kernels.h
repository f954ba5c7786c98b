/*
 * compare_kernels.h
 *		Compares columns of one layout, giving a mask.
 */
#ifndef DRILL_COMPARE_KERNELS_H
#define DRILL_COMPARE_KERNELS_H

#include "base/cpu.h"
#include "proto/vector.h"

typedef enum Relation
{
	RELATION_EQUAL,
	RELATION_LESS,
	RELATION_GREATER
} Relation;

/* With negated, these are <>, >= and <=. */
typedef struct Test
{
	Relation relation;
	bool negated;
} Test;

/* a is flat; b is flat or constant.  Strings are in byte order. */
typedef void (*CompareKernel)(Test test, const void *a, const void *b, bool b_constant,
							  uint32_t count, uint8_t *out);

typedef struct CompareKernels
{
	CompareKernel compare[LAYOUT_COUNT]; /* none for intervals */
} CompareKernels;

KERNELS_DECLARE(CompareKernels, compare_kernels)

#endif
