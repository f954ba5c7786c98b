/*
 * inexact_sum.c
 *		Sums that are made one addition at a time, as PostgreSQL makes them:
 *		those of floats, which round, and of intervals, which can overflow.
 */
#include "expr/datetime/arithmetic.h"
#include "expr/statistics/moments.h"
#include "operator/aggregate/methods.h"

typedef struct FloatSum
{
	double total; /* of reals, rounded to one */
	bool has_rows;
} FloatSum;

typedef struct IntervalSum
{
	IntervalValue total;
	bool has_rows;
} IntervalSum;

static ALWAYS_INLINE bool
float_add(FloatSum *sum, double addend, Layout layout, Error *err)
{
	double total =
		layout == LAYOUT_FLOAT32 ? (float) sum->total + (float) addend : sum->total + addend;

	if (UNLIKELY(isinf(total)) && !isinf(sum->total) && !isinf(addend))
		return error_sum_overflow(err);

	/* Starting from 0 would lose the sign of -0. */
	sum->total = sum->has_rows ? total : addend;
	sum->has_rows = true;
	return true;
}

static ALWAYS_INLINE double
float_at(const void *values, Layout layout, uint32_t i)
{
	return layout == LAYOUT_FLOAT32 ? ((const float *) values)[i] : ((const double *) values)[i];
}

static ALWAYS_INLINE bool
float_add_all(const Update *update, const void *values, Layout layout, Error *err)
{
	States states = update->states;
	const uint32_t *groups = update->groups;
	uint32_t rows = update->rows;

	if (update->grouping->bound == 1)
	{
		FloatSum in_registers = *STATE_AT(FloatSum, states, 0);

		for (uint32_t i = 0; i < rows; i++)
			TRY(float_add(&in_registers, float_at(values, layout, i), layout, err));
		*STATE_AT(FloatSum, states, 0) = in_registers;
		return true;
	}
	for (uint32_t i = 0; i < rows; i++)
		TRY(float_add(STATE_AT(FloatSum, states, groups[i]), float_at(values, layout, i), layout,
					  err));
	return true;
}

static bool
float_update(const Update *update, Error *err)
{
	Vector values = update_flat_arg(update, 0);

	if (values.layout == LAYOUT_FLOAT32)
		return float_add_all(update, values.values, LAYOUT_FLOAT32, err);
	return float_add_all(update, values.values, LAYOUT_FLOAT64, err);
}

static bool
float_merge(const Merge *merge, Error *err)
{
	Layout layout = type_layout(merge->accumulator->type);

	for (uint32_t i = 0; i < merge->count; i++)
	{
		const FloatSum *source = MERGE_SOURCE(FloatSum, merge, i);

		if (source->has_rows)
			TRY(float_add(MERGE_TARGET(FloatSum, merge, i), source->total, layout, err));
	}
	return true;
}

static bool
float_finish(const Finish *finish, Vector *out, Error *err)
{
	for (uint32_t i = 0; i < finish->count; i++)
	{
		const FloatSum *sum = STATE_AT(FloatSum, finish->states, i);

		if (out->layout == LAYOUT_FLOAT32)
			((float *) out->values)[i] = (float) sum->total;
		else
			((double *) out->values)[i] = sum->total;
		out->nulls[i] = !sum->has_rows;
	}
	return true;
}

static bool
interval_sum_add(IntervalSum *sum, IntervalValue addend, Error *err)
{
	sum->has_rows = true;
	return interval_add(sum->total, addend, false, &sum->total, err);
}

static bool
interval_sum_update(const Update *update, Error *err)
{
	const IntervalValue *values = update_flat_arg(update, 0).values;

	for (uint32_t i = 0; i < update->rows; i++)
		TRY(interval_sum_add(STATE_AT(IntervalSum, update->states, update->groups[i]), values[i],
							 err));
	return true;
}

static bool
interval_sum_merge(const Merge *merge, Error *err)
{
	for (uint32_t i = 0; i < merge->count; i++)
	{
		const IntervalSum *source = MERGE_SOURCE(IntervalSum, merge, i);

		if (source->has_rows)
			TRY(interval_sum_add(MERGE_TARGET(IntervalSum, merge, i), source->total, err));
	}
	return true;
}

static bool
interval_sum_finish(const Finish *finish, Vector *out, Error *err)
{
	for (uint32_t i = 0; i < finish->count; i++)
	{
		const IntervalSum *sum = STATE_AT(IntervalSum, finish->states, i);

		((IntervalValue *) out->values)[i] = sum->total;
		out->nulls[i] = !sum->has_rows;
	}
	return true;
}

const AggregateMethods *
inexact_sum_methods(const Accumulator *accumulator)
{
	static const AggregateMethods floats = {sizeof(FloatSum), 1,   float_update, float_merge,
											float_finish,	  NULL};
	static const AggregateMethods intervals = {
		sizeof(IntervalSum), 1, interval_sum_update, interval_sum_merge, interval_sum_finish, NULL};
	TypeId type = accumulator->type.id;

	if (type != accumulator->arg_types[0].id)
		return NULL;
	if (type == TYPE_INTERVAL)
		return &intervals;
	return type == TYPE_FLOAT4 || type == TYPE_FLOAT8 ? &floats : NULL;
}
