/*
 * prune_columns.c
 *		Drops the columns that nothing needs, and sets each Rel's output.
 *
 * Scans, filters, projections and joins output just what is asked of them.
 * Other operators pass on their whole input, so a projection trims it first.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "optimize/passes.h"

/* The items of a list, parallel to rel->defined, whose columns are needed. */
static List *
needed_items(const List *items, const List *defined, const Bitmapset *needed)
{
	List *kept = NIL;

	if (items == NIL)
		return NIL;
	for_each_item (Column, column, defined)
		if (bms_is_member(column->id, needed))
			kept = IsA(items, IntList) ? lappend_int(kept, list_nth_int(items, column_index))
									   : lappend(kept, list_nth(items, column_index));
	return kept;
}

static List *
needed_in_each(const List *lists, const List *defined, const Bitmapset *needed)
{
	List *kept = NIL;

	for_each_item (List, items, lists)
		kept = lappend(kept, needed_items(items, defined, needed));
	return kept;
}

static void
drop_definitions(Rel *rel, Bitmapset *needed)
{
	const List *defined = rel->defined;

	if (rel->kind == REL_JOIN || rel->kind == REL_UNNEST)
		return;
	if (rel->kind == REL_SCAN)
		needed = bms_union(needed, scalars_column_ids(rel->conditions));
	for_each_item (FilterTarget, target, rel->scan.filter_targets)
		needed = bms_add_member(needed, target->column->id);

	/* With no column, its message could not say how many lists it has. */
	if (rel->kind == REL_EXPAND && defined)
		needed = bms_union(needed, bms_make_singleton(((Column *) llast(defined))->id));

	rel->expressions = needed_items(rel->expressions, defined, needed);
	rel->calls = needed_items(rel->calls, defined, needed);
	rel->scan.sources = needed_items(rel->scan.sources, defined, needed);
	rel->shared.columns = needed_items(rel->shared.columns, defined, needed);
	rel->upload.positions = needed_items(rel->upload.positions, defined, needed);
	rel->rows = needed_in_each(rel->rows, defined, needed);
	rel->branches = needed_in_each(rel->branches, defined, needed);
	rel->defined = needed_items(defined, defined, needed);
}

static bool
chooses_its_output(const Rel *rel)
{
	return rel->kind == REL_SCAN || rel->kind == REL_VALUES || rel->kind == REL_SHARED ||
		   rel->kind == REL_FILTER || rel->kind == REL_PROJECT || rel->kind == REL_JOIN;
}

/* For a pruned rel that has all of these columns. */
static Rel *
with_output(Rel *rel, const List *output)
{
	if (columns_equal(rel->output, output))
		return rel;
	if (!chooses_its_output(rel))
		rel = rel_create(REL_PROJECT, rel);
	rel->output = list_copy(output);
	return rel;
}

static Rel *prune(Rel *rel, Bitmapset *needed);

static Rel *
prune_exactly(Rel *rel, const Bitmapset *needed)
{
	rel = prune(rel, bms_copy(needed));
	return with_output(rel, columns_among(rel->output, needed));
}

/* The output then has the needed columns that rel can give, and perhaps more. */
static Rel *
prune(Rel *rel, Bitmapset *needed)
{
	Bitmapset *used;
	List *available = NIL;

	drop_definitions(rel, needed);
	if ((rel->kind == REL_PROJECT || rel->kind == REL_WINDOW) && rel->defined == NIL)
		return prune(rel_input(rel), needed);

	used = rel_used_ids(rel);
	if (rel->kind != REL_AGGREGATE)
		used = bms_add_members(used, needed);
	if (rel->kind == REL_UNION)
		REWRITE_INPUTS(rel, prune_columns(input, list_nth(rel->branches, input_index)));
	else if (chooses_its_output(rel) && rel->kind != REL_JOIN)
		REWRITE_INPUTS(rel, prune(input, bms_copy(used)));
	else if (rel->kind == REL_EXCHANGE && rel_input(rel)->kind == REL_UPLOAD)
		REWRITE_INPUTS(rel, prune(input, used));
	else
		REWRITE_INPUTS(rel, prune_exactly(input, used));

	if (rel->kind == REL_AGGREGATE)
		available = list_copy(rel->keys);
	else if (rel->kind != REL_UNION)
		for_each_item (Rel, input, rel->inputs)
			available = list_concat(available, input->output);
	available = list_concat(available, rel->defined);

	if (rel->kind == REL_JOIN)
		needed = bms_intersect(needed, rel_column_ids(rel));
	rel->output = chooses_its_output(rel) ? columns_among(available, needed) : available;
	return rel;
}

Rel *
prune_columns(Rel *rel, const List *output)
{
	/* The backend's own exchange must stay on top. */
	if (rel->kind == REL_EXCHANGE && rel->exchange == DRILL__EXCHANGE_KIND__UNION &&
		rel_input(rel)->kind != REL_UPLOAD)
	{
		linitial(rel->inputs) = prune_columns(rel_input(rel), output);
		rel->output = list_copy(output);
		return rel;
	}
	return with_output(prune(rel, columns_ids(output)), output);
}
