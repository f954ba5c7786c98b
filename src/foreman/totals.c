/*
 * totals.c
 *		Sums profiles over minor fragments and executions.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "foreman/record.h"
#include "foreman/totals.h"
#include "plan/each.h"
#include "plan/unpack.h"

static void
add_minor(MajorFragment *fragment, ProtobufCBinaryData packed)
{
	const Drill__FragmentStatus *status =
		unpack_message(&drill__fragment_status__descriptor, packed.data, packed.len);

	/* The totals outlive the execution, and so must what is added to them. */
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(fragment));

	for (size_t i = 0; i < status->n_operators; i++)
		total_add(&fragment->totals[status->operators[i]->id], status->operators[i]);
	MemoryContextSwitchTo(caller);
}

void
totals_add_run(QueryPlan *plan)
{
	for_each_item (MajorFragment, fragment, plan->fragments)
	{
		const Drill__RecordedMajor *major = record_major(plan->record, fragment->number);

		for (size_t i = 0; i < major->n_minors; i++)
			if (major->minors[i]->status.len > 0)
				add_minor(fragment, major->minors[i]->status);
		fragment->totals[1].rows += fragment->backend_rows;

		/* A sender has no output of its own to count. */
		fragment->totals[0].rows = fragment->totals[1].rows;
	}
}
