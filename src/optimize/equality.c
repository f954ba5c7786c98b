/*
 * equality.c
 *		Conditions that a hash table can test.
 */
#include "postgres.h"

#include "optimize/equality.h"
#include "plan/types.h"

bool
is_equality(const Scalar *condition)
{
	return (scalar_is_call(condition, FN_EQUAL) || scalar_is_call(condition, FN_NOT_DISTINCT)) &&
		   type_is_comparable(((Scalar *) linitial(condition->args))->type);
}

/* A key's display scale does not matter, so fixed scales can meet at the larger one. */
static DataType
key_type(DataType a, DataType b)
{
	if (a.id == TYPE_NUMERIC && type_layout(a) != LAYOUT_STRING && type_layout(b) != LAYOUT_STRING)
	{
		int scale = Max(a.scale, b.scale);

		return type_numeric(Max(a.precision - a.scale, b.precision - b.scale) + scale, scale);
	}
	return scalar_common_type(a, b);
}

static bool
is_of(const Scalar *scalar, const Bitmapset *ids)
{
	Bitmapset *used = scalar_column_ids(scalar);

	return !bms_is_empty(used) && bms_is_subset(used, ids);
}

bool
equality_split(Scalar *condition, const Bitmapset *left_ids, const Bitmapset *right_ids,
			   Equality *out)
{
	if (!is_equality(condition))
		return false;
	for (int first = 0; first < 2; first++)
	{
		Scalar *left = list_nth(condition->args, first);
		Scalar *right = list_nth(condition->args, 1 - first);
		DataType type = key_type(left->type, right->type);

		if (is_of(left, left_ids) && is_of(right, right_ids))
		{
			*out = (Equality){scalar_widen(left, type), scalar_widen(right, type),
							  condition->function == FN_NOT_DISTINCT};
			return true;
		}
	}
	return false;
}

Scalar *
equality_condition(const Equality *equality)
{
	return scalar_test(equality->nulls_match ? FN_NOT_DISTINCT : FN_EQUAL,
					   list_make2(equality->left, equality->right));
}

static Column *
key_column(Rel *join, int side, Scalar *value)
{
	const Scalar *source = value;
	Column *column;

	while (scalar_is_call(source, FN_WIDEN))
		source = linitial(source->args);
	column = rel_compute((Rel **) &lfirst(list_nth_cell(join->inputs, side)), value,
						 source->column ? source->column->name : "key");
	if (source->column)
		column->estimate = source->column->estimate;
	return column;
}

static void
add_key(Rel *join, const Equality *equality)
{
	JoinKey *key = palloc0(sizeof *key);

	key->left = key_column(join, 0, equality->left);
	key->right = key_column(join, 1, equality->right);
	key->nulls_match = equality->nulls_match;
	join->join.keys = lappend(join->join.keys, key);
}

/* A bare "(a, b) IN (subquery)" needs no loop over all pairs. */
static void
extract_test(Rel *join, const Bitmapset *left_ids, const Bitmapset *right_ids)
{
	List *terms = scalar_conjuncts(join->join.test);
	Equality *equalities = palloc(sizeof *equalities * list_length(terms));

	for_each_item (Scalar, term, terms)
		if (!scalar_is_call(term, FN_EQUAL) ||
			!equality_split(term, left_ids, right_ids, &equalities[term_index]))
			return;
	for (int i = 0; i < list_length(terms); i++)
		add_key(join, &equalities[i]);
	join->join.test = NULL;
	join->join.null_aware = true;
}

void
join_extract_keys(Rel *join)
{
	Bitmapset *left_ids = rel_column_ids(rel_input(join));
	Bitmapset *right_ids = rel_column_ids(rel_right(join));
	List *residual = NIL;
	Equality equality;

	if (join->join.test && join->conditions == NIL)
		extract_test(join, left_ids, right_ids);

	/* A key is computed for every row, so one that can fail is only for want of any other. */
	for_each_item (Scalar, condition, join->conditions)
	{
		if ((!scalar_can_fail(condition) || condition_index == 0) &&
			equality_split(condition, left_ids, right_ids, &equality))
			add_key(join, &equality);
		else
			residual = lappend(residual, condition);
	}
	join->conditions = residual;
}
