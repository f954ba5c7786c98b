/*
 * totals.c
 *		Sums profiles over minor fragments and executions.
 */
#include "postgres.h"

#include "common/string.h"
#include "utils/memutils.h"

#include "compat/version.h"
#include "foreman/totals.h"
#include "plan/each.h"

void
totals_add_rows(MajorFragment *fragment, uint64 rows)
{
	fragment->totals[0].rows += rows;
	fragment->totals[1].rows += rows;
}

static MetricTotal *
metric_for(OperatorTotal *total, char *name)
{
	MetricTotal *metric;

	name = compat_clean_ascii(name);
	for_each_item (MetricTotal, known, total->metrics)
		if (strcmp(known->name, name) == 0)
			return known;

	metric = palloc0(sizeof *metric);
	metric->name = pstrdup(name);
	total->metrics = lappend(total->metrics, metric);
	return metric;
}

/* The totals outlive the execution, and so must what is added to them. */
static void
total_add(OperatorTotal *total, const Drill__OperatorProfile *profile, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);

	total->rows += profile->rows;
	total->nanoseconds += profile->nanoseconds;
	total->peak_memory = Max(total->peak_memory, profile->peak_memory);
	for (size_t i = 0; i < profile->n_metrics; i++)
		metric_for(total, profile->metrics[i]->name)->value += profile->metrics[i]->value;
	MemoryContextSwitchTo(caller);
}

bool
totals_add_status(QueryPlan *plan, const Drill__FragmentStatus *status)
{
	MajorFragment *fragment;

	if (status->handle->major >= (uint32) list_length(plan->fragments))
		return false;
	fragment = list_nth(plan->fragments, (int) status->handle->major);

	for (size_t i = 0; i < status->n_operators; i++)
	{
		const Drill__OperatorProfile *profile = status->operators[i];

		if (profile->id > (uint32) list_length(fragment->operators))
			return false;
		total_add(&fragment->totals[profile->id], profile, GetMemoryChunkContext(plan));
	}

	/* A sender has no output of its own to count. */
	fragment->totals[0].rows = fragment->totals[1].rows;
	return true;
}
