/*
 * subquery.c
 *		Translates subplans, init plans and executor parameters.
 *
 * A subplan becomes a SCALAR_SUBQUERY, and its parameters become references
 * to the columns around it.  An init plan over files does too, if it belongs
 * to a translated node.  The backend evaluates any other parameter when the
 * workers start.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/lsyscache.h"

#include "plan/types.h"
#include "translate/expression.h"
#include "translate/order.h"
#include "translate/plan_node.h"

typedef struct Definition
{
	int plan_id;
	Stream *stream;
} Definition;

static void
absorb(Translation *translation, int plan_id)
{
	Gathered *gathered = &translation->walk->gathered;

	gathered->absorbed = list_append_unique_int(gathered->absorbed, plan_id);
}

static Stream *
translate_query(Translation *translation, const SubPlan *subplan)
{
	const Plan *plan = statement_subplan(translation->walk->statement, subplan->plan_id);
	Bitmapset *needed = NULL;

	for_each_item (TargetEntry, entry, plan->targetlist)
		if (subplan->subLinkType != EXISTS_SUBLINK && !entry->resjunk)
			needed = bms_add_member(needed, entry->resno);
	absorb(translation, subplan->plan_id);
	return walk_plan(translation, plan, needed);
}

static const Stream *
find_definition(Translation *translation, int plan_id)
{
	Gathered *gathered = &translation->walk->gathered;
	const Plan *plan = statement_subplan(translation->walk->statement, plan_id);
	Definition *definition;

	for_each_item (Definition, known, gathered->definitions)
		if (known->plan_id == plan_id)
			return known->stream;

	definition = palloc(sizeof(Definition));
	definition->plan_id = plan_id;
	definition->stream = walk_whole(translation, plan, plan_node_all_outputs(plan));
	gathered->definitions = lappend(gathered->definitions, definition);
	absorb(translation, plan_id);
	return definition->stream;
}

Stream *
subquery_share(Translation *translation, int plan_id)
{
	const Stream *definition = find_definition(translation, plan_id);
	List *columns = NIL;
	Stream *reader;

	if (!definition)
		return NULL;
	for_each_item (Scalar, value, definition->scope.outer)
		columns = list_append_unique_ptr(columns, value->column);
	for_each_item (OrderKey, key, definition->order)
		columns = list_append_unique_ptr(columns, key->column);

	reader = stream_over(rel_shared(definition->rel, columns));
	for_each_item (Scalar, value, definition->scope.outer)
	{
		int position = list_position(columns, value->column);

		reader->scope.outer =
			lappend(reader->scope.outer, scalar_column(list_nth(reader->rel->defined, position)));
	}
	for_each_item (OrderKey, key, definition->order)
	{
		int position = list_position(columns, key->column);

		reader->order =
			lappend(reader->order, order_key_like(key, list_nth(reader->rel->defined, position)));
	}
	return reader;
}

static Scalar *
translate_init_plan(Translation *translation, const SubPlan *init, int parameter)
{
	PlanWalk *walk = translation->walk;
	const Plan *plan = statement_subplan(walk->statement, init->plan_id);
	bool is_repeated =
		list_length(init->setParam) > 1 || walk->statement->parameter_uses[parameter] > 1;
	Stream *query;
	int position = 0;

	if (init->subLinkType != EXISTS_SUBLINK && init->subLinkType != EXPR_SUBLINK &&
		init->subLinkType != ROWCOMPARE_SUBLINK)
		return translation_refuse(translation, "a subquery that gives an array");

	if (is_repeated && !walk_binds(walk, plan->extParam))
		query = subquery_share(translation, init->plan_id);
	else
		query = translate_query(translation, init);
	if (!query)
		return NULL;
	if (init->subLinkType == EXISTS_SUBLINK)
		return scalar_subquery(SUBQUERY_EXISTS, query->rel, NULL);

	while (list_nth_int(init->setParam, position) != parameter)
		position++;
	return scalar_subquery(SUBQUERY_VALUE, query->rel, list_nth(query->scope.outer, position));
}

static Scalar *
translate_backend_parameter(Translation *translation, const Param *parameter)
{
	Gathered *gathered = &translation->walk->gathered;
	DataType type = type_from_postgres(parameter->paramtype, -1);
	ListCell *cell;

	/* Workers hold only arrays of one dimension, and which it is cannot be known yet. */
	if (type.id == TYPE_ARRAY || !type_survives_round_trip(parameter->paramtype))
		return translation_refuse(translation, "a parameter of type %s",
								  format_type_be(parameter->paramtype));

	foreach (cell, gathered->parameters)
		if (lfirst_node(Param, cell)->paramid == parameter->paramid)
			return scalar_parameter(type, foreach_current_index(cell));
	gathered->parameters = lappend(gathered->parameters, (void *) parameter);
	return scalar_parameter(type, list_length(gathered->parameters) - 1);
}

/* Whether an init plan surely raises no error. */
static bool
is_harmless(const Statement *statement, const SubPlan *init)
{
	const Plan *plan = statement_subplan(statement, init->plan_id);
	bool has_one_row = IsA(plan, Agg) && ((const Agg *) plan)->aggstrategy == AGG_PLAIN &&
					   ((const Agg *) plan)->groupingSets == NIL;

	return (has_one_row || init->subLinkType == EXISTS_SUBLINK) && !plan_node_may_fail(plan);
}

