/*
 * equal.c
 *		Whether parts of a plan do the same.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "plan/walk.h"

typedef bool (*ItemsEqual)(const void *a, const void *b);

static bool
lists_equal(const List *a, const List *b, ItemsEqual items_equal)
{
	if (list_length(a) != list_length(b))
		return false;
	for_each_item (void, item, a)
		if (item != list_nth(b, item_index) &&
			!(items_equal && items_equal(item, list_nth(b, item_index))))
			return false;
	return true;
}

bool
columns_equal(const List *a, const List *b)
{
	return lists_equal(a, b, NULL);
}

static bool
branches_equal(const void *a, const void *b)
{
	return columns_equal(a, b);
}

static bool
scalars_equal(const void *a, const void *b)
{
	return scalar_equal(a, b);
}

static bool
order_keys_equal(const void *first, const void *second)
{
	const OrderKey *a = first;
	const OrderKey *b = second;

	return a->column == b->column && a->descending == b->descending &&
		   a->nulls_first == b->nulls_first && a->collation == b->collation;
}

bool
calls_equal(const void *first, const void *second)
{
	const AggregateCall *a = first;
	const AggregateCall *b = second;

	return a->function == b->function && type_equal(a->type, b->type) && a->filter == b->filter &&
		   a->distinct == b->distinct && a->collation == b->collation &&
		   columns_equal(a->args, b->args) && lists_equal(a->order, b->order, order_keys_equal);
}

static bool
texts_equal(const void *a, const void *b)
{
	return strcmp(a, b) == 0;
}

static bool
sources_equal(const void *first, const void *second)
{
	const ColumnSource *a = first;
	const ColumnSource *b = second;

	return a->attribute == b->attribute && lists_equal(a->subpath, b->subpath, texts_equal);
}

/* Other kinds have fields that are not compared here, and so are never equal. */
static bool
is_compared(RelKind kind)
{
	return kind == REL_SCAN || kind == REL_SHARED || kind == REL_FILTER || kind == REL_PROJECT ||
		   kind == REL_AGGREGATE || kind == REL_JOIN || kind == REL_UNION;
}

/* Adds each Column that b's tree defines to *from, and its like in a's to *to. */
static bool
match_trees(const Rel *a, const Rel *b, List **from, List **to)
{
	Rel renamed = *b;

	check_stack_depth();
	if (a->kind != b->kind || !is_compared(a->kind) || a->join.kind != b->join.kind ||
		a->scan.relation != b->scan.relation || a->scan.files != b->scan.files ||
		a->scan.user != b->scan.user || a->shared.definition != b->shared.definition ||
		list_length(a->inputs) != list_length(b->inputs) ||
		list_length(a->defined) != list_length(b->defined))
		return false;
	for_each_item (Rel, input, a->inputs)
		if (!match_trees(input, list_nth(b->inputs, input_index), from, to))
			return false;
	for_each_item (Column, column, a->defined)
		if (!type_equal(column->type, ((Column *) list_nth(b->defined, column_index))->type))
			return false;

	*from = list_concat(*from, b->defined);
	*to = list_concat(*to, a->defined);
	rel_rename(&renamed, *from, *to);
	return lists_equal(rel_scalars(a), rel_scalars(&renamed), scalars_equal) &&
		   (a->join.test == NULL) == (b->join.test == NULL) &&
		   columns_equal(a->keys, renamed.keys) &&
		   lists_equal(a->calls, renamed.calls, calls_equal) &&
		   lists_equal(a->branches, renamed.branches, branches_equal) &&
		   lists_equal(a->scan.sources, b->scan.sources, sources_equal) &&
		   columns_equal(a->shared.columns, b->shared.columns);
}

bool
tree_equal(const Rel *a, const Rel *b)
{
	List *from = NIL;
	List *to = NIL;

	return match_trees(a, b, &from, &to);
}
