/*
 * scaled.c
 *		Works on whole vectors of numerics while they are scaled integers.
 */
#include "expr/number/scaled.h"

#include <float.h>

#include "proto/decimal.h"
#include "vector/vector_kernels.h"

/* The most magnitude_bits that each width is used for; 2^126 has 38 digits. */
#define INT32_BITS 30
#define INT64_BITS 62
#define INT128_BITS 126

static int
bit_length(UInt128 value)
{
	return value >> 64 ? 128 - __builtin_clzll(value >> 64) : 64 - __builtin_clzll(value | 1);
}

/* The bits that so many more decimal digits can add. */
static int
digit_bits(int digits)
{
	return digits == 0 ? 0 : bit_length(decimal_powers[digits]);
}

static uint32_t
value_count(const Vector *vector, uint32_t rows)
{
	return vector->form == VECTOR_CONSTANT ? 1 : rows;
}

static void
measure(Vector *vector, uint32_t rows)
{
	const Int128 *values = vector->values;
	UInt128 bits = 0;

	if (vector->magnitude_bits != 0)
		return;
	if (vector->layout == LAYOUT_INT64)
	{
		vector->magnitude_bits =
			vector_kernels()->magnitude_bits(vector->values, value_count(vector, rows));
		return;
	}
	for (uint32_t i = 0; i < value_count(vector, rows); i++)
		bits |= values[i] ^ (values[i] >> 127);
	vector->magnitude_bits = bit_length(bits);
}

static Layout
layout_for(int bits)
{
	if (bits <= INT64_BITS)
		return LAYOUT_INT64;
	return bits <= INT128_BITS ? LAYOUT_INT128 : LAYOUT_STRING;
}

static void
convert(Vector *vector, Layout layout, uint32_t rows, Arena *arena)
{
	uint32_t count = value_count(vector, rows);
	void *values;

	if (vector->layout == layout)
		return;
	values = arena_take(arena, layout_width(layout) * count);
	arithmetic_kernels()->convert[vector->layout][layout](vector->values, count, values);
	vector->values = values;
	vector->layout = layout;
}

static int
bits_at_scale(const Vector *vector, int scale)
{
	return vector->magnitude_bits + digit_bits(scale - vector->scale);
}

/* Appends zeros to a measured vector.  The caller sees to it that the layout holds the result. */
static void
rescale(Vector *vector, int scale, Layout layout, uint32_t rows, Arena *arena)
{
	uint32_t count = value_count(vector, rows);
	Cell power = {.int128 = decimal_powers[scale - vector->scale]};
	const Vector factor = {.form = VECTOR_CONSTANT, .layout = layout, .values = &power};
	void *values;

	convert(vector, layout, rows, arena);
	if (scale == vector->scale)
		return;
	if (layout == LAYOUT_INT64)
		power.int64 = (int64_t) power.int128;
	values = arena_take(arena, layout_width(layout) * count);
	arithmetic_kernels()->wrapping[layout][OPERATION_MULTIPLY](vector, &factor, count, values);
	vector->magnitude_bits = vector->form == VECTOR_CONSTANT ? 0 : bits_at_scale(vector, scale);
	vector->values = values;
	vector->scale = scale;
}

bool
scaled_narrow(Vector *vector, uint32_t rows, Arena *arena)
{
	if (vector->layout != LAYOUT_INT128)
		return vector->layout == LAYOUT_INT64;
	measure(vector, rows);
	TRY(vector->magnitude_bits <= INT64_BITS);
	convert(vector, LAYOUT_INT64, rows, arena);
	return true;
}

Vector
scaled_narrow_constant(const Vector *constant, Arena *arena)
{
	Vector out = *constant;

	if (out.layout == LAYOUT_INT32)
	{
		int32_t value = *(const int32_t *) out.values;

		out.magnitude_bits = bit_length(value ^ (value >> 31));
		return out;
	}
	if (out.layout == LAYOUT_STRING)
	{
		Int128 *value = ARENA_NEW(arena, Int128, 1);
		int scale;

		if (!decimal_parse(constant->values, value, &scale))
			return out;
		out = (Vector){VECTOR_CONSTANT, LAYOUT_INT128, scale, .values = value};
	}
	measure(&out, 1);
	scaled_narrow(&out, 1, arena);
	return out;
}

bool
scaled_align(Vector *a, Vector *b, uint32_t rows, Arena *arena)
{
	int scale = MAX(a->scale, b->scale);
	Vector *coarser = a->scale < b->scale ? a : b;
	Layout layout = MAX(a->layout, b->layout);

	if (layout != LAYOUT_STRING && coarser->scale != scale)
	{
		measure(coarser, rows);
		layout = MAX(layout, layout_for(bits_at_scale(coarser, scale)));
	}
	if (layout == LAYOUT_STRING)
		return false;
	rescale(a, scale, layout, rows, arena);
	rescale(b, scale, layout, rows, arena);
	return true;
}

/* The layout for a result of so many bits.  Where its type proves more than they do, that wins. */
static Vector
result_shape(int bits, int scale, DataType type)
{
	Layout layout = MIN(layout_for(bits), type_layout(type));

	return (Vector){
		.layout = layout, .scale = scale, .magnitude_bits = layout == layout_for(bits) ? bits : 0};
}

