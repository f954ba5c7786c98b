/*
 * convert.h
 *		Moves one date or timestamp to another type, with PostgreSQL's errors.
 *
 * Infinities stay infinite.  A zone that is null, or UTC, changes nothing.
 */
#ifndef DRILL_DATETIME_CONVERT_H
#define DRILL_DATETIME_CONVERT_H

#include "expr/call.h"
#include "expr/datetime/zone.h"

/* The session's zone for a timestamptz, and none for any other type. */
static inline ZoneCursor
convert_zone_of(const Call *call, TypeId type)
{
	return zone_cursor(type == TYPE_TIMESTAMPTZ ? environment_session_zone(call->environment)
												: NULL);
}

/* The zone that a constant argument names. */
MUST_CHECK static inline bool
convert_named_zone(const Call *call, uint32_t position, ZoneCursor *out, Error *err)
{
	const Zone *zone;

	TRY(environment_named_zone(call->environment, &CALL_ARG(StringView, call, position, 0), &zone,
							   err));
	*out = zone_cursor(zone);
	return true;
}

MUST_CHECK static inline bool
convert_to_local(ZoneCursor *zone, int64_t utc, int64_t *out, Error *err)
{
	*out = timestamp_is_finite(utc) ? zone_to_local(zone, utc) : utc;
	return timestamp_in_range(*out) || !timestamp_is_finite(utc) || error_timestamp_range(err);
}

MUST_CHECK static inline bool
convert_to_utc(ZoneCursor *zone, int64_t local, int64_t *out, Error *err)
{
	*out = timestamp_is_finite(local) ? zone_to_utc(zone, local) : local;
	return timestamp_in_range(*out) || !timestamp_is_finite(local) || error_timestamp_range(err);
}

/* The start of the day.  If that is out of range, false, and *out is just beyond that end. */
static inline bool
convert_date(ZoneCursor *zone, int32_t date, int64_t *out)
{
	if (!date_is_finite(date))
	{
		*out = date < 0 ? INT64_MIN : INT64_MAX;
		return true;
	}
	if (date < FIRST_DAY || date >= END_TIMESTAMP_DAY)
		*out = date < 0 ? FIRST_TIMESTAMP - 1 : END_TIMESTAMP;
	else
		*out = zone_to_utc(zone, date * MICROS_PER_DAY);
	return timestamp_in_range(*out);
}

#define error_date_range_for_timestamp(err)                                                        \
	error_set(err, ERROR_DATETIME_OVERFLOW, "date out of range for timestamp")

#endif
