/*
 * window.c
 *		Translates WindowAgg.
 *
 * A function such as row_number() sees peers in the order in which they
 * arrive, as when a window with no ORDER BY reads a sorted subquery.  Calls of
 * that kind get a window of their own, sorted by all that the input promises.
 */
#include "postgres.h"

#include "nodes/parsenodes.h"
#include "utils/fmgroids.h"
#include "utils/regproc.h"

#include "compat/version.h"
#include "plan/types.h"
#include "translate/aggregate_call.h"
#include "translate/expression.h"
#include "translate/group.h"
#include "translate/order.h"
#include "translate/plan_node.h"

static const WindowFrame whole_partition = {
	.unit = DRILL__FRAME_UNIT__ROWS,
	.start = DRILL__FRAME_EDGE_KIND__UNBOUNDED,
	.end = DRILL__FRAME_EDGE_KIND__UNBOUNDED,
};

static Rel *
add_window(Stream *stream, List *partition, List *order, const WindowFrame *frame)
{
	stream->rel = rel_create(REL_WINDOW, stream->rel);
	stream->rel->keys = list_copy(partition);
	stream->rel->order = list_copy(order);
	stream->rel->frame = *frame;
	return stream->rel;
}

static Column *
add_call(Rel *window, AggregateId function, DataType type, List *args)
{
	AggregateCall *call = palloc(sizeof(AggregateCall));

	*call = (AggregateCall){.function = function, .type = type, .args = args};
	return rel_add_call(window, call);
}

Column *
window_add_rank(Stream *stream, AggregateId function, List *partition, List *order)
{
	return add_call(add_window(stream, partition, order, &whole_partition), function,
					type_plain(TYPE_INT8), NIL);
}

static AggregateId
window_function(Oid function)
{
	switch (function)
	{
		case F_ROW_NUMBER:
			return AGG_ROW_NUMBER;
		case F_RANK_:
			return AGG_RANK;
		case F_DENSE_RANK_:
			return AGG_DENSE_RANK;
		case F_PERCENT_RANK_:
			return AGG_PERCENT_RANK;
		case F_CUME_DIST_:
			return AGG_CUME_DIST;
		case F_NTILE:
			return AGG_NTILE;
		case F_LAG_ANYELEMENT:
		case F_LAG_ANYELEMENT_INT4:
		case F_LAG_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE:
			return AGG_LAG;
		case F_LEAD_ANYELEMENT:
		case F_LEAD_ANYELEMENT_INT4:
		case F_LEAD_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE:
			return AGG_LEAD;
		case F_FIRST_VALUE:
			return AGG_FIRST_VALUE;
		case F_LAST_VALUE:
			return AGG_LAST_VALUE;
		case F_NTH_VALUE:
			return AGG_NTH_VALUE;
		default:
			return AGG_NONE;
	}
}

static bool
gives_argument(AggregateId function)
{
	return function == AGG_LAG || function == AGG_LEAD || function == AGG_FIRST_VALUE ||
		   function == AGG_LAST_VALUE || function == AGG_NTH_VALUE;
}

static Scalar *
translate_function(Translation *translation, Rel *window, const Stream *input,
				   const WindowFunc *call)
{
	AggregateId function = window_function(call->winfnoid);
	DataType type = type_from_postgres(call->wintype, -1);
	Rel *below = rel_input(window);
	List *values = NIL;
	List *args = NIL;

	if (function == AGG_NONE)
		return translation_refuse(translation, "function %s", format_procedure(call->winfnoid));
	if (!expression_may_execute(translation, call->winfnoid))
		return NULL;
	for_each_item (Expr, arg, call->args)
	{
		values = lappend(values, expression_translate(translation, &input->scope, arg));
		if (!llast(values))
			return NULL;
	}

	if (gives_argument(function))
		type = ((Scalar *) linitial(values))->type;
	if (list_length(values) == 3)
	{
		if (!expression_types_agree(translation, list_make2(linitial(values), lthird(values))))
			return NULL;
		type = scalar_common_type(type, ((Scalar *) lthird(values))->type);
		linitial(values) = scalar_widen(linitial(values), type);
		lthird(values) = scalar_widen(lthird(values), type);
	}
	for_each_item (Scalar, value, values)
		args = lappend(args, rel_compute(&below, value, NULL));
	window->inputs = list_make1(below);
	return scalar_column(add_call(window, function, type, args));
}

