/*
 * distinct.c
 *		Translates DISTINCT, DISTINCT ON, INTERSECT and EXCEPT.
 */
#include "postgres.h"

#include "compat/version.h"
#include "translate/group.h"
#include "translate/order.h"
#include "translate/plan_node.h"

static Scalar *
compare(FunctionId function, Column *column, Scalar *constant)
{
	return scalar_test(function, list_make2(scalar_column(column), constant));
}

static bool
needs_only_keys(const Stream *input, const Bitmapset *needed, const List *keys)
{
	for (int position = -1; (position = bms_next_member(needed, position)) >= 0;)
		if (!list_member_ptr(keys, stream_output(input, position)))
			return false;
	return true;
}

/* Equal keys can differ, as 1.0 and 1.00 do, and then the order says which is shown. */
static bool
any_row_will_do(const Stream *input, const List *keys)
{
	for_each_item (Column, key, keys)
		if (!type_equality_is_bitwise(key->type))
			return list_length(input->order) <= list_length(keys);
	return true;
}

Stream *
distinct_translate_unique(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	const Unique *unique = (const Unique *) plan;
	Stream *input = walk_input(translation, plan, plan->lefttree, needed);
	List *keys = NIL;
	Stream *stream;
	Column *number;

	if (!input || !order_equality_keys(translation, input, unique->numCols, unique->uniqColIdx,
									   unique->uniqOperators, unique->uniqCollations, &keys))
		return NULL;

	if (needs_only_keys(input, needed, keys) && any_row_will_do(input, keys))
	{
		stream = group_begin(translation, input, keys);
		stream->scope = input->scope;
		stream->order = group_order(stream->rel, input, unique->numCols);
		return stream;
	}

	/* The other columns come from the first row of each group. */
	number = window_add_rank(input, AGG_ROW_NUMBER, keys, order_without(input->order, keys));
	input->rel = rel_filter(input->rel, list_make1(compare(FN_EQUAL, number, scalar_int8(1))));
	translation->walk->gathered.combines = true;
	return input;
}

static Column *
add_call(Rel *aggregate, AggregateId function, Column *argument)
{
	AggregateCall *call = palloc(sizeof(AggregateCall));

	*call =
		(AggregateCall){.function = function, .type = argument->type, .args = list_make1(argument)};
	return rel_add_call(aggregate, call);
}

static Scalar *
side_flag(int side)
{
	return scalar_constant(type_plain(TYPE_INT4), &(Cell){.int32 = side});
}

/* The rows of a node's two inputs, each with its side's flag as a last output. */
static Stream *
unite_sides(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	List *sides = NIL;

	for_each_item (Plan, input, plan_node_inputs(plan))
	{
		Stream *side = walk_input(translation, plan, input, needed);

		if (!side)
			return NULL;
		side->scope.outer =
			lappend(list_copy(side->scope.outer),
					scalar_column(rel_compute(&side->rel, side_flag(input_index), "side")));
		sides = lappend(sides, side);
	}
	return append_unite(translation, sides, list_length(plan->targetlist) + 1);
}

/*
 * The input has the rows of both sides, with a flag that is 0 for the left and
 * 1 for the right.  Numbering each side's duplicates makes ALL the same as the
 * plain operation: the nth on the left is matched by the nth on the right.
 */
Stream *
distinct_translate_set_operation(Translation *translation, const Plan *plan,
								 const Bitmapset *needed)
{
	const SetOp *operation = (const SetOp *) plan;
	bool intersects =
		operation->cmd == SETOPCMD_INTERSECT || operation->cmd == SETOPCMD_INTERSECT_ALL;
	SetOperationKeys compared = compat_set_operation_keys(operation);
	int flag_position = compared.flag ? compared.flag : list_length(plan->targetlist) + 1;
	Stream *input = compared.flag ? walk_input(translation, plan, plan->lefttree, needed)
								  : unite_sides(translation, plan, needed);
	Scalar *left = side_flag(0);
	List *keys = NIL;
	Column *flag;
	Column *last;
	Scalar *test;
	Stream *stream;

	if (!input || !order_equality_keys(translation, input, operation->numCols, compared.positions,
									   compared.equalities, compared.collations, &keys))
		return NULL;
	if (compared.sort_operators &&
		!order_promise(translation, input, operation->numCols, compared.positions,
					   compared.sort_operators, compared.collations, compared.nulls_first))
		return NULL;
	flag = stream_output(input, flag_position);
	if (operation->cmd == SETOPCMD_INTERSECT_ALL || operation->cmd == SETOPCMD_EXCEPT_ALL)
		keys = lappend(keys,
					   window_add_rank(input, AGG_ROW_NUMBER, lappend(list_copy(keys), flag), NIL));

	stream = group_begin(translation, input, keys);
	if (operation->strategy == SETOP_SORTED)
		stream->order = group_order(stream->rel, input, operation->numCols);
	last = add_call(stream->rel, AGG_MAX, flag);
	test = compare(FN_EQUAL, last, left);
	if (intersects)
		test = compare(FN_LESS, add_call(stream->rel, AGG_MIN, flag), scalar_column(last));
	stream->rel = rel_filter(stream->rel, list_make1(test));

	stream->scope.outer = list_copy(input->scope.outer);
	lfirst(list_nth_cell(stream->scope.outer, flag_position - 1)) = left;
	return stream;
}
