/*
 * plan_node.c
 *		What each kind of PostgreSQL plan node is made of.
 */
#include "postgres.h"

#include "access/transam.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "compat/version.h"
#include "plan/each.h"
#include "translate/plan_node.h"

/* Where a node keeps its inputs, if it has any number of them. */
static List **
input_list(const Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_Append:
			return &((Append *) plan)->appendplans;
		case T_MergeAppend:
			return &((MergeAppend *) plan)->mergeplans;
		case T_BitmapAnd:
			return &((BitmapAnd *) plan)->bitmapplans;
		case T_BitmapOr:
			return &((BitmapOr *) plan)->bitmapplans;
		case T_CustomScan:
			return &((CustomScan *) plan)->custom_plans;
		default:
			return NULL;
	}
}

List *
plan_node_inputs(const Plan *plan)
{
	List *inputs = NIL;

	if (IsA(plan, SubqueryScan))
		return list_make1(((const SubqueryScan *) plan)->subplan);
	if (plan->lefttree)
		inputs = lappend(inputs, plan->lefttree);
	if (plan->righttree)
		inputs = lappend(inputs, plan->righttree);
	return input_list(plan) ? list_concat(inputs, *input_list(plan)) : inputs;
}

#define SIZE_OF(kind)                                                                              \
	case T_##kind:                                                                                 \
		return sizeof(kind)

/* Nothing under a Gather can be ours, and other extensions may rely on their nodes' inputs. */
static Size
copyable_size(const Plan *plan)
{
	switch (nodeTag(plan))
	{
		SIZE_OF(Agg);
		SIZE_OF(Append);
		SIZE_OF(BitmapHeapScan);
		SIZE_OF(CteScan);
		SIZE_OF(ForeignScan);
		SIZE_OF(FunctionScan);
		SIZE_OF(Group);
		SIZE_OF(Hash);
		SIZE_OF(HashJoin);
		SIZE_OF(IncrementalSort);
		SIZE_OF(IndexOnlyScan);
		SIZE_OF(IndexScan);
		SIZE_OF(Limit);
		SIZE_OF(LockRows);
		SIZE_OF(Material);
		SIZE_OF(Memoize);
		SIZE_OF(MergeAppend);
		SIZE_OF(MergeJoin);
		SIZE_OF(ModifyTable);
		SIZE_OF(NestLoop);
		SIZE_OF(ProjectSet);
		SIZE_OF(RecursiveUnion);
		SIZE_OF(Result);
		SIZE_OF(SeqScan);
		SIZE_OF(SetOp);
		SIZE_OF(Sort);
		SIZE_OF(SubqueryScan);
		SIZE_OF(Unique);
		SIZE_OF(ValuesScan);
		SIZE_OF(WindowAgg);
		default:
			return 0;
	}
}

Plan *
plan_node_copy(const Plan *plan)
{
	Size size = copyable_size(plan);

	return size > 0 ? memcpy(palloc(size), plan, size) : NULL;
}

Plan *
plan_node_with_inputs(const Plan *plan, List *inputs)
{
	Plan *copy = plan_node_copy(plan);

	if (IsA(copy, SubqueryScan))
		((SubqueryScan *) copy)->subplan = linitial(inputs);
	else if (input_list(copy))
		*input_list(copy) = inputs;
	else if (inputs != NIL)
	{
		copy->lefttree = linitial(inputs);
		copy->righttree = list_length(inputs) > 1 ? lsecond(inputs) : NULL;
	}
	return copy;
}

static List *
join_expressions(const Join *join)
{
	List *expressions = list_make1(join->joinqual);

	if (IsA(join, HashJoin))
		return lappend(expressions, ((const HashJoin *) join)->hashclauses);
	if (IsA(join, MergeJoin))
		return lappend(expressions, ((const MergeJoin *) join)->mergeclauses);
	for_each_item (NestLoopParam, parameter, ((const NestLoop *) join)->nestParams)
		expressions = lappend(expressions, parameter->paramval);
	return expressions;
}

static List *
modification_expressions(const ModifyTable *modify)
{
	List *expressions =
		list_make5(modify->withCheckOptionLists, modify->returningLists, modify->onConflictSet,
				   modify->onConflictWhere, compat_merge_conditions(modify));
	ListCell *actions;

	foreach (actions, modify->mergeActionLists)
		for_each_item (MergeAction, action, (List *) lfirst(actions))
		{
			expressions = lappend(expressions, action->qual);
			expressions = lappend(expressions, action->targetList);
		}
	return expressions;
}

