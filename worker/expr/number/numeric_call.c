/*
 * numeric_call.c
 *		Runs a function that gives numerics, one row at a time.
 */
#include "expr/number/numeric_call.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/cancel.h"
#include "expr/number/spelling.h"
#include "expr/number/values.h"

static bool
read_argument(const Vector *arg, uint32_t row, Arena *arena, Numeric *out, Error *err)
{
	char text[SPELLING_SIZE];
	double value;

	if (arg->layout != LAYOUT_FLOAT32 && arg->layout != LAYOUT_FLOAT64)
		return numeric_read(arg, row, arena, out, err);

	/* A cast keeps only the digits that every float of the type has. */
	value = float_at(arg, row);
	return numeric_parse(text,
						 snprintf(text, sizeof text, "%.*g",
								  arg->layout == LAYOUT_FLOAT32 ? FLT_DIG : DBL_DIG,
								  isnan(value) ? NAN : value),
						 arena, out, err);
}

static bool
store_integer(const Numeric *value, TypeId type, Vector *result, uint32_t row, Error *err)
{
	if (!numeric_is_finite(value))
		return error_set(err, ERROR_UNSUPPORTED, "cannot convert %s to %s",
						 value->kind == NUMERIC_NAN ? "NaN" : "infinity", type_name(type));
	if (value->kind == NUMERIC_BIG)
		return error_integer_range(err, type);
	return integer_store(result, row, value->small, type, err);
}

bool
numeric_call(Call *call, NumericStep step, Vector *result, Error *err)
{
	Numeric *values = ARENA_NEW(call->arena, Numeric, call->rows);
	Numeric args[NUMERIC_MOST_ARGS] = {0};
	bool first = true;

	if (call->arg_count > NUMERIC_MOST_ARGS)
		return error_bad_plan(err, "a function has too many arguments");
	for_each_live_row (row, call, result)
	{
		for (uint32_t i = 0; i < call->arg_count; i++)
			if (first || call->args[i].form != VECTOR_CONSTANT)
				TRY(read_argument(&call->args[i], row, call->arena, &args[i], err));
		first = false;
		if (args[0].kind == NUMERIC_BIG || args[1].kind == NUMERIC_BIG)
			TRY(cancel_check(err));
		TRY(step(call, args, &values[row], err));
		if (type_is_integer(call->type))
			TRY(store_integer(&values[row], call->type.id, result, row, err));
	}
	if (type_is_integer(call->type))
		return true;
	if (first)
	{
		/* With no value to go by, the layout and scale stay the type's own. */
		memset(result->values, 0, layout_width(result->layout) * call->rows);
		return true;
	}
	return numeric_to_vector(values, result->nulls, call->rows, call->arena, result, err);
}
