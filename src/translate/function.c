/*
 * function.c
 *		Looks PostgreSQL's functions up in the table of those that workers can run.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

#include "compat/version.h"
#include "translate/function.h"
#include "translate/rule_comparison.h"
#include "translate/rule_nested.h"
#include "translate/rule_number.h"

typedef struct Builtins
{
	FunctionId id;
	FunctionRule rule;
	const Oid *functions; /* ends with InvalidOid */
} Builtins;

static const Builtins builtins[] = {
#define BUILTINS(id, ...) {id, function_finish, (const Oid[]){__VA_ARGS__, InvalidOid}},
#define BUILTINS_WITH_RULE(id, rule, ...) {id, rule, (const Oid[]){__VA_ARGS__, InvalidOid}},
#include "proto/function/all.def"
};

static const Builtins *
find_builtin(Oid function)
{
	for (const Builtins *row = builtins; row < builtins + lengthof(builtins); row++)
		for (const Oid *listed = row->functions; OidIsValid(*listed); listed++)
			if (*listed == function)
				return row;
	return NULL;
}

Scalar *
function_refuse(FunctionCall *call, const char *format, ...)
{
	StringInfoData text;
	int needed = 0;

	initStringInfo(&text);
	do
	{
		va_list args;

		enlargeStringInfo(&text, needed);
		va_start(args, format);
		needed = appendStringInfoVA(&text, format, args);
		va_end(args);
	} while (needed > 0);
	call->refusal = text.data;
	return NULL;
}

static bool
is_text(DataType type)
{
	return type.id == TYPE_TEXT || type.id == TYPE_BPCHAR;
}

static bool
has_text_argument(const FunctionCall *call)
{
	ListCell *cell;

	foreach (cell, call->args)
		if (is_text(((Scalar *) lfirst(cell))->type))
			return true;
	return false;
}

static bool
coerce_to_same_type(FunctionCall *call)
{
	DataType common = ((Scalar *) linitial(call->args))->type;
	List *coerced = NIL;
	ListCell *cell;

	foreach (cell, call->args)
	{
		DataType type = ((Scalar *) lfirst(cell))->type;

		if (type.id == common.id)
			continue;
		if (!number_is_number(type) || !number_is_number(common))
			return function_refuse(call, "workers cannot mix %s and %s in %s", type_name(common.id),
								   type_name(type.id), function_label(call->id));
		common = number_common_type(common, type);
	}
	foreach (cell, call->args)
	{
		Scalar *arg = lfirst(cell);

		coerced =
			lappend(coerced, arg->type.id == common.id ? arg : function_cast_number(arg, common));
	}
	call->args = coerced;
	return true;
}

/* Whether the function takes text to be equal when its bytes are. */
static bool
tests_equality(FunctionId id)
{
	return id == FN_EQUAL || id == FN_NOT_EQUAL || id == FN_NOT_DISTINCT || id == FN_IN;
}

/* The functions that compare take arguments of one type.  The others look at letters. */
static int
number_collation(FunctionCall *call)
{
	if (function_flags(call->id) & FUNCTION_SAME_TYPES)
		return plan_environment_collation(call->environment, call->collation, &call->refusal);
	return plan_environment_letters(call->environment, call->collation, &call->refusal);
}

Scalar *
function_finish(FunctionCall *call)
{
	unsigned flags = function_flags(call->id);
	int collation = 0;

	if ((flags & FUNCTION_SAME_TYPES) && !coerce_to_same_type(call))
		return NULL;
	if (((flags & FUNCTION_COLLATED) || tests_equality(call->id)) && has_text_argument(call))
	{
		/* PostgreSQL raises an error for these, at the first row. */
		if (!OidIsValid(call->collation))
			return function_refuse(call, "the collation for %s is not determined",
								   function_label(call->id));
		if (!get_collation_isdeterministic(call->collation))
			return function_refuse(call, "collation \"%s\" is not deterministic",
								   get_collation_name(call->collation));
		if (flags & FUNCTION_COLLATED)
			collation = number_collation(call);
	}
	return collation < 0 ? NULL : scalar_call(call->id, call->type, call->args, collation);
}

static Scalar *
apply_rule(FunctionRule rule, FunctionCall *call, const char **refusal)
{
	Scalar *result = rule(call);

	if (!result)
		*refusal = call->refusal;
	return result;
}

Scalar *
function_translate(PlanEnvironment *environment, Oid function, DataType type, List *args,
				   Oid collation, const char **refusal)
{
	const Builtins *row = find_builtin(function);

	if (!row)
	{
		*refusal = psprintf("workers do not have function %s", format_procedure(function));
		return NULL;
	}
	return apply_rule(row->rule,
					  &(FunctionCall){function, row->id, type, args, collation, environment, NULL},
					  refusal);
}

/* Workers read fewer spellings of dates and times than PostgreSQL does. */
static bool
reads_all_spellings(DataType type)
{
	return is_text(type) || number_is_number(type) || type.id == TYPE_BOOL ||
		   type.id == TYPE_UUID ||
		   ((type.id == TYPE_BYTEA || type.id == TYPE_JSONB) && GetDatabaseEncoding() == PG_UTF8);
}

static Scalar *
rule_cast_via_text(FunctionCall *call)
{
	DataType from = ((Scalar *) linitial(call->args))->type;

	/* A boolean's cast spells it otherwise than its output function does. */
	if (is_text(from) ? !reads_all_spellings(call->type)
					  : !is_text(call->type) || from.id == TYPE_BOOL)
		return function_refuse(call, "workers cannot cast %s to %s", type_name(from.id),
							   type_name(call->type.id));
	if (is_text(from))
		return function_finish(call);
	call->refusal = nested_output_refusal(from);
	return call->refusal ? NULL : function_finish(call);
}

Scalar *
function_cast_via_text(PlanEnvironment *environment, Scalar *value, DataType type,
					   const char **refusal)
{
	FunctionCall call = {
		.id = FN_CAST, .type = type, .args = list_make1(value), .environment = environment};

	return apply_rule(rule_cast_via_text, &call, refusal);
}

Scalar *
function_translate_core(PlanEnvironment *environment, FunctionId id, DataType type, List *args,
						Oid collation, const char **refusal)
{
	FunctionCall call = {InvalidOid, id, type, args, collation, environment, NULL};

	if (id == FN_GREATEST || id == FN_LEAST)
		return apply_rule(rule_extreme, &call, refusal);
	return apply_rule(id == FN_NOT_DISTINCT ? rule_comparison : function_finish, &call, refusal);
}

Scalar *
function_translate_list(PlanEnvironment *environment, Oid function, bool any, Scalar *value,
						List *items, Oid collation, const char **refusal)
{
	const Builtins *row = find_builtin(function);
	List *tests = NIL;
	ListCell *cell;

	if (row && row->id == (any ? FN_EQUAL : FN_NOT_EQUAL) && comparison_suits_list(value, items))
	{
		FunctionCall call = {
			function,	 FN_IN, type_plain(TYPE_BOOL), lcons(value, list_copy(items)), collation,
			environment, NULL};
		Scalar *test = apply_rule(rule_in_list, &call, refusal);

		return test && !any ? scalar_test(FN_NOT, list_make1(test)) : test;
	}
	foreach (cell, items)
	{
		Scalar *test = function_translate(environment, function, type_plain(TYPE_BOOL),
										  list_make2(value, lfirst(cell)), collation, refusal);

		if (!test)
			return NULL;
		tests = lappend(tests, test);
	}
	return any ? scalar_or(tests) : scalar_and(tests);
}
