/*
 * choose_operators.c
 *		Picks cheaper operators for the same job.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "optimize/estimate.h"

bool
call_is_mergeable(const AggregateCall *call)
{
	return aggregate_merge(call->function) != AGG_NONE && !call->distinct && call->order == NIL;
}

bool
aggregate_is_mergeable(const Rel *aggregate)
{
	for_each_item (AggregateCall, call, aggregate->calls)
		if (!call_is_mergeable(call))
			return false;
	return true;
}

AggregateCall *
call_merging(const AggregateCall *call, Column *results)
{
	AggregateCall *merge = memcpy(palloc(sizeof *merge), call, sizeof *merge);

	merge->function = aggregate_merge(call->function);
	merge->args = list_make1(results);
	merge->filter = NULL;
	return merge;
}

Rel *
aggregate_split(Rel *aggregate)
{
	Rel *first = rel_create(REL_AGGREGATE, rel_input(aggregate));
	List *calls = NIL;

	first->keys = list_copy(aggregate->keys);
	for_each_item (AggregateCall, call, aggregate->calls)
		calls = lappend(
			calls, call_is_mergeable(call) ? call_merging(call, rel_add_call(first, call)) : call);
	aggregate->calls = calls;
	linitial(aggregate->inputs) = first;
	return first;
}

/* The arguments of the DISTINCT calls, if they all have the same and the other calls can merge. */
static List *
sole_distinct_arguments(const Rel *aggregate)
{
	List *arguments = NIL;

	for_each_item (AggregateCall, call, aggregate->calls)
	{
		if (call_is_mergeable(call))
			continue;
		if (!call->distinct || call->filter || call->order ||
			aggregate_merge(call->function) == AGG_NONE ||
			(arguments && linitial(arguments) != llast(call->args)))
			return NIL;
		arguments = list_concat_unique_ptr(arguments ? arguments : list_make1(llast(call->args)),
										   call->args);
	}
	return arguments;
}

/* Grouping by the argument too leaves each of its values once per group. */
static void
group_by_distinct_argument(Rel *aggregate)
{
	List *arguments = sole_distinct_arguments(aggregate);
	Rel *first;

	if (arguments == NIL)
		return;
	first = aggregate_split(aggregate);
	first->keys = list_concat_unique_ptr(first->keys, arguments);
	first->estimated_rows = estimate_groups(first->keys, rel_input(first)->estimated_rows);
	for_each_item (AggregateCall, call, aggregate->calls)
		call->distinct = false;
}

static void
bound_sort(const Rel *limit)
{
	Rel *sort = rel_input(limit);

	while (sort->kind == REL_PROJECT)
		sort = rel_input(sort);
	if (sort->kind == REL_SORT && limit->count)
	{
		sort->offset = limit->offset;
		sort->count = limit->count;
	}
}

Rel *
choose_operators(Rel *rel)
{
	REWRITE_INPUTS(rel, choose_operators(input));
	if (rel->kind == REL_AGGREGATE)
	{
		aggregate_early(rel);
		group_by_distinct_argument(rel);
	}
	else if (rel->kind == REL_LIMIT)
		bound_sort(rel);
	return rel;
}
