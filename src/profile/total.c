/*
 * total.c
 *		An operator's figures, summed over minor fragments.
 */
#include "postgres.h"

#include "cluster/failure.h"
#include "plan/each.h"
#include "profile/total.h"

static MetricTotal *
find_metric(const OperatorTotal *total, const char *name)
{
	for_each_item (MetricTotal, metric, total->metrics)
		if (strcmp(metric->name, name) == 0)
			return metric;
	return NULL;
}

void
total_add_metric(OperatorTotal *total, const char *name, uint64 amount)
{
	MetricTotal *metric = find_metric(total, name);

	if (!metric)
	{
		metric = palloc0(sizeof *metric);
		metric->name = failure_text((ProtobufCBinaryData){strlen(name), (uint8 *) name});
		total->metrics = lappend(total->metrics, metric);
	}
	metric->value += amount;
}

void
total_add(OperatorTotal *total, const Drill__OperatorProfile *profile)
{
	total->rows += profile->rows;
	total->nanoseconds += profile->nanoseconds;
	total->peak_memory = Max(total->peak_memory, profile->peak_memory);
	if (profile->remote_sql && !total->remote_sql)
		total->remote_sql = failure_text(
			(ProtobufCBinaryData){strlen(profile->remote_sql), (uint8 *) profile->remote_sql});
	for (size_t i = 0; i < profile->n_metrics; i++)
		total_add_metric(total, profile->metrics[i]->name, profile->metrics[i]->value);
}

uint64
total_metric(const OperatorTotal *total, const char *name)
{
	const MetricTotal *metric = find_metric(total, name);

	return metric ? metric->value : 0;
}
