/*
 * aggregate.h
 *		The one table of aggregates and window functions that workers can run.
 *
 * These are primitives.  The translator spells avg() as a sum, a count and a
 * division, so a two-phase aggregate is just two aggregates, and no operator
 * knows of partial states.  A row of function/aggregate.def is:
 *
 *	AGGREGATE(id, label, merge)
 *		merge is the aggregate that combines its results over parts of a group
 *		into a result of the same type, or AGG_NONE.
 */
#ifndef DRILL_AGGREGATE_H
#define DRILL_AGGREGATE_H

typedef enum AggregateId
{
	AGG_NONE,
#define AGGREGATE(id, label, merge) id,
#include "proto/function/aggregate.def"
#include "proto/function/window.def"
#undef AGGREGATE
	AGGREGATE_COUNT
} AggregateId;

const char *aggregate_label(AggregateId id);
AggregateId aggregate_merge(AggregateId id);

#endif
