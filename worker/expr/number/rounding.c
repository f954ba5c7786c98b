/*
 * rounding.c
 *		Functions of a number's sign, digits and scale.
 */
#include <math.h>

#include "expr/number/numeric_call.h"
#include "expr/number/scaled.h"
#include "expr/number/values.h"

static ALWAYS_INLINE bool
map_floats(Call *call, double (*map)(double), Vector *result)
{
	for (uint32_t row = 0; row < call->rows; row++)
		float_store(result, row, map(float_at(&call->args[0], row)));
	return true;
}

static ALWAYS_INLINE bool
change_sign(Call *call, bool only_negative, Vector *result, Error *err)
{
	for_each_live_row (row, call, result)
	{
		Int128 value = integer_at(&call->args[0], row);

		TRY(integer_store(result, row, only_negative && value > 0 ? value : -value, call->type.id,
						  err));
	}
	return true;
}

static double
negate_float(double value)
{
	return -value;
}

static bool
negate_step(const Call *call, const Numeric *args, Numeric *out, Error *err)
{
	*out = numeric_negate(args);
	return true;
}

bool
function_negate(Call *call, Vector *result, Error *err)
{
	if (call->type.id == TYPE_NUMERIC)
		return numeric_call(call, negate_step, result, err);
	return type_is_integer(call->type) ? change_sign(call, false, result, err)
									   : map_floats(call, negate_float, result);
}

static bool
abs_step(const Call *call, const Numeric *args, Numeric *out, Error *err)
{
	*out = numeric_sign(args) < 0 ? numeric_negate(args) : *args;
	return true;
}

bool
function_abs(Call *call, Vector *result, Error *err)
{
	if (call->type.id == TYPE_NUMERIC)
		return numeric_call(call, abs_step, result, err);
	return type_is_integer(call->type) ? change_sign(call, true, result, err)
									   : map_floats(call, fabs, result);
}

static double
sign_float(double value)
{
	return (value > 0) - (value < 0);
}

static bool
sign_step(const Call *call, const Numeric *args, Numeric *out, Error *err)
{
	*out = args->kind == NUMERIC_NAN ? *args : numeric_small(numeric_sign(args), 0);
	return true;
}

bool
function_sign(Call *call, Vector *result, Error *err)
{
	return call->type.id == TYPE_NUMERIC ? numeric_call(call, sign_step, result, err)
										 : map_floats(call, sign_float, result);
}

static bool
round_numerics(Call *call, Rounding rounding, NumericStep step, Vector *result, Error *err)
{
	Vector value = call->args[0];

	/* The type has a scale only where the call's is a constant, and that shows a negative one as 0. */
	if (call->type.scale == SCALE_VARIES ||
		(call->arg_count > 1 && integer_at(&call->args[1], 0) < 0) ||
		!scaled_round(&value, call->type.scale, rounding, call->rows, call->arena))
		return numeric_call(call, step, result, err);
	*result = value;
	return true;
}

/* A scale that is not given reads as 0. */
#define ROUNDING_BODY(name, step, rounding, round_float)                                           \
	static bool step(const Call *call, const Numeric *args, Numeric *out, Error *err)              \
	{                                                                                              \
		return numeric_round(args, (int) args[1].small, rounding, call->arena, out, err);          \
	}                                                                                              \
	bool name(Call *call, Vector *result, Error *err)                                              \
	{                                                                                              \
		return call->type.id == TYPE_NUMERIC ? round_numerics(call, rounding, step, result, err)   \
											 : map_floats(call, round_float, result);              \
	}

ROUNDING_BODY(function_round, round_step, ROUND_NEAREST, rint)
ROUNDING_BODY(function_trunc, trunc_step, ROUND_TO_ZERO, trunc)
ROUNDING_BODY(function_floor, floor_step, ROUND_DOWN, floor)
ROUNDING_BODY(function_ceil, ceil_step, ROUND_UP, ceil)

static bool
fit_step(const Call *call, const Numeric *args, Numeric *out, Error *err)
{
	return numeric_fit(args, (int) args[1].small, (int) args[2].small, call->arena, out, err);
}

bool
function_numeric_fit(Call *call, Vector *result, Error *err)
{
	DataType type = type_numeric(CALL_ARG(int32_t, call, 1, 0), CALL_ARG(int32_t, call, 2, 0));

	if (type.scale >= 0 && type.precision > 0 &&
		scaled_cast(call->args[0], call->arg_types[0], type, call->rows, call->arena, result))
		return true;
	return numeric_call(call, fit_step, result, err);
}

static bool
trim_step(const Call *call, const Numeric *args, Numeric *out, Error *err)
{
	StringView text;
	int scale = args->scale;

	TRY(numeric_to_text(args, call->arena, &text, err));
	for (const char *last = string_bytes(&text) + text.length - 1; scale > 0 && *last == '0';
		 last--)
		scale--;
	return numeric_round(args, scale, ROUND_TO_ZERO, call->arena, out, err);
}

bool
function_trim_scale(Call *call, Vector *result, Error *err)
{
	return numeric_call(call, trim_step, result, err);
}

static bool
report_scale(Call *call, bool trimmed, Vector *result, Error *err)
{
	for_each_live_row (row, call, result)
	{
		Numeric value;

		TRY(numeric_read(&call->args[0], row, call->arena, &value, err));
		if (trimmed)
			TRY(trim_step(call, &value, &value, err));
		((int32_t *) result->values)[row] = value.scale;
		if (!numeric_is_finite(&value))
			call_set_null(call, result, row);
	}
	return true;
}

bool
function_scale(Call *call, Vector *result, Error *err)
{
	return report_scale(call, false, result, err);
}

bool
function_min_scale(Call *call, Vector *result, Error *err)
{
	return report_scale(call, true, result, err);
}
