/*
 * compare.h
 *		PostgreSQL's order of each type, one pair of values at a time.
 */
#ifndef DRILL_COMPARE_H
#define DRILL_COMPARE_H

#include "expr/environment.h"

/* For ordering, a month is 30 days and a day 24 hours. */
static inline Int128
interval_length(const IntervalValue *interval)
{
	return (Int128) ((int64_t) interval->months * 30 + interval->days) * INT64_C(86400000000) +
		   interval->microseconds;
}

/* Both values are in the type's canonical layout, and not NULL. */
typedef int (*Comparator)(const void *a, const void *b, const Collation *collation);

/* A null pointer for the types that workers cannot order: jsonb, arrays and opaque ones. */
Comparator comparator_for(DataType type);

#endif
