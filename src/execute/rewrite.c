/*
 * rewrite.c
 *		Replaces each largest subtree of a plan that workers can run with one node.
 *
 * The search goes from the top down.  A node that cannot be shipped is copied,
 * and its inputs and subplans are tried in turn.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "jit/jit.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"

#include "execute/rewrite.h"
#include "execute/shipped_scan.h"
#include "translate/plan_node.h"

typedef struct Rewriter
{
	const Statement *statement;
	List *subplans; /* the new statement's */

	/* By plan_id: those that workers run, and those that the backend does.  One can be both. */
	Bitmapset *absorbed;
	Bitmapset *used;
} Rewriter;

static Plan *rewrite_plan(Rewriter *rewriter, Plan *plan, const Demand *demand, List *reasons);

static Demand
demand_all(const Plan *plan)
{
	return (Demand){.needed = plan_node_all_outputs(plan), .ordered = true, .most_rows = -1};
}

static void
use_subplan(Rewriter *rewriter, int id, List *reasons)
{
	Plan *plan = statement_subplan(rewriter->statement, id);
	Demand demand;

	if (bms_is_member(id, rewriter->used))
		return;
	rewriter->used = bms_add_member(rewriter->used, id);
	demand = demand_all(plan);
	plan = rewrite_plan(rewriter, plan, &demand, reasons);
	lfirst(list_nth_cell(rewriter->subplans, id - 1)) = plan;
}

static void
use_references(Rewriter *rewriter, const void *expression)
{
	ListCell *cell;

	foreach (cell, expression_references(expression))
	{
		const SubPlan *subplan = lfirst(cell);

		if (IsA(subplan, Param))
			subplan = rewriter->statement->setters[((const Param *) lfirst(cell))->paramid];
		if (subplan)
			use_subplan(rewriter, subplan->plan_id, NIL);
	}
}

/* Call this once all that could use them has been rewritten. */
static List *
remaining_init_plans(Rewriter *rewriter, const List *init_plans)
{
	List *remaining = NIL;

	for_each_item (SubPlan, init, init_plans)
		if (!bms_is_member(init->plan_id, rewriter->absorbed))
			use_subplan(rewriter, init->plan_id, NIL);
	for_each_item (SubPlan, init, init_plans)
		if (bms_is_member(init->plan_id, rewriter->used))
			remaining = lappend(remaining, init);
	return remaining;
}

static List *
with_reason(List *reasons, const char *reason)
{
	for_each_item (char, known, reasons)
		if (strcmp(known, reason) == 0)
			return reasons;
	return lappend(list_copy(reasons), (void *) reason);
}

/* Makes a node the parent of input, with the same estimates and parameters. */
static Plan *
put_above(Plan *node, Plan *input, List *targets)
{
	NodeTag kind = node->type;

	*node = *input;
	node->type = kind;
	node->targetlist = targets;
	node->qual = NIL;
	node->lefttree = input;
	node->righttree = NULL;
	node->initPlan = NIL;
	return node;
}

/* For a reader that goes back, which the nodes that were replaced may have allowed. */
static Plan *
materialize(Plan *input)
{
	List *targets = NIL;
	ListCell *cell;

	foreach (cell, input->targetlist)
	{
		TargetEntry *entry = flatCopyTargetEntry(lfirst(cell));

		entry->expr = (Expr *) makeVarFromTargetEntry(OUTER_VAR, entry);
		targets = lappend(targets, entry);
	}
	return put_above(&makeNode(Material)->plan, input, targets);
}

static Plan *
replace(Rewriter *rewriter, const Plan *plan, const Shipment *shipment, List *reasons)
{
	const Gathered *gathered = &shipment->gathered;
	List *uploads = NIL;
	Plan *result;
	ListCell *cell;

	foreach (cell, gathered->absorbed)
		rewriter->absorbed = bms_add_member(rewriter->absorbed, lfirst_int(cell));
	for_each_item (char, reason, gathered->reasons)
		reasons = with_reason(reasons, reason);
	for_each_item (Upload, upload, gathered->uploads)
	{
		Demand demand = {.needed = upload->needed, .ordered = true, .most_rows = -1};

		uploads = lappend(uploads, rewrite_plan(rewriter, upload->plan, &demand, NIL));
	}
	use_references(rewriter, list_make3(gathered->parameters, shipment->kept_conditions,
										shipment->kept_targets));

	result = shipped_scan_create(plan, shipment, uploads, reasons);
	if (shipment->kept_targets != NIL)
		result = put_above(&makeNode(Result)->plan, result, shipment->kept_targets);
	result->initPlan = remaining_init_plans(rewriter, gathered->init_plans);
	return result;
}

static bool
constant_bound(const Node *expression, int64 *out)
{
	const Const *bound = (const Const *) expression;

	if (!bound || !IsA(bound, Const) || bound->constisnull)
		return false;
	*out = DatumGetInt64(bound->constvalue);
	return *out >= 0 && *out <= PG_INT32_MAX;
}

