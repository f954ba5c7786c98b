/*
 * values.h
 *		Reads and writes single integers and floats, whatever their width.
 */
#ifndef DRILL_NUMBER_VALUES_H
#define DRILL_NUMBER_VALUES_H

#include "expr/number/errors.h"
#include "proto/vector.h"

/* The largest powers of ten that each float type holds exactly. */
#define FLOAT4_EXACT_POWER 10
#define FLOAT8_EXACT_POWER 22

static inline double
exact_power_of_ten(int exponent)
{
	static const double powers[FLOAT8_EXACT_POWER + 1] = {
		1e0,  1e1,	1e2,  1e3,	1e4,  1e5,	1e6,  1e7,	1e8,  1e9,	1e10, 1e11,
		1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

	return powers[exponent];
}

static inline bool
type_is_number(DataType type)
{
	return type.id >= TYPE_INT2 && type.id <= TYPE_NUMERIC;
}

static inline bool
integer_fits(Int128 value, TypeId type)
{
	if (type == TYPE_INT2)
		return value == (int16_t) value;
	return type == TYPE_INT4 ? value == (int32_t) value : value == (int64_t) value;
}

static inline int64_t
integer_at(const Vector *vector, uint32_t row)
{
	return vector->layout == LAYOUT_INT32 ? VECTOR_AT(int32_t, vector, row)
										  : VECTOR_AT(int64_t, vector, row);
}

/* Writes to a flat vector of an integer type, unless the value is out of its range. */
MUST_CHECK static inline bool
integer_store(Vector *vector, uint32_t row, Int128 value, TypeId type, Error *err)
{
	if (!integer_fits(value, type))
		return error_integer_range(err, type);
	if (type == TYPE_INT8)
		((int64_t *) vector->values)[row] = (int64_t) value;
	else
		((int32_t *) vector->values)[row] = (int32_t) value;
	return true;
}

static inline double
float_at(const Vector *vector, uint32_t row)
{
	return vector->layout == LAYOUT_FLOAT32 ? VECTOR_AT(float, vector, row)
											: VECTOR_AT(double, vector, row);
}

static inline void
float_store(Vector *vector, uint32_t row, double value)
{
	if (vector->layout == LAYOUT_FLOAT32)
		((float *) vector->values)[row] = (float) value;
	else
		((double *) vector->values)[row] = value;
}

#endif
