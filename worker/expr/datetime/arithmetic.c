/*
 * arithmetic.c
 *		Sums and differences of dates, times, timestamps and intervals.
 *
 * Months and days are steps in the local calendar, and the rest of an interval
 * is elapsed time.  Where the server's version lets an integer wrap, so does this.
 */
#include "expr/datetime/arithmetic.h"

#include "expr/datetime/convert.h"
#include "expr/datetime/infinity.h"

static ALWAYS_INLINE bool
move_to_day(ZoneCursor *zone, int64_t day, int64_t local, int64_t *out, Error *err)
{
	if (!timestamp_join(day, timestamp_time(local), &local))
		return error_timestamp_range(err);
	return convert_to_utc(zone, local, out, err);
}

/* A day that the new month lacks becomes its last. */
static bool
add_months(ZoneCursor *zone, int32_t months, int64_t *timestamp, Error *err)
{
	int64_t local = zone_to_local(zone, *timestamp);
	CivilDate date = calendar_date(timestamp_day(local));
	int64_t since_january = (int64_t) date.month - 1 + months;
	int64_t year = date.year + floor_divide(since_january, MONTHS_PER_YEAR);
	int32_t month = (int32_t) floor_modulo(since_january, MONTHS_PER_YEAR) + 1;
	int32_t day = MIN(date.day, calendar_month_days(year, month));

	return move_to_day(zone, calendar_days(year, month, day), local, timestamp, err);
}

static ALWAYS_INLINE IntervalValue
signed_span(IntervalValue span, bool subtract)
{
	if (!subtract)
		return span;
	return (IntervalValue){(int64_t) - (uint64_t) span.microseconds,
						   (int32_t) - (uint32_t) span.days, (int32_t) - (uint32_t) span.months};
}

static ALWAYS_INLINE bool
add_span(ZoneCursor *zone, int64_t timestamp, IntervalValue span, int64_t *out, Error *err)
{
	*out = timestamp;
	if (!timestamp_is_finite(timestamp))
		return true;
	if (span.months != 0)
		TRY(add_months(zone, span.months, &timestamp, err));
	if (span.days != 0)
	{
		int64_t local = zone_to_local(zone, timestamp);

		TRY(move_to_day(zone, (int64_t) timestamp_day(local) + span.days, local, &timestamp, err));
	}
	if (__builtin_add_overflow(timestamp, span.microseconds, out) || !timestamp_in_range(*out))
		return error_timestamp_range(err);
	return true;
}

bool
timestamp_add_interval(int64_t timestamp, IntervalValue span, bool subtract, const Zone *zone,
					   int64_t *out, Error *err)
{
	ZoneCursor cursor = zone_cursor(zone);

	return add_span(&cursor, timestamp, signed_span(span, subtract), out, err);
}

bool
interval_add(IntervalValue a, IntervalValue b, bool subtract, IntervalValue *out, Error *err)
{
	int sign = subtract ? -1 : 1;

	if (__builtin_add_overflow(a.months, (int64_t) sign * b.months, &out->months) ||
		__builtin_add_overflow(a.days, (int64_t) sign * b.days, &out->days) ||
		__builtin_add_overflow(a.microseconds, (Int128) sign * b.microseconds, &out->microseconds))
		return error_interval_range(err);
	return true;
}

static int
timestamp_infinite_sign(int64_t timestamp)
{
	return (timestamp == INT64_MAX) - (timestamp == INT64_MIN);
}

/* The sum of two values with these infinite signs, of which one at least is not 0. */
static bool
add_infinities(int first, int second, IntervalValue *out, Error *err)
{
	*out = interval_infinity(first + second);
	return first + second != 0 || error_interval_range(err);
}

static bool
add_intervals_or_infinities(IntervalValue a, IntervalValue b, bool subtract, IntervalValue *out,
							Error *err)
{
	int first = interval_infinite_sign(a);
	int second = interval_infinite_sign(b);

	if (first != 0 || second != 0)
		return add_infinities(first, subtract ? -second : second, out, err);
	TRY(interval_add(a, b, subtract, out, err));
	return interval_infinite_sign(*out) == 0 || error_interval_range(err);
}

