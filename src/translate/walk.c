/*
 * walk.c
 *		Translates a subtree of PostgreSQL's plan: what all kinds of node share.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "translate/expression.h"
#include "translate/nested.h"
#include "translate/plan_node.h"
#include "translate/walk.h"

Stream *
stream_over(Rel *rel)
{
	Stream *stream = palloc0(sizeof(Stream));

	stream->rel = rel;
	return stream;
}

Column *
stream_output(const Stream *stream, int position)
{
	const Scalar *output = list_nth(stream->scope.outer, position - 1);

	return output ? output->column : NULL;
}

void
stream_define(Stream *stream, const void *leaf, Scalar *value)
{
	stream->scope.leaves = lappend(stream->scope.leaves, (void *) leaf);
	stream->scope.values = lappend(stream->scope.values, value);
}

bool
stream_filter(Translation *translation, Stream *stream, const List *conditions)
{
	List *scalars = NIL;

	if (!expression_translate_conditions(translation, &stream->scope, conditions, &scalars))
		return false;
	stream->rel = rel_filter(stream->rel, scalars);
	return true;
}

Gathered
walk_save(const PlanWalk *walk)
{
	Gathered saved = walk->gathered;

	saved.parameters = list_copy(saved.parameters);
	saved.uploads = list_copy(saved.uploads);
	saved.init_plans = list_copy(saved.init_plans);
	saved.absorbed = list_copy(saved.absorbed);
	saved.definitions = list_copy(saved.definitions);
	saved.cte_scans = list_copy(saved.cte_scans);
	saved.reasons = list_copy(saved.reasons);
	saved.row_numbers = list_copy(saved.row_numbers);
	return saved;
}

const char *
walk_undo(Translation *translation, const Gathered *saved)
{
	const char *refusal = translation->refusal;

	translation->walk->gathered = *saved;
	translation->refusal = NULL;
	return refusal;
}

static bool
binds_parameter(const PlanWalk *walk, int parameter)
{
	const SubPlan *setter = walk->statement->setters[parameter];

	return walk->bindings[parameter] ||
		   (setter &&
			walk_binds(walk, statement_subplan(walk->statement, setter->plan_id)->extParam));
}

bool
walk_binds(const PlanWalk *walk, const Bitmapset *parameters)
{
	for (int id = -1; (id = bms_next_member(parameters, id)) >= 0;)
		if (binds_parameter(walk, id))
			return true;
	return false;
}

bool
walk_binds_expression(const PlanWalk *walk, const void *expression)
{
	for_each_item (Node, node, expression_references(expression))
	{
		if (IsA(node, Param) ? binds_parameter(walk, ((const Param *) node)->paramid)
							 : walk_binds(walk, statement_subplan(walk->statement,
																  ((const SubPlan *) node)->plan_id)
													->extParam))
			return true;
	}
	return false;
}

static Stream *
translate_passing(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	return walk_input(translation, plan, plan->lefttree, needed);
}

static Stream *
refuse_node(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	if (IsA(plan, RecursiveUnion))
		return translation_refuse(translation, "recursive query");
	if (IsA(plan, ModifyTable) || IsA(plan, LockRows))
		return translation_refuse(translation, "changing or locking rows");
	return translation_refuse(translation, "rows from outside the files");
}

static NodeTranslator *
node_translator(const Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_ForeignScan:
			return plan_is_file_scan(plan) ? scan_translate_files : refuse_node;
		case T_FunctionScan:
			return plan_is_file_scan(plan) ? scan_translate_files : unnest_translate_scan;
		case T_ProjectSet:
			return unnest_translate_targets;
		case T_ValuesScan:
			return scan_translate_values;
		case T_Result:
			return scan_translate_result;
		case T_SubqueryScan:
			return scan_translate_subquery;
		case T_CteScan:
			return scan_translate_cte;
		case T_SeqScan:
		case T_IndexScan:
		case T_IndexOnlyScan:
		case T_BitmapHeapScan:
			return upload_translate_scan;
		case T_Append:
		case T_MergeAppend:
			return append_translate;
		case T_NestLoop:
		case T_HashJoin:
		case T_MergeJoin:
			return join_translate;
		case T_Agg:
			return group_translate_aggregate;
		case T_Group:
			return group_translate_group;
		case T_Unique:
			return distinct_translate_unique;
		case T_SetOp:
			return distinct_translate_set_operation;
		case T_WindowAgg:
			return window_translate;
		case T_Sort:
		case T_IncrementalSort:
			return order_translate_sort;
		case T_Limit:
			return limit_translate;
		case T_Hash:
		case T_Material:
		case T_Memoize:
			return translate_passing;
		default:
			return refuse_node;
	}
}

Stream *
walk_node(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	Gathered *gathered = &translation->walk->gathered;
	NodeTranslator *translate = node_translator(plan);
	Stream *stream;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	gathered->init_plans = list_concat_unique_ptr(gathered->init_plans, plan->initPlan);
	stream = translate(translation, plan, needed);

	/* The scan of a heap table applies most of its conditions in the backend. */
	if (stream && translate != upload_translate_scan)
		stream->conditions = plan->qual;
	return stream;
}