static List *
particular_expressions(const Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_NestLoop:
		case T_HashJoin:
		case T_MergeJoin:
			return join_expressions((const Join *) plan);
		case T_ModifyTable:
			return modification_expressions((const ModifyTable *) plan);
		case T_Result:
			return list_make1(((const Result *) plan)->resconstantqual);
		case T_Limit:
			return list_make2(((const Limit *) plan)->limitOffset,
							  ((const Limit *) plan)->limitCount);
		case T_WindowAgg:
			return list_make3(((const WindowAgg *) plan)->startOffset,
							  ((const WindowAgg *) plan)->endOffset,
							  ((const WindowAgg *) plan)->runConditionOrig);
		case T_IndexScan:
			return list_make2(((const IndexScan *) plan)->indexqualorig,
							  ((const IndexScan *) plan)->indexorderbyorig);
		case T_IndexOnlyScan:
			return list_make2(((const IndexOnlyScan *) plan)->indexqual,
							  ((const IndexOnlyScan *) plan)->indexorderby);
		case T_BitmapHeapScan:
			return ((const BitmapHeapScan *) plan)->bitmapqualorig;
		case T_TidScan:
			return ((const TidScan *) plan)->tidquals;
		case T_TidRangeScan:
			return ((const TidRangeScan *) plan)->tidrangequals;
		case T_SampleScan:
			return list_make1(((const SampleScan *) plan)->tablesample);
		case T_FunctionScan:
			return ((const FunctionScan *) plan)->functions;
		case T_TableFuncScan:
			return list_make1(((const TableFuncScan *) plan)->tablefunc);
		case T_ValuesScan:
			return ((const ValuesScan *) plan)->values_lists;
		case T_ForeignScan:
			return ((const ForeignScan *) plan)->fdw_exprs;
		case T_CustomScan:
			return ((const CustomScan *) plan)->custom_exprs;
		default:
			return NIL;
	}
}

List *
plan_node_expressions(const Plan *plan)
{
	return list_make3(plan->targetlist, plan->qual, particular_expressions(plan));
}

Index
plan_node_relation(const Plan *plan)
{
	if (nodeTag(plan) >= T_SeqScan && nodeTag(plan) <= T_CustomScan)
		return ((const Scan *) plan)->scanrelid;
	return 0;
}

Bitmapset *
plan_node_all_outputs(const Plan *plan)
{
	return bms_add_range(NULL, 1, list_length(plan->targetlist));
}

bool
plan_node_computes(const TargetEntry *entry, const Bitmapset *needed)
{
	return bms_is_member(entry->resno, needed) || !IsA(entry->expr, Var);
}

static List *
computed_targets(const Plan *plan, const Bitmapset *needed)
{
	List *targets = NIL;

	for_each_item (TargetEntry, entry, plan->targetlist)
		if (plan_node_computes(entry, needed))
			targets = lappend(targets, entry);
	return targets;
}

static Bitmapset *
add_positions(Bitmapset *set, const AttrNumber *positions, int count)
{
	for (int i = 0; i < count; i++)
		set = bms_add_member(set, positions[i]);
	return set;
}

static Bitmapset *
aggregate_keys(const Agg *aggregate)
{
	Bitmapset *keys = add_positions(NULL, aggregate->grpColIdx, aggregate->numCols);

	for_each_item (Agg, link, aggregate->chain)
		keys = bms_join(keys, aggregate_keys(link));
	return keys;
}

