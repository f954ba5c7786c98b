/*
 * grouping_sets.c
 *		Translates GROUPING SETS, ROLLUP and CUBE.
 *
 * Each input row is repeated once per set, with the set's number, and with
 * NULL for the keys that the set lacks.  One aggregate then groups them all.
 */
#include "postgres.h"

#include "translate/group.h"
#include "translate/order.h"
#include "translate/plan_node.h"

typedef struct GroupingSets
{
	List *sets;			  /* for each, a Bitmapset of positions in the input */
	Bitmapset *positions; /* of all keys */
	Rel *expand;		  /* defines a key for each of those, and then the set's number */
	Column *number;		  /* of the set, on top of what is built so far */
} GroupingSets;

static Scalar *
int4_constant(int32 value)
{
	return scalar_constant(type_plain(TYPE_INT4), &(Cell){.int32 = value});
}

/* The sets of one Agg of the chain are prefixes of its keys. */
static bool
add_sets(Translation *translation, const Agg *plan, const Stream *input, GroupingSets *sets)
{
	List *checked = NIL;
	ListCell *cell;

	foreach (cell, plan->groupingSets)
	{
		Bitmapset *set = NULL;

		for (int i = 0; i < list_length(lfirst(cell)); i++)
			set = bms_add_member(set, plan->grpColIdx[i]);
		sets->sets = lappend(sets->sets, set);
		sets->positions = bms_add_members(sets->positions, set);
	}
	return order_equality_keys(translation, input, plan->numCols, plan->grpColIdx,
							   plan->grpOperators, plan->grpCollations, &checked);
}

static Rel *
expand_rows(const GroupingSets *sets, const Stream *input)
{
	Rel *expand = rel_create(REL_EXPAND, input->rel);
	ListCell *cell;

	for (int position = -1; (position = bms_next_member(sets->positions, position)) >= 0;)
	{
		const Column *key = stream_output(input, position);

		expand->defined = lappend(expand->defined, column_create(key->type, key->name));
	}
	expand->defined = lappend(expand->defined, column_create(type_plain(TYPE_INT4), "set"));

	foreach (cell, sets->sets)
	{
		List *row = NIL;

		for (int position = -1; (position = bms_next_member(sets->positions, position)) >= 0;)
		{
			Column *key = stream_output(input, position);

			row = lappend(row, bms_is_member(position, lfirst(cell))
								   ? scalar_column(key)
								   : scalar_constant(key->type, NULL));
		}
		expand->rows =
			lappend(expand->rows, lappend(row, int4_constant(foreach_current_index(cell))));
	}
	return expand;
}

static Column *
expanded_key(const GroupingSets *sets, int position)
{
	return list_nth(sets->expand->defined, bms_member_index(sets->positions, position));
}

/* GROUPING(): a bit for each position, set where the row's set lacks it. */
static Scalar *
grouping_value(const GroupingSets *sets, const List *positions)
{
	Scalar *number = scalar_column(sets->number);
	List *args = NIL;
	ListCell *set;
	ListCell *cell;

	foreach (set, sets->sets)
	{
		int32 bits = 0;

		foreach (cell, positions)
			bits = (bits << 1) | !bms_is_member(lfirst_int(cell), lfirst(set));
		if (bits == 0)
			continue;
		args = lappend(
			args,
			scalar_test(FN_EQUAL, list_make2(number, int4_constant(foreach_current_index(set)))));
		args = lappend(args, int4_constant(bits));
	}
	return args == NIL ? int4_constant(0) : scalar_case(lappend(args, int4_constant(0)));
}

/* Puts a new column in place of an aggregate's, which the projection then defines. */
static Scalar *
redefine(Rel *projection, ListCell *cell)
{
	Column *column = lfirst(cell);

	lfirst(cell) = column_create(column->type, column->name);
	projection->defined = lappend(projection->defined, column);
	return scalar_column(lfirst(cell));
}

/*
 * An empty set has its row even when there is no input.  A full join with the
 * numbers of those sets supplies it.  Over no rows, counts are 0 and all else is NULL.
 */
