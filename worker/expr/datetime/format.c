/*
 * format.c
 *		Spells dates and times in the ISO DateStyle, and intervals in the postgres IntervalStyle.
 */
#include "expr/datetime/cast.h"
#include "expr/datetime/digits.h"
#include "expr/datetime/infinity.h"
#include "expr/datetime/zone.h"

#define MOST_BYTES 96

static uint64_t
magnitude(int64_t value)
{
	return value < 0 ? -(uint64_t) value : (uint64_t) value;
}

static char *
write_clock(char *out, uint64_t micros)
{
	out = digits_write(out, micros / MICROS_PER_HOUR, 2);
	*out++ = ':';
	out = digits_write(out, micros / MICROS_PER_MINUTE % 60, 2);
	*out++ = ':';
	out = digits_write(out, micros / MICROS_PER_SECOND % 60, 2);
	if (micros % MICROS_PER_SECOND == 0)
		return out;
	*out++ = '.';
	out = digits_write(out, micros % MICROS_PER_SECOND, 6);
	while (out[-1] == '0')
		out--;
	return out;
}

static char *
write_offset(char *out, int64_t offset)
{
	*out++ = offset < 0 ? '-' : '+';
	out = write_clock(out, magnitude(offset));
	if (offset % MICROS_PER_MINUTE == 0)
		out -= strlen(":00");
	if (offset % MICROS_PER_HOUR == 0)
		out -= strlen(":00");
	return out;
}

static char *
write_moment(char *out, TypeId type, int32_t days, int64_t time, int64_t offset)
{
	CivilDate date = calendar_date(days);

	out = digits_write(out, calendar_written_year(date.year), 4);
	*out++ = '-';
	out = digits_write(out, date.month, 2);
	*out++ = '-';
	out = digits_write(out, date.day, 2);
	if (type != TYPE_DATE)
		out = write_clock(stpcpy(out, " "), time);
	if (type == TYPE_TIMESTAMPTZ)
		out = write_offset(out, offset);
	return date.year > 0 ? out : stpcpy(out, " BC");
}

/* A positive field has a sign only after a negative one. */
static char *
write_field_sign(char *out, int64_t value, int64_t previous)
{
	if (previous != 0)
		*out++ = ' ';
	if (value < 0 || previous < 0)
		*out++ = value < 0 ? '-' : '+';
	return out;
}

static char *
write_interval(char *out, IntervalValue interval)
{
	static const char *const names[] = {" year", " mon", " day"};
	const int32_t fields[] = {interval.months / MONTHS_PER_YEAR, interval.months % MONTHS_PER_YEAR,
							  interval.days};
	int32_t previous = 0;

	for (size_t i = 0; i < LENGTH_OF(fields); i++)
	{
		if (fields[i] == 0)
			continue;
		out = write_field_sign(out, fields[i], previous);
		out = stpcpy(digits_write(out, magnitude(fields[i]), 1), names[i]);
		if (fields[i] != 1)
			*out++ = 's';
		previous = fields[i];
	}
	if (previous != 0 && interval.microseconds == 0)
		return out;
	out = write_field_sign(out, interval.microseconds, previous);
	return write_clock(out, magnitude(interval.microseconds));
}

static char *
write_value(char *out, const Cell *value, TypeId type, const Environment *environment)
{
	ZoneCursor zone;
	int64_t local;

	if (type == TYPE_INTERVAL && interval_infinite_sign(value->interval) != 0 &&
		intervals_can_be_infinite(environment))
		return stpcpy(out, value->interval.months < 0 ? "-infinity" : "infinity");
	if (type == TYPE_INTERVAL)
		return write_interval(out, value->interval);
	if (type == TYPE_TIME)
		return write_clock(out, value->int64);
	if (type == TYPE_DATE && date_is_finite(value->int32))
		return write_moment(out, type, value->int32, 0, 0);
	if (type == TYPE_DATE)
		return stpcpy(out, value->int32 < 0 ? "-infinity" : "infinity");
	if (!timestamp_is_finite(value->int64))
		return stpcpy(out, value->int64 < 0 ? "-infinity" : "infinity");

	zone = zone_cursor(type == TYPE_TIMESTAMPTZ ? environment_session_zone(environment) : NULL);
	local = zone_to_local(&zone, value->int64);
	return write_moment(out, type, timestamp_day(local), timestamp_time(local), zone.offset);
}

bool
datetime_format(const Cell *value, TypeId type, const Environment *environment, Arena *arena,
				StringView *out, Error *err)
{
	char text[MOST_BYTES];

	*out = string_view(text, (uint32_t) (write_value(text, value, type, environment) - text));
	return string_keep(out, arena, err);
}
