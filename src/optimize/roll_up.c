/*
 * roll_up.c
 *		Computes each grouping set from a finer one, and not from the input.
 *
 * The translator repeats every input row once per set.  Where the calls can
 * merge, one aggregate by all keys reads the input instead, and each set then
 * merges the groups of the coarsest level that has all its keys.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "optimize/passes.h"

/* Each level is a fragment of its own. */
#define MOST_SETS 16

/* An aggregate that others read.  Its columns are its keys and then its calls. */
typedef struct Level
{
	Rel *aggregate;
	List *keys; /* as Columns of the input */
} Level;

static List *
set_keys(const List *row)
{
	List *keys = NIL;

	for_each_item (Scalar, value, row)
		if (value->column)
			keys = list_append_unique_ptr(keys, value->column);
	return keys;
}

static int
finer_first(const ListCell *a, const ListCell *b)
{
	return list_length(set_keys(lfirst(b))) - list_length(set_keys(lfirst(a)));
}

/* Reads a level.  *keys become the reader's own, and *results are its columns for the calls. */
static Rel *
read_level(const Level *level, List **keys, List **results)
{
	Rel *reader = rel_shared(level->aggregate, rel_columns(level->aggregate));
	List *own = NIL;

	for_each_item (Column, key, *keys)
		own = lappend(own, list_nth(reader->defined, list_position(level->keys, key)));
	*keys = own;
	*results = list_copy_tail(reader->defined, list_length(level->keys));
	return reader;
}

static Level *
merge_level(const Level *finer, List *keys)
{
	Level *level = palloc(sizeof *level);
	List *results;

	level->keys = keys;
	level->aggregate = rel_create(REL_AGGREGATE, read_level(finer, &keys, &results));
	level->aggregate->keys = keys;
	for_each_item (AggregateCall, call, finer->aggregate->calls)
		rel_add_call(level->aggregate, call_merging(call, list_nth(results, call_index)));
	return level;
}

/* Levels are listed finest first. */
static const Level *
level_for(List **levels, List *keys)
{
	const Level *finer = NULL;

	for_each_item (Level, level, *levels)
		if (list_difference_ptr(keys, level->keys) == NIL)
			finer = level;
	if (list_length(finer->keys) == list_length(keys))
		return finer;
	*levels = lappend(*levels, merge_level(finer, keys));
	return llast(*levels);
}

static Rel *
read_set(List **levels, const List *row, List **branch)
{
	List *keys = set_keys(row);
	List *own = keys;
	List *results;
	Rel *rel = read_level(level_for(levels, keys), &own, &results);

	for_each_item (Scalar, value, row)
		*branch =
			lappend(*branch,
					rel_compute(&rel, scalar_substitute(value, keys, columns_scalars(own)), "key"));
	*branch = list_concat(*branch, results);
	return rel;
}

/* The expansion under an aggregate that groups by all that it defines, and uses it for no more. */
static Rel *
find_expansion(const Rel *aggregate)
{
	Rel calls = {.calls = aggregate->calls};
	Bitmapset *used = rel_used_ids(&calls);
	Rel *expand = rel_input(aggregate);

	for (; expand->kind == REL_PROJECT; expand = rel_input(expand))
		used = bms_join(used, rel_used_ids(expand));
	if (expand->kind != REL_EXPAND || list_length(expand->rows) > MOST_SETS ||
		!columns_equal(aggregate->keys, expand->defined) ||
		bms_overlap(used, columns_ids(expand->defined)))
		return NULL;
	return expand;
}

void
roll_up(Rel *rel)
{
	Rel *expand;
	Level finest = {NULL, NIL};
	List *levels = list_make1(&finest);
	List *inputs = NIL;
	List *branches = NIL;
	List *columns;
	List *rows;

	check_stack_depth();
	for_each_item (Rel, input, rel->inputs)
		roll_up(input);
	if (rel->kind != REL_AGGREGATE || !aggregate_is_mergeable(rel) ||
		!(expand = find_expansion(rel)))
		return;

	columns = rel_columns(rel);
	rows = list_copy(expand->rows);
	list_sort(rows, finer_first);
	finest.keys = set_keys(rel_scalars(expand));
	*expand = *rel_input(expand);
	rel->keys = finest.keys;
	finest.aggregate = rel_copy(rel, NULL);

	for_each_item (List, row, rows)
	{
		List *branch = NIL;

		inputs = lappend(inputs, read_set(&levels, row, &branch));
		branches = lappend(branches, branch);
	}
	*rel = *rel_union(inputs, branches);
	rel->defined = columns;
}
