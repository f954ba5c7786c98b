/*
 * aggregate_early.c
 *		Aggregates one side of a join before the join, where that leaves far fewer rows.
 *
 * The early aggregate groups by every column of its side that is used above
 * it.  The rows of a group would all have been joined alike, so the aggregate
 * on top gets the same totals by merging.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "optimize/estimate.h"
#include "plan/types.h"

#define LEAST_ROWS 50000
#define LEAST_REDUCTION 5

typedef struct Descent
{
	Bitmapset *arguments; /* the columns that the calls need */
	Bitmapset *used;	  /* those that anything else on the way needs */
	bool ignores_nulls;	  /* no call counts a row in which its arguments are NULL */

	Rel **best;
	List *best_keys;
	double best_groups;
} Descent;

static bool
may_descend(const Rel *join, int side, const Descent *descent)
{
	Drill__JoinKind kind = join->join.kind;
	bool gets_nulls =
		kind == JOIN_KIND(FULL) || kind == (side == 0 ? JOIN_KIND(RIGHT) : JOIN_KIND(LEFT));

	if (side == 0 ? !join_outputs_left(kind) : !join_outputs_right(kind))
		return false;
	return !(side == 1 && kind == JOIN_KIND(SINGLE)) && (!gets_nulls || descent->ignores_nulls) &&
		   bms_is_subset(descent->arguments, rel_column_ids(list_nth(join->inputs, side)));
}

static void
consider(Rel **place, Descent *descent)
{
	List *keys = columns_among(rel_columns(*place), descent->used);
	double rows = (*place)->estimated_rows;
	double groups = 1;

	for_each_item (Column, key, keys)
	{
		if (!type_is_comparable(key->type) || !type_equality_is_bitwise(key->type))
			return;
		groups *= Max(key->unjoined_distinct, estimate_distinct(scalar_column(key), rows));
	}
	if (keys && rows >= LEAST_ROWS && groups * LEAST_REDUCTION <= rows &&
		(!descent->best || groups <= descent->best_groups * LEAST_REDUCTION))
	{
		descent->best = place;
		descent->best_keys = keys;
		descent->best_groups = groups;
	}
}

static void
descend(Rel *rel, Descent *descent)
{
	while (rel->kind == REL_JOIN)
	{
		int side = rel_right(rel)->estimated_rows > rel_input(rel)->estimated_rows ? 1 : 0;

		if (!may_descend(rel, side, descent) && !may_descend(rel, side = 1 - side, descent))
			return;
		descent->used = bms_join(descent->used, rel_used_ids(rel));
		consider((Rel **) &lfirst(list_nth_cell(rel->inputs, side)), descent);
		rel = list_nth(rel->inputs, side);
	}
}

/* The value of a call's column, in terms of the join below any projection. */
static Scalar *
below_projection(Column *column, const Rel *project)
{
	return scalar_substitute(scalar_column(column), project->defined, project->expressions);
}

static bool
start_descent(const Rel *aggregate, const Rel *project, Descent *descent)
{
	*descent = (Descent){.ignores_nulls = true};
	for_each_item (Column, key, aggregate->keys)
		descent->used = bms_join(descent->used, scalar_column_ids(below_projection(key, project)));
	for_each_item (AggregateCall, call, aggregate->calls)
	{
		descent->ignores_nulls &= call->args != NIL && !call->filter;
		for_each_item (Column, column,
					   call->filter ? lcons(call->filter, list_copy(call->args)) : call->args)
		{
			Scalar *value = below_projection(column, project);

			if (scalar_can_fail(value))
				return false;
			descent->ignores_nulls &= value->column != NULL;
			descent->arguments = bms_join(descent->arguments, scalar_column_ids(value));
		}
	}
	return aggregate_is_mergeable(aggregate) && !rel_can_fail(aggregate);
}

/* The joins above now see each group once. */
static void
lower_estimates(Rel *rel, const Rel *early)
{
	check_stack_depth();
	for_each_item (Rel, input, rel->inputs)
		if (bms_overlap(rel_column_ids(input), columns_ids(early->defined)))
		{
			double before =
				input == early ? rel_input(early)->estimated_rows : input->estimated_rows;

			if (input != early)
				lower_estimates(input, early);
			rel->estimated_rows = Max(1, rel->estimated_rows * input->estimated_rows / before);
		}
}

void
aggregate_early(Rel *aggregate)
{
	Rel *input = rel_input(aggregate);
	Rel *project = input->kind == REL_PROJECT ? input : rel_create(REL_PROJECT, input);
	Descent descent;
	Rel *early;
	List *moved;
	List *copies = NIL;

	if (rel_input(project)->kind != REL_JOIN || !start_descent(aggregate, project, &descent))
		return;
	descend(rel_input(project), &descent);
	if (!descent.best)
		return;

	early = aggregate_split(aggregate);
	linitial(aggregate->inputs) = input;
	early->keys = NIL;
	moved = columns_among(project->defined, rel_used_ids(early));
	for_each_item (Column, column, moved)
		copies = lappend(
			copies, rel_compute(descent.best, below_projection(column, project), column->name));
	rel_rename(early, moved, copies);
	early->keys = descent.best_keys;
	early->estimated_rows = descent.best_groups;
	linitial(early->inputs) = *descent.best;
	*descent.best = early;
	lower_estimates(input, early);
}
