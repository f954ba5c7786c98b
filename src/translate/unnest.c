/*
 * unnest.c
 *		Translates set-returning functions, in FROM and in the select list.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

#include "proto/unnest.h"
#include "translate/expression.h"
#include "translate/nested.h"
#include "translate/rule_nested.h"

typedef struct SetFunction
{
	Oid oid;
	UnnestFunction function;
	TypeId value; /* of jsonb's functions */
} SetFunction;

static const SetFunction set_functions[] = {
	{F_UNNEST_ANYARRAY, UNNEST_ARRAY, TYPE_OPAQUE},
	{F_JSONB_ARRAY_ELEMENTS, UNNEST_JSON_ELEMENTS, TYPE_JSONB},
	{F_JSONB_ARRAY_ELEMENTS_TEXT, UNNEST_JSON_ELEMENTS, TYPE_TEXT},
	{F_JSONB_EACH, UNNEST_JSON_MEMBERS, TYPE_JSONB},
	{F_JSONB_EACH_TEXT, UNNEST_JSON_MEMBERS, TYPE_TEXT},
	{F_JSONB_OBJECT_KEYS, UNNEST_JSON_KEYS, TYPE_TEXT},
};

static const SetFunction *
find_set_function(const void *call)
{
	for (size_t i = 0; IsA(call, FuncExpr) && i < lengthof(set_functions); i++)
		if (set_functions[i].oid == ((const FuncExpr *) call)->funcid)
			return &set_functions[i];
	return NULL;
}

/* Null unless the plan scans one function that workers have. */
static const FuncExpr *
scanned_call(const Plan *plan)
{
	const List *functions =
		IsA(plan, FunctionScan) ? ((const FunctionScan *) plan)->functions : NIL;
	const Node *call =
		list_length(functions) == 1 ? linitial_node(RangeTblFunction, functions)->funcexpr : NULL;

	return call && find_set_function(call) ? (const FuncExpr *) call : NULL;
}

static void
add_column(Rel *unnest, DataType type, const char *name)
{
	unnest->defined = lappend(unnest->defined, column_create(type, name));
}

/* Puts a REL_UNNEST on top of the stream.  An order then goes on through each row's items. */
static bool
add_unnest(Translation *translation, Stream *stream, const FuncExpr *call, bool ordinality)
{
	const SetFunction *known = find_set_function(call);
	Scalar *argument =
		expression_translate_operand(translation, &stream->scope, linitial(call->args));
	Column *column;
	Rel *unnest;

	if (!argument || !expression_may_execute(translation, call->funcid))
		return false;
	if ((known->value == TYPE_TEXT || known->function == UNNEST_JSON_MEMBERS) &&
		nested_json_refusal())
		return translation_refuse(translation, "%s", nested_json_refusal());

	/* The argument may be a column of an outer query, which only a projection can read. */
	column = column_create(argument->type, argument->column ? argument->column->name : NULL);
	rel_define(&stream->rel, column, argument);
	unnest = stream->rel = rel_create(REL_UNNEST, stream->rel);
	unnest->unnest.function = known->function;
	unnest->unnest.args = list_make1(column);
	unnest->unnest.ordinality = ordinality || stream->order != NIL;

	if (known->function == UNNEST_JSON_MEMBERS)
		add_column(unnest, type_plain(TYPE_TEXT), "key");
	add_column(unnest,
			   known->function == UNNEST_ARRAY ? type_element(column->type)
											   : type_plain(known->value),
			   "value");
	if (unnest->unnest.ordinality)
		add_column(unnest, type_plain(TYPE_INT8), "ordinality");
	if (stream->order != NIL)
	{
		OrderKey *key = palloc0(sizeof(OrderKey));

		key->column = llast(unnest->defined);
		stream->order = lappend(list_copy(stream->order), key);
	}
	translation->walk->gathered.combines = true;
	return true;
}

/* A row with no items can be kept only if nothing else decides about a match, or is computed. */
static bool
is_bare_scan(const Plan *plan)
{
	for_each_item (TargetEntry, entry, plan->targetlist)
		if (!IsA(entry->expr, Var))
			return false;
	return IsA(plan, FunctionScan) && plan->qual == NIL;
}

static bool
extends_each_left_row(const Plan *plan)
{
	JoinType type;

	if (!IsA(plan, NestLoop) && !IsA(plan, HashJoin))
		return false;
	type = ((const Join *) plan)->jointype;
	return type != JOIN_RIGHT && type != JOIN_FULL;
}

bool
unnest_continues_left(const Plan *plan)
{
	const NestLoop *loop = (const NestLoop *) plan;
	const Plan *start = plan->righttree;
	bool is_inner = loop->join.jointype == JOIN_INNER;

	if (!IsA(plan, NestLoop))
		return false;
	while (IsA(start, Memoize) || IsA(start, Material) ||
		   (is_inner && extends_each_left_row(start)))
		start = start->lefttree;
	if (!scanned_call(start) || (!is_inner && (loop->join.jointype != JOIN_LEFT ||
											   loop->join.joinqual != NIL || !is_bare_scan(start))))
		return false;
	for_each_item (NestLoopParam, parameter, loop->nestParams)
		if (bms_is_member(parameter->paramno, start->extParam))
			return true;
	return false;
}

Stream *
unnest_translate_scan(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	Lateral lateral = translation->walk->lateral;
	Stream *stream;

	if (!lateral.left || !scanned_call(plan))
		return translation_refuse(translation, "set-returning function");
	translation->walk->lateral.left = NULL;
	stream = stream_over(lateral.left->rel);
	stream->order = lateral.left->order;
	if (!add_unnest(translation, stream, scanned_call(plan),
					((const FunctionScan *) plan)->funcordinality))
		return NULL;
	stream->rel->unnest.keep_empty = lateral.keeps_left;
	for_each_item (Column, column, stream->rel->defined)
		stream->scope.outer = lappend(stream->scope.outer, scalar_column(column));
	return stream;
}

/* PostgreSQL's planner leaves such functions only at the top of a target. */
Stream *
unnest_translate_targets(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	const FuncExpr *call = NULL;
	Stream *stream;

	for_each_item (TargetEntry, entry, plan->targetlist)
	{
		const SetFunction *known = find_set_function(entry->expr);

		if (!expression_returns_set((Node *) entry->expr))
			continue;
		if (!known || known->function == UNNEST_JSON_MEMBERS)
			return translation_refuse(translation, "set-returning function");
		if (call && !equal(call, entry->expr))
			return translation_refuse(translation, "several set-returning functions in one list");
		call = (const FuncExpr *) entry->expr;
	}
	if (!call)
		return translation_refuse(translation, "set-returning function");
	stream = walk_input(translation, plan, plan->lefttree, needed);
	if (!stream || !add_unnest(translation, stream, call, false))
		return NULL;
	stream_define(stream, call, scalar_column(linitial(stream->rel->defined)));
	return stream;
}
