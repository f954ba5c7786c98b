/*
 * moments.c
 *		Gathers the moments of one float or two; see expr/statistics/moments.h.
 *
 * Operations come in PostgreSQL's order, so rows taken in its order give its
 * very bits.  An infinite input makes the squares NaN; infinity reached from
 * finite inputs is an error.
 */
#include "expr/statistics/moments.h"
#include "operator/aggregate/methods.h"

/* The square of this times any count of rows is still negligible beside the greatest float. */
#define FAR_FROM_OVERFLOW 1e100

static bool
has_two_variables(const Accumulator *accumulator)
{
	return accumulator->state_size == sizeof(Moments);
}

/* Whether a spread that has just taken the value, after the old sum, has overflowed. */
static ALWAYS_INLINE bool
spread_overflowed(const Spread *spread, double old_sum, double value)
{
	return (isinf(spread->sum) || isinf(spread->squares)) && !isinf(old_sum) && !isinf(value);
}

static ALWAYS_INLINE bool
add_one(Moments *moments, double x, Error *err)
{
	double old_count = moments->count;
	double old_sum = moments->x.sum;
	double deviation;

	moments->count += 1;
	moments->x.sum += x;
	if (old_count == 0)
	{
		moments->x.squares = isfinite(x) ? 0 : NAN;
		return true;
	}
	deviation = x * moments->count - moments->x.sum;
	moments->x.squares += deviation * deviation / (moments->count * old_count);
	if (UNLIKELY(isinf(moments->x.sum) || isinf(moments->x.squares)))
	{
		if (spread_overflowed(&moments->x, old_sum, x))
			return error_sum_overflow(err);
		moments->x.squares = NAN;
	}
	return true;
}

static double
infinity_as_nan(double value)
{
	return isinf(value) ? NAN : value;
}

static bool
add_two(Moments *moments, double y, double x, Error *err)
{
	Moments old = *moments;
	double x_deviation;
	double y_deviation;
	double weight;

	moments->count += 1;
	moments->x.sum += x;
	moments->y.sum += y;
	if (old.count == 0)
	{
		moments->x.squares = isfinite(x) ? 0 : NAN;
		moments->y.squares = isfinite(y) ? 0 : NAN;
		moments->products = isfinite(x) && isfinite(y) ? 0 : NAN;
		return true;
	}
	x_deviation = x * moments->count - moments->x.sum;
	y_deviation = y * moments->count - moments->y.sum;
	weight = 1 / (moments->count * old.count);
	moments->x.squares += x_deviation * x_deviation * weight;
	moments->y.squares += y_deviation * y_deviation * weight;
	moments->products += x_deviation * y_deviation * weight;

	if (spread_overflowed(&moments->x, old.x.sum, x) ||
		spread_overflowed(&moments->y, old.y.sum, y) ||
		(isinf(moments->products) && !isinf(old.x.sum) && !isinf(x) && !isinf(old.y.sum) &&
		 !isinf(y)))
		return error_sum_overflow(err);
	moments->x.squares = infinity_as_nan(moments->x.squares);
	moments->y.squares = infinity_as_nan(moments->y.squares);
	moments->products = infinity_as_nan(moments->products);
	return true;
}

/* *total += other + correction, unless that overflows. */
static bool
add_corrected(double *total, double other, double correction, Error *err)
{
	double sum = *total + other + correction;

	if (isinf(sum) && !isinf(*total) && !isinf(other))
		return error_sum_overflow(err);
	*total = sum;
	return true;
}

static bool
combine(const Accumulator *accumulator, Moments *into, const Moments *from, Error *err)
{
	double count = into->count + from->count;
	double pairs = into->count * from->count;
	double x_gap;

	if (pairs == 0)
	{
		if (from->count > 0)
			memcpy(into, from, accumulator->state_size);
		return true;
	}
	x_gap = into->x.sum / into->count - from->x.sum / from->count;
	TRY(add_corrected(&into->x.sum, from->x.sum, 0, err));
	TRY(add_corrected(&into->x.squares, from->x.squares, pairs * x_gap * x_gap / count, err));
	if (has_two_variables(accumulator))
	{
		double y_gap = into->y.sum / into->count - from->y.sum / from->count;

		TRY(add_corrected(&into->y.sum, from->y.sum, 0, err));
		TRY(add_corrected(&into->y.squares, from->y.squares, pairs * y_gap * y_gap / count, err));
		TRY(add_corrected(&into->products, from->products, pairs * x_gap * y_gap / count, err));
	}
	into->count = count;
	return true;
}