/* How many rows a node can take from its input, if it must give at most so many, or else -1. */
static int64
most_input_rows(const Plan *plan, int64 most_rows)
{
	const Limit *limit = (const Limit *) plan;
	int64 offset = 0;
	int64 count;

	if (IsA(plan, Result) || IsA(plan, SubqueryScan) || IsA(plan, Append) || IsA(plan, MergeAppend))
		return plan->qual == NIL ? most_rows : -1;
	if (IsA(plan, Limit) && limit->limitOption != LIMIT_OPTION_WITH_TIES &&
		constant_bound(limit->limitCount, &count) &&
		(!limit->limitOffset || constant_bound(limit->limitOffset, &offset)))
		return offset + count;
	return -1;
}

static Plan *
rewrite_input(Rewriter *rewriter, const Plan *parent, Plan *input, const Demand *demand,
			  List *reasons)
{
	Demand input_demand = {
		.needed = plan_node_input_needs(parent, input, demand->needed),
		.ordered = !IsA(parent, Sort) && !IsA(parent, Hash),
		.most_rows = most_input_rows(parent, demand->most_rows),
	};
	Plan *result = rewrite_plan(rewriter, input, &input_demand, reasons);

	if (result != input && IsA(parent, MergeJoin) && input == parent->righttree &&
		!IsA(result, Sort) && !IsA(result, Material))
		return materialize(result);
	return result;
}

/* Leaves the node to PostgreSQL.  Returns the node itself if nothing in it changes. */
static Plan *
keep(Rewriter *rewriter, Plan *plan, const Demand *demand, List *reasons)
{
	List *inputs = NIL;
	List *init_plans;
	bool changed = false;
	Plan *copy;

	for_each_item (Plan, input, plan_node_inputs(plan))
	{
		inputs = lappend(inputs, rewrite_input(rewriter, plan, input, demand, reasons));
		changed |= llast(inputs) != input;
	}
	use_references(rewriter, plan_node_expressions(plan));
	if (IsA(plan, CteScan))
		use_subplan(rewriter, ((const CteScan *) plan)->ctePlanId, reasons);
	init_plans = remaining_init_plans(rewriter, plan->initPlan);

	if (!changed && list_length(init_plans) == list_length(plan->initPlan))
		return plan;
	copy = plan_node_with_inputs(plan, inputs);
	copy->initPlan = init_plans;
	return copy;
}

/* For a node that cannot be copied: nothing in it changes but its subplans. */
static void
keep_whole(Rewriter *rewriter, const Plan *plan)
{
	check_stack_depth();
	for_each_item (Plan, input, plan_node_inputs(plan))
		keep_whole(rewriter, input);
	use_references(rewriter, list_make2(plan_node_expressions(plan), plan->initPlan));
	if (IsA(plan, CteScan))
		use_subplan(rewriter, ((const CteScan *) plan)->ctePlanId, NIL);
}

static bool
is_candidate(const Statement *statement, const Plan *plan)
{
	/* These hold rows for the node above, which relies on that. */
	if (IsA(plan, Hash) || IsA(plan, Material) || IsA(plan, Memoize))
		return false;
	return statement_plan_reads_files(statement, plan) &&
		   !statement_plan_is_pinned(statement, plan);
}

/* reasons says why the nodes above stay in PostgreSQL. */
static Plan *
rewrite_plan(Rewriter *rewriter, Plan *plan, const Demand *demand, List *reasons)
{
	check_stack_depth();
	if (!plan_node_copy(plan))
	{
		keep_whole(rewriter, plan);
		return plan;
	}
	if (is_candidate(rewriter->statement, plan))
	{
		const char *refusal = NULL;
		const Shipment *shipment = shipment_create(rewriter->statement, plan, demand, &refusal);

		if (shipment)
			return replace(rewriter, plan, shipment, reasons);
		reasons = with_reason(reasons, refusal);
	}
	return keep(rewriter, plan, demand, reasons);
}

PlannedStmt *
rewrite_statement(const Statement *statement, int flags)
{
	PlannedStmt *result = makeNode(PlannedStmt);
	Plan *top = statement->planned->planTree;
	Rewriter rewriter = {.statement = statement,
						 .subplans = list_copy(statement->planned->subplans)};
	Demand demand = {.ordered = true, .most_rows = -1};
	ListCell *cell;

	for_each_item (TargetEntry, entry, top->targetlist)
		if (!entry->resjunk)
			demand.needed = bms_add_member((Bitmapset *) demand.needed, entry->resno);

	*result = *statement->planned;
	result->planTree = rewrite_plan(&rewriter, top, &demand, NIL);
	if ((flags & EXEC_FLAG_BACKWARD) && result->planTree != top &&
		!ExecSupportsBackwardScan(result->planTree))
		result->planTree = materialize(result->planTree);

	result->subplans = rewriter.subplans;
	foreach (cell, result->subplans)
		if (bms_is_member(foreach_current_index(cell) + 1, rewriter.absorbed) &&
			!bms_is_member(foreach_current_index(cell) + 1, rewriter.used))
			lfirst(cell) = NULL;

	/* The costs that asked for compilation were those of the work that is now the workers'. */
	result->jitFlags = PGJIT_NONE;
	return result;
}
