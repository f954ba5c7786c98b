/*
 * nested.c
 *		Translates SQL's syntax for arrays and subscripts.
 *
 * What is done to each element of an array is first translated for a stand-in
 * column, so that the rules of plain values decide about it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"

#include "plan/types.h"
#include "proto/array.h"
#include "translate/expression.h"
#include "translate/nested.h"
#include "translate/rule_nested.h"

/* The array's elements all have this type. */
static Scalar *
make_array(List *elements, DataType type)
{
	return scalar_call(FN_ARRAY, type_array_of(type), elements, 0);
}

/* A constant step gives a constant path, which a scan can follow. */
static Scalar *
path_of_step(Scalar *step)
{
	DataType text = type_plain(TYPE_TEXT);
	Cell cell = step->value;
	char *bytes;
	char *end;

	if (step->kind != SCALAR_CONSTANT || step->is_null)
	{
		if (step->type.id != TYPE_TEXT)
			step = scalar_call(FN_SAFE_CAST, text, list_make1(step), 0);
		return make_array(list_make1(step), step->type);
	}
	if (step->type.id != TYPE_TEXT)
	{
		bytes = psprintf("%d", cell.int32);
		cell.string = string_view(bytes, strlen(bytes));
	}
	bytes = palloc(array_element_size(&cell, LAYOUT_STRING));
	end = array_element_write(bytes, &cell, LAYOUT_STRING);
	return scalar_constant(type_array_of(text), &(Cell){.string = string_view(bytes, end - bytes)});
}

Scalar *
nested_translate_subscript(Translation *translation, const Scope *scope,
						   const SubscriptingRef *subscript)
{
	Scalar *value;
	List *steps = NIL;

	if (subscript->refassgnexpr || subscript->reflowerindexpr != NIL)
		return translation_refuse(translation, "a slice, or an assignment to an element");
	value = expression_translate_operand(translation, scope, subscript->refexpr);
	if (!value ||
		!expression_translate_operands(translation, scope, subscript->refupperindexpr, &steps))
		return NULL;
	if (value->type.id == TYPE_ARRAY && list_length(steps) == 1)
		return scalar_call(FN_ARRAY_ELEMENT, type_element(value->type), lcons(value, steps), 0);
	if (value->type.id != TYPE_JSONB)
		return translation_refuse(translation, "several subscripts of an array");
	for_each_item (Scalar, step, steps)
		value = scalar_call(FN_JSON_PATH, value->type, list_make2(value, path_of_step(step)), 0);
	return value;
}

Scalar *
nested_translate_array(Translation *translation, const Scope *scope, const ArrayExpr *array)
{
	List *elements = NIL;
	List *widened = NIL;
	DataType type;

	if (array->multidims || array->elements == NIL ||
		type_from_postgres(array->array_typeid, -1).id != TYPE_ARRAY)
		return translation_refuse(translation, "building an array of this type");
	if (!expression_translate_operands(translation, scope, array->elements, &elements))
		return NULL;
	type = ((Scalar *) linitial(elements))->type;
	for_each_item (Scalar, element, elements)
		type = scalar_common_type(type, element->type);
	for_each_item (Scalar, element, elements)
		widened = lappend(widened, scalar_widen(element, type));
	return make_array(widened, type);
}

static Scalar *
stand_in(const Scalar *array)
{
	return scalar_column(column_create(type_element(array->type), "element"));
}

/* Does to each element what "done" does to the stand-in.  Null unless that is only casts. */
static Scalar *
for_each_element(Scalar *array, const Scalar *element, const Scalar *done)
{
	bool can_fail = scalar_is_call(done, FN_CAST);

	if (scalar_equal(done, element))
		return array;
	if (!can_fail && !scalar_is_call(done, FN_SAFE_CAST) && !scalar_is_call(done, FN_WIDEN))
		return NULL;
	array = for_each_element(array, element, linitial(done->args));
	if (!array)
		return NULL;
	return scalar_call(can_fail ? FN_CAST : FN_SAFE_CAST, type_array_of(done->type),
					   list_make1(array), 0);
}

Scalar *
nested_translate_array_cast(Translation *translation, const Scope *scope,
							const ArrayCoerceExpr *cast)
{
	Scalar *array = expression_translate_operand(translation, scope, cast->arg);
	Scope element_scope = *scope;
	Scalar *done;

	if (!array)
		return NULL;
	element_scope.case_value = stand_in(array);
	done = expression_translate_operand(translation, &element_scope, cast->elemexpr);
	if (done && type_from_postgres(cast->resulttype, -1).id == TYPE_ARRAY &&
		(array = for_each_element(array, element_scope.case_value, done)))
		return array;
	return translation_refuse(translation, "this cast of an array");
}

Scalar *
nested_translate_array_test(Translation *translation, const Scope *scope, Scalar *value,
							const ScalarArrayOpExpr *test)
{
	Scalar *array = expression_translate_operand(translation, scope, lsecond(test->args));
	Scalar *element = array ? stand_in(array) : NULL;
	Scalar *result;

	if (!array)
		return NULL;
	result = expression_call(translation, test->opfuncid, type_plain(TYPE_BOOL),
							 list_make2(value, element), test->inputcollid);
	if (!result || !scalar_is_call(result, test->useOr ? FN_EQUAL : FN_NOT_EQUAL) ||
		!(array = for_each_element(array, element, lsecond(result->args))))
		return translation_refuse(translation, "this ANY or ALL over an array that varies");
	result = scalar_test(FN_ARRAY_HAS, nested_with_same_elements(linitial(result->args), array));
	return test->useOr ? result : scalar_test(FN_NOT, list_make1(result));
}
