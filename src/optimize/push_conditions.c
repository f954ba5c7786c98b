/*
 * push_conditions.c
 *		Moves conditions towards the scans.
 *
 * One that can fail moves only through operators that keep every row, and
 * never ahead of a condition that came before it.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "optimize/passes.h"

/* Whether the scalar is NULL whenever all these columns are. */
static bool
is_null_with(const Scalar *scalar, const Bitmapset *ids)
{
	bool strict =
		scalar->kind == SCALAR_CALL && (function_flags(scalar->function) & FUNCTION_STRICT);

	check_stack_depth();
	if (scalar->kind == SCALAR_COLUMN)
		return bms_is_member(scalar->column->id, ids);
	if (scalar_is_call(scalar, FN_IN))
		return list_length(scalar->args) > 1 && is_null_with(linitial(scalar->args), ids);
	if (scalar->kind == SCALAR_CASE && list_length(scalar->args) == 3)
		return is_null_with(lthird(scalar->args), ids) &&
			   (is_null_with(linitial(scalar->args), ids) ||
				is_null_with(lsecond(scalar->args), ids));
	for_each_item (Scalar, arg, strict ? scalar->args : NIL)
		if (is_null_with(arg, ids))
			return true;
	return scalar->kind == SCALAR_CONSTANT && scalar->is_null;
}

static bool
rejects_nulls(const List *conditions, const Rel *side)
{
	Bitmapset *ids = rel_column_ids(side);

	for_each_item (Scalar, condition, conditions)
		if (is_null_with(scalar_is_call(condition, FN_IS_NOT_NULL) ? linitial(condition->args)
																   : condition,
						 ids))
			return true;
	return false;
}

/* Takes out of *conditions those that need only these columns and are free to move. */
static List *
take_movable(List **conditions, const Bitmapset *ids, bool keeps_every_row)
{
	List *moved = NIL;
	List *kept = NIL;

	for_each_item (Scalar, condition, *conditions)
	{
		if (bms_is_subset(scalar_column_ids(condition), ids) &&
			((keeps_every_row && kept == NIL) || !scalar_can_fail(condition)))
			moved = lappend(moved, condition);
		else
			kept = lappend(kept, condition);
	}
	*conditions = kept;
	return moved;
}

static List *
substitute_all(const List *conditions, const List *columns, const List *values)
{
	List *result = NIL;

	for_each_item (Scalar, condition, conditions)
		result = lappend(result, scalar_substitute(condition, columns, values));
	return result;
}

static void
simplify_outer_join(Rel *join, const List *above)
{
	if (join->join.kind == JOIN_KIND(FULL) && rejects_nulls(above, rel_right(join)))
	{
		join->inputs = list_make2(rel_right(join), rel_input(join));
		join->join.kind = JOIN_KIND(LEFT);
	}
	if (join->join.kind == JOIN_KIND(FULL) && rejects_nulls(above, rel_input(join)))
		join->join.kind = JOIN_KIND(LEFT);
	if (join->join.kind == JOIN_KIND(LEFT) && rejects_nulls(above, rel_right(join)))
		join->join.kind = JOIN_KIND(INNER);
}

/* A join keeps no order, so a sort right below it is wasted. */
static Rel *
unsorted(Rel *rel)
{
	if (rel->kind == REL_SORT)
		return unsorted(rel_input(rel));
	if (rel->kind == REL_FILTER || rel->kind == REL_PROJECT)
		linitial(rel->inputs) = unsorted(rel_input(rel));
	return rel;
}

static Rel *
push_through_join(Rel *join, List *above)
{
	Bitmapset *left_ids;
	List *left = NIL;
	List *right = NIL;

	REWRITE_INPUTS(join, unsorted(input));
	simplify_outer_join(join, above);
	left_ids = rel_column_ids(rel_input(join));
	if (join->join.kind == JOIN_KIND(INNER))
	{
		join->conditions = list_concat_copy(join->conditions, above);
		above = NIL;
	}
	if (join->join.kind != JOIN_KIND(FULL))
	{
		left = take_movable(&above, left_ids, false);
		right = take_movable(&join->conditions, rel_column_ids(rel_right(join)), false);
	}
	if (join->join.kind == JOIN_KIND(INNER) || join->join.kind == JOIN_KIND(SEMI))
		left = list_concat(left, take_movable(&join->conditions, left_ids, false));

	join->inputs =
		list_make2(push_conditions(rel_input(join), left), push_conditions(rel_right(join), right));
	return rel_filter(join, above);
}

static bool
is_trivial(const Scalar *scalar)
{
	for_each_item (Scalar, arg, scalar->args)
		if (!is_trivial(arg))
			return false;
	return scalar->args == NIL || scalar->kind == SCALAR_COALESCE ||
		   scalar_is_call(scalar, FN_WIDEN);
}

/* A condition on a computed column stays above, so that the column is computed once. */
static Rel *
push_through_project(Rel *project, List *above)
{
	Bitmapset *ids = rel_column_ids(rel_input(project));
	List *moved;

	for_each_item (Scalar, expression, project->expressions)
		if (is_trivial(expression))
			ids =
				bms_add_member(ids, ((Column *) list_nth(project->defined, expression_index))->id);
	moved = substitute_all(take_movable(&above, ids, true), project->defined, project->expressions);
	linitial(project->inputs) = push_conditions(rel_input(project), moved);
	return rel_filter(project, above);
}

/* A group shows one of its equal keys, and a condition could tell the others from it. */
static Bitmapset *
exact_key_ids(const Rel *rel)
{
	Bitmapset *ids = NULL;

	for_each_item (Column, key, rel->keys)
		if (type_equality_is_bitwise(key->type))
			ids = bms_add_member(ids, key->id);
	return ids;
}

Rel *
push_conditions(Rel *rel, List *conditions)
{
	List *moved = NIL;

	check_stack_depth();
	switch (rel->kind)
	{
		case REL_SCAN:
			rel->conditions = list_concat_copy(rel->conditions, conditions);
			return rel;
		case REL_FILTER:
			return push_conditions(rel_input(rel), list_concat_copy(rel->conditions, conditions));
		case REL_PROJECT:
			return push_through_project(rel, conditions);
		case REL_JOIN:
			return push_through_join(rel, conditions);
		case REL_UNION:
			REWRITE_INPUTS(
				rel,
				push_conditions(
					input, substitute_all(conditions, rel->defined,
										  columns_scalars(list_nth(rel->branches, input_index)))));
			return rel;
		case REL_AGGREGATE:
		case REL_WINDOW:
			if (rel->keys)
				moved = take_movable(&conditions, exact_key_ids(rel), false);
			break;
		case REL_SORT:
		case REL_EXPAND:
		case REL_UNNEST:
			moved = take_movable(&conditions, rel_column_ids(rel_input(rel)), false);
			break;
		default:
			break;
	}
	REWRITE_INPUTS(rel, push_conditions(input, moved));
	return rel_filter(rel, conditions);
}
