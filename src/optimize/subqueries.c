/*
 * subqueries.c
 *		Turns each subquery into a join with the rows that it is evaluated for.
 *
 * The "guard" of a subquery is the conditions under which PostgreSQL would
 * reach it, as in a CASE.  Rows that fail it must not raise its errors.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "optimize/decorrelate.h"

typedef struct Lifting
{
	Optimizer *optimizer;
	Rel *rows; /* grows by a join for each subquery */
	List *guard;
	List *subqueries; /* those lifted with no guard, and their results */
	List *results;
} Lifting;

static Scalar *
is_not(Scalar *condition, bool value)
{
	Scalar *same = scalar_test(FN_NOT_DISTINCT, list_make2(condition, scalar_bool(value)));

	return scalar_test(FN_NOT, list_make1(same));
}

/* With "keyless", the query is an aggregate with no keys, whose empty groups the caller fills. */
static Correlation
correlate(Rel *outer, Rel *query, List *guard, bool keyless, Optimizer *optimizer)
{
	Correlation correlation = {outer, query, NIL};
	Bitmapset *ids = bms_intersect(rel_outer_ids(query), rel_column_ids(outer));
	bool can_fail = tree_can_fail(query);
	Column *stand_in = column_create(type_plain(TYPE_BOOL), "key");

	if (bms_is_empty(ids) && !(can_fail && guard))
		return correlation;

	/* A key that is not there lets the aggregate be treated as any other. */
	if (keyless)
		query->keys = list_make1(stand_in);
	if (!can_fail && correlation_can_be_pulled(query, ids))
		pull_correlation(&correlation, ids);
	else if (!run_over_domain(&correlation, ids, guard))
		optimizer->refusal = "a subquery depends on the outer row in a way that is not a join";
	if (keyless)
		query->keys = list_delete_ptr(query->keys, stand_in);
	return correlation;
}

/* Folds the projections at the top of a query into the expression over it. */
static Rel *
strip_projections(Rel *query, Scalar **argument)
{
	for (; query->kind == REL_PROJECT || query->kind == REL_SORT; query = rel_input(query))
		if (*argument)
			*argument = scalar_substitute(*argument, query->defined, query->expressions);
	return query;
}

/* Readies a subquery's own tree, which is free of subqueries afterwards, as its argument is. */
static Rel *
open_subquery(const Scalar *subquery, Optimizer *optimizer, Scalar **argument)
{
	Rel *query = rel_create(REL_PROJECT, subquery->query);

	for_each_item (Scalar, arg, subquery->args)
	{
		query->defined = list_make1(column_create(arg->type, "value"));
		query->expressions = list_make1(arg);
	}
	query = remove_subqueries(rel_copy(query, NULL), optimizer);
	*argument = query->defined ? scalar_column(linitial(query->defined)) : NULL;
	if (optimizer->refusal)
		return query;
	return strip_projections(query, argument);
}

static Scalar *
lift_value(Lifting *lifting, Rel *query, Scalar *value)
{
	bool keyless = query->kind == REL_AGGREGATE && query->keys == NIL;
	bool one_row = rel_has_at_most_one_row(query);
	Correlation sides =
		correlate(lifting->rows, query, lifting->guard, keyless, lifting->optimizer);
	Drill__JoinKind kind = one_row ? JOIN_KIND(LEFT) : JOIN_KIND(SINGLE);

	if (keyless && sides.query == query && sides.conditions == NIL)
		kind = JOIN_KIND(INNER);
	if (!one_row)
		sides.conditions = list_concat(sides.conditions, lifting->guard);
	if (!keyless && !(value->column && list_member_ptr(rel_columns(sides.query), value->column)))
	{
		Column *found = rel_compute(&sides.query, scalar_bool(true), "found");

		value = scalar_case(
			list_make3(scalar_column(found), value, scalar_constant(value->type, NULL)));
	}
	lifting->rows = rel_join(kind, sides.outer, sides.query, sides.conditions);
	if (keyless && kind == JOIN_KIND(LEFT))
		restore_empty_counts(query, &lifting->rows);
	return value;
}

