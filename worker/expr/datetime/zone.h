/*
 * zone.h
 *		Converts between UTC and a zone's local time.
 *
 * A cursor remembers the stretch between two transitions that it last saw, so
 * neighbouring values need no search.  Offsets are microseconds east of
 * Greenwich.  Sums wrap, so callers check the range of the result.
 */
#ifndef DRILL_ZONE_H
#define DRILL_ZONE_H

#include "expr/datetime/calendar.h"
#include "expr/environment.h"

typedef struct ZoneCursor
{
	const Zone *zone;
	int64_t from;
	int64_t until;
	int64_t offset;
	int64_t next_offset;
} ZoneCursor;

bool zone_is_valid(const Zone *zone);
void zone_seek(ZoneCursor *cursor, int64_t utc);

static inline bool
zone_is_fixed(const Zone *zone)
{
	return !zone || zone->n_transitions == 0;
}

static inline ZoneCursor
zone_cursor(const Zone *zone)
{
	int64_t offset = zone ? zone->offsets[0] * MICROS_PER_SECOND : 0;

	if (zone_is_fixed(zone))
		return (ZoneCursor){zone, INT64_MIN, INT64_MAX, offset, offset};
	return (ZoneCursor){.zone = zone};
}

static inline int64_t
wrapping_add(int64_t a, int64_t b)
{
	return (int64_t) ((uint64_t) a + (uint64_t) b);
}

static inline int64_t
zone_offset(ZoneCursor *cursor, int64_t utc)
{
	if (UNLIKELY(utc < cursor->from || utc >= cursor->until))
		zone_seek(cursor, utc);
	return cursor->offset;
}

static inline int64_t
zone_to_local(ZoneCursor *cursor, int64_t utc)
{
	return wrapping_add(utc, zone_offset(cursor, utc));
}

/*
 * As in PostgreSQL, only the first transition since a day earlier counts.  A
 * time that it skips is read with the offset before it, and a time that it
 * repeats with the offset after it.
 */
static inline int64_t
zone_to_utc(ZoneCursor *cursor, int64_t local)
{
	int64_t before = zone_offset(cursor, wrapping_add(local, -MICROS_PER_DAY));
	int64_t after = wrapping_add(local, -cursor->next_offset);

	return after >= cursor->until ? after : wrapping_add(local, -before);
}

#endif
