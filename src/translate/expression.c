/*
 * expression.c
 *		Translates the expressions of plan nodes into Scalars.
 *
 * function.c decides about functions, operators and casts.  The rest of SQL's
 * syntax is spelled here with AND, OR, CASE and COALESCE.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/typcache.h"

#include "compat/version.h"
#include "plan/datum.h"
#include "plan/types.h"
#include "translate/constant.h"
#include "translate/expression.h"
#include "translate/function.h"
#include "translate/nested.h"

/* A value is spelled out at each use, so every level of nested NULLIF or CASE multiplies it. */
#define MOST_REPEATED_NODES 2000

static DataType
declared_type(const void *expression)
{
	return type_from_postgres(exprType(expression), exprTypmod(expression));
}

static void *
refuse_type(Translation *translation, Oid type)
{
	return translation_refuse(translation, "type %s", format_type_be(type));
}

static Scalar *
negate(Scalar *value)
{
	return scalar_test(FN_NOT, list_make1(value));
}

static Scalar *
is_null(Scalar *value)
{
	return scalar_test(FN_IS_NULL, list_make1(value));
}

static int
count_nodes(const Scalar *scalar)
{
	int count = 1;

	check_stack_depth();
	for_each_item (Scalar, arg, scalar->args)
		count += count_nodes(arg);
	return count;
}

/* For a second use of an expression's value: a subquery's Rels cannot have two parents. */
static Scalar *
translate_again(Translation *translation, const Scope *scope, const Expr *expression, Scalar *value)
{
	if (count_nodes(value) > MOST_REPEATED_NODES)
		return translation_refuse(translation, "a large expression whose value is used repeatedly");
	return scalar_has_subquery(value) ? expression_translate(translation, scope, expression)
									  : value;
}

Scalar *
expression_translate_operand(Translation *translation, const Scope *scope, const Expr *expression)
{
	Scalar *value = expression_translate(translation, scope, expression);

	if (value && value->type.id == TYPE_OPAQUE)
		return translation_refuse(translation, "type %s",
								  format_type_with_typemod(exprType((const Node *) expression),
														   exprTypmod((const Node *) expression)));
	return value;
}

typedef Scalar *Translator(Translation *translation, const Scope *scope, const Expr *expression);

static bool
translate_each(Translation *translation, const Scope *scope, const List *expressions,
			   Translator *translate, List **out)
{
	for_each_item (Expr, expression, expressions)
	{
		Scalar *value = translate(translation, scope, expression);

		if (!value)
			return false;
		*out = lappend(*out, value);
	}
	return true;
}

bool
expression_translate_operands(Translation *translation, const Scope *scope, const List *expressions,
							  List **out)
{
	return translate_each(translation, scope, expressions, expression_translate_operand, out);
}

bool
expression_translate_conditions(Translation *translation, const Scope *scope,
								const List *conditions, List **out)
{
	List *values = NIL;

	if (!expression_translate_operands(translation, scope, conditions, &values))
		return false;
	for_each_item (Scalar, value, values)
		*out = list_concat(*out, scalar_conjuncts(value));
	return true;
}

bool
expression_types_agree(Translation *translation, const List *scalars)
{
	for_each_item (Scalar, value, scalars)
		if (value->type.id != ((Scalar *) linitial(scalars))->type.id)
			return translation_refuse(translation, "values that workers only carry, among others");
	return true;
}

bool
expression_may_execute(Translation *translation, Oid function)
{
	if (compat_function_access(function, GetUserId()) == ACLCHECK_OK)
		return true;
	return translation_refuse(translation, "function %s, which is not permitted",
							  format_procedure(function));
}

Scalar *
expression_call(Translation *translation, Oid function, DataType type, List *args, Oid collation)
{
	if (!expression_may_execute(translation, function))
		return NULL;
	return function_translate(translation->environment, function, type, args, collation,
							  &translation->refusal);
}

