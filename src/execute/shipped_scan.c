/*
 * shipped_scan.c
 *		The executor node that stands in for a shipped subtree.
 *
 * Workers start at the first row that is fetched.  A node that is read again
 * with the same parameters keeps its rows, so that they need not start again.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "execute/explain.h"
#include "execute/row_source.h"
#include "execute/shipped_scan.h"
#include "execute/uploader.h"
#include "plan/datum.h"
#include "plan/types.h"
#include "translate/plan_node.h"

#define NODE_NAME "Drill"
#define REASONS_LABEL "Kept in PostgreSQL"

typedef struct ShippedScan
{
	CustomScan scan;
	const Shipment *shipment;
	QueryPlan *plan;
	List *reasons;
} ShippedScan;

typedef struct ShippedState
{
	CustomScanState scan;
	const ShippedScan *node;
	RowSource *source;
	List *uploaders;

	List *parameters; /* an ExprState for each of the shipment's */
	MemoryContext parameter_memory;
	Bitmapset *depends_on; /* the executor parameters that the workers' rows depend on */

	Tuplestorestate *kept_rows; /* null until rows are worth keeping */
	TupleTableSlot *kept_slot;
} ShippedState;

static void
keep_rows(ShippedState *state)
{
	EState *executor = state->scan.ss.ps.state;
	MemoryContext caller = MemoryContextSwitchTo(executor->es_query_cxt);

	state->kept_rows = tuplestore_begin_heap(false, false, work_mem);
	state->kept_slot = ExecInitExtraTupleSlot(
		executor, state->scan.ss.ss_ScanTupleSlot->tts_tupleDescriptor, &TTSOpsMinimalTuple);
	MemoryContextSwitchTo(caller);
}

static void
begin_scan(CustomScanState *node, EState *executor, int flags)
{
	ShippedState *state = (ShippedState *) node;
	const Shipment *shipment = state->node->shipment;

	state->node->plan->statement = row_source_statement(executor);
	state->source = row_source_create(shipment, state->node->plan);
	if (state->node->plan->snapshots)
		state->node->plan->hides_rows = statement_hides_rows(executor->es_plannedstmt);
	state->parameter_memory =
		AllocSetContextCreate(CurrentMemoryContext, "drill parameters", ALLOCSET_SMALL_SIZES);
	state->parameters = ExecInitExprList(shipment->gathered.parameters, &node->ss.ps);
	for_each_item (Param, parameter, shipment->gathered.parameters)
		state->depends_on = bms_add_member(state->depends_on, parameter->paramid);

	for_each_item (Plan, upload, state->node->scan.custom_plans)
	{
		node->custom_ps =
			lappend(node->custom_ps, ExecInitNode(upload, executor, flags & ~EXEC_FLAG_REWIND));
		state->uploaders = lappend(state->uploaders, uploader_create(llast(node->custom_ps)));
		state->depends_on = bms_add_members(state->depends_on, upload->extParam);
	}
	if ((flags & EXEC_FLAG_REWIND) && !(flags & EXEC_FLAG_EXPLAIN_ONLY))
		keep_rows(state);
}

static List *
evaluate_parameters(ShippedState *state)
{
	ExprContext *context = state->scan.ss.ps.ps_ExprContext;
	List *constants = NIL;

	MemoryContextReset(state->parameter_memory);
	for_each_item (ExprState, parameter, state->parameters)
	{
		Oid source = castNode(Param, parameter->expr)->paramtype;
		DataType type = type_from_postgres(source, -1);
		bool is_null;
		Datum value = ExecEvalExprSwitchContext(parameter, context, &is_null);
		MemoryContext caller = MemoryContextSwitchTo(state->parameter_memory);
		Cell constant;

		if (!is_null && !datum_to_cell(value, source, type, &constant))
			elog(ERROR, "cannot send a parameter as type %s", type_name(type.id));
		constants = lappend(constants, scalar_constant(type, is_null ? NULL : &constant));
		MemoryContextSwitchTo(caller);
	}
	return constants;
}

static bool
upload_batch(const Rel *upload, Batch *out, void *argument)
{
	ShippedState *state = argument;

	return uploader_next(list_nth(state->uploaders, upload->upload.number), upload, out);
}

static bool
replay_row(ShippedState *state, TupleTableSlot *slot)
{
	int width = slot->tts_tupleDescriptor->natts;

	if (tuplestore_ateof(state->kept_rows) ||
		!tuplestore_gettupleslot(state->kept_rows, true, false, state->kept_slot))
		return false;
	slot_getallattrs(state->kept_slot);
	memcpy(slot->tts_values, state->kept_slot->tts_values, width * sizeof(Datum));
	memcpy(slot->tts_isnull, state->kept_slot->tts_isnull, width * sizeof(bool));
	return true;
}

static TupleTableSlot *
next_row(ScanState *node)
{
	ShippedState *state = (ShippedState *) node;
	TupleTableSlot *slot = ExecClearTuple(node->ss_ScanTupleSlot);

	if (!row_source_is_started(state->source))
		row_source_start(state->source, (ExecutionSetup){
											.parameters = evaluate_parameters(state),
											.profile = node->ps.instrument != NULL,
											.upload = upload_batch,
											.argument = state,
										});

	if (state->kept_rows && replay_row(state, slot))
		return ExecStoreVirtualTuple(slot);
	if (!row_source_next(state->source, slot->tts_values, slot->tts_isnull))
		return slot;
	if (state->kept_rows)
		tuplestore_putvalues(state->kept_rows, slot->tts_tupleDescriptor, slot->tts_values,
							 slot->tts_isnull);
	return ExecStoreVirtualTuple(slot);
}

