/*
 * shipment.c
 *		A subtree of PostgreSQL's plan, translated and optimized for the workers.
 *
 * The top node is special: conditions and outputs of it that workers cannot
 * compute stay in the backend, and the rest of it is still shipped.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "foreign/foreign.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/rel.h"

#include "catalog/table.h"
#include "optimize/optimize.h"
#include "settings.h"
#include "translate/constant.h"
#include "translate/environment.h"
#include "translate/expression.h"
#include "translate/order.h"
#include "translate/plan_node.h"
#include "translate/shipment.h"

/* So few heap rows cost less to send than a wrong estimate of the files could. */
#define ALWAYS_UPLOADED_ROWS 100000

/* The top node, as it is divided between the workers and the backend. */
typedef struct Division
{
	Translation *translation;
	Stream *stream;
	Shipment *shipment;
	List *values; /* a Scalar for each received entry, or null */
	int varno;	  /* of the Vars that refer to those */
	bool failed;
} Division;

/* Null if the backend must compute it.  Once it has a condition, it must see every error first. */
static Scalar *
try_expression(Division *division, const Expr *expression)
{
	Translation *translation = division->translation;
	Gathered *gathered = &translation->walk->gathered;
	Gathered saved = walk_save(translation->walk);
	Scalar *value = expression_translate(translation, &division->stream->scope, expression);
	const char *refusal;

	if (value && (division->shipment->kept_conditions == NIL || !scalar_can_fail(value)))
		return value;
	refusal = walk_undo(translation, &saved);
	if (refusal)
		gathered->reasons = lappend(gathered->reasons, (void *) refusal);
	return NULL;
}

static Var *
receive(Division *division, const Expr *expression, Scalar *value, char *name)
{
	Shipment *shipment = division->shipment;
	TargetEntry *entry = makeTargetEntry(
		(Expr *) expression, (AttrNumber) (list_length(shipment->received) + 1), name, false);

	shipment->received = lappend(shipment->received, entry);
	division->values = lappend(division->values, value);
	return makeVarFromTargetEntry(division->varno, entry);
}

/* Rewrites an expression that the backend keeps, so that it reads the received row. */
static Node *
over_received(Node *node, Division *division)
{
	Scalar *value;
	ListCell *cell;

	if (!node)
		return NULL;
	if (!IsA(node, Var) && !IsA(node, Aggref) && !IsA(node, GroupingFunc) && !IsA(node, WindowFunc))
		return expression_tree_mutator(node, over_received, division);

	foreach (cell, division->shipment->received)
		if (list_nth(division->values, foreach_current_index(cell)) &&
			equal(lfirst_node(TargetEntry, cell)->expr, node))
			return (Node *) makeVarFromTargetEntry(division->varno, lfirst(cell));
	value = expression_translate(division->translation, &division->stream->scope, (Expr *) node);
	division->failed |= !value;
	return (Node *) receive(division, (Expr *) node, value, NULL);
}

static void
divide_conditions(Division *division)
{
	Shipment *shipment = division->shipment;
	List *shipped = NIL;
	ListCell *cell;

	foreach (cell, division->stream->conditions)
	{
		Scalar *condition = try_expression(division, lfirst(cell));

		if (condition)
			shipped = list_concat(shipped, scalar_conjuncts(condition));
		else
			shipment->kept_conditions = lappend(shipment->kept_conditions, lfirst(cell));
	}
	division->stream->rel = rel_filter(division->stream->rel, shipped);
}