static Scalar *
translate_call(Translation *translation, Rel *window, const Stream *input, const WindowFunc *call)
{
	AggregateUse use = {.function = call->winfnoid, .collation = call->inputcollid};

	if (!call->winagg)
		return translate_function(translation, window, input, call);
	if (!group_call_arguments(translation, input, call->winfnoid, call->args, &use.args))
		return NULL;
	if (call->aggfilter)
	{
		use.filter = expression_translate(translation, &input->scope, call->aggfilter);
		if (!use.filter)
			return NULL;
	}
	return aggregate_call_translate(translation, window, &use);
}

static bool
translate_offset(Translation *translation, const Node *expression, Scalar **out)
{
	if (!expression)
		return true;
	*out = expression_translate_operand(translation, &(Scope){0}, (const Expr *) expression);
	if (!*out)
		return false;
	if ((*out)->kind != SCALAR_CONSTANT || (*out)->is_null ||
		((*out)->type.id == TYPE_INT8 && (*out)->value.int64 < 0))
		return translation_refuse(translation,
								  "a frame offset that varies, or is NULL or negative");
	return true;
}

static Drill__FrameEdgeKind
frame_edge(int options, int current_row, int preceding, int following)
{
	if (options & current_row)
		return DRILL__FRAME_EDGE_KIND__CURRENT_ROW;
	if (options & preceding)
		return DRILL__FRAME_EDGE_KIND__PRECEDING;
	return options & following ? DRILL__FRAME_EDGE_KIND__FOLLOWING
							   : DRILL__FRAME_EDGE_KIND__UNBOUNDED;
}

static bool
translate_frame(Translation *translation, const WindowAgg *plan, WindowFrame *frame)
{
	int options = plan->frameOptions;

	*frame = (WindowFrame){
		.unit = DRILL__FRAME_UNIT__RANGE,
		.start = frame_edge(options, FRAMEOPTION_START_CURRENT_ROW,
							FRAMEOPTION_START_OFFSET_PRECEDING, FRAMEOPTION_START_OFFSET_FOLLOWING),
		.end = frame_edge(options, FRAMEOPTION_END_CURRENT_ROW, FRAMEOPTION_END_OFFSET_PRECEDING,
						  FRAMEOPTION_END_OFFSET_FOLLOWING),
	};
	if (options & FRAMEOPTION_ROWS)
		frame->unit = DRILL__FRAME_UNIT__ROWS;
	if (options & FRAMEOPTION_GROUPS)
		frame->unit = DRILL__FRAME_UNIT__GROUPS;
	if (options & FRAMEOPTION_EXCLUDE_CURRENT_ROW)
		frame->exclusion = DRILL__FRAME_EXCLUSION__SELF;
	if (options & FRAMEOPTION_EXCLUDE_GROUP)
		frame->exclusion = DRILL__FRAME_EXCLUSION__GROUP;
	if (options & FRAMEOPTION_EXCLUDE_TIES)
		frame->exclusion = DRILL__FRAME_EXCLUSION__TIES;

	/* With no order, all rows are peers. */
	if (frame->unit == DRILL__FRAME_UNIT__RANGE && plan->ordNumCols == 0)
	{
		frame->unit = DRILL__FRAME_UNIT__ROWS;
		frame->start = frame->end = DRILL__FRAME_EDGE_KIND__UNBOUNDED;
	}
	return translate_offset(translation, plan->startOffset, &frame->start_offset) &&
		   translate_offset(translation, plan->endOffset, &frame->end_offset);
}

static bool
is_infinite_offset(const Scalar *offset)
{
	return offset && offset->type.id == TYPE_INTERVAL &&
		   (offset->value.interval.months == PG_INT32_MAX ||
			offset->value.interval.months == PG_INT32_MIN);
}

/* Workers measure a range only in finite intervals. */
static bool
check_range(Translation *translation, const WindowFrame *frame, const List *keys)
{
	if (!COMPAT_INFINITE_INTERVALS || frame->unit != DRILL__FRAME_UNIT__RANGE ||
		(!frame->start_offset && !frame->end_offset))
		return true;
	if (((const Column *) linitial(keys))->type.id == TYPE_INTERVAL ||
		is_infinite_offset(frame->start_offset) || is_infinite_offset(frame->end_offset))
		return translation_refuse(translation, "a range of intervals that may be infinite");
	return true;
}

