/*
 * time_field.h
 *		The fields that extract takes out of a time, and date_trunc cuts at.
 */
#ifndef DRILL_TIME_FIELD_H
#define DRILL_TIME_FIELD_H

#include "proto/value.h"

typedef enum TimeField
{
	/* The units, shortest first. */
	FIELD_MICROSECONDS,
	FIELD_MILLISECONDS,
	FIELD_SECOND,
	FIELD_MINUTE,
	FIELD_HOUR,
	FIELD_DAY,
	FIELD_WEEK,
	FIELD_MONTH,
	FIELD_QUARTER,
	FIELD_YEAR,
	FIELD_DECADE,
	FIELD_CENTURY,
	FIELD_MILLENNIUM,

	FIELD_ISO_YEAR,
	FIELD_JULIAN,
	FIELD_EPOCH,
	FIELD_WEEKDAY,
	FIELD_ISO_WEEKDAY,
	FIELD_DAY_OF_YEAR,
	FIELD_ZONE,
	FIELD_ZONE_HOUR,
	FIELD_ZONE_MINUTE,
	FIELD_COUNT
} TimeField;

const char *time_field_name(TimeField field);

/* FIELD_COUNT if there is none. */
TimeField time_field_named(const StringView *name);

bool time_field_can_extract(TimeField field, TypeId from);
bool time_field_can_truncate(TimeField field, TypeId type);

/* The numeric type that extract gives. */
DataType time_field_type(TimeField field, TypeId from, bool infinite_intervals);

/* Of an infinite value, these fields are infinite.  The others are NULL. */
static inline bool
time_field_is_unbounded(TimeField field, TypeId from)
{
	return (field >= FIELD_YEAR && field <= FIELD_EPOCH) ||
		   (from == TYPE_INTERVAL && (field == FIELD_HOUR || field == FIELD_DAY));
}

#endif