/* A column of an outer query needs a copy here, which an outer join can then make NULL. */
static Column *
output_column(const PlanWalk *walk, Stream *stream, const TargetEntry *entry, Scalar *value)
{
	Column *copy;

	if (value->kind != SCALAR_COLUMN || !walk_binds_expression(walk, entry->expr))
		return rel_compute(&stream->rel, value, entry->resname);
	copy = column_create(value->type, value->column->name);
	rel_define(&stream->rel, copy, value);
	return copy;
}

Stream *
walk_whole(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	Stream *stream = walk_node(translation, plan, needed);
	List *outputs = NIL;

	if (!stream || !stream_filter(translation, stream, stream->conditions))
		return NULL;

	for_each_item (TargetEntry, entry, plan->targetlist)
	{
		Scalar *value = NULL;

		if (plan_node_computes(entry, needed))
		{
			value = expression_translate(translation, &stream->scope, entry->expr);
			if (!value)
				return NULL;
			value = scalar_column(output_column(translation->walk, stream, entry, value));
		}
		outputs = lappend(outputs, value);
	}
	stream->scope = (Scope){.outer = outputs};
	stream->conditions = NIL;
	return stream;
}

/* Whether all its rows come from the statement's own text. */
static bool
is_literal(const Plan *plan)
{
	List *inputs = plan_node_inputs(plan);

	for_each_item (Plan, input, inputs)
		if (!is_literal(input))
			return false;
	return inputs != NIL || IsA(plan, ValuesScan) || IsA(plan, Result);
}

/* Nodes that workers had better run, or skip, even if they read no file. */
static bool
is_worth_translating(const Plan *plan)
{
	return IsA(plan, Hash) || IsA(plan, Material) || IsA(plan, Memoize) || IsA(plan, Sort) ||
		   is_literal(plan);
}

Stream *
walk_plan(Translation *translation, const Plan *plan, const Bitmapset *needed)
{
	PlanWalk *walk = translation->walk;
	Gathered *gathered = &walk->gathered;
	bool reads_files = statement_plan_reads_files(walk->statement, plan);
	bool is_bound = walk_binds(walk, plan->extParam);
	Gathered saved;
	Stream *stream;
	const char *refusal;

	if (!reads_files && !is_bound && !is_worth_translating(plan))
		return upload_translate(translation, plan, needed);

	/* Taken apart, a barrier view would send the workers rows that it hides. */
	if (!reads_files && is_bound && walk->statement->has_barriers &&
		(IsA(plan, NestLoop) || IsA(plan, HashJoin) || IsA(plan, MergeJoin) || plan->qual != NIL) &&
		node_translator(plan) != upload_translate_scan)
		return translation_refuse(translation, "a correlated read of a security barrier view");

	saved = walk_save(walk);
	stream = walk_whole(translation, plan, needed);
	if (stream)
	{
		if (reads_files && !is_bound &&
			list_length(gathered->uploads) == list_length(saved.uploads))
			gathered->pulled_rows = saved.pulled_rows + plan->plan_rows;
		return stream;
	}

	/*
	 * The refused part may be on another server.  What a barrier view joins
	 * to it must not reach the workers of a table that is outside the view.
	 */
	if (is_bound || IsA(plan, Hash) || (reads_files && walk->statement->has_barriers))
		return NULL;

	refusal = walk_undo(translation, &saved);
	if (reads_files)
		gathered->reasons = lappend(gathered->reasons, (void *) refusal);
	return upload_translate(translation, plan, needed);
}

Stream *
walk_input(Translation *translation, const Plan *parent, const Plan *input, const Bitmapset *needed)
{
	return walk_plan(translation, input, plan_node_input_needs(parent, input, needed));
}
