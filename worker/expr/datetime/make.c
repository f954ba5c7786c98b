/*
 * make.c
 *		Builds dates, times, timestamps and intervals from numbers.
 */
#include <math.h>
#include <stdio.h>

#include "expr/datetime/convert.h"
#include "expr/datetime/infinity.h"
#include "expr/number/errors.h"

/* The arguments that give a day, as written: a negative year is BC. */
static CivilDate
date_arguments(const Call *call, uint32_t row)
{
	return (CivilDate){CALL_ARG(int32_t, call, 0, row), CALL_ARG(int32_t, call, 1, row),
					   CALL_ARG(int32_t, call, 2, row)};
}

static int32_t
astronomical_year(CivilDate written)
{
	return written.year + (written.year < 0 && written.year != INT32_MIN);
}

static bool
find_day(CivilDate written, int64_t *out)
{
	int32_t year = astronomical_year(written);

	if (written.year == 0 || written.year == INT32_MIN || written.month < 1 ||
		written.month > MONTHS_PER_YEAR || written.day < 1 ||
		written.day > calendar_month_days(year, written.month))
		return false;
	*out = calendar_days(year, written.month, written.day);
	return true;
}

static bool
date_error(const char *what, int32_t year, CivilDate written, Error *err)
{
	return error_set(err, ERROR_DATETIME_OVERFLOW, "%s out of range: %d-%02d-%02d", what, year,
					 written.month, written.day);
}

bool
function_make_date(Call *call, Vector *result, Error *err)
{
	int32_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		CivilDate written = date_arguments(call, row);
		int64_t day;

		if (!find_day(written, &day))
			return date_error("date field value", astronomical_year(written), written, err);
		if (!date_in_range(day))
			return date_error("date", astronomical_year(written), written, err);
		out[row] = (int32_t) day;
	}
	return true;
}

/* From the three arguments that start at position. */
static bool
find_time(const Call *call, uint32_t position, uint32_t row, int64_t *out, Error *err)
{
	int32_t hour = CALL_ARG(int32_t, call, position, row);
	int32_t minute = CALL_ARG(int32_t, call, position + 1, row);
	double second = CALL_ARG(double, call, position + 2, row);
	double micros = rint(second * MICROS_PER_SECOND);
	char spelled[32];

	if (hour >= 0 && minute >= 0 && minute < 60 && micros >= 0 && micros <= MICROS_PER_MINUTE)
	{
		*out = hour * MICROS_PER_HOUR + minute * MICROS_PER_MINUTE + (int64_t) micros;
		if (*out <= MICROS_PER_DAY)
			return true;
	}
	snprintf(spelled, sizeof spelled, "%02g", second);
	return error_set(err, ERROR_DATETIME_OVERFLOW, "time field value out of range: %d:%02d:%s",
					 hour, minute,
					 isfinite(second) ? spelled
					 : isnan(second)  ? "NaN"
									  : (second < 0 ? "-Infinity" : "Infinity"));
}

bool
function_make_time(Call *call, Vector *result, Error *err)
{
	for_each_live_row (row, call, result)
	{
		TRY(find_time(call, 0, row, (int64_t *) result->values + row, err));
	}
	return true;
}

bool
function_make_timestamp(Call *call, Vector *result, Error *err)
{
	ZoneCursor zone = convert_zone_of(call, call->type.id);
	int64_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		CivilDate written = date_arguments(call, row);
		int64_t day;
		int64_t time;

		if (!find_day(written, &day))
			return date_error("date field value", written.year, written, err);

		/* The months that PostgreSQL can number; this decides only the message. */
		if (day < calendar_days(-4713, 11, 1) || day >= calendar_days(5874898, 6, 1))
			return date_error("date", written.year, written, err);
		TRY(find_time(call, 3, row, &time, err));
		if (!timestamp_join(day, time, &time) || !timestamp_in_range(time))
			return error_set(err, ERROR_DATETIME_OVERFLOW,
							 "timestamp out of range: %d-%02d-%02d %d:%02d:%02g", written.year,
							 written.month, written.day, CALL_ARG(int32_t, call, 3, row),
							 CALL_ARG(int32_t, call, 4, row), CALL_ARG(double, call, 5, row));
		TRY(convert_to_utc(&zone, time, &out[row], err));
	}
	return true;
}

/* The arguments of make_interval. */
enum
{
	YEARS,
	MONTHS,
	WEEKS,
	DAYS,
	HOURS,
	MINUTES,
	SECONDS
};

static bool
sum_fits_int32(int64_t first, int64_t second)
{
	return first == (int32_t) first && first + second == (int32_t) (first + second);
}

static bool
check_interval_parts(const int64_t *parts, double micros, Error *err)
{
	int64_t time = parts[HOURS] * MICROS_PER_HOUR + parts[MINUTES] * MICROS_PER_MINUTE;

	if (!sum_fits_int32(parts[YEARS] * MONTHS_PER_YEAR, parts[MONTHS]) ||
		!sum_fits_int32(parts[WEEKS] * 7, parts[DAYS]))
		return error_interval_range(err);
	if (isinf(micros))
		return error_float_overflow(err);
	if (micros < -0x1p63 || micros >= 0x1p63 ||
		__builtin_add_overflow(time, (int64_t) micros, &time))
		return error_interval_range(err);
	return true;
}

/* The versions that have no infinite intervals let each field wrap. */
bool
function_make_interval(Call *call, Vector *result, Error *err)
{
	bool is_checked = intervals_can_be_infinite(call->environment);
	IntervalValue *out = result->values;

	for_each_live_row (row, call, result)
	{
		double seconds = CALL_ARG(double, call, SECONDS, row);
		double micros = rint(seconds * MICROS_PER_SECOND);
		int64_t parts[SECONDS];

		if (!isfinite(seconds))
			return error_interval_range(err);
		for (int i = 0; i < SECONDS; i++)
			parts[i] = CALL_ARG(int32_t, call, i, row);
		TRY(!is_checked || check_interval_parts(parts, micros, err));
		out[row].months = (int32_t) (parts[YEARS] * MONTHS_PER_YEAR + parts[MONTHS]);
		out[row].days = (int32_t) (parts[WEEKS] * 7 + parts[DAYS]);
		out[row].microseconds =
			wrapping_add(parts[HOURS] * MICROS_PER_HOUR + parts[MINUTES] * MICROS_PER_MINUTE,
						 fabs(micros) < 0x1p63 ? (int64_t) micros : INT64_MIN);
		if (is_checked && interval_infinite_sign(out[row]) != 0)
			return error_interval_range(err);
	}
	return true;
}

bool
function_from_unix_time(Call *call, Vector *result, Error *err)
{
	int64_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		double seconds = CALL_ARG(double, call, 0, row);
		double micros =
			rint((seconds + (double) UNIX_EPOCH_DAY * SECONDS_PER_DAY) * MICROS_PER_SECOND);

		if (isnan(seconds))
			return error_set(err, ERROR_DATETIME_OVERFLOW, "timestamp cannot be NaN");
		if (isinf(seconds))
			out[row] = seconds < 0 ? INT64_MIN : INT64_MAX;
		else if (fabs(micros) < 0x1p63 && timestamp_in_range((int64_t) micros))
			out[row] = (int64_t) micros;
		else
			return error_set(err, ERROR_DATETIME_OVERFLOW, "timestamp out of range: \"%g\"",
							 seconds);
	}
	return true;
}