/* Where intervals can be infinite, only a field at its limit needs more than a plain step. */
static ALWAYS_INLINE bool
is_near_infinity(IntervalValue span)
{
	return span.months == INT32_MAX || span.months == INT32_MIN || span.days == INT32_MIN ||
		   span.microseconds == INT64_MIN;
}

static bool
add_extreme_span(ZoneCursor *zone, int64_t start, IntervalValue span, bool subtract, int64_t *out,
				 Error *err)
{
	int sign;

	TRY(add_intervals_or_infinities((IntervalValue){0}, span, subtract, &span, err));
	sign = interval_infinite_sign(span);
	if (sign == 0)
		return add_span(zone, start, span, out, err);
	*out = sign < 0 ? INT64_MIN : INT64_MAX;
	return timestamp_infinite_sign(start) != -sign || error_timestamp_range(err);
}

static ALWAYS_INLINE bool
add_interval(Call *call, Vector *result, bool subtract, Error *err)
{
	TypeId type = call->arg_types[0].id;
	ZoneCursor zone = convert_zone_of(call, type);
	bool has_infinities = intervals_can_be_infinite(call->environment);
	int64_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		IntervalValue span = CALL_ARG(IntervalValue, call, 1, row);

		if (type == TYPE_INTERVAL)
			TRY((has_infinities ? add_intervals_or_infinities : interval_add)(
				CALL_ARG(IntervalValue, call, 0, row), span, subtract,
				(IntervalValue *) result->values + row, err));
		else if (type == TYPE_TIME && has_infinities && interval_infinite_sign(span) != 0)
			return error_set(err, ERROR_DATETIME_OVERFLOW, "cannot %s infinite interval %s time",
							 subtract ? "subtract" : "add", subtract ? "from" : "to");
		else if (type == TYPE_TIME)
			out[row] = timestamp_time(wrapping_add(CALL_ARG(int64_t, call, 0, row),
												   signed_span(span, subtract).microseconds));
		else
		{
			int64_t start = type == TYPE_DATE ? 0 : CALL_ARG(int64_t, call, 0, row);

			if (type == TYPE_DATE && !convert_date(&zone, CALL_ARG(int32_t, call, 0, row), &start))
				return error_date_range_for_timestamp(err);
			if (has_infinities && UNLIKELY(is_near_infinity(span)))
				TRY(add_extreme_span(&zone, start, span, subtract, &out[row], err));
			else
				TRY(add_span(&zone, start, signed_span(span, subtract), &out[row], err));
		}
	}
	return true;
}

bool
function_add_interval(Call *call, Vector *result, Error *err)
{
	return add_interval(call, result, false, err);
}

bool
function_subtract_interval(Call *call, Vector *result, Error *err)
{
	return add_interval(call, result, true, err);
}

static ALWAYS_INLINE bool
add_days(Call *call, Vector *result, int sign, Error *err)
{
	int32_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		int32_t date = CALL_ARG(int32_t, call, 0, row);
		int64_t sum = date + (int64_t) sign * CALL_ARG(int32_t, call, 1, row);

		if (date_is_finite(date) && !date_in_range(sum))
			return error_set(err, ERROR_DATETIME_OVERFLOW, "date out of range");
		out[row] = date_is_finite(date) ? (int32_t) sum : date;
	}
	return true;
}

bool
function_add_days(Call *call, Vector *result, Error *err)
{
	return add_days(call, result, 1, err);
}

bool
function_subtract_days(Call *call, Vector *result, Error *err)
{
	return add_days(call, result, -1, err);
}

