/*
 * runtime_filters.c
 *		Connects joins and top-N sorts to the scans that they can narrow.
 *
 * A join builds its right side before anything on its left runs, so its keys
 * can filter every scan on the left that feeds them.  A scan in another
 * fragment gets the keys by a broadcast, to a semi join with its own filter.
 *
 * A scan may drop only some of the rows that a filter rejects.  Below an
 * aggregate or an outer join, that changes rows which the join then drops
 * anyway.  It is harmless unless something on their way can fail.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "optimize/estimate.h"

/* Keys are sent to another fragment only for a scan that is so many times larger. */
#define LEAST_REMOTE_GAIN 20

typedef struct Planting
{
	int number;
	bool from_join;
	Rel *key_exchange; /* that delivers the keys, if they are few enough to broadcast */
	Column *key;
	bool remote;	 /* the walk is below an exchange */
	double distinct; /* of the keys that pass, or 0 if there may be far fewer */
	bool planted;
} Planting;

static void plant(Rel *rel, Column *column, bool fragile, Planting *planting);

/* Makes the rows that an exchange sends a definition that others can read too. */
static Rel *
share_input(Rel *exchange)
{
	Rel *input = rel_input(exchange);

	if (input->kind != REL_SHARED || list_difference_ptr(input->defined, input->shared.columns))
	{
		Rel *reader = rel_shared(input, rel_columns(input));

		reader->defined = rel_columns(input);
		reader->single = input->single;
		linitial(exchange->inputs) = reader;
	}
	return rel_input(exchange)->shared.definition;
}

static void
plant_remotely(Rel *scan, Column *column, const Planting *planting)
{
	JoinKey *key = palloc0(sizeof *key);
	Rel *keys;
	Rel *moved;

	if (scan->single || !type_equal(column->type, planting->key->type) ||
		planting->key_exchange->estimated_rows * LEAST_REMOTE_GAIN > scan->estimated_rows)
		return;
	keys = rel_shared(share_input(planting->key_exchange), list_make1(planting->key));
	keys->single = keys->shared.definition->single;
	*key = (JoinKey){.left = column, .right = linitial(keys->defined)};
	moved = memcpy(palloc(sizeof *moved), scan, sizeof *moved);
	*scan = *rel_join(JOIN_KIND(SEMI), moved,
					  exchange_create(keys, DRILL__EXCHANGE_KIND__BROADCAST, NIL), NIL);
	scan->join.keys = list_make1(key);
}

static void
plant_in_scan(Rel *scan, Column *column, Planting *planting)
{
	FilterTarget *target = palloc(sizeof *target);

	if (!list_member_ptr(scan->defined, column))
		return;
	if (column->estimate.has_range && planting->distinct > 0 &&
		planting->distinct >= column->estimate.greatest - column->estimate.least + 1)
		return;
	if (planting->remote)
	{
		plant_remotely(scan, column, planting);
		return;
	}
	for_each_item (FilterTarget, other, scan->scan.filter_targets)
		if (other->runtime_filter == planting->number && other->column == column)
			return;
	*target = (FilterTarget){planting->number, column};
	scan->scan.filter_targets = lappend(scan->scan.filter_targets, target);
	planting->planted = true;
}

/* Whether a missing row on this side only ever removes rows from the join's output. */
static bool
is_monotonic_in(Drill__JoinKind kind, int side)
{
	switch (kind)
	{
		case JOIN_KIND(INNER):
		case JOIN_KIND(SEMI):
		case JOIN_KIND(RIGHT_SEMI):
			return true;
		case JOIN_KIND(RIGHT):
		case JOIN_KIND(RIGHT_ANTI):
			return side == 1;
		case JOIN_KIND(FULL):
			return false;
		default:
			return side == 0;
	}
}

static void
plant_in_side(Rel *join, int side, Column *column, bool fragile, Planting *planting)
{
	bool may_change_rows = planting->from_join && !fragile && !join->join.null_aware;

	if ((side == 0 || planting->from_join) &&
		(is_monotonic_in(join->join.kind, side) || may_change_rows))
		plant(list_nth(join->inputs, side), column, fragile, planting);
}

static void
plant_in_join(Rel *join, Column *column, bool fragile, Planting *planting)
{
	int side = list_member_ptr(rel_columns(rel_input(join)), column) ? 0 : 1;

	plant_in_side(join, side, column, fragile, planting);
	for_each_item (JoinKey, key, join->join.keys)
		if (planting->from_join && column == (side == 0 ? key->left : key->right))
			plant_in_side(join, 1 - side, side == 0 ? key->right : key->left, fragile, planting);
}