/* values has a Scalar for each target that workers send, and kept the positions of the backend's. */
static void
keep_targets(Division *division, const List *targets, const List *values, const Bitmapset *kept)
{
	Shipment *shipment = division->shipment;
	ListCell *cell;

	division->varno = OUTER_VAR;
	foreach (cell, targets)
	{
		TargetEntry *entry = flatCopyTargetEntry(lfirst(cell));
		Node *expression = (Node *) entry->expr;
		Scalar *value = list_nth(values, entry->resno - 1);

		if (value)
			entry->expr = (Expr *) receive(division, entry->expr, value, entry->resname);
		else if (bms_is_member(entry->resno, kept))
			entry->expr = (Expr *) over_received(expression, division);
		else if (!IsA(expression, Const))
			entry->expr = (Expr *) makeNullConst(exprType(expression), exprTypmod(expression),
												 exprCollation(expression));
		shipment->kept_targets = lappend(shipment->kept_targets, entry);
	}
}

static void
divide_targets(Division *division, const List *targets, const Bitmapset *needed)
{
	Shipment *shipment = division->shipment;
	List *values = NIL;
	Bitmapset *kept = NULL;
	ListCell *cell;

	foreach (cell, targets)
	{
		TargetEntry *entry = lfirst(cell);
		Scalar *value = NULL;

		if (plan_node_computes(entry, needed) && !IsA(entry->expr, Const))
		{
			value = try_expression(division, entry->expr);
			if (!value)
				kept = bms_add_member(kept, entry->resno);
		}
		values = lappend(values, bms_is_member(entry->resno, needed) ? value : NULL);
	}
	if (kept)
		keep_targets(division, targets, values, kept);
	else
	{
		shipment->received = list_copy(targets);
		division->values = values;
	}
}

/* The Columns that workers send. */
static List *
compute_values(Division *division)
{
	List *columns = NIL;
	ListCell *entry;
	ListCell *value;

	forboth (entry, division->shipment->received, value, division->values)
	{
		if (!lfirst(value))
			continue;
		columns = lappend(columns, rel_compute(&division->stream->rel, lfirst(value),
											   lfirst_node(TargetEntry, entry)->resname));
		division->shipment->sent =
			bms_add_member(division->shipment->sent, lfirst_node(TargetEntry, entry)->resno);
	}
	return columns;
}

static Rel *
optimize_for(const Cluster *cluster, Rel *rel, List *output, const char **refusal)
{
	OptimizerSetup setup = {
		.estimate_table = table_estimate_scan,
		.most_width = cluster_most_width(cluster),
		.slice_target = drill_settings.slice_target,
		.broadcast_threshold = drill_settings.broadcast_threshold,
	};

	return optimize(rel, output, &setup, refusal);
}

/* Column numbers need only be unique in a plan, but a folded function may be inside another's. */
static void
begin_plan(void)
{
	if (!constant_is_folding())
		column_numbering_reset();
}

static bool
uploads_pay(const Gathered *gathered)
{
	double free_rows = gathered->reasons == NIL ? ALWAYS_UPLOADED_ROWS : 0;

	if (gathered->uploads == NIL)
		return true;
	return gathered->combines && gathered->uploaded_rows <= Max(free_rows, gathered->pulled_rows);
}

/* A CTE runs once.  So workers may have it only if they have all its readers, and run once too. */
static Bitmapset *
ctes_to_keep(const PlanWalk *walk, const Plan *top)
{
	Bitmapset *kept = NULL;
	ListCell *cell;
	ListCell *other;

	foreach (cell, walk->gathered.cte_scans)
	{
		int id = lfirst_node(CteScan, cell)->ctePlanId;
		int readers = 0;
		bool is_inside = bms_is_empty(top->extParam);

		foreach (other, walk->gathered.cte_scans)
			readers += lfirst_node(CteScan, other)->ctePlanId == id;
		foreach (other, walk->gathered.init_plans)
			is_inside |= lfirst_node(SubPlan, other)->plan_id == id;
		if (!is_inside || readers < walk->statement->cte_readers[id])
			kept = bms_add_member(kept, id);
	}
	return kept;
}

