/*
 * selectivity.c
 *		Estimates the share of rows that pass conditions.
 *
 * Values are taken to be spread evenly over their range, and conditions on
 * different columns to be independent.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "optimize/estimate.h"

/* Guesses for conditions that statistics say nothing about. */
#define SELECTIVITY_EQUAL 0.05
#define SELECTIVITY_RANGE 0.3
#define SELECTIVITY_PATTERN 0.1
#define SELECTIVITY_OTHER 0.5
#define NULL_FRACTION 0.05

static const Scalar *
unwidened(const Scalar *scalar)
{
	while (scalar_is_call(scalar, FN_WIDEN) &&
		   (((Scalar *) linitial(scalar->args))->type.id != TYPE_DATE))
		scalar = linitial(scalar->args);
	return scalar;
}

static bool
constant_number(const Scalar *scalar, double *out)
{
	const Cell *value = &scalar->value;

	if (scalar->kind != SCALAR_CONSTANT || scalar->is_null)
		return false;
	switch (type_layout(scalar->type))
	{
		case LAYOUT_INT32:
			*out = value->int32;
			return true;
		case LAYOUT_INT64:
			*out = (double) value->int64 / pow(10, scalar->type.scale);
			return true;
		case LAYOUT_INT128:
			*out = (double) value->int128 / pow(10, scalar->type.scale);
			return true;
		case LAYOUT_FLOAT32:
			*out = value->float32;
			return isfinite(*out);
		case LAYOUT_FLOAT64:
			*out = value->float64;
			return isfinite(*out);
		default:
			return false;
	}
}

static bool
is_range_test(const Scalar *condition)
{
	return scalar_is_call(condition, FN_LESS) || scalar_is_call(condition, FN_LESS_EQUAL) ||
		   scalar_is_call(condition, FN_GREATER) || scalar_is_call(condition, FN_GREATER_EQUAL);
}

/* Reads "column < constant" and its like, where the column's range is known. */
static Column *
bounded_column(const Scalar *condition, double *bound, bool *is_upper)
{
	for (int side = 0; side < 2 && is_range_test(condition); side++)
	{
		Column *column = unwidened(list_nth(condition->args, side))->column;
		bool less = condition->function == FN_LESS || condition->function == FN_LESS_EQUAL;

		*is_upper = less == (side == 0);
		if (column && column->estimate.has_range &&
			constant_number(list_nth(condition->args, 1 - side), bound))
			return column;
	}
	return NULL;
}

/* Applies all the bounds on one column to a copy of its estimate, and returns their selectivity. */
static double
apply_bounds(const Column *column, const List *conditions, double rows, ColumnEstimate *narrowed)
{
	double span = column->estimate.greatest - column->estimate.least;
	double step = 1 / estimate_distinct(scalar_column((Column *) column), rows);
	double bound;
	bool is_upper;

	*narrowed = column->estimate;
	for_each_item (Scalar, condition, conditions)
		if (bounded_column(condition, &bound, &is_upper) == column)
		{
			if (is_upper)
				narrowed->greatest = Min(narrowed->greatest, bound);
			else
				narrowed->least = Max(narrowed->least, bound);
		}
	if (narrowed->greatest < narrowed->least)
		return step;
	if (!(span > 0) || !isfinite(span))
		return 1;
	return Min(1, (narrowed->greatest - narrowed->least) / span + step);
}

static double
null_fraction(const Scalar *scalar)
{
	const Column *column = unwidened(scalar)->column;

	return column && column->estimate.null_fraction >= 0 ? column->estimate.null_fraction
														 : NULL_FRACTION;
}

static double
equal_selectivity(const Scalar *condition, double rows)
{
	double distinct = 1;

	for (int side = 0; side < Min(list_length(condition->args), 2); side++)
	{
		const Scalar *arg = unwidened(list_nth(condition->args, side));

		if (arg->column && arg->column->estimate.distinct > 0)
			distinct = Max(distinct, estimate_distinct(arg, rows));
		else if (!bms_is_empty(scalar_column_ids(arg)))
			distinct = Max(distinct, Min(estimate_distinct(arg, rows), 1 / SELECTIVITY_EQUAL));
	}
	return 1 / distinct;
}

static double
call_selectivity(const Scalar *call, double rows)
{
	switch (call->function)
	{
		case FN_EQUAL:
		case FN_NOT_DISTINCT:
			return equal_selectivity(call, rows);
		case FN_NOT_EQUAL:
			return Max(1 - equal_selectivity(call, rows), SELECTIVITY_OTHER);
		case FN_IN:
			return Min(1, (list_length(call->args) - 1) * equal_selectivity(call, rows));
		case FN_NOT:
			return Max(1 - estimate_selectivity(call->args, rows), SELECTIVITY_EQUAL);
		case FN_IS_NULL:
			return Max(null_fraction(linitial(call->args)), NULL_FRACTION);
		case FN_IS_NOT_NULL:
			return 1 - null_fraction(linitial(call->args));
		default:
			if (is_range_test(call))
				return SELECTIVITY_RANGE;
			return strstr(function_label(call->function), "NOT") ? 1 - SELECTIVITY_PATTERN
																 : SELECTIVITY_PATTERN;
	}
}

static double
condition_selectivity(const Scalar *condition, double rows)
{
	double missed = 1;

	check_stack_depth();
	switch (condition->kind)
	{
		case SCALAR_CALL:
			return call_selectivity(condition, rows);
		case SCALAR_AND:
			return estimate_selectivity(condition->args, rows);
		case SCALAR_OR:
			for_each_item (Scalar, arg, condition->args)
				missed *= 1 - estimate_selectivity(list_make1(arg), rows);
			return 1 - missed;
		case SCALAR_CONSTANT:
			return !condition->is_null && condition->value.boolean;
		default:
			return SELECTIVITY_OTHER;
	}
}

static double
combine_conditions(const List *conditions, double rows, bool narrow)
{
	List *bounded = NIL;
	double selectivity = 1;
	double bound;
	bool is_upper;

	for_each_item (Scalar, condition, conditions)
	{
		Column *column = bounded_column(condition, &bound, &is_upper);
		double share = 1;
		ColumnEstimate narrowed;

		if (column && !list_member_ptr(bounded, column))
		{
			share = apply_bounds(column, conditions, rows, &narrowed);
			bounded = lappend(bounded, column);
			if (narrow)
				column->estimate = narrowed;
		}
		else if (!column)
		{
			Bitmapset *ids = scalar_column_ids(condition);
			const Scalar *tested = condition;

			share = condition_selectivity(condition, rows);
			while (tested->args)
				tested = linitial(tested->args);
			column = bms_membership(ids) == BMS_SINGLETON ? tested->column : NULL;
		}
		if (narrow && column && column->estimate.distinct > 0)
			column->estimate.distinct = Max(1, column->estimate.distinct * share);
		selectivity *= share;
	}
	return selectivity;
}

double
estimate_selectivity(const List *conditions, double rows)
{
	return combine_conditions(conditions, rows, false);
}

void
estimate_narrow(const List *conditions, double rows)
{
	combine_conditions(conditions, rows, true);
}
