/*
 * scaled.h
 *		Works on whole vectors of numerics while they are scaled integers.
 *
 * The width is picked for each batch from the magnitude of its values, so no
 * row needs a check.  What returns false has changed no value, and leaves the
 * job to numeric.h.  Vectors are flat or constant.
 */
#ifndef DRILL_SCALED_H
#define DRILL_SCALED_H

#include "expr/number/arithmetic_kernels.h"
#include "expr/number/numeric.h"
#include "vector/vector.h"

/* A constant integer or numeric in its narrowest layout, with its magnitude_bits. */
Vector scaled_narrow_constant(const Vector *constant, Arena *arena);

/* Brings it to the 64-bit layout. */
bool scaled_narrow(Vector *vector, uint32_t rows, Arena *arena);

/* Brings both to one integer layout and scale. */
bool scaled_align(Vector *a, Vector *b, uint32_t rows, Arena *arena);

/* +, - or *, whose result has the given type.  It leaves out->nulls alone. */
bool scaled_arithmetic(Operation operation, Vector a, Vector b, DataType type, uint32_t rows,
					   Arena *arena, Vector *out);

/* Drops digits after the point from 64-bit values, down to a scale that is not negative. */
bool scaled_round(Vector *value, int scale, Rounding rounding, uint32_t rows, Arena *arena);

/* To double precision, where the values are exact as doubles. */
bool scaled_to_float8(Vector value, uint32_t rows, double *out);

/* A cast of integers or numerics to a numeric type that no value overflows. */
bool scaled_cast(Vector value, DataType from, DataType to, uint32_t rows, Arena *arena,
				 Vector *out);

#endif
