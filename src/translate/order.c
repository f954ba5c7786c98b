/*
 * order.c
 *		The keys by which rows are compared, and the orders that nodes promise.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/typcache.h"

#include "plan/types.h"
#include "translate/environment.h"
#include "translate/order.h"

/* The only comparisons that workers have are each type's default ones. */
static const TypeCacheEntry *
default_operators(Translation *translation, DataType type, Oid wanted)
{
	Oid left;
	Oid right;

	if (type_is_comparable(type))
		return lookup_type_cache(type_to_postgres(type_plain(type.id), NULL),
								 TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	op_input_types(wanted, &left, &right);
	return translation_refuse(translation, "sorting or grouping by type %s", format_type_be(left));
}

bool
order_check_equality(Translation *translation, DataType type, Oid equality, Oid collation)
{
	const TypeCacheEntry *operators = default_operators(translation, type, equality);

	if (!operators)
		return false;
	if (equality != operators->eq_opr)
		return translation_refuse(translation, "operator %s", format_operator(equality));
	if (OidIsValid(collation) && !get_collation_isdeterministic(collation))
		return translation_refuse(translation, "nondeterministic collation \"%s\"",
								  get_collation_name(collation));
	return true;
}

bool
order_equality_keys(Translation *translation, const Stream *stream, int count,
					const AttrNumber *positions, const Oid *operators, const Oid *collations,
					List **keys)
{
	for (int i = 0; i < count; i++)
	{
		Column *key = stream_output(stream, positions[i]);

		if (!order_check_equality(translation, key->type, operators[i], collations[i]))
			return false;
		*keys = list_append_unique_ptr(*keys, key);
	}
	return true;
}

OrderKey *
order_key_create(Translation *translation, DataType type, Oid sort_operator, Oid collation,
				 bool nulls_first)
{
	const TypeCacheEntry *operators = default_operators(translation, type, sort_operator);
	OrderKey *key = order_key_ascending(NULL);

	if (!operators)
		return NULL;
	if (sort_operator != operators->lt_opr && sort_operator != operators->gt_opr)
		return translation_refuse(translation, "operator %s", format_operator(sort_operator));

	key->descending = sort_operator == operators->gt_opr;
	key->nulls_first = nulls_first;
	key->collation =
		plan_environment_collation(translation->environment, collation, &translation->refusal);
	return key->collation >= 0 ? key : NULL;
}

OrderKey *
order_key_ascending(Column *column)
{
	return order_key_like(&(OrderKey){0}, column);
}

OrderKey *
order_key_like(const OrderKey *model, Column *column)
{
	OrderKey *key = palloc(sizeof(OrderKey));

	*key = *model;
	key->column = column;
	return key;
}

bool
order_promise(Translation *translation, Stream *stream, int count, const AttrNumber *positions,
			  const Oid *operators, const Oid *collations, const bool *nulls_first)
{
	stream->order = NIL;
	for (int i = 0; i < count; i++)
	{
		Column *column = stream_output(stream, positions[i]);
		OrderKey *key = order_key_create(translation, column->type, operators[i], collations[i],
										 nulls_first[i]);

		if (!key)
			return false;
		key->column = column;
		stream->order = lappend(stream->order, key);
	}
	return true;
}

bool
order_apply(Translation *translation, Stream *stream, const Sort *sort)
{
	return order_promise(translation, stream, sort->numCols, sort->sortColIdx, sort->sortOperators,
						 sort->collations, sort->nullsFirst);
}

Stream *
order_translate_sort(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	Stream *stream = walk_input(translation, plan, plan->lefttree, needed);

	return stream && order_apply(translation, stream, (const Sort *) plan) ? stream : NULL;
}

List *
order_without(const List *order, const List *columns)
{
	List *rest = NIL;

	for_each_item (OrderKey, key, order)
		if (!list_member_ptr(columns, key->column))
			rest = lappend(rest, key);
	return rest;
}

static const OrderKey *
find_key(const List *order, const Column *column)
{
	for_each_item (OrderKey, key, order)
		if (key->column == column)
			return key;
	return NULL;
}

/*
 * The planner leaves a column out of a sort when it is constant, and then any
 * direction will do, or when it equals another key, whose direction it then
 * has.  We cannot tell which, so all the keys that it might equal must agree.
 */
static const OrderKey *
find_stand_in(Translation *translation, const List *candidates, Column *column)
{
	const OrderKey *found = NULL;
	bool is_text = column->type.id == TYPE_TEXT || column->type.id == TYPE_BPCHAR;

	for_each_item (OrderKey, key, candidates)
	{
		if (list_member_ptr(translation->walk->gathered.row_numbers, key->column))
			return translation_refuse(translation, "an order that comes from an index");
		if (is_text != (key->column->type.id == TYPE_TEXT || key->column->type.id == TYPE_BPCHAR))
			continue;
		if (found && (found->descending != key->descending ||
					  found->nulls_first != key->nulls_first || found->collation != key->collation))
			return translation_refuse(translation, "an order that the plan only implies");
		found = key;
	}
	return found ? found : order_key_ascending(column);
}

bool
order_recover(Translation *translation, const Stream *input, const List *leading,
			  const List *columns, List **out)
{
	List *head =
		list_truncate(list_copy(input->order), list_length(leading) + list_length(columns));
	List *earlier = list_copy(leading);
	ListCell *cell;

	foreach (cell, columns)
	{
		const OrderKey *model = find_key(head, lfirst(cell));

		/* Its key comes no later than its own place, and may be named after a later column. */
		List *candidates = list_truncate(list_copy(head), list_length(earlier) + 1);

		if (!model)
			model = find_stand_in(translation, order_without(candidates, earlier), lfirst(cell));
		earlier = lappend(earlier, lfirst(cell));
		if (!model)
			return false;
		*out = lappend(*out, order_key_like(model, lfirst(cell)));
	}
	return true;
}

static bool
is_sorted(const Rel *rel, const List *order)
{
	while (rel->kind == REL_PROJECT || rel->kind == REL_FILTER || rel->kind == REL_LIMIT)
		rel = rel_input(rel);
	return rel->kind == REL_SORT && list_length(rel->order) == list_length(order) &&
		   list_difference_ptr(rel->order, order) == NIL;
}

void
order_enforce(Stream *stream)
{
	if (!is_sorted(stream->rel, stream->order))
		stream->rel = rel_sort(stream->rel, list_copy(stream->order));
}
