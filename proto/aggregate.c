/*
 * aggregate.c
 *		Looks up the table of aggregates.
 */
#include "proto/aggregate.h"

static const struct
{
	const char *label;
	AggregateId merge;
} aggregates[AGGREGATE_COUNT] = {
#define AGGREGATE(id, label, merge) [id] = {label, merge},
#include "proto/function/aggregate.def"
#include "proto/function/window.def"
#undef AGGREGATE
};

const char *
aggregate_label(AggregateId id)
{
	return aggregates[id].label;
}

AggregateId
aggregate_merge(AggregateId id)
{
	return aggregates[id].merge;
}