/* The outputs of its input that a node names by position, and not with Vars. */
static Bitmapset *
key_positions(const Plan *plan)
{
	const Sort *sort = (const Sort *) plan;
	const MergeAppend *merge = (const MergeAppend *) plan;
	const WindowAgg *window = (const WindowAgg *) plan;
	const Limit *limit = (const Limit *) plan;

	switch (nodeTag(plan))
	{
		case T_Agg:
			return aggregate_keys((const Agg *) plan);
		case T_Group:
			return add_positions(NULL, ((const Group *) plan)->grpColIdx,
								 ((const Group *) plan)->numCols);
		case T_Unique:
			return add_positions(NULL, ((const Unique *) plan)->uniqColIdx,
								 ((const Unique *) plan)->numCols);
		case T_Sort:
		case T_IncrementalSort:
			return add_positions(NULL, sort->sortColIdx, sort->numCols);
		case T_MergeAppend:
			return add_positions(NULL, merge->sortColIdx, merge->numCols);
		case T_Limit:
			return add_positions(NULL, limit->uniqColIdx, limit->uniqNumCols);
		case T_WindowAgg:
			return add_positions(add_positions(NULL, window->partColIdx, window->partNumCols),
								 window->ordColIdx, window->ordNumCols);
		default:
			return NULL;
	}
}

/* These return their input's rows as they are, whatever their own target list says. */
static bool
passes_rows(const Plan *plan)
{
	return IsA(plan, Append) || IsA(plan, MergeAppend) || IsA(plan, Sort) ||
		   IsA(plan, IncrementalSort) || IsA(plan, Unique) || IsA(plan, Limit) || IsA(plan, Hash) ||
		   IsA(plan, Material) || IsA(plan, Memoize);
}

static bool
projects_rows(const Plan *plan)
{
	return IsA(plan, Agg) || IsA(plan, Group) || IsA(plan, WindowAgg) || IsA(plan, Result) ||
		   IsA(plan, ProjectSet) || IsA(plan, SubqueryScan) || IsA(plan, NestLoop) ||
		   IsA(plan, HashJoin) || IsA(plan, MergeJoin);
}

Bitmapset *
plan_node_input_needs(const Plan *plan, const Plan *input, const Bitmapset *needed)
{
	Bitmapset *needs = key_positions(plan);
	bool is_inner = input == plan->righttree;
	List *expressions = list_make2(plan->qual, particular_expressions(plan));
	ListCell *cell;

	if (passes_rows(plan))
		return bms_add_members(needs, needed);
	if (!projects_rows(plan))
		return plan_node_all_outputs(input);

	/* A window's run condition names its own outputs, and its original names the tables'. */
	if (IsA(plan, WindowAgg))
		expressions = list_make1(plan->qual);

	expressions = lappend(expressions, computed_targets(plan, needed));
	foreach (cell, pull_var_clause((Node *) expressions,
								   PVC_RECURSE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS))
	{
		const Var *var = lfirst(cell);

		if (var->varattno <= 0)
			return plan_node_all_outputs(input);
		if ((var->varno == INNER_VAR) == is_inner)
			needs = bms_add_member(needs, var->varattno);
	}
	return needs;
}

/* A leakproof function raises no error that depends on its arguments. */
static bool
function_may_fail(Oid function, void *context)
{
	return !get_func_leakproof(function);
}

static bool
expression_may_fail(Node *node, void *context)
{
	if (!node)
		return false;
	if (IsA(node, SubPlan) || IsA(node, CoerceToDomain) || compat_is_json_syntax(node) ||
		(IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXEC))
		return true;
	if (IsA(node, Aggref) ? ((Aggref *) node)->aggfnoid >= FirstGenbkiObjectId
						  : check_functions_in_node(node, function_may_fail, NULL))
		return true;
	return expression_tree_walker(node, expression_may_fail, NULL);
}

bool
plan_node_may_fail(const Plan *plan)
{
	for_each_item (Plan, input, plan_node_inputs(plan))
		if (plan_node_may_fail(input))
			return true;
	return IsA(plan, CteScan) || expression_may_fail((Node *) plan_node_expressions(plan), NULL);
}

static bool
collect_references(Node *node, List **references)
{
	if (!node)
		return false;
	if (IsA(node, SubPlan) || (IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXEC))
		*references = lappend(*references, node);
	return expression_tree_walker(node, collect_references, references);
}

List *
expression_references(const void *expression)
{
	List *references = NIL;

	collect_references((Node *) expression, &references);
	return references;
}

List *
expression_leaves(const void *expression)
{
	return list_concat_unique(
		NIL,
		pull_var_clause((Node *) expression, PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_WINDOWFUNCS));
}

List *
plan_node_leaves(const Plan *plan, const List *conditions, const Bitmapset *needed)
{
	return expression_leaves(list_concat_copy(conditions, computed_targets(plan, needed)));
}
