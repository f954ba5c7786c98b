/*
 * truncate.c
 *		Moves times to the start of a unit or bin, or rounds them: date_trunc and its kin.
 */
#include "expr/datetime/convert.h"
#include "expr/datetime/infinity.h"
#include "proto/decimal.h"
#include "proto/time_field.h"

#define FRACTION_DIGITS 6

/* In microseconds up to hours, and in months from months on. */
static const int64_t unit_sizes[] = {
	[FIELD_MICROSECONDS] = 1,
	[FIELD_MILLISECONDS] = 1000,
	[FIELD_SECOND] = MICROS_PER_SECOND,
	[FIELD_MINUTE] = MICROS_PER_MINUTE,
	[FIELD_HOUR] = MICROS_PER_HOUR,
	[FIELD_MONTH] = 1,
	[FIELD_QUARTER] = 3,
	[FIELD_YEAR] = 12,
	[FIELD_DECADE] = 120,
	[FIELD_CENTURY] = 1200,
	[FIELD_MILLENNIUM] = 12000,
};

static ALWAYS_INLINE int64_t
first_day(TimeField unit, int32_t day)
{
	CivilDate date;

	if (unit <= FIELD_WEEK)
		return unit == FIELD_DAY ? day : calendar_monday(day);
	date = calendar_date(day);
	if (unit <= FIELD_QUARTER)
		return calendar_days(date.year,
							 date.month - (unit == FIELD_MONTH ? 0 : (date.month - 1) % 3), 1);

	/* Decades start in years that end in 0, and longer periods in years that end in 1. */
	return calendar_days(date.year - floor_modulo(date.year - (unit > FIELD_DECADE),
												  unit_sizes[unit] / MONTHS_PER_YEAR),
						 1, 1);
}

/* A unit below a day keeps the value's own offset, even across a transition. */
static ALWAYS_INLINE bool
truncate_timestamps(Call *call, TimeField unit, ZoneCursor zone, Vector *result, Error *err)
{
	const int64_t *values = vector_flatten(&call->args[1], call->rows, call->arena).values;
	int64_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		int64_t value = values[row];
		int64_t local;

		if (UNLIKELY(!timestamp_is_finite(value)))
		{
			out[row] = value;
			continue;
		}
		local = zone_to_local(&zone, value);
		if (unit < FIELD_DAY)
			value = wrapping_add(value, -floor_modulo(local, unit_sizes[unit]));
		else if (timestamp_join(first_day(unit, timestamp_day(local)), 0, &local))
			value = zone_to_utc(&zone, local);
		else
			return error_timestamp_range(err);
		if (!timestamp_in_range(value))
			return error_timestamp_range(err);
		out[row] = value;
	}
	return true;
}

static void
truncate_intervals(Call *call, TimeField unit, IntervalValue *out)
{
	for (uint32_t row = 0; row < call->rows; row++)
	{
		IntervalValue span = CALL_ARG(IntervalValue, call, 1, row);

		if (interval_infinite_sign(span) != 0 && intervals_can_be_infinite(call->environment))
		{
			out[row] = span;
			continue;
		}
		span.microseconds -=
			unit < FIELD_DAY ? span.microseconds % unit_sizes[unit] : span.microseconds;
		if (unit >= FIELD_MONTH)
			span =
				(IntervalValue){.months = span.months - (int32_t) (span.months % unit_sizes[unit])};
		out[row] = span;
	}
}

bool
function_date_trunc(Call *call, Vector *result, Error *err)
{
	TimeField unit = time_field_named(&CALL_ARG(StringView, call, 0, 0));
	ZoneCursor zone = convert_zone_of(call, call->type.id);

	if (!time_field_can_truncate(unit, call->type.id))
		return error_bad_plan(err, "no such unit of time");
	if (call->type.id == TYPE_INTERVAL)
	{
		truncate_intervals(call, unit, result->values);
		return true;
	}
	if (call->arg_count > 2)
		TRY(convert_named_zone(call, 2, &zone, err));

	/* Copies of the loop for the common units divide by constants. */
	switch (unit)
	{
		case FIELD_MINUTE:
			return truncate_timestamps(call, FIELD_MINUTE, zone, result, err);
		case FIELD_HOUR:
			return truncate_timestamps(call, FIELD_HOUR, zone, result, err);
		case FIELD_DAY:
			return truncate_timestamps(call, FIELD_DAY, zone, result, err);
		default:
			return truncate_timestamps(call, unit, zone, result, err);
	}
}

static bool
bin_start(const Call *call, IntervalValue stride, int64_t value, int64_t origin, int64_t *out,
		  Error *err)
{
	int64_t size;
	int64_t distance;
	int64_t excess;

	*out = value;
	if (!timestamp_is_finite(value))
		return true;
	if (!timestamp_is_finite(origin))
		return error_set(err, ERROR_DATETIME_OVERFLOW, "origin out of range");
	if (interval_infinite_sign(stride) != 0 && intervals_can_be_infinite(call->environment))
		return error_set(err, ERROR_DATETIME_OVERFLOW,
						 "timestamps cannot be binned into infinite intervals");
	if (stride.months != 0)
		return error_set(err, ERROR_UNSUPPORTED,
						 "timestamps cannot be binned into intervals containing months or years");
	if (__builtin_mul_overflow(stride.days, MICROS_PER_DAY, &size) ||
		__builtin_add_overflow(size, stride.microseconds, &size))
		return error_interval_range(err);
	if (size <= 0)
		return error_set(err, ERROR_DATETIME_OVERFLOW, "stride must be greater than zero");
	if (__builtin_sub_overflow(value, origin, &distance))
		return error_interval_range(err);

	excess = floor_modulo(distance, size);
	if (__builtin_sub_overflow(value, excess, out) || !timestamp_in_range(*out))
		return error_timestamp_range(err);
	return true;
}

bool
function_date_bin(Call *call, Vector *result, Error *err)
{
	int64_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		TRY(bin_start(call, CALL_ARG(IntervalValue, call, 0, row), CALL_ARG(int64_t, call, 1, row),
					  CALL_ARG(int64_t, call, 2, row), &out[row], err));
	}
	return true;
}

/* Halves go away from the year 2000, as in PostgreSQL. */
bool
function_round_seconds(Call *call, Vector *result, Error *err)
{
	uint32_t digits = MIN(CALL_ARG(uint32_t, call, 1, 0), FRACTION_DIGITS);
	int64_t step = (int64_t) decimal_powers[FRACTION_DIGITS - digits];
	int64_t *out = result->values;

	for (uint32_t row = 0; row < call->rows; row++)
	{
		int64_t value = CALL_ARG(int64_t, call, 0, row);

		out[row] = timestamp_in_range(value)
					   ? (value + (value < 0 ? -step : step) / 2) / step * step
					   : value;
	}
	return true;
}
