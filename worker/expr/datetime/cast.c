/*
 * cast.c
 *		Casts among dates, times, timestamps and intervals.
 */
#include "expr/datetime/cast.h"

#include "expr/datetime/convert.h"
#include "expr/datetime/infinity.h"

static bool
is_timestamp(TypeId type)
{
	return type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ;
}

bool
datetime_cast_exists(TypeId from, TypeId to)
{
	if (is_timestamp(from))
		return to == TYPE_DATE || to == TYPE_TIME || (is_timestamp(to) && to != from);
	return (from == TYPE_DATE && is_timestamp(to)) || (from == TYPE_TIME && to == TYPE_INTERVAL) ||
		   (from == TYPE_INTERVAL && to == TYPE_TIME);
}

static bool
cast_from_date(Call *call, Vector *result, Error *err)
{
	ZoneCursor zone = convert_zone_of(call, call->type.id);
	int64_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		if (!convert_date(&zone, CALL_ARG(int32_t, call, 0, row), &out[row]))
			return error_date_range_for_timestamp(err);
	}
	return true;
}

static void
cast_to_date(Call *call, Vector *result)
{
	ZoneCursor zone = convert_zone_of(call, call->arg_types[0].id);
	int32_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		int64_t value = CALL_ARG(int64_t, call, 0, row);

		if (timestamp_is_finite(value))
			out[row] = timestamp_day(zone_to_local(&zone, value));
		else
			out[row] = value < 0 ? INT32_MIN : INT32_MAX;
	}
}

static bool
cast_interval_to_time(Call *call, Vector *result, Error *err)
{
	int64_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		IntervalValue span = CALL_ARG(IntervalValue, call, 0, row);

		if (interval_infinite_sign(span) != 0 && intervals_can_be_infinite(call->environment))
			return error_set(err, ERROR_DATETIME_OVERFLOW,
							 "cannot convert infinite interval to time");
		out[row] = timestamp_time(span.microseconds);
	}
	return true;
}

static void
cast_to_time(Call *call, Vector *result)
{
	ZoneCursor zone = convert_zone_of(call, call->arg_types[0].id);
	int64_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		if (timestamp_is_finite(CALL_ARG(int64_t, call, 0, row)))
			out[row] = timestamp_time(zone_to_local(&zone, CALL_ARG(int64_t, call, 0, row)));
		else
			call_set_null(call, result, row);
	}
}

static bool
cast_between_timestamps(Call *call, uint32_t position, ZoneCursor zone, Vector *result, Error *err)
{
	int64_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		int64_t value = CALL_ARG(int64_t, call, position, row);

		TRY(call->type.id == TYPE_TIMESTAMP ? convert_to_local(&zone, value, &out[row], err)
											: convert_to_utc(&zone, value, &out[row], err));
	}
	return true;
}

bool
datetime_cast(Call *call, Vector *result, Error *err)
{
	if (!datetime_cast_exists(call->arg_types[0].id, call->type.id))
		return error_bad_plan(err, "no such cast of a date or time");
	if (call->arg_types[0].id == TYPE_DATE)
		return cast_from_date(call, result, err);
	if (call->arg_types[0].id == TYPE_INTERVAL)
		return cast_interval_to_time(call, result, err);
	if (is_timestamp(call->type.id))
		return cast_between_timestamps(call, 0, convert_zone_of(call, TYPE_TIMESTAMPTZ), result,
									   err);

	if (call->type.id == TYPE_DATE)
		cast_to_date(call, result);
	else if (call->type.id == TYPE_TIME)
		cast_to_time(call, result);
	else
		for (uint32_t row = 0; row < call->rows; row++)
			((IntervalValue *) result->values)[row] =
				(IntervalValue){.microseconds = CALL_ARG(int64_t, call, 0, row)};
	return true;
}

bool
function_at_time_zone(Call *call, Vector *result, Error *err)
{
	ZoneCursor zone;

	TRY(convert_named_zone(call, 0, &zone, err));
	return cast_between_timestamps(call, 1, zone, result, err);
}
