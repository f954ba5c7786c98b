/*
 * append.c
 *		Translates Append and MergeAppend: UNION ALL, partitions and inheritance.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "compat/version.h"
#include "plan/types.h"
#include "translate/expression.h"
#include "translate/order.h"
#include "translate/plan_node.h"

/* SQL promises no order for UNION ALL, but a report of a few rows expects its parts in turn. */
#define MOST_ROWS_IN_TURN 1000

/* The inputs that are left after the pruning that PostgreSQL does when execution starts. */
static Bitmapset *
unpruned_inputs(const Statement *statement, const Plan *plan, int count)
{
	PartitionPruneInfo *pruning = compat_pruning_of(statement->planned, plan);
	AppendState *state;
	Bitmapset *inputs;

	if (!pruning || statement->lacks_parameters)
		return bms_add_range(NULL, 0, count - 1);

	state = makeNode(AppendState);
	state->ps.plan = (Plan *) plan;
	state->ps.state = CreateExecutorState();
	state->ps.state->es_param_list_info = statement->parameters;
	inputs = bms_copy(compat_prune_at_start(statement->planned, &state->ps, pruning, count));
	ExecCloseRangeTableRelations(state->ps.state);
	FreeExecutorState(state->ps.state);
	return inputs;
}

static bool
is_same_kind(const OrderKey *a, const OrderKey *b)
{
	return a->column->type.id == b->column->type.id && a->descending == b->descending &&
		   a->nulls_first == b->nulls_first && a->collation == b->collation;
}

/* A list of keys in which each input's order can be found, with others in between. */
static List *
covering_order(const List *inputs)
{
	List *keys = NIL;
	ListCell *input;
	ListCell *cell;

	foreach (input, inputs)
	{
		int next = 0;

		foreach (cell, ((Stream *) lfirst(input))->order)
		{
			while (next < list_length(keys) && !is_same_kind(list_nth(keys, next), lfirst(cell)))
				next++;
			if (next++ == list_length(keys))
				keys = lappend(keys, lfirst(cell));
		}
	}
	return keys;
}

/* The input's number, and then a column for each key: its own, or else NULL. */
static List *
order_columns(Stream *input, int number, const List *keys)
{
	List *columns = list_make1(rel_compute(&input->rel, scalar_int8(number), "part"));
	int next = 0;

	for_each_item (OrderKey, key, keys)
	{
		if (next < list_length(input->order) && is_same_kind(key, list_nth(input->order, next)))
			columns = lappend(columns, ((OrderKey *) list_nth(input->order, next++))->column);
		else
			columns = lappend(
				columns, rel_compute(&input->rel, scalar_constant(key->column->type, NULL), NULL));
	}
	return columns;
}

static bool
outputs_agree(Translation *translation, const List *inputs, const Bitmapset *outputs)
{
	for (int position = -1; (position = bms_next_member(outputs, position)) >= 0;)
	{
		List *values = NIL;

		for_each_item (Stream, input, inputs)
			values = lappend(values, list_nth(input->scope.outer, position - 1));
		if (!expression_types_agree(translation, values))
			return false;
	}
	return true;
}

/* With in_turn, the result promises each input's rows in their order, one input after another. */
static Stream *
unite(int width, const List *inputs, const Bitmapset *outputs, bool in_turn)
{
	List *keys = in_turn ? covering_order(inputs) : NIL;
	List *rels = NIL;
	List *branches = NIL;
	Stream *stream;
	int next = 0;
	ListCell *cell;

	for_each_item (Stream, input, inputs)
	{
		List *branch = NIL;

		for (int position = -1; (position = bms_next_member(outputs, position)) >= 0;)
			branch = lappend(branch, stream_output(input, position));
		if (in_turn)
			branch = list_concat(branch, order_columns(input, input_index, keys));
		rels = lappend(rels, input->rel);
		branches = lappend(branches, branch);
	}

	stream = stream_over(rel_union(rels, branches));
	for (int position = 1; position <= width; position++)
		stream->scope.outer =
			lappend(stream->scope.outer, bms_is_member(position, outputs)
											 ? scalar_column(list_nth(stream->rel->defined, next++))
											 : NULL);
	if (in_turn)
		stream->order = list_make1(order_key_ascending(list_nth(stream->rel->defined, next++)));
	foreach (cell, keys)
		stream->order = lappend(
			stream->order, order_key_like(lfirst(cell), list_nth(stream->rel->defined, next++)));
	return stream;
}

Stream *
append_unite(Translation *translation, const List *inputs, int width)
{
	Bitmapset *outputs = bms_add_range(NULL, 1, width);

	return outputs_agree(translation, inputs, outputs) ? unite(width, inputs, outputs, false)
													   : NULL;
}

Stream *
append_translate(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	const MergeAppend *merge = (const MergeAppend *) plan;
	List *plans = plan_node_inputs(plan);
	Bitmapset *live = unpruned_inputs(translation->walk->statement, plan, list_length(plans));
	Bitmapset *outputs = plan_node_input_needs(plan, linitial(plans), needed);
	bool in_turn = plan->plan_rows <= MOST_ROWS_IN_TURN;
	List *inputs = NIL;
	Stream *stream;

	if (bms_is_empty(live))
		return translation_refuse(translation, "partitions that are all pruned");
	for_each_item (Plan, input, plans)
	{
		if (!bms_is_member(input_index, live))
			continue;
		stream = walk_plan(translation, input, outputs);
		if (!stream)
			return NULL;
		inputs = lappend(inputs, stream);

		/* An Append of sorted partitions is sorted, and does not say so. */
		in_turn |= stream->order != NIL;
	}
	if (!outputs_agree(translation, inputs, outputs))
		return NULL;

	stream = list_length(inputs) == 1 ? linitial(inputs)
									  : unite(list_length(plan->targetlist), inputs, outputs,
											  in_turn && IsA(plan, Append));
	if (IsA(plan, MergeAppend) &&
		!order_promise(translation, stream, merge->numCols, merge->sortColIdx, merge->sortOperators,
					   merge->collations, merge->nullsFirst))
		return NULL;
	return stream;
}
