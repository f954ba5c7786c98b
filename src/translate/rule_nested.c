/*
 * rule_nested.c
 *		Rules for the functions of jsonb and arrays.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "plan/types.h"
#include "translate/rule_nested.h"

/* jsonb orders keys by their bytes in the database's encoding. */
const char *
nested_json_refusal(void)
{
	return GetDatabaseEncoding() == PG_UTF8 ? NULL : "the text of jsonb, in this encoding";
}

const char *
nested_output_refusal(DataType type)
{
	if (type.id == TYPE_JSONB || (type.id == TYPE_ARRAY && type.element == TYPE_JSONB))
		return nested_json_refusal();
	return plan_environment_output_refusal(type);
}

Scalar *
rule_json_text(FunctionCall *call)
{
	call->refusal = nested_json_refusal();
	return call->refusal ? NULL : function_finish(call);
}

Scalar *
rule_json_contains(FunctionCall *call)
{
	if (call->function == F_JSONB_CONTAINED)
		call->args = list_make2(lsecond(call->args), linitial(call->args));
	return function_finish(call);
}

/* Workers cannot hash jsonb, so a join on it would compare every pair of rows. */
Scalar *
rule_json_equal(FunctionCall *call)
{
	Scalar *test = function_finish(call);

	if (!bms_is_empty(scalar_column_ids(linitial(call->args))) &&
		!bms_is_empty(scalar_column_ids(lsecond(call->args))))
		return function_refuse(call, "workers compare jsonb only with a constant");
	return call->function == F_JSONB_NE ? scalar_test(FN_NOT, list_make1(test)) : test;
}

static DataType
innermost_type(const Scalar *value)
{
	return value->type.id == TYPE_ARRAY ? type_element(value->type) : value->type;
}

static Scalar *
with_innermost_type(Scalar *value, DataType type)
{
	if (value->type.id != TYPE_ARRAY)
		return scalar_widen(value, type);
	if (type_equal(type_element(value->type), type))
		return value;
	return scalar_call(FN_SAFE_CAST, type_array_of(type), list_make1(value), 0);
}

List *
nested_with_same_elements(Scalar *first, Scalar *second)
{
	DataType common;

	if (innermost_type(first).id != TYPE_NUMERIC)
		return list_make2(first, second);
	common = scalar_common_type(innermost_type(first), innermost_type(second));
	return list_make2(with_innermost_type(first, common), with_innermost_type(second, common));
}

Scalar *
rule_array_sets(FunctionCall *call)
{
	Scalar *left = linitial(call->args);
	Scalar *right = lsecond(call->args);

	if (!type_is_comparable(innermost_type(left)))
		return function_refuse(call, "workers cannot compare elements of type %s",
							   type_name(left->type.element));
	if (OidIsValid(call->collation)
			? !get_collation_isdeterministic(call->collation)
			: left->type.element == TYPE_TEXT || left->type.element == TYPE_BPCHAR)
		return function_refuse(call, "the collation for %s is not deterministic",
							   function_label(call->id));

	call->args = call->function == F_ARRAYCONTAINED ? nested_with_same_elements(right, left)
													: nested_with_same_elements(left, right);
	return function_finish(call);
}

Scalar *
rule_array_to_string(FunctionCall *call)
{
	call->refusal = nested_output_refusal(((Scalar *) linitial(call->args))->type);
	return call->refusal ? NULL : function_finish(call);
}
