/*
 * numeric_variance.c
 *		The variance and standard deviation of integers and numerics, from exact sums.
 */
#include "expr/call.h"
#include "expr/number/numeric.h"

typedef struct VarianceKind
{
	bool of_sample;
	bool root;
} VarianceKind;

/* The quotient picks the scale, which the root then keeps; no spread at all is a plain 0. */
static bool
variance(const Call *call, uint32_t row, int64_t rows, VarianceKind kind, Numeric *out, Error *err)
{
	Arena *arena = call->arena;
	Numeric count = numeric_small(rows, 0);
	Numeric pairs = numeric_small((Int128) rows * (rows - kind.of_sample), 0);
	Numeric sum;
	Numeric squares;

	TRY(numeric_read(&call->args[1], row, arena, &sum, err));
	TRY(numeric_read(&call->args[2], row, arena, &squares, err));
	if (!numeric_is_finite(&sum) || !numeric_is_finite(&squares))
	{
		*out = (Numeric){.kind = NUMERIC_NAN};
		return true;
	}
	TRY(numeric_multiply(&sum, &sum, arena, &sum, err));
	TRY(numeric_multiply(&count, &squares, arena, &squares, err));
	TRY(numeric_subtract(&squares, &sum, arena, out, err));
	if (numeric_sign(out) <= 0)
	{
		*out = numeric_small(0, 0);
		return true;
	}
	TRY(numeric_divide(out, &pairs, arena, out, err));
	return !kind.root || numeric_sqrt(out, out->scale, arena, out, err);
}

static bool
has_right_types(const Call *call)
{
	if (call->arg_count != 3 || call->arg_types[0].id != TYPE_INT8 ||
		!type_equal(call->type, type_plain(TYPE_NUMERIC)))
		return false;
	for (int i = 1; i < 3; i++)
		if (call->arg_types[i].id != TYPE_NUMERIC && !type_is_integer(call->arg_types[i]))
			return false;
	return true;
}

static bool
variances(Call *call, VarianceKind kind, Vector *result, Error *err)
{
	Numeric *values = ARENA_NEW(call->arena, Numeric, call->rows);

	if (!has_right_types(call))
		return error_bad_plan(err, "wrong types for a variance");
	for_each_live_row (row, call, result)
	{
		int64_t rows = CALL_ARG(int64_t, call, 0, row);

		if (rows <= kind.of_sample)
			call_set_null(call, result, row);
		else
			TRY(variance(call, row, rows, kind, &values[row], err));
	}
	return numeric_to_vector(values, result->nulls, call->rows, call->arena, result, err);
}

bool
function_numeric_var_pop(Call *call, Vector *result, Error *err)
{
	return variances(call, (VarianceKind){.of_sample = false, .root = false}, result, err);
}

bool
function_numeric_var_samp(Call *call, Vector *result, Error *err)
{
	return variances(call, (VarianceKind){.of_sample = true, .root = false}, result, err);
}

bool
function_numeric_stddev_pop(Call *call, Vector *result, Error *err)
{
	return variances(call, (VarianceKind){.of_sample = false, .root = true}, result, err);
}

bool
function_numeric_stddev_samp(Call *call, Vector *result, Error *err)
{
	return variances(call, (VarianceKind){.of_sample = true, .root = true}, result, err);
}