static Division *
divide(Translation *translation, const Plan *plan, const Demand *demand)
{
	Division *division = palloc0(sizeof(Division));
	Gathered *gathered = &translation->walk->gathered;

	division->translation = translation;
	division->shipment = palloc0(sizeof(Shipment));
	division->stream = walk_node(translation, plan, demand->needed);
	if (!division->stream)
		return NULL;

	divide_conditions(division);
	divide_targets(division, plan->targetlist, demand->needed);
	division->varno = INDEX_VAR;
	division->shipment->kept_conditions =
		(List *) over_received((Node *) division->shipment->kept_conditions, division);
	if (division->failed)
		return NULL;

	if (gathered->scans > 0 && uploads_pay(gathered))
		return division;
	if (gathered->reasons != NIL)
		return translation_refuse(translation, "%s", (char *) linitial(gathered->reasons));
	return translation_refuse(translation, "rows that are not worth sending to the workers");
}

Shipment *
shipment_create(const Statement *statement, const Plan *plan, const Demand *demand,
				const char **refusal)
{
	PlanWalk walk = {.statement = statement};
	Translation translation = {.walk = &walk};
	Division *division;
	Bitmapset *kept = NULL;
	Shipment *shipment;

	walk.bindings = palloc0(list_length(statement->planned->paramExecTypes) * sizeof(Scalar *));
	do
	{
		begin_plan();
		walk.gathered = (Gathered){0};
		walk.kept_ctes = bms_join(walk.kept_ctes, kept);
		translation.environment = plan_environment_create();
		division = divide(&translation, plan, demand);
		if (!division)
		{
			*refusal = translation.refusal;
			return NULL;
		}
		kept = ctes_to_keep(&walk, plan);
	} while (kept);

	shipment = division->shipment;
	shipment->output = compute_values(division);
	if (demand->most_rows >= 0 && shipment->kept_conditions == NIL)
		limit_stream(division->stream, NULL, scalar_int8(demand->most_rows));
	else if (demand->ordered)
		order_enforce(division->stream);

	shipment->environment = translation.environment;
	shipment->gathered = walk.gathered;
	shipment->root =
		optimize_for(walk.gathered.cluster, division->stream->rel, shipment->output, refusal);
	return shipment->root ? shipment : NULL;
}

static Shipment *
ship_lone_scan(Shipment *shipment, Rel *scan, Oid server, Oid user)
{
	const char *refusal;

	shipment->environment = plan_environment_create();
	shipment->gathered.cluster = cluster_get(server, user);
	shipment->output = list_copy(scan->defined);
	shipment->root = optimize_for(shipment->gathered.cluster, scan, shipment->output, &refusal);
	return shipment;
}

Shipment *
shipment_of_records(const FileSource *files)
{
	Shipment *shipment = palloc0(sizeof(Shipment));

	shipment->received = list_make1(
		makeTargetEntry(&makeVar(1, 1, JSONBOID, -1, InvalidOid, 0)->xpr, 1, NULL, false));
	shipment->sent = bms_make_singleton(1);
	begin_plan();
	return ship_lone_scan(shipment, scan_create_records(files, true), files->server, files->user);
}

Shipment *
shipment_of_table(Relation table, Oid user, const Bitmapset *attributes)
{
	Shipment *shipment = palloc0(sizeof(Shipment));
	TupleDesc description = RelationGetDescr(table);
	Rel *scan;

	for (int i = 0; i < description->natts; i++)
	{
		const FormData_pg_attribute *attribute = TupleDescAttr(description, i);
		Var *var = makeVar(1, attribute->attnum, attribute->atttypid, attribute->atttypmod,
						   attribute->attcollation, 0);

		shipment->received =
			lappend(shipment->received, makeTargetEntry(&var->xpr, attribute->attnum, NULL, false));
		if (!attribute->attisdropped && bms_is_member(attribute->attnum, attributes))
			shipment->sent = bms_add_member(shipment->sent, attribute->attnum);
	}

	begin_plan();
	scan = scan_create(RelationGetRelid(table), user, shipment->sent);
	return ship_lone_scan(shipment, scan, GetForeignTable(RelationGetRelid(table))->serverid, user);
}
