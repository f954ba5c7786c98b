/*
 * width_bucket.c
 *		width_bucket(value, first bound, second bound, count) of floats and numerics.
 */
#include <math.h>

#include "expr/number/numeric_call.h"
#include "expr/number/values.h"

static bool
check_arguments(int64_t count, bool has_nan, bool finite_bounds, bool equal_bounds, Error *err)
{
	const char *fault = NULL;

	if (count <= 0)
		fault = "count must be greater than zero";
	else if (has_nan)
		fault = "operand, lower bound, and upper bound cannot be NaN";
	else if (!finite_bounds)
		fault = "lower and upper bounds must be finite";
	else if (equal_bounds)
		fault = "lower bound cannot equal upper bound";
	return !fault || error_set(err, ERROR_WIDTH_BUCKET, "%s", fault);
}

/* Counts from 0, for a value between the bounds. */
static bool
inner_bucket(const Call *call, const Numeric *args, Numeric *out, Error *err)
{
	const Numeric one = numeric_small(1, 0);
	const Numeric *count = &args[3];
	Arena *arena = call->arena;
	Numeric span;

	TRY(numeric_subtract(&args[0], &args[1], arena, out, err) &&
		numeric_multiply(out, count, arena, out, err) &&
		numeric_subtract(&args[2], &args[1], arena, &span, err));
	if (environment_has(call->environment, DRILL__BEHAVIOR__EXACT_BUCKETS))
		return numeric_divide_whole(out, &span, arena, out, err);
	TRY(numeric_divide(out, &span, arena, out, err) &&
		numeric_round(out, 0, ROUND_DOWN, arena, out, err));
	if (environment_has(call->environment, DRILL__BEHAVIOR__BOUNDED_BUCKETS) &&
		numeric_compare(out, count) >= 0)
		return numeric_subtract(count, &one, arena, out, err);
	return true;
}

static bool
bucket_step(const Call *call, const Numeric *args, Numeric *out, Error *err)
{
	const Numeric one = numeric_small(1, 0);
	const Numeric *value = &args[0];
	const Numeric *from = &args[1];
	const Numeric *to = &args[2];
	int direction = numeric_compare(to, from);

	TRY(check_arguments((int64_t) args[3].small,
						value->kind == NUMERIC_NAN || from->kind == NUMERIC_NAN ||
							to->kind == NUMERIC_NAN,
						numeric_is_finite(from) && numeric_is_finite(to), direction == 0, err));
	if (numeric_compare(value, from) * direction < 0)
		*out = numeric_small(-1, 0);
	else if (numeric_compare(value, to) * direction >= 0)
		*out = args[3];
	else
		TRY(inner_bucket(call, args, out, err));
	return numeric_add(out, &one, call->arena, out, err);
}

static int64_t
float_bucket(double value, double from, double to, int64_t count, bool is_bounded)
{
	double bucket;

	if (from < to ? value < from : value > from)
		return 0;
	if (from < to ? value >= to : value <= to)
		return count + 1;
	if (is_bounded)
	{
		double share = isinf(to - from) ? (value / 2 - from / 2) / (to / 2 - from / 2)
										: (value - from) / (to - from);

		return MIN((int64_t) ((double) count * share), count - 1) + 1;
	}
	bucket = (double) count * (value - from) / (to - from) + 1;

	/* Where the formula overflows, PostgreSQL 15 on x86 gives the least integer. */
	return bucket < -(double) INT32_MIN ? (int64_t) bucket : INT32_MIN;
}

bool
function_width_bucket(Call *call, Vector *result, Error *err)
{
	bool is_bounded = environment_has(call->environment, DRILL__BEHAVIOR__BOUNDED_BUCKETS);

	if (call->arg_types[0].id == TYPE_NUMERIC)
		return numeric_call(call, bucket_step, result, err);
	for_each_live_row (row, call, result)
	{
		double value = float_at(&call->args[0], row);
		double from = float_at(&call->args[1], row);
		double to = float_at(&call->args[2], row);
		int64_t count = integer_at(&call->args[3], row);

		TRY(check_arguments(count, isnan(value) || isnan(from) || isnan(to),
							isfinite(from) && isfinite(to), from == to, err));
		TRY(integer_store(result, row, float_bucket(value, from, to, count, is_bounded), TYPE_INT4,
						  err));
	}
	return true;
}