static Scalar *
translate_datum(Translation *translation, Datum value, bool value_is_null, Oid type)
{
	Scalar *constant = datum_constant(value, value_is_null, type);

	if (!constant)
		return translation_refuse(translation, "a constant of type %s", format_type_be(type));
	return constant;
}

static Scalar *
translate_constant(Translation *translation, const Scope *scope, const Expr *expression)
{
	const Param *missing = constant_missing_parameter(translation, expression);
	const Const *value;

	if (missing)
		return scalar_parameter(declared_type(expression), missing->paramid - 1);
	value = constant_fold(translation, scope, expression);
	if (!value)
		return NULL;

	/* A literal stays untyped as an argument of concat() and its like, which take it as text. */
	if (value->consttype == UNKNOWNOID)
		return translate_datum(
			translation,
			value->constisnull ? 0 : CStringGetTextDatum(DatumGetCString(value->constvalue)),
			value->constisnull, TEXTOID);
	return translate_datum(translation, value->constvalue, value->constisnull, value->consttype);
}

static Scalar *
translate_leaf(Translation *translation, const Scope *scope, const Expr *leaf)
{
	const Var *var = IsA(leaf, Var) ? (const Var *) leaf : NULL;
	const List *outputs;
	ListCell *known;
	ListCell *value;

	forboth (known, scope->leaves, value, scope->values)
		if (equal(lfirst(known), leaf))
			return lfirst(value);

	if (!var || var->varattno <= 0)
		return translation_refuse(translation, "a whole row or a system column");
	outputs = var->varno == INNER_VAR ? scope->inner : scope->outer;
	if (var->varattno > list_length(outputs) || !list_nth(outputs, var->varattno - 1))
		return translation_refuse(translation, "a column that the join or group does not keep");
	return list_nth(outputs, var->varattno - 1);
}

static Scalar *
translate_call(Translation *translation, const Scope *scope, const Expr *call, Oid function,
			   const List *args, Oid collation)
{
	List *values = NIL;

	if (!expression_translate_operands(translation, scope, args, &values))
		return NULL;
	return expression_call(translation, function, declared_type(call), values, collation);
}

static Scalar *
translate_function(Translation *translation, const Scope *scope, const FuncExpr *call)
{
	/* Only a ProjectSet has one, which is a column by now. */
	if (call->funcretset)
		return translate_leaf(translation, scope, &call->xpr);

	/* Given an array in place of its arguments, concat() and its like mean something else. */
	if (call->funcvariadic && get_func_variadictype(call->funcid) == ANYOID)
		return translation_refuse(translation, "function %s", format_procedure(call->funcid));
	return translate_call(translation, scope, &call->xpr, call->funcid, call->args,
						  call->inputcollid);
}

/* Also for DistinctExpr and NullIfExpr, whose operator is an equality. */
static Scalar *
translate_test(Translation *translation, const Scope *scope, const OpExpr *test, List **args)
{
	if (!expression_translate_operands(translation, scope, test->args, args))
		return NULL;
	return expression_call(translation, test->opfuncid, type_plain(TYPE_BOOL), list_copy(*args),
						   test->inputcollid);
}

static Scalar *
translate_distinct(Translation *translation, const Scope *scope, const DistinctExpr *test)
{
	List *args = NIL;
	Scalar *equality = translate_test(translation, scope, test, &args);
	Scalar *left;
	Scalar *right;

	if (!equality)
		return NULL;
	if (equality->kind == SCALAR_CALL && equality->function == FN_EQUAL)
		return negate(scalar_test(FN_NOT_DISTINCT, equality->args));

	left = translate_again(translation, scope, linitial(test->args), linitial(args));
	right = translate_again(translation, scope, lsecond(test->args), lsecond(args));
	if (!left || !right)
		return NULL;
	return negate(scalar_coalesce(
		list_make2(equality, scalar_and(list_make2(is_null(left), is_null(right))))));
}

