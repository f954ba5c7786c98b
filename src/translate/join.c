/*
 * join.c
 *		Translates every join method to one logical join.
 *
 * The parameters of a nested loop become references from the right input to
 * the left one's columns, which the optimizer makes conditions of.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "compat/version.h"
#include "plan/types.h"
#include "translate/expression.h"
#include "translate/nested.h"
#include "translate/plan_node.h"

static Drill__JoinKind
join_kind(JoinType type)
{
	switch (compat_unmirrored_join(type))
	{
		case JOIN_LEFT:
			return DRILL__JOIN_KIND__LEFT;
		case JOIN_RIGHT:
			return DRILL__JOIN_KIND__RIGHT;
		case JOIN_FULL:
			return DRILL__JOIN_KIND__FULL;
		case JOIN_SEMI:
			return DRILL__JOIN_KIND__SEMI;
		case JOIN_ANTI:
			return DRILL__JOIN_KIND__ANTI;
		default:
			return DRILL__JOIN_KIND__INNER;
	}
}

static List *
join_conditions(const Join *join)
{
	if (IsA(join, HashJoin))
		return list_concat_copy(((const HashJoin *) join)->hashclauses, join->joinqual);
	if (IsA(join, MergeJoin))
		return list_concat_copy(((const MergeJoin *) join)->mergeclauses, join->joinqual);
	return join->joinqual;
}

static Stream *
translate_right(Translation *translation, const Plan *plan, const Stream *left,
				const Bitmapset *needed)
{
	Scalar **bindings = translation->walk->bindings;
	const List *parameters = IsA(plan, NestLoop) ? ((const NestLoop *) plan)->nestParams : NIL;
	Stream *right;

	for_each_item (NestLoopParam, parameter, parameters)
	{
		bindings[parameter->paramno] =
			list_nth(left->scope.outer, parameter->paramval->varattno - 1);
	}
	if (unnest_continues_left(plan))
		translation->walk->lateral = (Lateral){left, ((const Join *) plan)->jointype == JOIN_LEFT};
	right = walk_input(translation, plan, plan->righttree, needed);
	translation->walk->lateral.left = NULL;
	for_each_item (NestLoopParam, parameter, parameters)
		bindings[parameter->paramno] = NULL;
	return right;
}

static Scalar *
without_widening(Scalar *scalar)
{
	return scalar->kind == SCALAR_CALL && scalar->function == FN_WIDEN ? linitial(scalar->args)
																	   : scalar;
}

/*
 * The planner may use a column of a semi join's right side above the join,
 * where it stands for the left value that it equals.  Null if there is none.
 */
static Scalar *
equal_left_value(const List *conditions, const Rel *left, const Scalar *column)
{
	for_each_item (Scalar, condition, conditions)
	{
		if (condition->kind != SCALAR_CALL || condition->function != FN_EQUAL)
			continue;
		for (int side = 0; side < 2; side++)
		{
			Scalar *other = list_nth(condition->args, 1 - side);

			if (!scalar_equal(without_widening(list_nth(condition->args, side)), column) ||
				!bms_is_subset(scalar_column_ids(other), rel_column_ids(left)))
				continue;
			if (type_equal(other->type, column->type) && type_equality_is_bitwise(column->type))
				return other;
			if (type_is_integer(other->type) && type_is_integer(column->type))
				return scalar_call(FN_WIDEN, column->type, list_make1(other), 0);
		}
	}
	return NULL;
}

/* What the right side's outputs are above a join that does not output them. */
static List *
hidden_outputs(const Rel *join, const List *outputs)
{
	List *conditions = list_copy(join->conditions);
	List *values = NIL;

	for (const Rel *rel = rel_right(join); rel->kind == REL_FILTER || rel->kind == REL_PROJECT;
		 rel = rel_input(rel))
		conditions = list_concat(conditions, rel->conditions);

	for_each_item (Scalar, value, outputs)
	{
		if (value && join->join.kind == DRILL__JOIN_KIND__ANTI)
			value = scalar_constant(value->type, NULL);
		else if (value)
			value = equal_left_value(conditions, rel_input(join), value);
		values = lappend(values, value);
	}
	return values;
}

Stream *
join_translate(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	const Join *join = (const Join *) plan;
	Drill__JoinKind kind = join_kind(join->jointype);
	bool is_mirrored = compat_unmirrored_join(join->jointype) != join->jointype;
	Stream *left = walk_input(translation, plan, plan->lefttree, needed);
	Stream *right = left ? translate_right(translation, plan, left, needed) : NULL;
	List *conditions = NIL;
	Stream *stream = stream_over(NULL);

	if (!right)
		return NULL;
	stream->scope = (Scope){.outer = left->scope.outer, .inner = right->scope.outer};
	if (!expression_translate_conditions(translation, &stream->scope, join_conditions(join),
										 &conditions))
		return NULL;

	if (unnest_continues_left(plan))
	{
		stream->rel = rel_filter(right->rel, conditions);
		stream->order = right->order != NIL ? right->order : left->order;
		return stream;
	}
	if (is_mirrored)
	{
		stream->rel = rel_join(kind, right->rel, left->rel, conditions);
		stream->scope.outer = hidden_outputs(stream->rel, left->scope.outer);
	}
	else
	{
		stream->rel = rel_join(kind, left->rel, right->rel, conditions);
		if (!join_outputs_right(kind))
			stream->scope.inner = hidden_outputs(stream->rel, right->scope.outer);
		if (!IsA(plan, HashJoin) && join->jointype != JOIN_RIGHT && join->jointype != JOIN_FULL)
			stream->order = left->order;
	}
	translation->walk->gathered.combines = true;
	return stream;
}
