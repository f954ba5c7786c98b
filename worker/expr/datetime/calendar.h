/*
 * calendar.h
 *		The Gregorian calendar, in PostgreSQL's units and ranges.
 *
 * Days and microseconds count from 2000-01-01.  Years are astronomical, so
 * year 0 is 1 BC.
 */
#ifndef DRILL_CALENDAR_H
#define DRILL_CALENDAR_H

#include "base/error.h"
#include "proto/value.h"

#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_MINUTE (60 * MICROS_PER_SECOND)
#define MICROS_PER_HOUR (60 * MICROS_PER_MINUTE)
#define MICROS_PER_DAY (24 * MICROS_PER_HOUR)
#define SECONDS_PER_DAY 86400
#define MONTHS_PER_YEAR 12

/* What intervals take a month to be. */
#define DAYS_PER_MONTH 30

#define JULIAN_DAY_OF_EPOCH 2451545
#define UNIX_EPOCH_DAY (-10957)

/* 4714-11-24 BC, and the days after the last timestamp and the last date. */
#define FIRST_DAY (-JULIAN_DAY_OF_EPOCH)
#define END_TIMESTAMP_DAY 106751983
#define END_DATE_DAY 2145031949
#define FIRST_TIMESTAMP (FIRST_DAY * MICROS_PER_DAY)
#define END_TIMESTAMP (END_TIMESTAMP_DAY * MICROS_PER_DAY)

/* Counting from 1 March 4801 BC keeps days positive, and puts leap days last. */
#define CALENDAR_BASE_YEAR (-4800)
#define CALENDAR_BASE_DAYS 2483589
#define DAYS_PER_CYCLE 146097

typedef struct CivilDate
{
	int32_t year;
	int32_t month; /* from 1 */
	int32_t day;   /* from 1 */
} CivilDate;

extern const char *const calendar_month_names[MONTHS_PER_YEAR];
extern const char *const calendar_weekday_names[7]; /* from Sunday */

static inline int64_t
floor_divide(int64_t value, int64_t divisor)
{
	return value / divisor - (value % divisor < 0);
}

static inline int64_t
floor_modulo(int64_t value, int64_t divisor)
{
	return value % divisor + (value % divisor < 0 ? divisor : 0);
}

static inline bool
date_is_finite(int32_t date)
{
	return date != INT32_MIN && date != INT32_MAX;
}

static inline bool
date_in_range(int64_t date)
{
	return date >= FIRST_DAY && date < END_DATE_DAY;
}

static inline bool
timestamp_is_finite(int64_t timestamp)
{
	return timestamp != INT64_MIN && timestamp != INT64_MAX;
}

static inline bool
timestamp_in_range(int64_t timestamp)
{
	return timestamp >= FIRST_TIMESTAMP && timestamp < END_TIMESTAMP;
}

#define error_timestamp_range(err) error_set(err, ERROR_DATETIME_OVERFLOW, "timestamp out of range")
#define error_interval_range(err) error_set(err, ERROR_DATETIME_OVERFLOW, "interval out of range")

static inline int32_t
timestamp_day(int64_t timestamp)
{
	return (int32_t) floor_divide(timestamp, MICROS_PER_DAY);
}

static inline int64_t
timestamp_time(int64_t timestamp)
{
	return floor_modulo(timestamp, MICROS_PER_DAY);
}

/* Joins a day and a time, with a week's leeway for a zone's offset.  False past that. */
static inline bool
timestamp_join(int64_t day, int64_t time, int64_t *out)
{
	if (day < FIRST_DAY - 7 || day > END_TIMESTAMP_DAY + 6)
		return false;
	*out = day * MICROS_PER_DAY + time;
	return true;
}

static inline int32_t
calendar_month_days(int64_t year, int32_t month)
{
	if (month == 2)
		return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
	return 30 + ((month + (month >> 3)) & 1);
}

/* Has no branches, and gives some date for any input, so loops need not skip NULLs. */
static inline CivilDate
calendar_date(int32_t days)
{
	uint32_t since_base = (uint32_t) days + CALENDAR_BASE_DAYS;
	uint32_t cycle = since_base / DAYS_PER_CYCLE;
	uint32_t quarter_days = since_base % DAYS_PER_CYCLE * 4 + 3;
	uint32_t century = quarter_days / DAYS_PER_CYCLE;
	uint32_t in_century = quarter_days % DAYS_PER_CYCLE | 3;
	uint32_t since_march = in_century % 1461 / 4;
	uint32_t month = (since_march * 5 + 2) / 153;
	uint32_t wraps = month >= 10;

	return (CivilDate){(int32_t) (cycle * 400 + century * 100 + in_century / 1461 + wraps) +
						   CALENDAR_BASE_YEAR,
					   (int32_t) (month + 3 - wraps * MONTHS_PER_YEAR),
					   (int32_t) (since_march - (month * 153 + 2) / 5 + 1)};
}

static inline int64_t
calendar_days(int64_t year, int32_t month, int32_t day)
{
	int64_t years = year - (month <= 2) - CALENDAR_BASE_YEAR;
	int64_t centuries = floor_divide(years, 100);
	int32_t since_march = ((month + (month <= 2 ? 9 : -3)) * 153 + 2) / 5 + day - 1;

	return years * 365 + (years >> 2) - centuries + (centuries >> 2) + since_march -
		   CALENDAR_BASE_DAYS;
}

/* 0 for Sunday. */
static inline int32_t
calendar_weekday(int32_t days)
{
	return (int32_t) floor_modulo((int64_t) days + 6, 7);
}

static inline int64_t
calendar_monday(int32_t days)
{
	return (int64_t) days - (calendar_weekday(days) + 6) % 7;
}

/* From 1. */
static inline int32_t
calendar_day_of_year(int32_t days)
{
	return (int32_t) (days - calendar_days(calendar_date(days).year, 1, 1) + 1);
}

/* An ISO week belongs to the year of its Thursday. */
static inline int32_t
calendar_iso_year(int32_t days)
{
	return calendar_date((int32_t) (calendar_monday(days) + 3)).year;
}

static inline int32_t
calendar_iso_week(int32_t days)
{
	return (calendar_day_of_year((int32_t) (calendar_monday(days) + 3)) + 6) / 7;
}

/* The year as it is written, with BC after it if it is not positive. */
static inline int32_t
calendar_written_year(int32_t year)
{
	return year > 0 ? year : 1 - year;
}

#endif