static bool
one_update(const Update *update, Error *err)
{
	const double *x = update_flat_arg(update, 0).values;
	const uint32_t *groups = update->groups;
	States states = update->states;

	for (uint32_t i = 0, rows = update->rows; i < rows; i++)
		TRY(add_one(STATE_AT(Moments, states, groups[i]), x[i], err));
	return true;
}

/* A mean has no use for the squares, except to fail where they overflow. */
static ALWAYS_INLINE bool
add_to_mean(Moments *moments, double x, Error *err)
{
	if (UNLIKELY(!(fabs(x) + fabs(moments->x.sum) < FAR_FROM_OVERFLOW)))
		return add_one(moments, x, err);
	moments->count += 1;
	moments->x.sum += x;
	return true;
}

static bool
mean_update(const Update *update, Error *err)
{
	const double *x = update_flat_arg(update, 0).values;
	const uint32_t *groups = update->groups;
	States states = update->states;
	uint32_t rows = update->rows;

	if (update->grouping->bound == 1)
	{
		Moments *state = STATE_AT(Moments, states, 0);
		Moments in_registers = {.count = state->count, .x = state->x};

		for (uint32_t i = 0; i < rows; i++)
			TRY(add_to_mean(&in_registers, x[i], err));
		state->count = in_registers.count;
		state->x = in_registers.x;
		return true;
	}
	for (uint32_t i = 0; i < rows; i++)
		TRY(add_to_mean(STATE_AT(Moments, states, groups[i]), x[i], err));
	return true;
}

static bool
two_update(const Update *update, Error *err)
{
	const double *y = update_flat_arg(update, 0).values;
	const double *x = update_flat_arg(update, 1).values;

	for (uint32_t i = 0; i < update->rows; i++)
		TRY(add_two(STATE_AT(Moments, update->states, update->groups[i]), y[i], x[i], err));
	return true;
}

static bool
parts_update(const Update *update, Error *err)
{
	const StringView *parts = update_flat_arg(update, 0).values;

	for (uint32_t i = 0; i < update->rows; i++)
	{
		Moments part = {0};

		TRY(moments_read(&parts[i], update->accumulator->state_size, &part, err));
		TRY(combine(update->accumulator, STATE_AT(Moments, update->states, update->groups[i]),
					&part, err));
	}
	return true;
}

static bool
moments_merge(const Merge *merge, Error *err)
{
	for (uint32_t i = 0; i < merge->count; i++)
		TRY(combine(merge->accumulator, MERGE_TARGET(Moments, merge, i),
					MERGE_SOURCE(Moments, merge, i), err));
	return true;
}

static bool
moments_finish(const Finish *finish, Vector *out, Error *err)
{
	for (uint32_t i = 0; i < finish->count; i++)
	{
		const Moments *moments = STATE_AT(Moments, finish->states, i);

		((StringView *) out->values)[i] =
			string_view((const char *) moments, finish->accumulator->state_size);
		out->nulls[i] = moments->count == 0;
	}
	return true;
}

const AggregateMethods *
moments_methods(const Accumulator *accumulator)
{
	static const AggregateMethods methods[] = {
		{MOMENTS_OF_ONE_SIZE, 1, one_update, moments_merge, moments_finish, NULL},
		{sizeof(Moments), 2, two_update, moments_merge, moments_finish, NULL},
		{MOMENTS_OF_ONE_SIZE, 1, parts_update, moments_merge, moments_finish, NULL},
		{sizeof(Moments), 1, parts_update, moments_merge, moments_finish, NULL},
	};
	static const AggregateMethods mean = {MOMENTS_OF_ONE_SIZE, 1,	mean_update, moments_merge,
										  moments_finish,	   NULL};
	AggregateId function = accumulator->call->function;
	bool of_two = function == AGG_CO_MOMENTS || function == AGG_MERGE_CO_MOMENTS;
	bool of_parts = function == AGG_MERGE_MOMENTS || function == AGG_MERGE_CO_MOMENTS;

	for (size_t i = 0; i < accumulator->call->n_args; i++)
		if (accumulator->arg_types[i].id != (of_parts ? TYPE_BYTEA : TYPE_FLOAT8))
			return NULL;
	if (accumulator->type.id != TYPE_BYTEA)
		return NULL;
	return function == AGG_MEAN ? &mean : &methods[2 * of_parts + of_two];
}
