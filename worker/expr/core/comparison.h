/*
 * comparison.h
 *		Compares two vectors of a type, row by row.
 */
#ifndef DRILL_COMPARISON_H
#define DRILL_COMPARISON_H

#include "expr/call.h"
#include "expr/core/compare_kernels.h"

/*
 * a and b are flat or constant, and of the TypeId of the call's first
 * argument.  Where either is NULL, out is 0 or 1 and means nothing.
 */
void comparison_test(const Call *call, Test test, Vector a, Vector b, uint8_t *out);

#endif
