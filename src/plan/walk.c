/*
 * walk.c
 *		Visits, rewrites and copies what a Rel refers to.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "plan/walk.h"

#define DUPLICATE(pointer) memcpy(palloc(sizeof *(pointer)), pointer, sizeof *(pointer))

typedef Column *(*ColumnMap)(Column *column, void *context);

typedef struct Renaming
{
	List *from;
	List *to; /* Columns, or for a substitution, Scalars */
} Renaming;

static List *
map_scalars(const List *scalars, ScalarMap map, void *context)
{
	List *mapped = NIL;

	for_each_item (Scalar, scalar, scalars)
		mapped = lappend(mapped, map(scalar, context));
	return mapped;
}

void
rel_map_scalars(Rel *rel, ScalarMap map, void *context)
{
	List *rows = NIL;

	rel->conditions = map_scalars(rel->conditions, map, context);
	rel->expressions = map_scalars(rel->expressions, map, context);
	for_each_item (List, row, rel->rows)
		rows = lappend(rows, map_scalars(row, map, context));
	rel->rows = rows;
	if (rel->join.test)
		rel->join.test = map(rel->join.test, context);
}

List *
rel_scalars(const Rel *rel)
{
	List *scalars = list_concat_copy(rel->conditions, rel->expressions);

	if (rel->kind == REL_EXPAND)
		for_each_item (List, row, rel->rows)
			scalars = list_concat(scalars, row);
	return rel->join.test ? lappend(scalars, rel->join.test) : scalars;
}

static List *
map_columns(const List *columns, ColumnMap map, void *context)
{
	List *mapped = NIL;

	for_each_item (Column, column, columns)
		mapped = lappend(mapped, map(column, context));
	return mapped;
}

static List *
map_order(const List *order, ColumnMap map, void *context)
{
	List *mapped = NIL;

	for_each_item (OrderKey, key, order)
	{
		OrderKey *copy = DUPLICATE(key);

		copy->column = map(key->column, context);
		mapped = lappend(mapped, copy);
	}
	return mapped;
}

/* The columns that it names outside any Scalar. */
static void
map_named_columns(Rel *rel, ColumnMap map, void *context)
{
	List *calls = NIL;
	List *branches = NIL;
	List *join_keys = NIL;

	for_each_item (AggregateCall, call, rel->calls)
	{
		AggregateCall *copy = DUPLICATE(call);

		copy->args = map_columns(call->args, map, context);
		copy->filter = call->filter ? map(call->filter, context) : NULL;
		copy->order = map_order(call->order, map, context);
		calls = lappend(calls, copy);
	}
	for_each_item (List, branch, rel->branches)
		branches = lappend(branches, map_columns(branch, map, context));
	for_each_item (JoinKey, key, rel->join.keys)
	{
		JoinKey *copy = DUPLICATE(key);

		copy->left = map(key->left, context);
		copy->right = map(key->right, context);
		join_keys = lappend(join_keys, copy);
	}
	rel->calls = calls;
	rel->branches = branches;
	rel->join.keys = join_keys;
	rel->keys = map_columns(rel->keys, map, context);
	rel->order = map_order(rel->order, map, context);
	rel->unnest.args = map_columns(rel->unnest.args, map, context);
}

static Column *
note_column(Column *column, void *ids)
{
	*(Bitmapset **) ids = bms_add_member(*(Bitmapset **) ids, column->id);
	return column;
}

Bitmapset *
rel_used_ids(const Rel *rel)
{
	Bitmapset *ids = scalars_column_ids(rel_scalars(rel));
	Rel scratch = *rel;

	map_named_columns(&scratch, note_column, &ids);
	return ids;
}

Bitmapset *
rel_outer_ids(const Rel *rel)
{
	Bitmapset *ids = rel_used_ids(rel);

	check_stack_depth();
	for_each_item (Rel, input, rel->inputs)
		ids = bms_join(ids, rel_outer_ids(input));
	for_each_item (Rel, input, rel->inputs)
		if (!bms_is_empty(ids))
			ids = bms_del_members(ids, rel_column_ids(input));
	return bms_del_members(ids, columns_ids(rel->defined));
}

static Scalar *
substitute(Scalar *scalar, void *context)
{
	const Renaming *renaming = context;
	int position = scalar->column ? list_position(renaming->from, scalar->column) : -1;

	if (position >= 0)
		return list_nth(renaming->to, position);
	return scalar_map_args(scalar, substitute, context);
}

Scalar *
scalar_substitute(Scalar *scalar, const List *columns, const List *values)
{
	return substitute(scalar, &(Renaming){(List *) columns, (List *) values});
}

