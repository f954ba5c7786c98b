/*
 * zone.h
 *		The span of years that a Zone message describes.
 *
 * The calendar repeats every 400 years, and so do a zone's rules outside the
 * years for which it has history.  Times before the span behave as its first
 * cycle does, and times after it as its last.
 */
#ifndef DRILL_PROTO_ZONE_H
#define DRILL_PROTO_ZONE_H

#include <stdint.h>

#define ZONE_DAY INT64_C(86400000000)
#define ZONE_CYCLE (146097 * ZONE_DAY)

/* About the years 1400 and 2500. */
#define ZONE_SPAN_START (-219146 * ZONE_DAY)
#define ZONE_SPAN_END (182622 * ZONE_DAY)

/* Transitions are listed a little longer, so that the span's last days know the next one. */
#define ZONE_LISTED_END (ZONE_SPAN_END + 30 * ZONE_DAY)

/* In seconds.  PostgreSQL allows offsets of a week, and daylight saving adds an hour. */
#define ZONE_MOST_OFFSET (170 * 3600)

#endif
