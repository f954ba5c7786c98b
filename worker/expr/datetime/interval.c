/*
 * interval.c
 *		Scales intervals, and carries their days and hours into larger fields.
 */
#include <math.h>

#include "expr/call.h"
#include "expr/datetime/arithmetic.h"
#include "expr/datetime/calendar.h"
#include "expr/datetime/infinity.h"

static bool
fits_int32(double value)
{
	return value >= -0x1p31 && value < 0x1p31;
}

static double
round_to_micros(double value)
{
	return rint(value * 1e6) / 1e6;
}

/*
 * Takes each field already scaled, and passes the fractions of months and days
 * down.  The order of the floating-point steps decides the last microsecond.
 */
static bool
settle_fractions(double months, double days, double micros, IntervalValue *out, Error *err)
{
	double month_days;
	double seconds;
	int32_t carried_days;

	if (!fits_int32(months) || !fits_int32(days))
		return error_interval_range(err);
	month_days = round_to_micros((months - trunc(months)) * DAYS_PER_MONTH);
	seconds =
		round_to_micros((days - trunc(days) + month_days - trunc(month_days)) * SECONDS_PER_DAY);
	carried_days = (int32_t) (seconds / SECONDS_PER_DAY);
	seconds -= carried_days * SECONDS_PER_DAY;
	micros = rint(micros + seconds * MICROS_PER_SECOND);

	if (__builtin_add_overflow((int32_t) days, carried_days, &out->days) ||
		__builtin_add_overflow(out->days, (int32_t) month_days, &out->days) ||
		!(micros >= -0x1p63 && micros < 0x1p63))
		return error_interval_range(err);
	out->months = (int32_t) months;
	out->microseconds = (int64_t) micros;
	return true;
}

bool
interval_multiply(IntervalValue span, double factor, IntervalValue *out, Error *err)
{
	return settle_fractions(span.months * factor, span.days * factor,
							(double) span.microseconds * factor, out, err);
}

/* An infinity with the sign of a product or quotient, if that has one. */
static bool
scale_to_infinity(IntervalValue span, double factor, IntervalValue *out, Error *err)
{
	Int128 length = interval_span(&span);

	*out = interval_infinity((length < 0) != (factor < 0) ? -1 : 1);
	return (length != 0 && factor != 0 && !isnan(factor)) || error_interval_range(err);
}

bool
function_multiply_interval(Call *call, Vector *result, Error *err)
{
	uint32_t span_at = call->arg_types[0].id != TYPE_INTERVAL;
	bool has_infinities = intervals_can_be_infinite(call->environment);
	IntervalValue *out = result->values;

	for_each_live_row (row, call, result)
	{
		IntervalValue span = CALL_ARG(IntervalValue, call, span_at, row);
		double factor = CALL_ARG(double, call, !span_at, row);

		if (has_infinities && (interval_infinite_sign(span) != 0 || isinf(factor)))
			TRY(scale_to_infinity(span, factor, &out[row], err));
		else
			TRY(interval_multiply(span, factor, &out[row], err));
	}
	return true;
}

bool
function_divide_interval(Call *call, Vector *result, Error *err)
{
	bool has_infinities = intervals_can_be_infinite(call->environment);
	IntervalValue *out = result->values;

	for_each_live_row (row, call, result)
	{
		IntervalValue span = CALL_ARG(IntervalValue, call, 0, row);
		double divisor = CALL_ARG(double, call, 1, row);

		if (divisor == 0)
			return error_set(err, ERROR_DIVISION_BY_ZERO, "division by zero");
		if (has_infinities && interval_infinite_sign(span) != 0)
			TRY(scale_to_infinity(span, 1 / divisor, &out[row], err));
		else
			TRY(settle_fractions(span.months / divisor, span.days / divisor,
								 (double) span.microseconds / divisor, &out[row], err));
	}
	return true;
}

static bool
carry_hours(IntervalValue *span)
{
	int64_t days = span->microseconds / MICROS_PER_DAY;

	span->microseconds %= MICROS_PER_DAY;
	return !__builtin_add_overflow(span->days, days, &span->days);
}

static bool
carry_days(IntervalValue *span)
{
	int32_t months = span->days / DAYS_PER_MONTH;

	span->days %= DAYS_PER_MONTH;
	return !__builtin_add_overflow(span->months, months, &span->months);
}

/* 1 or -1 if the smaller part must borrow from the larger to share its sign, else 0. */
static int
borrow(int64_t larger, int64_t smaller)
{
	return (larger > 0 && smaller < 0) - (larger < 0 && smaller > 0);
}

static void
borrow_day(IntervalValue *span)
{
	int days = borrow(span->days, span->microseconds);

	span->days -= days;
	span->microseconds += days * MICROS_PER_DAY;
}

static void
borrow_month(IntervalValue *span, int64_t smaller)
{
	int months = borrow(span->months, smaller);

	span->months -= months;
	span->days += months * DAYS_PER_MONTH;
}

static bool
justify_hours(IntervalValue *span)
{
	TRY(carry_hours(span));
	borrow_day(span);
	return true;
}

static bool
justify_days(IntervalValue *span)
{
	TRY(carry_days(span));
	borrow_month(span, span->days);
	return true;
}

static bool
justify_both(IntervalValue *span)
{
	/* This makes room in the days for what the hours add. */
	if ((span->days > 0 && span->microseconds > 0) || (span->days < 0 && span->microseconds < 0))
		TRY(carry_days(span));
	TRY(carry_hours(span) && carry_days(span));
	borrow_month(span, span->days != 0 ? span->days : span->microseconds);
	borrow_day(span);
	return true;
}

static ALWAYS_INLINE bool
justify_all(Call *call, Vector *result, bool (*justify)(IntervalValue *), Error *err)
{
	bool has_infinities = intervals_can_be_infinite(call->environment);
	IntervalValue *out = result->values;

	for_each_live_row (row, call, result)
	{
		out[row] = CALL_ARG(IntervalValue, call, 0, row);
		if (has_infinities && interval_infinite_sign(out[row]) != 0)
			continue;
		if (!justify(&out[row]))
			return error_interval_range(err);
	}
	return true;
}

bool
function_justify_hours(Call *call, Vector *result, Error *err)
{
	return justify_all(call, result, justify_hours, err);
}

bool
function_justify_days(Call *call, Vector *result, Error *err)
{
	return justify_all(call, result, justify_days, err);
}

bool
function_justify_interval(Call *call, Vector *result, Error *err)
{
	return justify_all(call, result, justify_both, err);
}