static Scalar *
translate_null_if(Translation *translation, const Scope *scope, const NullIfExpr *test)
{
	List *args = NIL;
	Scalar *equality = translate_test(translation, scope, test, &args);
	Scalar *value =
		equality ? translate_again(translation, scope, linitial(test->args), linitial(args)) : NULL;

	if (!value)
		return NULL;
	return scalar_case(list_make3(equality, scalar_constant(value->type, NULL), value));
}

static bool
translate_elements(Translation *translation, ArrayType *array, List **items)
{
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	Datum element;
	bool element_is_null;

	while (array_iterate(iterator, &element, &element_is_null))
	{
		Scalar *item = translate_datum(translation, element, element_is_null, ARR_ELEMTYPE(array));

		if (!item)
			return false;
		*items = lappend(*items, item);
	}
	return true;
}

static Scalar *
translate_array_test(Translation *translation, const Scope *scope, const ScalarArrayOpExpr *test)
{
	Scalar *value = expression_translate_operand(translation, scope, linitial(test->args));
	const Expr *array = lsecond(test->args);
	List *items = NIL;

	if (!value || !expression_may_execute(translation, test->opfuncid))
		return NULL;
	if (subquery_is_array(translation, array))
		return subquery_translate_array_test(translation, value, test);

	if (constant_is_foldable(array))
	{
		const Const *constant = constant_fold(translation, scope, array);

		if (constant && constant->constisnull)
			return scalar_constant(type_plain(TYPE_BOOL), NULL);
		if (!constant ||
			!translate_elements(translation, DatumGetArrayTypeP(constant->constvalue), &items))
			return NULL;
	}
	else if (!IsA(array, ArrayExpr) || ((const ArrayExpr *) array)->multidims)
		return nested_translate_array_test(translation, scope, value, test);
	else if (!expression_translate_operands(translation, scope,
											((const ArrayExpr *) array)->elements, &items))
		return NULL;

	return function_translate_list(translation->environment, test->opfuncid, test->useOr, value,
								   items, test->inputcollid, &translation->refusal);
}

static Scalar *
translate_logic(Translation *translation, const Scope *scope, const BoolExpr *logic)
{
	List *args = NIL;

	if (!expression_translate_operands(translation, scope, logic->args, &args))
		return NULL;
	if (logic->boolop == NOT_EXPR)
		return negate(linitial(args));
	return logic->boolop == AND_EXPR ? scalar_and(args) : scalar_or(args);
}

static Scalar *
translate_case(Translation *translation, const Scope *scope, const CaseExpr *choice)
{
	Scope test_scope = *scope;
	Scope branch_scope = *scope;
	List *args = NIL;
	List *results = NIL;

	branch_scope.is_conditional = true;
	if (choice->arg)
	{
		test_scope.case_expression = choice->arg;
		test_scope.case_scope = scope;
		test_scope.case_value = expression_translate(translation, scope, choice->arg);
		if (!test_scope.case_value)
			return NULL;
	}
	for_each_item (CaseWhen, branch, choice->args)
	{
		Scalar *test = expression_translate(translation, &test_scope, branch->expr);
		Scalar *result =
			test ? expression_translate(translation, &branch_scope, branch->result) : NULL;

		if (!result)
			return NULL;
		args = lappend(lappend(args, test), result);
		results = lappend(results, result);
		test_scope.is_conditional = true;
	}
	if (!translate_each(translation, &branch_scope, list_make1(choice->defresult),
						expression_translate, &results) ||
		!expression_types_agree(translation, results))
		return NULL;
	return scalar_case(lappend(args, llast(results)));
}

static Scalar *
translate_coalesce(Translation *translation, const Scope *scope, const CoalesceExpr *coalesce)
{
	Scope branch_scope = *scope;
	List *args = list_make1(expression_translate(translation, scope, linitial(coalesce->args)));

	branch_scope.is_conditional = true;
	if (!linitial(args) ||
		!translate_each(translation, &branch_scope, list_copy_tail(coalesce->args, 1),
						expression_translate, &args) ||
		!expression_types_agree(translation, args))
		return NULL;
	return scalar_coalesce(args);
}

