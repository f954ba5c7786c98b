/*
 * rejects.c
 *		Tells the user of the records that on_error 'ignore' left out of a query.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "catalog/table.h"
#include "cluster/failure.h"
#include "foreman/rejects.h"
#include "plan/each.h"

#define MOST_PLACES 5

bool
rejects_are_possible(const QueryPlan *plan)
{
	for_each_item (MajorFragment, fragment, plan->fragments)
	{
		for_each_item (Rel, rel, fragment->operators)
			if (rel->kind == REL_SCAN && table_ignores_errors(rel))
				return true;
	}
	return false;
}

void
rejects_add_status(RejectTotal *total, const Drill__FragmentStatus *status, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);

	total->count += status->rejected;
	for (size_t i = 0; i < status->n_rejected_places && list_length(total->places) < MOST_PLACES;
		 i++)
		total->places = lappend(total->places, failure_text(status->rejected_places[i]));
	MemoryContextSwitchTo(caller);
}

void
rejects_warn(const RejectTotal *total)
{
	StringInfoData places;

	if (total->count == 0)
		return;
	initStringInfo(&places);
	for_each_item (char, place, total->places)
		appendStringInfo(&places, "%s%s", places.len > 0 ? "\n" : "", place);
	ereport(WARNING, errcode(ERRCODE_WARNING),
			errmsg_plural("skipped %llu bad record", "skipped %llu bad records", total->count,
						  (unsigned long long) total->count),
			errdetail_internal("%s", places.data));
}