/* The column that a filter on the expression can go to instead, or null. */
static Column *
column_behind(const Scalar *expression, const Planting *planting)
{
	const Scalar *argument;

	if (expression->kind != SCALAR_CALL || expression->function != FN_WIDEN)
		return expression->column;
	argument = linitial(expression->args);
	if (planting->from_join && type_is_integer(expression->type) && type_is_integer(argument->type))
		return argument->column;
	return NULL;
}

static void
plant(Rel *rel, Column *column, bool fragile, Planting *planting)
{
	int position = list_position(rel->defined, column);

	check_stack_depth();
	if (rel->kind == REL_SCAN)
	{
		plant_in_scan(rel, column, planting);
		return;
	}
	if (rel->kind == REL_AGGREGATE || rel->kind == REL_WINDOW)
	{
		if (planting->from_join && !fragile && list_member_ptr(rel->keys, column))
			plant(rel_input(rel), column, false, planting);
		return;
	}
	fragile |= rel_can_fail(rel);
	if (rel->kind == REL_UNION && position >= 0)
		for_each_item (Rel, input, rel->inputs)
			plant(input, list_nth(list_nth(rel->branches, input_index), position), fragile,
				  planting);
	else if (rel->kind == REL_PROJECT && position >= 0)
	{
		Column *behind = column_behind(list_nth(rel->expressions, position), planting);

		if (behind)
			plant(rel_input(rel), behind, fragile, planting);
	}
	else if (rel->kind == REL_JOIN && position < 0)
		plant_in_join(rel, column, fragile, planting);
	else if (rel->kind == REL_EXCHANGE && planting->key_exchange)
	{
		Planting remote = *planting;

		remote.remote = true;
		plant(rel_input(rel), column, fragile, &remote);
	}
	else if (position < 0 && rel->inputs && rel->kind != REL_EXCHANGE && rel->kind != REL_LIMIT &&
			 !rel->count)
		plant(rel_input(rel), column, fragile, planting);
}

/* Returns the filter's number, or 0 if no scan can use it. */
static int
add_filter(Rel *input, Column *column, Planting planting, Optimizer *optimizer)
{
	planting.number = optimizer->runtime_filters + 1;
	plant(input, column, false, &planting);
	return planting.planted ? ++optimizer->runtime_filters : 0;
}

static bool
is_whole_table(const Rel *rel)
{
	while (rel->kind == REL_PROJECT || rel->kind == REL_EXCHANGE)
		rel = rel_input(rel);
	return rel->kind == REL_SCAN && rel->conditions == NIL && rel->scan.filter_targets == NIL;
}

static void
filter_probe_side(Rel *join, Optimizer *optimizer)
{
	Drill__JoinKind kind = join->join.kind;
	Rel *right = rel_right(join);

	if (kind != JOIN_KIND(INNER) && kind != JOIN_KIND(SEMI) && kind != JOIN_KIND(RIGHT) &&
		join_outputs_left(kind))
		return;
	for_each_item (JoinKey, key, join->join.keys)
	{
		Planting planting = {.from_join = true, .key = key->right};

		if (right->kind == REL_EXCHANGE && rel_input(right)->kind != REL_UPLOAD &&
			!is_whole_table(right) &&
			right->estimated_rows <= optimizer->setup->broadcast_threshold)
			planting.key_exchange = right;

		/* A whole table is taken to have every key that fits its range. */
		if (is_whole_table(right) && key->right->estimate.has_range)
			planting.distinct = key->right->estimate.greatest - key->right->estimate.least + 1;
		if (!key->nulls_match)
			key->runtime_filter = add_filter(rel_input(join), key->left, planting, optimizer);
	}
}

void
add_runtime_filters(Rel *rel, Optimizer *optimizer)
{
	check_stack_depth();
	if (rel->kind == REL_JOIN)
		filter_probe_side(rel, optimizer);
	else if (rel->kind == REL_SORT && rel->count && rel->order)
		rel->runtime_filter = add_filter(
			rel_input(rel), ((OrderKey *) linitial(rel->order))->column, (Planting){0}, optimizer);
	for_each_item (Rel, input, rel->inputs)
		add_runtime_filters(input, optimizer);
	if (rel->kind == REL_SHARED && !list_member_ptr(optimizer->filtered, rel->shared.definition))
	{
		optimizer->filtered = lappend(optimizer->filtered, rel->shared.definition);
		add_runtime_filters(rel->shared.definition, optimizer);
	}
}