/* Whether the call sees the order among peers, and does not need to know which rows are peers. */
static bool
follows_arrival(const WindowFunc *call, const WindowFrame *frame)
{
	AggregateId function = window_function(call->winfnoid);
	bool is_whole = frame->start == DRILL__FRAME_EDGE_KIND__UNBOUNDED &&
					frame->end == DRILL__FRAME_EDGE_KIND__UNBOUNDED;

	if (function == AGG_ROW_NUMBER || function == AGG_NTILE || function == AGG_LAG ||
		function == AGG_LEAD)
		return true;
	if (frame->exclusion == DRILL__FRAME_EXCLUSION__GROUP ||
		frame->exclusion == DRILL__FRAME_EXCLUSION__TIES ||
		(frame->unit != DRILL__FRAME_UNIT__ROWS && !is_whole))
		return false;
	return gives_argument(function) || group_call_is_ordered(call->winfnoid) ||
		   (call->winagg && !is_whole);
}

static bool
add_calls(Translation *translation, Stream *stream, const List *calls, List *partition, List *order,
		  const WindowFrame *frame)
{
	Rel *window = calls != NIL ? add_window(stream, partition, order, frame) : NULL;

	for_each_item (WindowFunc, call, calls)
	{
		Scalar *value = translate_call(translation, window, stream, call);

		if (!value)
			return false;
		stream_define(stream, call, value);

		/* Sorted again, peers must not come out with their numbers shuffled. */
		if (call->winfnoid == F_ROW_NUMBER && stream->order != NIL)
			stream->order = lappend(list_copy(stream->order), order_key_ascending(value->column));
	}
	return true;
}

/* It ends the work early, and the planner may have dropped the condition that it came from. */
static bool
apply_run_condition(Translation *translation, const WindowAgg *plan, Stream *stream)
{
	Scope scope = {0};
	List *conditions = NIL;

	for_each_item (Var, var, expression_leaves(plan->runCondition))
	{
		const TargetEntry *entry = list_nth(plan->plan.targetlist, var->varattno - 1);

		scope.leaves = lappend(scope.leaves, var);
		scope.values =
			lappend(scope.values, expression_translate(translation, &stream->scope, entry->expr));
		if (!llast(scope.values))
			return false;
	}
	if (!expression_translate_conditions(translation, &scope, plan->runCondition, &conditions))
		return false;
	stream->rel = rel_filter(stream->rel, conditions);
	return true;
}

Stream *
window_translate(Translation *translation, const Plan *node, const Bitmapset *needed)
{
	const WindowAgg *plan = (const WindowAgg *) node;
	Stream *stream = walk_input(translation, node, node->lefttree, needed);
	List *partition = NIL;
	List *keys = NIL;
	List *order = NIL;
	List *arrival;
	List *by_peers = NIL;
	List *by_arrival = NIL;
	WindowFrame frame;
	ListCell *cell;

	if (!stream ||
		!order_equality_keys(translation, stream, plan->partNumCols, plan->partColIdx,
							 plan->partOperators, plan->partCollations, &partition) ||
		!order_equality_keys(translation, stream, plan->ordNumCols, plan->ordColIdx,
							 plan->ordOperators, plan->ordCollations, &keys) ||
		!order_recover(translation, stream, partition, keys, &order) ||
		!translate_frame(translation, plan, &frame) || !check_range(translation, &frame, keys))
		return NULL;

	arrival = order_without(stream->order, list_concat_copy(partition, keys));
	foreach (cell, expression_leaves(list_make2(node->targetlist, node->qual)))
	{
		if (!IsA(lfirst(cell), WindowFunc))
			continue;
		if (arrival != NIL && follows_arrival(lfirst(cell), &frame))
			by_arrival = lappend(by_arrival, lfirst(cell));
		else
			by_peers = lappend(by_peers, lfirst(cell));
	}
	if (!add_calls(translation, stream, by_peers, partition, order, &frame))
		return NULL;
	if (frame.unit != DRILL__FRAME_UNIT__ROWS)
		frame = (WindowFrame){.exclusion = frame.exclusion};
	if (!add_calls(translation, stream, by_arrival, partition, list_concat(order, arrival), &frame))
		return NULL;

	/* The top window's own conditions include the run conditions of those below it. */
	if (plan->topWindow && !apply_run_condition(translation, plan, stream))
		return NULL;
	translation->walk->gathered.combines = true;
	return stream;
}