static bool
days_between(Call *call, Vector *result, Error *err)
{
	int32_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		int32_t later = CALL_ARG(int32_t, call, 0, row);
		int32_t earlier = CALL_ARG(int32_t, call, 1, row);

		if (!date_is_finite(later) || !date_is_finite(earlier))
			return error_set(err, ERROR_DATETIME_OVERFLOW, "cannot subtract infinite dates");
		out[row] = (int32_t) ((int64_t) later - earlier);
	}
	return true;
}

static bool
subtract_infinities(const Call *call, int64_t later, int64_t earlier, IntervalValue *out,
					Error *err)
{
	if (!intervals_can_be_infinite(call->environment))
		return error_set(err, ERROR_DATETIME_OVERFLOW, "cannot subtract infinite timestamps");
	return add_infinities(timestamp_infinite_sign(later), -timestamp_infinite_sign(earlier), out,
						  err);
}

bool
function_elapsed(Call *call, Vector *result, Error *err)
{
	IntervalValue *out = result->values;
	bool has_days = call->arg_types[0].id != TYPE_TIME;

	if (call->arg_types[0].id == TYPE_DATE)
		return days_between(call, result, err);
	for_each_live_row (row, call, result)
	{
		int64_t later = CALL_ARG(int64_t, call, 0, row);
		int64_t earlier = CALL_ARG(int64_t, call, 1, row);
		int64_t elapsed;
		bool wraps = __builtin_sub_overflow(later, earlier, &elapsed);
		int64_t days = has_days ? elapsed / MICROS_PER_DAY : 0;

		out[row] = (IntervalValue){elapsed - days * MICROS_PER_DAY, (int32_t) days, 0};
		if (!timestamp_is_finite(later) || !timestamp_is_finite(earlier))
			TRY(subtract_infinities(call, later, earlier, &out[row], err));
		else if (wraps && environment_has(call->environment, DRILL__BEHAVIOR__CHECKED_ELAPSED))
			return error_interval_range(err);
	}
	return true;
}

typedef struct LocalTime
{
	CivilDate date;
	int64_t time;
} LocalTime;

/* Works for infinity too, to which an offset cannot be added. */
static LocalTime
local_time(ZoneCursor *zone, int64_t utc)
{
	int64_t time = timestamp_time(utc) + zone_offset(zone, utc);

	return (LocalTime){calendar_date(timestamp_day(utc) + timestamp_day(time)),
					   timestamp_time(time)};
}

/* Subtracts field by field, borrowing days from the earlier one's month. */
static IntervalValue
calendar_distance(LocalTime earlier, LocalTime later)
{
	CivilDate from = earlier.date;
	CivilDate to = later.date;
	IntervalValue span = {later.time - earlier.time, to.day - from.day,
						  (to.year - from.year) * MONTHS_PER_YEAR + to.month - from.month};

	if (span.microseconds < 0)
	{
		span.microseconds += MICROS_PER_DAY;
		span.days--;
	}
	for (; span.days < 0; span.months--)
		span.days += calendar_month_days(from.year, from.month);
	return span;
}

bool
function_age(Call *call, Vector *result, Error *err)
{
	ZoneCursor first_zone = convert_zone_of(call, call->arg_types[0].id);
	ZoneCursor second_zone = first_zone;
	IntervalValue *out = result->values;

	for_each_live_row (row, call, result)
	{
		int64_t first = CALL_ARG(int64_t, call, 0, row);
		int64_t second = CALL_ARG(int64_t, call, 1, row);
		LocalTime first_local = local_time(&first_zone, first);
		LocalTime second_local = local_time(&second_zone, second);

		if ((!timestamp_is_finite(first) || !timestamp_is_finite(second)) &&
			intervals_can_be_infinite(call->environment))
		{
			TRY(subtract_infinities(call, first, second, &out[row], err));
			continue;
		}

		/* Other versions take infinity for the date that its bits spell. */
		if (first == INT64_MIN || second == INT64_MIN)
			return error_timestamp_range(err);
		out[row] = first < second ? signed_span(calendar_distance(first_local, second_local), true)
								  : calendar_distance(second_local, first_local);
	}
	return true;
}