static Column *
rename_column(Column *column, void *context)
{
	const Renaming *renaming = context;

	/* A subquery that is copied twice defines its columns twice, and the later ones count. */
	for (int i = list_length(renaming->from) - 1; i >= 0; i--)
		if (list_nth(renaming->from, i) == column)
			return list_nth(renaming->to, i);
	return column;
}

static Rel *copy_tree(const Rel *rel, Renaming *renaming);

static Scalar *
rename_scalar(Scalar *scalar, void *renaming)
{
	if (scalar->kind == SCALAR_COLUMN)
		return scalar_column(rename_column(scalar->column, renaming));
	if (scalar->kind == SCALAR_SUBQUERY)
	{
		scalar = DUPLICATE(scalar);
		scalar->query = copy_tree(scalar->query, renaming);
	}
	return scalar_map_args(scalar, rename_scalar, renaming);
}

static void
rename_uses(Rel *rel, Renaming *renaming)
{
	rel_map_scalars(rel, rename_scalar, renaming);
	map_named_columns(rel, rename_column, renaming);
}

void
rel_rename(Rel *rel, const List *from, const List *to)
{
	rename_uses(rel, &(Renaming){list_copy(from), list_copy(to)});
}

static Column *
redefine_column(Column *column, void *context)
{
	Renaming *renaming = context;
	Column *copy = column_create(column->type, column->name);

	copy->estimate = column->estimate;
	renaming->from = lappend(renaming->from, column);
	renaming->to = lappend(renaming->to, copy);
	return copy;
}

static Rel *
copy_tree(const Rel *rel, Renaming *renaming)
{
	Rel *copy = DUPLICATE(rel);

	check_stack_depth();
	copy->inputs = NIL;
	for_each_item (Rel, input, rel->inputs)
		copy->inputs = lappend(copy->inputs, copy_tree(input, renaming));
	copy->defined = map_columns(rel->defined, redefine_column, renaming);
	copy->scan.sources = list_copy(rel->scan.sources);
	copy->shared.columns = list_copy(rel->shared.columns);
	rename_uses(copy, renaming);
	return copy;
}

Rel *
rel_copy(const Rel *rel, List **columns)
{
	Renaming renaming = {NIL, NIL};
	Rel *copy = copy_tree(rel, &renaming);

	if (columns)
		*columns = map_columns(*columns, rename_column, &renaming);
	return copy;
}

List *
columns_scalars(const List *columns)
{
	List *scalars = NIL;

	for_each_item (Column, column, columns)
		scalars = lappend(scalars, scalar_column(column));
	return scalars;
}

List *
columns_among(const List *columns, const Bitmapset *ids)
{
	List *chosen = NIL;

	for_each_item (Column, column, columns)
		if (bms_is_member(column->id, ids))
			chosen = lappend(chosen, column);
	return chosen;
}

bool
rel_can_fail(const Rel *rel)
{
	if (rel->kind == REL_UNNEST ||
		(rel->kind == REL_JOIN && rel->join.kind == DRILL__JOIN_KIND__SINGLE))
		return true;
	for_each_item (Scalar, scalar, rel_scalars(rel))
		if (scalar_can_fail(scalar))
			return true;

	/* Sums of floats overflow at values that data really has. */
	for_each_item (AggregateCall, call, rel->calls)
		if (call->function == AGG_SUM && call->type.id != TYPE_NUMERIC &&
			call->type.id != TYPE_INT8)
			return true;
	return false;
}

bool
tree_can_fail(const Rel *rel)
{
	check_stack_depth();
	for_each_item (Rel, input, rel->inputs)
		if (tree_can_fail(input))
			return true;
	return rel_can_fail(rel);
}

bool
rel_has_at_most_one_row(const Rel *rel)
{
	switch (rel->kind)
	{
		case REL_VALUES:
			return list_length(rel->rows) <= 1;
		case REL_SHARED:
			return rel_has_at_most_one_row(rel->shared.definition);
		case REL_AGGREGATE:
			return rel->keys == NIL;
		case REL_LIMIT:
			if (rel->count && rel->count->kind == SCALAR_CONSTANT && !rel->count->is_null &&
				rel->count->value.int64 <= 1)
				return true;
			return rel_has_at_most_one_row(rel_input(rel));
		case REL_FILTER:
		case REL_PROJECT:
		case REL_SORT:
			return rel_has_at_most_one_row(rel_input(rel));
		default:
			return false;
	}
}

Rel *
rel_ordering_sort(Rel *rel)
{
	while (rel->kind == REL_FILTER || rel->kind == REL_PROJECT || rel->kind == REL_LIMIT)
		rel = rel_input(rel);
	return rel->kind == REL_SORT ? rel : NULL;
}
