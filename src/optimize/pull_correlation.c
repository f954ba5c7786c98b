/*
 * pull_correlation.c
 *		Lifts the conditions that use outer columns out of a query.
 *
 * A condition passes an aggregate, window or limit only if it equates an inner
 * value with an outer one.  The inner value then becomes one more key.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "optimize/decorrelate.h"
#include "optimize/equality.h"

static bool
uses(const Scalar *scalar, const Bitmapset *ids)
{
	return bms_overlap(scalar_column_ids(scalar), ids);
}

static bool
split_equality(Scalar *condition, const Bitmapset *outer_ids, Equality *out)
{
	return equality_split(condition, bms_difference(scalar_column_ids(condition), outer_ids),
						  outer_ids, out);
}

static bool
only_outer(const Scalar *condition, const Bitmapset *outer_ids)
{
	return bms_is_subset(scalar_column_ids(condition), outer_ids);
}

static bool
gives_up_conditions(const Rel *rel)
{
	return rel->kind == REL_FILTER || (rel->kind == REL_JOIN && rel->join.kind == JOIN_KIND(INNER));
}

static bool
passes_conditions(const Rel *rel, int input)
{
	if (rel->kind == REL_JOIN)
		return rel->join.kind == JOIN_KIND(INNER) ||
			   (input == 0 && rel->join.kind != JOIN_KIND(FULL));

	/* With no keys, an aggregate gives a row even where there is no group. */
	return rel->kind != REL_UNION && (rel->kind != REL_AGGREGATE || rel->keys != NIL);
}

static bool
groups_rows(const Rel *rel)
{
	return rel->kind == REL_AGGREGATE || rel->kind == REL_WINDOW || rel->kind == REL_LIMIT;
}

static bool
can_pull(const Rel *rel, const Bitmapset *outer_ids, bool grouped)
{
	Equality equality;

	check_stack_depth();
	if (!gives_up_conditions(rel) && bms_overlap(rel_used_ids(rel), outer_ids))
		return false;
	for_each_item (Scalar, condition, rel->conditions)
		if (grouped && uses(condition, outer_ids) && !only_outer(condition, outer_ids) &&
			!split_equality(condition, outer_ids, &equality))
			return false;
	for_each_item (Rel, input, rel->inputs)
		if (bms_overlap(rel_outer_ids(input), outer_ids) &&
			!(passes_conditions(rel, input_index) && limit_is_constant(rel) &&
			  can_pull(input, outer_ids, grouped || groups_rows(rel))))
			return false;
	return true;
}

bool
correlation_can_be_pulled(const Rel *query, const Bitmapset *outer_ids)
{
	return can_pull(query, outer_ids, false);
}

/* Computes the inner side of each equality in *input, and lists those columns. */
static List *
make_keys(Rel **input, List *conditions, const Bitmapset *outer_ids)
{
	List *keys = NIL;
	Equality equality;

	for_each_item (Scalar, condition, conditions)
		if (split_equality(condition, outer_ids, &equality))
		{
			Column *key = rel_compute(input, equality.left, "key");

			keys = list_append_unique_ptr(keys, key);
			equality.left = scalar_column(key);
			lfirst(list_nth_cell(conditions, condition_index)) = equality_condition(&equality);
		}
	return keys;
}

static Rel *
pull(Rel *rel, const Bitmapset *outer_ids, List **pulled)
{
	List *below = NIL;
	List *kept = NIL;

	REWRITE_INPUTS(rel, pull(input, outer_ids, &below));
	if (below && groups_rows(rel))
	{
		Rel *input = rel_input(rel);
		Rel **place = (Rel **) &linitial((input->kind == REL_SORT ? input : rel)->inputs);
		List *keys = make_keys(place, below, outer_ids);

		if (rel->kind == REL_LIMIT)
			rel = limit_each_group(rel, keys);
		else
			rel->keys = list_concat_unique_ptr(list_copy(rel->keys), keys);
	}
	*pulled = list_concat(*pulled, below);

	for_each_item (Scalar, condition, rel->conditions)
	{
		List **list = uses(condition, outer_ids) ? pulled : &kept;

		*list = lappend(*list, condition);
	}
	rel->conditions = kept;
	return rel;
}

void
pull_correlation(Correlation *correlation, const Bitmapset *outer_ids)
{
	correlation->query = pull(correlation->query, outer_ids, &correlation->conditions);
}

void
restore_empty_counts(Rel *aggregate, Rel **top)
{
	aggregate->defined = list_copy(aggregate->defined);
	for_each_item (AggregateCall, call, aggregate->calls)
		if (call->function == AGG_COUNT || call->function == AGG_SUM_COUNTS)
		{
			Column *count = list_nth(aggregate->defined, call_index);
			Column *found = column_create(count->type, count->name);

			lfirst(list_nth_cell(aggregate->defined, call_index)) = found;
			rel_define(top, count,
					   scalar_coalesce(list_make2(scalar_column(found), scalar_int8(0))));
		}
}

bool
limit_is_constant(const Rel *limit)
{
	for_each_item (Scalar, bound, list_make2(limit->offset, limit->count))
		if (bound && (bound->kind != SCALAR_CONSTANT || bound->is_null || bound->value.int64 < 0))
			return false;
	return true;
}

static Scalar *
compare_number(FunctionId function, Column *number, int64 bound)
{
	return scalar_test(function, list_make2(scalar_column(number), scalar_int8(bound)));
}

Rel *
limit_each_group(Rel *limit, List *keys)
{
	Rel *window = rel_create(REL_WINDOW, rel_input(limit));
	Rel *sort = rel_ordering_sort(limit);
	int64 offset = limit->offset ? limit->offset->value.int64 : 0;
	List *conditions;
	Column *number;

	window->order = sort ? sort->order : NIL;
	window->keys = keys;
	number = rel_add_call(
		window, &(AggregateCall){.function = AGG_ROW_NUMBER, .type = type_plain(TYPE_INT8)});

	conditions = list_make1(compare_number(FN_GREATER, number, offset));
	if (limit->count && limit->count->value.int64 < PG_INT64_MAX - offset)
		conditions = lappend(
			conditions, compare_number(FN_LESS_EQUAL, number, offset + limit->count->value.int64));

	/* The window's rows come in no order, so the sort moves above it. */
	if (sort && sort == rel_input(limit))
		linitial(window->inputs) = rel_input(sort);
	return rel_sort(rel_filter(window, conditions), window->order);
}