static Scalar *
translate_extreme(Translation *translation, const Scope *scope, const MinMaxExpr *extreme)
{
	DataType type = declared_type(extreme);
	List *args = NIL;

	if (!type_is_comparable(type))
		return refuse_type(translation, extreme->minmaxtype);
	if (!expression_translate_operands(translation, scope, extreme->args, &args))
		return NULL;
	return function_translate_core(translation->environment,
								   extreme->op == IS_GREATEST ? FN_GREATEST : FN_LEAST, type, args,
								   extreme->inputcollid, &translation->refusal);
}

static Scalar *
translate_null_test(Translation *translation, const Scope *scope, const NullTest *test)
{
	Scalar *value;

	if (test->argisrow)
		return translation_refuse(translation, "IS NULL on a row");
	value = expression_translate(translation, scope, test->arg);
	if (!value)
		return NULL;
	return scalar_test(test->nulltesttype == IS_NULL ? FN_IS_NULL : FN_IS_NOT_NULL,
					   list_make1(value));
}

static Scalar *
translate_boolean_test(Translation *translation, const Scope *scope, const BooleanTest *test)
{
	BoolTestType kind = test->booltesttype;
	Scalar *value = expression_translate_operand(translation, scope, test->arg);

	if (!value)
		return NULL;
	if (kind == IS_UNKNOWN || kind == IS_NOT_UNKNOWN)
		return scalar_test(kind == IS_UNKNOWN ? FN_IS_NULL : FN_IS_NOT_NULL, list_make1(value));
	if (kind == IS_FALSE || kind == IS_NOT_TRUE)
		value = negate(value);
	return scalar_coalesce(
		list_make2(value, scalar_bool(kind == IS_NOT_TRUE || kind == IS_NOT_FALSE)));
}

static Scalar *
compare_fields(Translation *translation, const Scope *scope, const RowCompareExpr *test, int field,
			   Oid comparison)
{
	List *args = NIL;

	if (!expression_translate_operands(
			translation, scope,
			list_make2(list_nth(test->largs, field), list_nth(test->rargs, field)), &args))
		return NULL;
	return expression_call(translation, get_opcode(comparison), type_plain(TYPE_BOOL), args,
						   list_nth_oid(test->inputcollids, field));
}

/* The first pair of fields that is not equal decides, or else the last. */
static Scalar *
translate_row_comparison(Translation *translation, const Scope *scope, const RowCompareExpr *test,
						 int field)
{
	Oid comparison = list_nth_oid(test->opnos, field);
	Scalar *decision = compare_fields(translation, scope, test, field, comparison);
	Scalar *tie;
	Scalar *rest;
	Oid left;
	Oid right;

	if (!decision || field == list_length(test->opnos) - 1)
		return decision;
	op_input_types(comparison, &left, &right);
	tie = compare_fields(translation, scope, test, field,
						 get_opfamily_member(list_nth_oid(test->opfamilies, field), left, right,
											 BTEqualStrategyNumber));
	rest = tie ? translate_row_comparison(translation, scope, test, field + 1) : NULL;
	return rest ? scalar_case(list_make3(tie, rest, decision)) : NULL;
}

/* A cast that leaves the bytes as they are. */
static Scalar *
translate_relabeling(Translation *translation, const Scope *scope, const Expr *arg, Oid target)
{
	Scalar *value = expression_translate(translation, scope, arg);
	DataType type = type_from_postgres(target, -1);

	if (!value || getBaseType(exprType((const Node *) arg)) == getBaseType(target))
		return value;
	if (value->type.id == type.id && type.id != TYPE_OPAQUE)
		return value;
	if (value->type.id == TYPE_TEXT && type.id == TYPE_BPCHAR)
		return scalar_call(FN_CAST, type, list_make1(value), 0);
	return translation_refuse(translation, "cast from %s to %s",
							  format_type_be(exprType((const Node *) arg)), format_type_be(target));
}

