/*
 * scaled.h
 *		Works on whole vectors of numerics while they are scaled integers.
 *
 * The width is picked for each batch from the magnitude of its values, so no
 * row needs a check.  What returns false has changed nothing, and leaves the
 * job to numeric.h.  Vectors are flat or constant.
 */
#ifndef DRILL_SCALED_H
#define DRILL_SCALED_H

#include "expr/number/arithmetic_kernels.h"
#include "vector/vector.h"

/* A constant integer or numeric in its narrowest layout, with its magnitude_bits. */
Vector scaled_narrow_constant(const Vector *constant, Arena *arena);

/* Brings both to one integer layout and scale. */
bool scaled_align(Vector *a, Vector *b, uint32_t rows, Arena *arena);

/* +, - or *, whose result has the given type.  It leaves out->nulls alone. */
bool scaled_arithmetic(Operation operation, Vector a, Vector b, DataType type, uint32_t rows,
					   Arena *arena, Vector *out);

/* A cast of integers or numerics that needs no rounding, and that no value overflows. */
bool scaled_cast(Vector value, DataType from, DataType to, uint32_t rows, Arena *arena,
				 Vector *out);

#endif
