/*
 * total.h
 *		An operator's figures, summed over minor fragments.
 */
#ifndef DRILL_TOTAL_H
#define DRILL_TOTAL_H

#include "nodes/pg_list.h"

#include "proto/control.pb-c.h"

#define METRIC_BYTES_READ "Bytes Read"
#define METRIC_BYTES_SENT "Bytes Sent"
#define METRIC_BYTES_SPILLED "Spilled Bytes"

typedef struct MetricTotal
{
	char *name;
	uint64 value;
} MetricTotal;

/* Start one as {0}. */
typedef struct OperatorTotal
{
	uint64 rows;
	uint64 nanoseconds;
	uint64 peak_memory; /* the largest of any one */
	List *metrics;		/* MetricTotals */
	char *remote_sql;	/* of the first execution, or null */
} OperatorTotal;

/* New metrics go in the current memory context. */
extern void total_add(OperatorTotal *total, const Drill__OperatorProfile *profile);
extern void total_add_metric(OperatorTotal *total, const char *name, uint64 amount);

/* 0 if it has none of that name. */
extern uint64 total_metric(const OperatorTotal *total, const char *name);

#endif