static Scalar *
translate_cast_via_text(Translation *translation, const Scope *scope, const CoerceViaIO *cast)
{
	Scalar *value = expression_translate_operand(translation, scope, cast->arg);
	DataType type = declared_type(cast);

	if (!value)
		return NULL;
	if (type.id == TYPE_OPAQUE)
		return refuse_type(translation, cast->resulttype);
	return function_cast_via_text(translation->environment, value, type, &translation->refusal);
}

static Scalar *
translate_domain_cast(Translation *translation, const Scope *scope, const CoerceToDomain *cast)
{
	if (DomainHasConstraints(cast->resulttype))
		return translation_refuse(translation, "the constraints of domain %s",
								  format_type_be(cast->resulttype));
	return expression_translate(translation, scope, cast->arg);
}

static Scalar *
refuse_expression(Translation *translation, const Expr *expression)
{
	switch (nodeTag(expression))
	{
		case T_RowExpr:
		case T_FieldSelect:
		case T_ConvertRowtypeExpr:
			return translation_refuse(translation, "a row value");
		case T_NextValueExpr:
			return translation_refuse(translation, "a sequence");
		default:
			return translation_refuse(translation, "an expression of type %s",
									  format_type_be(exprType((const Node *) expression)));
	}
}

Scalar *
expression_translate(Translation *translation, const Scope *scope, const Expr *expression)
{
	const void *node = expression;

	check_stack_depth();
	if (constant_is_foldable(expression))
		return translate_constant(translation, scope, expression);

	switch (nodeTag(expression))
	{
		case T_Var:
		case T_Aggref:
		case T_GroupingFunc:
		case T_WindowFunc:
			return translate_leaf(translation, scope, expression);
		case T_Param:
			return subquery_translate_parameter(translation, scope, node);
		case T_SubPlan:
			return subquery_translate(translation, scope, node);
		case T_FuncExpr:
			return translate_function(translation, scope, node);
		case T_OpExpr:
			return translate_call(translation, scope, expression, ((const OpExpr *) node)->opfuncid,
								  ((const OpExpr *) node)->args,
								  ((const OpExpr *) node)->inputcollid);
		case T_DistinctExpr:
			return translate_distinct(translation, scope, node);
		case T_NullIfExpr:
			return translate_null_if(translation, scope, node);
		case T_ScalarArrayOpExpr:
			return translate_array_test(translation, scope, node);
		case T_BoolExpr:
			return translate_logic(translation, scope, node);
		case T_CaseExpr:
			return translate_case(translation, scope, node);
		case T_CaseTestExpr:
			return translate_again(translation, scope->case_scope, scope->case_expression,
								   scope->case_value);
		case T_CoalesceExpr:
			return translate_coalesce(translation, scope, node);
		case T_MinMaxExpr:
			return translate_extreme(translation, scope, node);
		case T_NullTest:
			return translate_null_test(translation, scope, node);
		case T_BooleanTest:
			return translate_boolean_test(translation, scope, node);
		case T_RowCompareExpr:
			return translate_row_comparison(translation, scope, node, 0);
		case T_RelabelType:
			return translate_relabeling(translation, scope, ((const RelabelType *) node)->arg,
										((const RelabelType *) node)->resulttype);
		case T_SubscriptingRef:
			return nested_translate_subscript(translation, scope, node);
		case T_ArrayExpr:
			return nested_translate_array(translation, scope, node);
		case T_ArrayCoerceExpr:
			return nested_translate_array_cast(translation, scope, node);
		case T_CoerceViaIO:
			return translate_cast_via_text(translation, scope, node);
		case T_CoerceToDomain:
			return translate_domain_cast(translation, scope, node);
		default:
			return refuse_expression(translation, expression);
	}
}
