/*
 * infinity.h
 *		Infinite intervals, for the servers that have them.
 *
 * Each is the extreme of all three fields, so comparisons need know nothing of it.
 */
#ifndef DRILL_DATETIME_INFINITY_H
#define DRILL_DATETIME_INFINITY_H

#include "expr/environment.h"

static inline bool
intervals_can_be_infinite(const Environment *environment)
{
	return environment_has(environment, DRILL__BEHAVIOR__INFINITE_INTERVALS);
}

static inline IntervalValue
interval_infinity(int sign)
{
	return sign < 0 ? (IntervalValue){INT64_MIN, INT32_MIN, INT32_MIN}
					: (IntervalValue){INT64_MAX, INT32_MAX, INT32_MAX};
}

/* 1 or -1 for the bits of an infinity, and otherwise 0. */
static inline int
interval_infinite_sign(IntervalValue span)
{
	return (span.months == INT32_MAX && span.days == INT32_MAX && span.microseconds == INT64_MAX) -
		   (span.months == INT32_MIN && span.days == INT32_MIN && span.microseconds == INT64_MIN);
}

#endif