/* For EXISTS and ANY.  A test, if there is one, becomes a condition unless the join is a MARK. */
static Rel *
join_subquery(Lifting *lifting, const Scalar *subquery, Drill__JoinKind kind)
{
	Scalar *test;
	Rel *query = open_subquery(subquery, lifting->optimizer, &test);
	Correlation sides = correlate(lifting->rows, query, lifting->guard, false, lifting->optimizer);
	Rel *join = rel_join(kind, sides.outer, sides.query, sides.conditions);

	if (test && scalar_can_fail(test))
		join->conditions = list_concat(join->conditions, lifting->guard);
	if (test && kind == JOIN_KIND(MARK))
		join->join.test = test;
	else if (test)
		join->conditions = list_concat(join->conditions, scalar_conjuncts(test));
	return lifting->rows = join;
}

static Scalar *
lift_subquery(Scalar *subquery, Lifting *lifting)
{
	Scalar *result;

	for_each_item (Scalar, lifted, lifting->subqueries)
		if (scalar_equal(lifted, subquery))
			return list_nth(lifting->results, lifted_index);

	if (subquery->subquery_kind == SUBQUERY_VALUE)
	{
		Rel *query = open_subquery(subquery, lifting->optimizer, &result);

		result = scalar_widen(lift_value(lifting, query, result), subquery->type);
	}
	else
		result =
			scalar_column(linitial(join_subquery(lifting, subquery, JOIN_KIND(MARK))->defined));

	if (lifting->guard == NIL)
	{
		lifting->subqueries = lappend(lifting->subqueries, subquery);
		lifting->results = lappend(lifting->results, result);
	}
	return result;
}

/* What must hold of an argument for the one at "position" to be evaluated, or null. */
static Scalar *
condition_to_reach(const Scalar *parent, int position, int earlier, Scalar *arg)
{
	switch (parent->kind)
	{
		case SCALAR_AND:
			return is_not(arg, false);
		case SCALAR_OR:
			return is_not(arg, true);
		case SCALAR_COALESCE:
			return scalar_test(FN_IS_NULL, list_make1(arg));
		case SCALAR_CASE:
			if (earlier % 2 == 1)
				return NULL;
			return earlier == position - 1 ? arg : is_not(arg, true);
		default:
			return NULL;
	}
}

static Scalar *
lift(Scalar *scalar, void *context)
{
	Lifting *lifting = context;
	List *guard = lifting->guard;
	Scalar *result;

	if (lifting->optimizer->refusal || !scalar_has_subquery(scalar))
		return scalar;
	if (scalar->kind == SCALAR_SUBQUERY)
		return lift_subquery(scalar, lifting);

	result = memcpy(palloc(sizeof *scalar), scalar, sizeof *scalar);
	result->args = NIL;
	for_each_item (Scalar, arg, scalar->args)
	{
		lifting->guard = list_copy(guard);
		for_each_item (Scalar, earlier, scalar_has_subquery(arg) ? result->args : NIL)
		{
			Scalar *condition = condition_to_reach(scalar, arg_index, earlier_index, earlier);

			if (condition)
				lifting->guard = lappend(lifting->guard, condition);
		}
		result->args = lappend(result->args, lift(arg, lifting));
	}
	lifting->guard = guard;
	return result;
}

static bool
is_subquery(const Scalar *scalar, SubqueryKind kind)
{
	return scalar->kind == SCALAR_SUBQUERY && scalar->subquery_kind == kind;
}

/* Each condition is applied before the next one's subqueries are joined. */
static Rel *
filter_with_subqueries(Rel *rows, const List *conditions, Optimizer *optimizer)
{
	Lifting lifting = {.optimizer = optimizer, .rows = rows};

	for_each_item (Scalar, condition, conditions)
	{
		if (optimizer->refusal)
			break;
		if (is_subquery(condition, SUBQUERY_EXISTS) || is_subquery(condition, SUBQUERY_ANY))
			join_subquery(&lifting, condition, JOIN_KIND(SEMI));
		else if (scalar_is_call(condition, FN_NOT) &&
				 is_subquery(linitial(condition->args), SUBQUERY_EXISTS))
			join_subquery(&lifting, linitial(condition->args), JOIN_KIND(ANTI));
		else
		{
			Scalar *lifted = lift(condition, &lifting);

			lifting.rows = rel_filter(lifting.rows, scalar_conjuncts(lifted));
		}
	}
	return lifting.rows;
}