static Rel *
add_missing_totals(GroupingSets *sets, Rel *aggregate)
{
	Rel *totals = rel_create(REL_VALUES, NULL);
	Scalar *number = scalar_column(sets->number);
	Scalar *total = scalar_column(column_create(type_plain(TYPE_INT4), "set"));
	Rel *result;
	ListCell *call;
	ListCell *cell;

	foreach (cell, sets->sets)
		if (bms_is_empty(lfirst(cell)))
			totals->rows =
				lappend(totals->rows, list_make1(int4_constant(foreach_current_index(cell))));
	if (totals->rows == NIL)
		return aggregate;
	totals->defined = list_make1(total->column);

	result = rel_create(REL_PROJECT,
						rel_join(DRILL__JOIN_KIND__FULL, aggregate, totals,
								 list_make1(scalar_test(FN_EQUAL, list_make2(number, total)))));
	forboth (call, aggregate->calls, cell, aggregate->defined)
		if (((AggregateCall *) lfirst(call))->function == AGG_COUNT)
			result->expressions =
				lappend(result->expressions,
						scalar_coalesce(list_make2(redefine(result, cell), scalar_int8(0))));
	sets->number = rel_compute(&result, scalar_coalesce(list_make2(number, total)), "set");
	return result;
}

/* A single sorted ROLLUP promises its input's order, with each subtotal after its rows. */
static bool
promise_order(Translation *translation, const GroupingSets *sets, const Agg *plan,
			  const Stream *input, Stream *stream)
{
	List *keys = NIL;
	List *order = NIL;

	for (int i = 0; i < plan->numCols; i++)
		keys = lappend(keys, stream_output(input, plan->grpColIdx[i]));
	if (!order_recover(translation, input, NIL, keys, &order))
		return false;

	for (int i = 0; i < plan->numCols; i++)
	{
		Scalar *is_total = grouping_value(sets, list_make1_int(plan->grpColIdx[i]));

		stream->order = lappend(stream->order,
								order_key_ascending(rel_compute(&stream->rel, is_total, "total")));
		stream->order =
			lappend(stream->order,
					order_key_like(list_nth(order, i), expanded_key(sets, plan->grpColIdx[i])));
	}
	return true;
}

static bool
define_calls(Translation *translation, const GroupingSets *sets, const List *leaves,
			 const Stream *input, Stream *stream)
{
	for_each_item (Var, var, leaves)
	{
		Scalar *value;

		if (IsA(var, GroupingFunc) || (IsA(var, Var) && !stream_output(input, var->varattno)))
			continue;
		if (IsA(var, Aggref))
			value = group_call_translate(translation, stream->rel, input, (const Aggref *) var);
		else if (bms_is_member(var->varattno, sets->positions))
			value = scalar_column(expanded_key(sets, var->varattno));
		else
			value = scalar_column(group_carry(stream->rel, stream_output(input, var->varattno)));
		if (!value)
			return false;
		stream_define(stream, var, value);
	}
	return true;
}

Stream *
grouping_sets_translate(Translation *translation, const Agg *plan, Stream *input)
{
	List *leaves = expression_leaves(list_make2(plan->plan.targetlist, plan->plan.qual));
	GroupingSets sets = {0};
	Stream *stream;
	ListCell *cell;

	foreach (cell, lcons((void *) plan, list_copy(plan->chain)))
		if (!add_sets(translation, lfirst(cell), input, &sets))
			return NULL;

	sets.expand = input->rel = expand_rows(&sets, input);
	sets.number = llast(sets.expand->defined);
	stream = group_begin(translation, input, list_copy(sets.expand->defined));
	if (!define_calls(translation, &sets, leaves, input, stream))
		return NULL;
	stream->rel = add_missing_totals(&sets, stream->rel);

	foreach (cell, leaves)
		if (IsA(lfirst(cell), GroupingFunc))
			stream_define(stream, lfirst(cell),
						  grouping_value(&sets, ((const GroupingFunc *) lfirst(cell))->cols));
	if (plan->aggstrategy == AGG_SORTED && plan->chain == NIL &&
		!promise_order(translation, &sets, plan, input, stream))
		return NULL;
	return stream;
}