/* Under EvalPlanQual this node is never one whose row is put back, so it just runs again. */
static TupleTableSlot *
execute_scan(CustomScanState *node)
{
	ExprContext *context = node->ss.ps.ps_ExprContext;

	for (;;)
	{
		TupleTableSlot *slot;

		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		slot = next_row(&node->ss);
		if (TupIsNull(slot))
			return NULL;
		context->ecxt_scantuple = slot;
		if (ExecQual(node->ss.ps.qual, context))
			return node->ss.ps.ps_ProjInfo ? ExecProject(node->ss.ps.ps_ProjInfo) : slot;
		InstrCountFiltered1(node, 1);
	}
}

static void
rescan(CustomScanState *node)
{
	ShippedState *state = (ShippedState *) node;
	bool is_same = !bms_overlap(node->ss.ps.chgParam, state->depends_on);

	if (is_same && !row_source_is_started(state->source))
		return;
	if (is_same && state->kept_rows)
	{
		tuplestore_rescan(state->kept_rows);
		return;
	}

	row_source_stop(state->source);
	for_each_item (Uploader, uploader, state->uploaders)
		uploader_rescan(uploader, node->ss.ps.chgParam);
	if (state->kept_rows)
		tuplestore_clear(state->kept_rows);
	else if (is_same)
		keep_rows(state);
}

static void
end_scan(CustomScanState *node)
{
	ShippedState *state = (ShippedState *) node;

	row_source_stop(state->source);
	if (state->kept_rows)
		tuplestore_end(state->kept_rows);
	for_each_item (PlanState, upload, node->custom_ps)
		ExecEndNode(upload);
}

static void
explain_scan(CustomScanState *node, List *ancestors, ExplainState *explain)
{
	ShippedState *state = (ShippedState *) node;

	/* Totals come in when an execution ends, and a limit above may have left this one open. */
	if (explain->analyze)
		row_source_stop(state->source);
	if (explain->format == EXPLAIN_FORMAT_TEXT)
		for_each_item (char, reason, state->node->reasons)
			ExplainPropertyText(REASONS_LABEL, reason, explain);
	else if (state->node->reasons != NIL)
		ExplainPropertyList(REASONS_LABEL, state->node->reasons, explain);
	explain_fragments(state->node->plan, explain->analyze, explain);
}

static const CustomExecMethods execution_methods = {
	.CustomName = NODE_NAME,
	.BeginCustomScan = begin_scan,
	.ExecCustomScan = execute_scan,
	.EndCustomScan = end_scan,
	.ReScanCustomScan = rescan,
	.ExplainCustomScan = explain_scan,
};

bool
is_shipped_scan(const PlanState *node)
{
	return IsA(node, CustomScanState) &&
		   ((const CustomScanState *) node)->methods == &execution_methods;
}

static Node *
create_state(CustomScan *scan)
{
	ShippedState *state = (ShippedState *) newNode(sizeof(ShippedState), T_CustomScanState);

	state->scan.methods = &execution_methods;
	state->node = (const ShippedScan *) scan;
	return (Node *) state;
}

static const CustomScanMethods plan_methods = {
	.CustomName = NODE_NAME,
	.CreateCustomScanState = create_state,
};

/* The first entries as Vars.  Constants stay, since INSERT checks for NULL in dropped columns. */
static List *
references_to(const List *targets, int count, int varno, bool keeps_constants)
{
	List *references = NIL;

	for (int i = 0; i < count; i++)
	{
		TargetEntry *entry = flatCopyTargetEntry(list_nth(targets, i));

		if (!keeps_constants || !IsA(entry->expr, Const))
			entry->expr = (Expr *) makeVarFromTargetEntry(varno, entry);
		references = lappend(references, entry);
	}
	return references;
}

static Bitmapset *
scanned_relations(const Plan *plan)
{
	Bitmapset *relations = NULL;

	for_each_item (Plan, input, plan_node_inputs(plan))
		relations = bms_join(relations, scanned_relations(input));
	if (plan_node_relation(plan) > 0)
		relations = bms_add_member(relations, (int) plan_node_relation(plan));
	return relations;
}

Plan *
shipped_scan_create(const Plan *replaced, const Shipment *shipment, List *uploads, List *reasons)
{
	ShippedScan *node = (ShippedScan *) newNode(sizeof(ShippedScan), T_CustomScan);
	Plan *plan = &node->scan.scan.plan;
	int received = list_length(shipment->received);
	int outputs = shipment->kept_targets != NIL ? received : list_length(replaced->targetlist);

	*plan = *replaced;
	plan->type = T_CustomScan;
	plan->targetlist = references_to(shipment->received, outputs, INDEX_VAR, true);
	plan->qual = shipment->kept_conditions;
	plan->righttree = NULL;
	plan->initPlan = NIL;

	/* Init plans from deep in the subtree end up on this node or above it. */
	plan->allParam = bms_copy(replaced->allParam);
	for_each_item (SubPlan, init, shipment->gathered.init_plans)
		for (int i = 0; i < list_length(init->setParam); i++)
			plan->allParam = bms_add_member(plan->allParam, list_nth_int(init->setParam, i));

	/* Never run: EXPLAIN follows Vars into it to find the names of columns. */
	plan->lefttree = plan_node_copy(shipment->source);
	plan->lefttree->targetlist = shipment->received;
	node->scan.custom_scan_tlist = references_to(shipment->received, received, OUTER_VAR, false);
	node->scan.custom_relids = scanned_relations(replaced);

	node->scan.custom_plans = uploads;
	node->scan.methods = &plan_methods;
	node->shipment = shipment;
	node->plan = foreman_plan(shipment->root, shipment->gathered.cluster);
	node->reasons = reasons;
	return plan;
}