/* A subquery of one side's columns can be joined to that side. */
static Scalar *
lift_onto_side(Scalar *scalar, void *context)
{
	Lifting *sides = context;

	if (scalar->kind != SCALAR_SUBQUERY)
		return scalar_map_args(scalar, lift_onto_side, sides);
	for (int side = 0; side < 2; side++)
		if (!bms_overlap(scalar_column_ids(scalar), rel_column_ids(sides[1 - side].rows)) &&
			(!scalar_can_fail(scalar) || bms_is_empty(scalar_column_ids(scalar))))
		{
			Scalar *lifted = lift(scalar, &sides[side]);

			return scalar_can_fail(lifted)
					   ? lifted
					   : scalar_column(rel_compute(&sides[side].rows, lifted, "subquery"));
		}
	return scalar;
}

static Rel *
remove_from_join(Rel *join, Optimizer *optimizer)
{
	Lifting sides[2] = {{.optimizer = optimizer, .rows = rel_input(join)},
						{.optimizer = optimizer, .rows = rel_right(join)}};
	List *late = NIL;
	List *early = NIL;
	Correlation lateral;

	if (join->join.kind != JOIN_KIND(INNER))
		rel_map_scalars(join, lift_onto_side, sides);
	for_each_item (Scalar, condition, join->conditions)
	{
		List **list =
			scalar_has_subquery(condition) || (late && scalar_can_fail(condition)) ? &late : &early;

		*list = lappend(*list, condition);
	}

	/* An outer join's conditions cannot wait until after it, but they can filter a lateral side. */
	if (late && join->join.kind == JOIN_KIND(FULL))
		optimizer->refusal = "a full join's condition has a subquery of both sides";
	else if (late && join->join.kind != JOIN_KIND(INNER))
	{
		sides[1].rows = filter_with_subqueries(sides[1].rows, join->conditions, optimizer);
		early = late = NIL;
	}
	if (optimizer->refusal)
		return join;

	lateral = correlate(sides[0].rows, sides[1].rows, NIL, false, optimizer);
	join->inputs = list_make2(lateral.outer, lateral.query);
	join->conditions = list_concat(lateral.conditions, early);
	return filter_with_subqueries(join, late, optimizer);
}

/* Readers know a definition by its address, so that must stay. */
static void
remove_from_definition(Rel *definition, Optimizer *optimizer)
{
	Rel *moved = memcpy(palloc(sizeof *moved), definition, sizeof *moved);

	if (definition->kind == REL_UPLOAD || list_member_ptr(optimizer->opened, definition))
		return;
	optimizer->opened = lappend(optimizer->opened, definition);
	*definition = *remove_subqueries(normalize(moved), optimizer);
}

Rel *
remove_subqueries(Rel *rel, Optimizer *optimizer)
{
	Lifting lifting = {.optimizer = optimizer};
	const Rel *sort;

	if (rel->kind == REL_SHARED)
		remove_from_definition(rel->shared.definition, optimizer);
	REWRITE_INPUTS(rel, remove_subqueries(input, optimizer));
	if (optimizer->refusal || rel->inputs == NIL)
		return rel;
	if (rel->kind == REL_JOIN)
		return remove_from_join(rel, optimizer);

	sort = rel_ordering_sort(rel);
	lifting.rows = rel_input(rel);
	if (rel->kind == REL_FILTER)
		rel = filter_with_subqueries(lifting.rows, rel->conditions, optimizer);
	else
	{
		rel_map_scalars(rel, lift, &lifting);
		linitial(rel->inputs) = lifting.rows;
	}

	/* A join that came in above a sort has lost its order. */
	return sort && !rel_ordering_sort(rel) ? rel_sort(rel, sort->order) : rel;
}
