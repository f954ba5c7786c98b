/*
 * rule_comparison.c
 *		Brings the operands of a comparison to one type.
 *
 * Where the answer stays the same, a constant is converted and the other side
 * left bare, so that scans can test it against a file's statistics.
 */
#include "postgres.h"

#include "datatype/timestamp.h"
#include "utils/date.h"

#include "plan/types.h"
#include "translate/rule_comparison.h"
#include "translate/rule_number.h"

static bool
is_moment(DataType type)
{
	return type.id == TYPE_DATE || type.id == TYPE_TIMESTAMP || type.id == TYPE_TIMESTAMPTZ;
}

static bool
is_value(const Scalar *scalar)
{
	return scalar->kind == SCALAR_CONSTANT && !scalar->is_null;
}

static int32
day_of(Timestamp timestamp)
{
	return (int32) (timestamp / USECS_PER_DAY - (timestamp % USECS_PER_DAY < 0));
}

/* The same value in another type, or NULL if it is no constant or the type does not hold it. */
static Scalar *
constant_as(Scalar *constant, DataType type)
{
	TypeId from = constant->type.id;
	Cell value = constant->value;

	if (constant->kind != SCALAR_CONSTANT)
		return NULL;
	if (constant->is_null)
		return scalar_constant(type, NULL);
	if (from == TYPE_TIMESTAMP && type.id == TYPE_DATE && value.int64 % USECS_PER_DAY == 0)
		return scalar_constant(type, &(Cell){.int32 = day_of(value.int64)});
	if (from == TYPE_DATE && type.id == TYPE_TIMESTAMP && !DATE_NOT_FINITE(value.int32) &&
		value.int32 < day_of(END_TIMESTAMP))
		return scalar_constant(type, &(Cell){.int64 = value.int32 * USECS_PER_DAY});
	return number_constant_as(constant, type);
}

/* What is below a cast that keeps each number's value. */
static Scalar *
without_widening(Scalar *scalar)
{
	while (scalar->kind == SCALAR_CALL && scalar->function == FN_WIDEN &&
		   (type_is_integer(scalar->type) || scalar->type.id == TYPE_NUMERIC))
		scalar = linitial(scalar->args);
	return scalar;
}

/* No date equals a time after midnight, so "date < time" is "date <= the time's day". */
static Scalar *
day_bound(FunctionCall *call, int position)
{
	const Scalar *bound = list_nth(call->args, position);
	bool less = call->id == FN_LESS || call->id == FN_LESS_EQUAL;
	bool greater = call->id == FN_GREATER || call->id == FN_GREATER_EQUAL;

	if (!is_value(bound) || bound->type.id != TYPE_TIMESTAMP || !(less || greater) ||
		TIMESTAMP_NOT_FINITE(bound->value.int64))
		return NULL;
	if (position == 1)
		call->id = less ? FN_LESS_EQUAL : FN_GREATER;
	else
		call->id = less ? FN_LESS : FN_GREATER_EQUAL;
	return scalar_constant(type_plain(TYPE_DATE), &(Cell){.int32 = day_of(bound->value.int64)});
}

static bool
convert_constant(FunctionCall *call, int position)
{
	Scalar *other = without_widening(list_nth(call->args, 1 - position));
	Scalar *constant = constant_as(list_nth(call->args, position), other->type);

	if (!constant && other->type.id == TYPE_DATE)
		constant = day_bound(call, position);
	if (constant)
		call->args = position == 0 ? list_make2(constant, other) : list_make2(other, constant);
	return constant != NULL;
}

/* The order of the TypeIds is that in which PostgreSQL promotes them. */
static Scalar *
promote_moment(Scalar *moment, TypeId type)
{
	if (moment->type.id >= type)
		return moment;
	return scalar_call(FN_COMPARABLE_MOMENT, type_plain(type), list_make1(moment), 0);
}

static Scalar *
refuse_unordered(FunctionCall *call, DataType type)
{
	return function_refuse(call, "workers cannot compare values of type %s",
						   type.id == TYPE_OPAQUE ? "unknown to them" : type_name(type.id));
}

Scalar *
rule_comparison(FunctionCall *call)
{
	Scalar *left = linitial(call->args);
	Scalar *right = lsecond(call->args);

	if (!type_is_comparable(left->type))
		return refuse_unordered(call, left->type);
	if (!convert_constant(call, 1) && !convert_constant(call, 0) && is_moment(left->type))
		call->args =
			list_make2(promote_moment(left, right->type.id), promote_moment(right, left->type.id));
	return function_finish(call);
}

bool
comparison_suits_list(const Scalar *value, const List *items)
{
	ListCell *cell;

	foreach (cell, items)
	{
		const Scalar *item = lfirst(cell);

		if (item->kind != SCALAR_CONSTANT && item->kind != SCALAR_PARAMETER)
			return false;
		if (is_moment(value->type) && item->type.id != value->type.id)
			return false;
	}
	return list_length(items) > 1;
}

Scalar *
rule_in_list(FunctionCall *call)
{
	Scalar *value = without_widening(linitial(call->args));
	List *converted = list_make1(value);
	ListCell *cell;

	for_each_from (cell, call->args, 1)
	{
		Scalar *item = constant_as(lfirst(cell), value->type);

		if (!item)
			return function_finish(call);
		converted = lappend(converted, item);
	}
	call->args = converted;
	return function_finish(call);
}

Scalar *
rule_extreme(FunctionCall *call)
{
	List *widened = NIL;
	ListCell *cell;

	call->type = ((Scalar *) linitial(call->args))->type;
	if (!type_is_comparable(call->type))
		return refuse_unordered(call, call->type);
	foreach (cell, call->args)
		call->type = scalar_common_type(call->type, ((Scalar *) lfirst(cell))->type);
	foreach (cell, call->args)
		widened = lappend(widened, scalar_widen(lfirst(cell), call->type));
	call->args = widened;
	return function_finish(call);
}
