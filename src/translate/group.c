/*
 * group.c
 *		Translates Agg and Group.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"

#include "translate/aggregate_call.h"
#include "translate/expression.h"
#include "translate/group.h"
#include "translate/order.h"
#include "translate/plan_node.h"

Stream *
group_begin(Translation *translation, Stream *input, List *keys)
{
	Stream *stream;

	if (keys == NIL)
		keys = list_make1(rel_compute(&input->rel, scalar_bool(true), NULL));
	stream = stream_over(rel_create(REL_AGGREGATE, input->rel));
	stream->rel->keys = keys;
	translation->walk->gathered.combines = true;
	return stream;
}

Column *
group_carry(Rel *aggregate, Column *column)
{
	AggregateCall *call;

	if (list_member_ptr(aggregate->keys, column))
		return column;
	call = palloc(sizeof(AggregateCall));
	*call = (AggregateCall){.function = AGG_ANY, .type = column->type, .args = list_make1(column)};
	return rel_add_call(aggregate, call);
}

/*
 * The input may be sorted by a column that only equals a key.  It may also have
 * fewer keys, and then any further ones come after those that tell groups apart.
 */
List *
group_order(Rel *aggregate, const Stream *input, int key_count)
{
	List *order = NIL;

	for (int i = 0; i < Min(key_count, list_length(input->order)); i++)
	{
		const OrderKey *key = list_nth(input->order, i);

		order = lappend(order, order_key_like(key, group_carry(aggregate, key->column)));
	}
	return order;
}

bool
group_call_is_ordered(Oid function)
{
	return function == F_STRING_AGG_TEXT_TEXT || function == F_STRING_AGG_BYTEA_BYTEA ||
		   function == F_ARRAY_AGG_ANYNONARRAY || function == F_JSONB_AGG;
}

bool
group_call_arguments(Translation *translation, const Stream *input, Oid function, const List *args,
					 List **out)
{
	if (!expression_may_execute(translation, function))
		return false;
	if (function != F_COUNT_ANY)
		return expression_translate_operands(translation, &input->scope, args, out);

	/* count() asks only whether a value is NULL, which workers know of any type. */
	*out = lappend(*out, expression_translate(translation, &input->scope, linitial(args)));
	return llast(*out) != NULL;
}

static AggregateOrder *
aggregate_order(const OrderKey *key, Scalar *value)
{
	AggregateOrder *order = palloc(sizeof(AggregateOrder));

	*order = (AggregateOrder){value, key->descending, key->nulls_first, key->collation};
	return order;
}

static bool
translate_call_order(Translation *translation, const Stream *input, const Aggref *call,
					 AggregateUse *use)
{
	for_each_item (SortGroupClause, clause, call->aggdistinct ? call->aggdistinct : call->aggorder)
	{
		const TargetEntry *entry = get_sortgroupclause_tle(clause, call->args);
		Oid collation = exprCollation((Node *) entry->expr);
		Scalar *value = entry->resjunk
							? expression_translate(translation, &input->scope, entry->expr)
							: list_nth(use->args, entry->resno - 1);
		const OrderKey *key = value ? order_key_create(translation, value->type, clause->sortop,
													   collation, clause->nulls_first)
									: NULL;

		if (!key)
			return false;
		use->order = lappend(use->order, aggregate_order(key, value));
	}
	return true;
}

Scalar *
group_call_translate(Translation *translation, Rel *aggregate, const Stream *input,
					 const Aggref *call)
{
	AggregateUse use = {
		.function = call->aggfnoid,
		.collation = call->inputcollid,
		.distinct = call->aggdistinct != NIL,
	};
	List *args = NIL;

	for_each_item (TargetEntry, entry, call->args)
		if (!entry->resjunk)
			args = lappend(args, entry->expr);
	if (!group_call_arguments(translation, input, call->aggfnoid, args, &use.args) ||
		!expression_translate_operands(translation, &input->scope, call->aggdirectargs,
									   &use.direct_args) ||
		!translate_call_order(translation, input, call, &use))
		return NULL;
	if (call->aggfilter)
	{
		use.filter = expression_translate(translation, &input->scope, call->aggfilter);
		if (!use.filter)
			return NULL;
	}

	/* As in string_agg() over a sorted subquery. */
	if (use.order == NIL && group_call_is_ordered(call->aggfnoid))
		for_each_item (OrderKey, key, order_without(input->order, aggregate->keys))
			use.order = lappend(use.order, aggregate_order(key, scalar_column(key->column)));
	return aggregate_call_translate(translation, aggregate, &use);
}

/* Gives values to the aggregates and columns that the node's own expressions use. */
static Stream *
define_leaves(Translation *translation, const Plan *plan, const Stream *input, Stream *stream)
{
	for_each_item (Node, leaf, expression_leaves(list_make2(plan->targetlist, plan->qual)))
	{
		Scalar *value;

		if (IsA(leaf, Var))
		{
			Column *column = stream_output(input, ((const Var *) leaf)->varattno);

			if (!column)
				continue;
			value = scalar_column(group_carry(stream->rel, column));
		}
		else if (IsA(leaf, GroupingFunc))
			value = scalar_constant(type_plain(TYPE_INT4), &(Cell){.int32 = 0});
		else
			value = group_call_translate(translation, stream->rel, input, (const Aggref *) leaf);
		if (!value)
			return NULL;
		stream_define(stream, leaf, value);
	}
	return stream;
}

Stream *
group_translate_aggregate(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	const Agg *aggregate = (const Agg *) plan;
	List *keys = NIL;
	Stream *input;
	Stream *stream;

	if (aggregate->aggsplit != AGGSPLIT_SIMPLE)
		return translation_refuse(translation, "partial aggregation");
	input = walk_input(translation, plan, plan->lefttree, needed);
	if (!input)
		return NULL;
	if (aggregate->groupingSets != NIL)
		return grouping_sets_translate(translation, aggregate, input);
	if (!order_equality_keys(translation, input, aggregate->numCols, aggregate->grpColIdx,
							 aggregate->grpOperators, aggregate->grpCollations, &keys))
		return NULL;

	translation->walk->gathered.combines = true;
	stream = aggregate->aggstrategy == AGG_PLAIN
				 ? stream_over(rel_create(REL_AGGREGATE, input->rel))
				 : group_begin(translation, input, keys);
	if (aggregate->aggstrategy == AGG_SORTED)
		stream->order = group_order(stream->rel, input, aggregate->numCols);
	return define_leaves(translation, plan, input, stream);
}

Stream *
group_translate_group(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	const Group *group = (const Group *) plan;
	Stream *input = walk_input(translation, plan, plan->lefttree, needed);
	List *keys = NIL;
	Stream *stream;

	if (!input || !order_equality_keys(translation, input, group->numCols, group->grpColIdx,
									   group->grpOperators, group->grpCollations, &keys))
		return NULL;
	stream = group_begin(translation, input, keys);
	stream->order = group_order(stream->rel, input, group->numCols);
	return define_leaves(translation, plan, input, stream);
}