static ArithmeticKernel
prepare_factors(Vector *a, Vector *b, Layout product, uint32_t rows, Arena *arena)
{
	const ArithmeticKernels *kernels = arithmetic_kernels();
	int bits = MAX(a->magnitude_bits, b->magnitude_bits);
	Layout layout = bits <= INT64_BITS ? LAYOUT_INT64 : product;

	convert(a, layout, rows, arena);
	convert(b, layout, rows, arena);
	if (layout != product)
		return kernels->multiply_wide;
	return bits <= INT32_BITS ? kernels->multiply_narrow
							  : kernels->wrapping[layout][OPERATION_MULTIPLY];
}

bool
scaled_arithmetic(Operation operation, Vector a, Vector b, DataType type, uint32_t rows,
				  Arena *arena, Vector *out)
{
	bool multiplies = operation == OPERATION_MULTIPLY;
	int scale = multiplies ? a.scale + b.scale : MAX(a.scale, b.scale);
	ArithmeticKernel kernel;
	Vector shape;

	if (a.layout == LAYOUT_STRING || b.layout == LAYOUT_STRING || scale > INT128_DIGITS)
		return false;
	measure(&a, rows);
	measure(&b, rows);
	shape = result_shape(multiplies ? a.magnitude_bits + b.magnitude_bits
									: MAX(bits_at_scale(&a, scale), bits_at_scale(&b, scale)) + 1,
						 scale, type);
	if (shape.layout == LAYOUT_STRING)
		return false;
	if (multiplies)
		kernel = prepare_factors(&a, &b, shape.layout, rows, arena);
	else
	{
		rescale(&a, scale, shape.layout, rows, arena);
		rescale(&b, scale, shape.layout, rows, arena);
		kernel = arithmetic_kernels()->wrapping[shape.layout][operation];
	}
	shape.values = out->values;
	shape.nulls = out->nulls;
	kernel(&a, &b, rows, shape.values);
	*out = shape;
	return true;
}

bool
scaled_round(Vector *value, int scale, Rounding rounding, uint32_t rows, Arena *arena)
{
	uint32_t count = value_count(value, rows);
	const int64_t *in;
	int dropped = value->scale - scale;
	uint64_t unit;
	uint64_t nudges[2] = {0, 0}; /* what is added to a magnitude before it is cut, by sign */
	int64_t *out;

	if (scale < 0 || dropped < 0 || dropped > INT64_DIGITS || !scaled_narrow(value, rows, arena))
		return false;
	if (dropped == 0)
		return true;
	unit = (uint64_t) decimal_powers[dropped];
	if (rounding == ROUND_NEAREST)
		nudges[0] = nudges[1] = unit / 2;
	else if (rounding != ROUND_TO_ZERO)
		nudges[rounding == ROUND_DOWN] = unit - 1;

	in = value->values;
	out = ARENA_NEW(arena, int64_t, count);
	for (uint32_t i = 0; i < count; i++)
	{
		uint64_t sign = in[i] >> 63;

		out[i] = (int64_t) (((((in[i] ^ sign) - sign + nudges[sign & 1]) / unit) ^ sign) - sign);
	}
	value->values = out;
	value->scale = scale;
	value->magnitude_bits = vector_kernels()->magnitude_bits(out, count);
	return true;
}

bool
scaled_to_float8(Vector value, uint32_t rows, double *out)
{
	const int64_t *in = value.values;
	double unit;

	if (value.layout != LAYOUT_INT64 || value.scale > INT64_DIGITS)
		return false;
	measure(&value, rows);
	if (value.magnitude_bits > DBL_MANT_DIG)
		return false;
	unit = (double) decimal_powers[value.scale];
	for (uint32_t i = 0; i < value_count(&value, rows); i++)
		out[i] = (double) in[i] / unit;
	return true;
}

/* The most digits before the point, or INT32_MAX if the type sets no bound. */
static int
whole_digits(DataType type)
{
	if (type_is_integer(type))
		return type.id == TYPE_INT8 ? 19 : (type.id == TYPE_INT4 ? 10 : 5);
	return type.precision > 0 && type.scale != SCALE_VARIES ? type.precision - type.scale
															: INT32_MAX;
}

bool
scaled_cast(Vector value, DataType from, DataType to, uint32_t rows, Arena *arena, Vector *out)
{
	int scale = to.scale == SCALE_VARIES ? value.scale : to.scale;
	Vector shape;

	if (value.layout == LAYOUT_STRING || scale > INT128_DIGITS)
		return false;
	if (scale < value.scale)
	{
		TRY(scaled_round(&value, scale, ROUND_NEAREST, rows, arena));

		/* Rounding can carry into one more digit. */
		from.precision += from.precision > 0;
	}
	if (value.layout == LAYOUT_INT32)
		convert(&value, LAYOUT_INT64, rows, arena);
	if (scale == value.scale && whole_digits(from) <= whole_digits(to) &&
		value.layout <= type_layout(to))
	{
		*out = value;
		return true;
	}
	measure(&value, rows);
	if (whole_digits(from) > whole_digits(to) &&
		bits_at_scale(&value, scale) >= digit_bits(MIN(to.precision, INT128_DIGITS)))
		return false;
	shape = result_shape(bits_at_scale(&value, scale), scale, to);
	if (shape.layout == LAYOUT_STRING)
		return false;
	rescale(&value, scale, shape.layout, rows, arena);
	*out = value;
	out->magnitude_bits = shape.magnitude_bits;
	return true;
}
