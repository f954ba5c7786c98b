/*
 * cast.c
 *		Casts among integers, floats and numerics, and between integer and boolean.
 */
#include "expr/number/cast.h"

#include <float.h>
#include <math.h>

#include "expr/number/numeric_call.h"
#include "expr/number/scaled.h"
#include "expr/number/spelling.h"
#include "expr/number/values.h"

bool
number_cast_exists(DataType from, DataType to)
{
	if (from.id == TYPE_BOOL || to.id == TYPE_BOOL)
		return from.id == TYPE_INT4 || to.id == TYPE_INT4;
	return type_is_number(from) && type_is_number(to);
}

static bool
to_numeric_step(const Call *call, const Numeric *args, Numeric *out, Error *err)
{
	return numeric_to_type(args, call->type, call->arena, out, err);
}

static bool
to_whole_step(const Call *call, const Numeric *args, Numeric *out, Error *err)
{
	return numeric_round(args, 0, ROUND_NEAREST, call->arena, out, err);
}

/* One division of two exact floats rounds as reading the digits would. */
static inline bool
divides_exactly(const Numeric *value, bool single)
{
	Int128 bound = (Int128) 1 << (single ? FLT_MANT_DIG : DBL_MANT_DIG);

	return value->kind == NUMERIC_SMALL && value->small < bound && value->small > -bound &&
		   value->scale <= (single ? FLOAT4_EXACT_POWER : FLOAT8_EXACT_POWER);
}

static bool
numeric_to_float(Call *call, Vector *result, Error *err)
{
	bool single = call->type.id == TYPE_FLOAT4;

	if (!single && scaled_to_float8(call->args[0], call->rows, result->values))
		return true;
	for_each_live_row (row, call, result)
	{
		Numeric value;
		StringView text;
		Cell cell;

		TRY(numeric_read(&call->args[0], row, call->arena, &value, err));
		if (divides_exactly(&value, single))
		{
			/* Rounding a double's quotient to a float is as good as a float's own. */
			float_store(result, row,
						(double) (int64_t) value.small / exact_power_of_ten(value.scale));
			continue;
		}
		TRY(numeric_to_text(&value, call->arena, &text, err));
		TRY(spelling_parse(string_bytes(&text), text.length, call->type.id, call->arena, &cell,
						   err));
		float_store(result, row, single ? cell.float32 : cell.float64);
	}
	return true;
}

static bool
float_to_integer(Call *call, Vector *result, Error *err)
{
	for_each_live_row (row, call, result)
	{
		double value = rint(float_at(&call->args[0], row));

		if (!(value >= (double) INT64_MIN && value < -(double) INT64_MIN))
			return error_integer_range(err, call->type.id);
		TRY(integer_store(result, row, (int64_t) value, call->type.id, err));
	}
	return true;
}

static bool
narrow_float(Call *call, Vector *result, Error *err)
{
	for_each_live_row (row, call, result)
	{
		double value = float_at(&call->args[0], row);
		float narrow = (float) value;

		if (isinf(narrow) && !isinf(value))
			return error_float_overflow(err);
		if (narrow == 0 && value != 0)
			return error_float_underflow(err);
		((float *) result->values)[row] = narrow;
	}
	return true;
}

static bool
narrow_integer(Call *call, const Vector *input, Vector *result, Error *err)
{
	for_each_live_row (row, call, result)
		TRY(integer_store(result, row, integer_at(input, row), call->type.id, err));
	return true;
}

static bool
numeric_to_integer(Call *call, Vector *result, Error *err)
{
	Vector whole = call->args[0];

	if (scaled_round(&whole, 0, ROUND_NEAREST, call->rows, call->arena))
		return narrow_integer(call, &whole, result, err);
	return numeric_call(call, to_whole_step, result, err);
}

static bool
to_numeric(Call *call, Vector *result, Error *err)
{
	DataType from = call->arg_types[0];

	if (from.id == TYPE_NUMERIC && call->type.scale == SCALE_VARIES)
		*result = call->args[0];
	else if (from.id == TYPE_FLOAT4 || from.id == TYPE_FLOAT8 ||
			 !scaled_cast(call->args[0], from, call->type, call->rows, call->arena, result))
		return numeric_call(call, to_numeric_step, result, err);
	return true;
}

bool
number_cast(Call *call, Vector *result, Error *err)
{
	const Vector *input = &call->args[0];
	DataType from = call->arg_types[0];
	DataType to = call->type;
	ConvertKernel convert = arithmetic_kernels()->convert[input->layout][result->layout];

	if (to.id == TYPE_NUMERIC)
		return to_numeric(call, result, err);
	if (from.id == TYPE_NUMERIC)
		return type_is_integer(to) ? numeric_to_integer(call, result, err)
								   : numeric_to_float(call, result, err);
	if (from.id == TYPE_INT2 && to.id == TYPE_INT4)
		result->values = input->values;
	else if (convert)
		convert(input->values, call->rows, result->values);
	else if (type_is_integer(from))
		return narrow_integer(call, input, result, err);
	else
		return type_is_integer(to) ? float_to_integer(call, result, err)
								   : narrow_float(call, result, err);
	if (type_is_integer(from) && type_is_integer(to))
		result->magnitude_bits = input->magnitude_bits;
	return true;
}
