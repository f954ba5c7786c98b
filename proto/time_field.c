/*
 * time_field.c
 *		The names and sizes of the fields of a time, and which types have them.
 */
#include "proto/time_field.h"

/* Enough for the hours and the days of any interval, and for its seconds. */
#define INTERVAL_FIELD_DIGITS 10
#define INTERVAL_EPOCH_DIGITS 22
#define TIME_EPOCH_DIGITS 11
#define FRACTION_DIGITS 6

static const struct
{
	const char *name;
	int digits; /* 0 where they have no bound */
	int scale;
} fields[FIELD_COUNT] = {
	[FIELD_MICROSECONDS] = {"microseconds", 8, 0},
	[FIELD_MILLISECONDS] = {"milliseconds", 8, 3},
	[FIELD_SECOND] = {"second", 8, FRACTION_DIGITS},
	[FIELD_MINUTE] = {"minute", 2, 0},
	[FIELD_HOUR] = {"hour", 2, 0},
	[FIELD_DAY] = {"day", 2, 0},
	[FIELD_WEEK] = {"week", 2, 0},
	[FIELD_MONTH] = {"month", 2, 0},
	[FIELD_QUARTER] = {"quarter", 1, 0},
	[FIELD_YEAR] = {"year", 0, 0},
	[FIELD_DECADE] = {"decade", 0, 0},
	[FIELD_CENTURY] = {"century", 0, 0},
	[FIELD_MILLENNIUM] = {"millennium", 0, 0},
	[FIELD_ISO_YEAR] = {"isoyear", 0, 0},
	[FIELD_JULIAN] = {"julian", 0, 0},
	[FIELD_EPOCH] = {"epoch", 0, FRACTION_DIGITS},
	[FIELD_WEEKDAY] = {"dow", 1, 0},
	[FIELD_ISO_WEEKDAY] = {"isodow", 1, 0},
	[FIELD_DAY_OF_YEAR] = {"doy", 3, 0},
	[FIELD_ZONE] = {"timezone", 6, 0},
	[FIELD_ZONE_HOUR] = {"timezone_hour", 3, 0},
	[FIELD_ZONE_MINUTE] = {"timezone_minute", 2, 0},
};

const char *
time_field_name(TimeField field)
{
	return fields[field].name;
}

TimeField
time_field_named(const StringView *name)
{
	TimeField field = 0;

	for (; field < FIELD_COUNT; field++)
		if (strlen(fields[field].name) == name->length &&
			memcmp(fields[field].name, string_bytes(name), name->length) == 0)
			break;
	return field;
}

bool
time_field_can_extract(TimeField field, TypeId from)
{
	switch (from)
	{
		case TYPE_DATE:
			return field >= FIELD_DAY && field < FIELD_ZONE;
		case TYPE_TIME:
			return field <= FIELD_HOUR || field == FIELD_EPOCH;
		case TYPE_TIMESTAMP:
			return field < FIELD_ZONE;
		case TYPE_TIMESTAMPTZ:
			return field < FIELD_COUNT;
		case TYPE_INTERVAL:
			return time_field_can_truncate(field, from) || field == FIELD_EPOCH;
		default:
			return false;
	}
}

bool
time_field_can_truncate(TimeField field, TypeId type)
{
	if (type == TYPE_INTERVAL)
		return field <= FIELD_MILLENNIUM && field != FIELD_WEEK;
	return field <= FIELD_MILLENNIUM && (type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ);
}

DataType
time_field_type(TimeField field, TypeId from, bool infinite_intervals)
{
	if (from == TYPE_INTERVAL && infinite_intervals && time_field_is_unbounded(field, from))
		return type_numeric(0, fields[field].scale);
	if (field == FIELD_EPOCH && from == TYPE_DATE)
		return type_numeric(0, 0);
	if (field == FIELD_EPOCH && from == TYPE_TIME)
		return type_numeric(TIME_EPOCH_DIGITS, FRACTION_DIGITS);
	if (field == FIELD_EPOCH && from == TYPE_INTERVAL)
		return type_numeric(INTERVAL_EPOCH_DIGITS, FRACTION_DIGITS);
	if (field >= FIELD_HOUR && from == TYPE_INTERVAL)
		return type_numeric(INTERVAL_FIELD_DIGITS, 0);
	return type_numeric(fields[field].digits, fields[field].scale);
}