Scalar *
subquery_translate_parameter(Translation *translation, const Scope *scope, const Param *parameter)
{
	PlanWalk *walk = translation->walk;
	const SubPlan *init = walk->statement->setters[parameter->paramid];

	if (walk->bindings[parameter->paramid])
		return walk->bindings[parameter->paramid];
	if (walk_binds_expression(walk, parameter))
		return translate_init_plan(translation, init, parameter->paramid);

	if (init && !walk->keeps_subqueries && walk->statement->subplan_reads_files[init->plan_id] &&
		list_member_ptr(walk->gathered.init_plans, init))
	{
		Gathered saved = walk_save(walk);
		Scalar *value = translate_init_plan(translation, init, parameter->paramid);

		/* It gives one row wherever it runs, so it is no reason to upload others. */
		walk->gathered.pulled_rows = saved.pulled_rows;
		if (value && list_length(walk->gathered.uploads) == list_length(saved.uploads))
			return value;
		walk_undo(translation, &saved);
	}

	/* The backend evaluates it before the workers start, whether or not a row needs it. */
	if (init && scope->is_conditional && !is_harmless(walk->statement, init))
		return translation_refuse(translation, "a subquery that can fail, inside CASE or COALESCE");
	return translate_backend_parameter(translation, parameter);
}

/* Gives parameters these values, and returns those that they had. */
static List *
bind_parameters(PlanWalk *walk, const List *parameters, const List *values)
{
	List *before = NIL;
	ListCell *parameter;
	ListCell *value;

	forboth (parameter, parameters, value, values)
	{
		before = lappend(before, walk->bindings[lfirst_int(parameter)]);
		walk->bindings[lfirst_int(parameter)] = lfirst(value);
	}
	return before;
}

static Scalar *
quantify(Rel *query, Scalar *test, bool any)
{
	if (any)
		return scalar_subquery(SUBQUERY_ANY, query, test);
	return scalar_test(FN_NOT,
					   list_make1(quantify(query, scalar_test(FN_NOT, list_make1(test)), true)));
}

static Scalar *
translate_comparison(Translation *translation, const Scope *scope, const SubPlan *subplan,
					 const Stream *query)
{
	List *before = bind_parameters(translation->walk, subplan->paramIds, query->scope.outer);
	Scalar *test = expression_translate(translation, scope, (const Expr *) subplan->testexpr);

	bind_parameters(translation->walk, subplan->paramIds, before);
	if (!test)
		return NULL;
	if (subplan->subLinkType == ROWCOMPARE_SUBLINK)
		return scalar_subquery(SUBQUERY_VALUE, query->rel, test);

	/* The planner makes a hashed ANY of an EXISTS too, and then NULL must give false. */
	if (subplan->subLinkType == ANY_SUBLINK && subplan->unknownEqFalse)
		return scalar_subquery(SUBQUERY_EXISTS, rel_filter(query->rel, scalar_conjuncts(test)),
							   NULL);
	return quantify(query->rel, test, subplan->subLinkType == ANY_SUBLINK);
}

Scalar *
subquery_translate(Translation *translation, const Scope *scope, const SubPlan *subplan)
{
	PlanWalk *walk = translation->walk;
	List *args = NIL;
	List *before;
	Stream *query;

	if (subplan->subLinkType == ARRAY_SUBLINK || subplan->subLinkType == MULTIEXPR_SUBLINK)
		return translation_refuse(translation, "a subquery that gives an array or a row");
	if (walk->keeps_subqueries)
		return translation_refuse(translation, "%s", walk->keeps_subqueries);

	for_each_item (Expr, arg, subplan->args)
	{
		args = lappend(args, expression_translate(translation, scope, arg));
		if (!llast(args))
			return NULL;
	}
	before = bind_parameters(walk, subplan->parParam, args);
	query = translate_query(translation, subplan);
	bind_parameters(walk, subplan->parParam, before);
	if (!query)
		return NULL;

	/* Left in PostgreSQL, it would read its files again for every row. */
	walk->gathered.combines = true;
	if (args != NIL && walk->statement->subplan_reads_files[subplan->plan_id])
		walk->gathered.pulled_rows = get_float8_infinity();

	if (subplan->subLinkType == EXISTS_SUBLINK)
		return scalar_subquery(SUBQUERY_EXISTS, query->rel, NULL);
	if (subplan->subLinkType == EXPR_SUBLINK)
		return scalar_subquery(SUBQUERY_VALUE, query->rel, linitial(query->scope.outer));
	return translate_comparison(translation, scope, subplan, query);
}

static const SubPlan *
array_init_plan(const Translation *translation, const Expr *array)
{
	const Param *parameter = (const Param *) array;

	if (!IsA(array, Param) || parameter->paramkind != PARAM_EXEC)
		return NULL;
	return translation->walk->statement->setters[parameter->paramid];
}

bool
subquery_is_array(const Translation *translation, const Expr *array)
{
	const SubPlan *init = array_init_plan(translation, array);

	/* With another user, the subquery would run twice, and might not give the same rows. */
	return init && init->subLinkType == ARRAY_SUBLINK && !translation->walk->keeps_subqueries &&
		   !type_is_array(init->firstColType) &&
		   list_member_ptr(translation->walk->gathered.init_plans, init) &&
		   translation->walk->statement->parameter_uses[((const Param *) array)->paramid] == 1;
}

Scalar *
subquery_translate_array_test(Translation *translation, Scalar *value,
							  const ScalarArrayOpExpr *test)
{
	Stream *query = translate_query(translation, array_init_plan(translation, lsecond(test->args)));
	Scalar *comparison;

	if (!query)
		return NULL;
	translation->walk->gathered.combines = true;
	comparison =
		expression_call(translation, test->opfuncid, type_plain(TYPE_BOOL),
						list_make2(value, linitial(query->scope.outer)), test->inputcollid);
	return comparison ? quantify(query->rel, comparison, test->useOr) : NULL;
}
