/*
 * count.c
 *		count, and the sum of counts that merges it.
 */
#include "operator/aggregate/methods.h"

static bool
count_update(const Update *update, Error *err)
{
	const uint32_t *counts = update_counts(update);
	const uint32_t *groups = update->groups;
	GroupRuns runs = update->grouping->runs;
	States states = update->states;

	if (counts)
		for (uint32_t group = 0; group < update->grouping->bound; group++)
			*STATE_AT(uint64_t, states, group) += counts[group];
	else if (runs.count > 0)
		for (uint32_t i = 0; i < runs.count; i++)
			*STATE_AT(uint64_t, states, runs.groups[i]) += runs.starts[i + 1] - runs.starts[i];
	else
		for (uint32_t i = 0, rows = update->rows; i < rows; i++)
			++*STATE_AT(uint64_t, states, groups[i]);
	return true;
}

static bool
sum_counts_update(const Update *update, Error *err)
{
	const uint64_t *counts = update_flat_arg(update, 0).values;
	const uint32_t *groups = update->groups;
	States states = update->states;

	for (uint32_t i = 0, rows = update->rows; i < rows; i++)
		*STATE_AT(uint64_t, states, groups[i]) += counts[i];
	return true;
}

static bool
count_merge(const Merge *shared, Error *err)
{
	const Merge merge = *shared;

	for (uint32_t i = 0; i < merge.count; i++)
		*MERGE_TARGET(uint64_t, &merge, i) += *MERGE_SOURCE(uint64_t, &merge, i);
	return true;
}

static bool
count_finish(const Finish *finish, Vector *out, Error *err)
{
	States states = finish->states;
	uint64_t *counts = out->values;

	for (uint32_t i = 0, count = finish->count; i < count; i++)
		counts[i] = *STATE_AT(uint64_t, states, i);
	out->nulls = NULL;
	return true;
}

const AggregateMethods *
count_methods(const Accumulator *accumulator)
{
	static const AggregateMethods count = {sizeof(uint64_t), 1,	  count_update, count_merge,
										   count_finish,	 NULL};
	static const AggregateMethods sum_counts = {
		sizeof(uint64_t), 1, sum_counts_update, count_merge, count_finish, NULL};

	if (accumulator->type.id != TYPE_INT8)
		return NULL;
	if (accumulator->call->function == AGG_COUNT)
		return &count;
	return accumulator->arg_types[0].id == TYPE_INT8 ? &sum_counts : NULL;
}
