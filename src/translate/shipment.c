/*
 * shipment.c
 *		A subtree of PostgreSQL's plan, translated and optimized for the workers.
 */
#include "postgres.h"

#include "foreign/foreign.h"
#include "nodes/makefuncs.h"
#include "utils/rel.h"

#include "catalog/table.h"
#include "optimize/optimize.h"
#include "settings.h"
#include "translate/constant.h"
#include "translate/division.h"
#include "translate/environment.h"
#include "translate/order.h"
#include "translate/shipment.h"

/* So few heap rows cost less to send than a wrong estimate of the files could. */
#define ALWAYS_UPLOADED_ROWS 100000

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

	foreach (cell, walk->gathered.cte_scans)
	{
		int id = lfirst_node(CteScan, cell)->ctePlanId;
		int readers = 0;
		bool is_inside = bms_is_empty(top->extParam);

		for_each_item (CteScan, reader, walk->gathered.cte_scans)
			readers += reader->ctePlanId == id;
		for_each_item (SubPlan, init, walk->gathered.init_plans)
			is_inside |= init->plan_id == id;
		if (!is_inside || readers < walk->statement->cte_readers[id])
			kept = bms_add_member(kept, id);
	}
	return kept;
}

static Stream *
translate_if_it_pays(Translation *translation, const Plan *plan, const Demand *demand,
					 Shipment *shipment)
{
	const Gathered *gathered = &translation->walk->gathered;
	Stream *stream = division_translate(translation, plan, demand->needed, shipment);

	if (stream && gathered->scans > 0 && uploads_pay(gathered))
		return stream;
	if (gathered->reasons != NIL)
		return translation_refuse(translation, "%s", (char *) linitial(gathered->reasons));
	return translation_refuse(translation, "rows that are not worth sending to the workers");
}

/* Its root is null if it was the optimizer that refused. */
static Shipment *
attempt(const Statement *statement, const Plan *plan, const Demand *demand,
		const char *keeps_subqueries, const char **refusal)
{
	PlanWalk walk = {.statement = statement, .keeps_subqueries = keeps_subqueries};
	Translation translation = {.walk = &walk};
	Bitmapset *kept = NULL;
	Shipment *shipment;
	Stream *stream;

	walk.bindings = palloc0(list_length(statement->planned->paramExecTypes) * sizeof(Scalar *));
	do
	{
		begin_plan();
		walk.gathered = (Gathered){0};
		walk.kept_ctes = bms_join(walk.kept_ctes, kept);
		shipment = palloc0(sizeof(Shipment));
		shipment->environment = translation.environment = plan_environment_create();
		stream = translate_if_it_pays(&translation, plan, demand, shipment);
		if (!stream)
		{
			*refusal = translation.refusal;
			return NULL;
		}
		kept = ctes_to_keep(&walk, plan);
	} while (kept);

	if (demand->most_rows >= 0 && shipment->kept_conditions == NIL)
		limit_stream(stream, NULL, scalar_int8(demand->most_rows));
	else if (demand->ordered)
		order_enforce(stream);

	shipment->gathered = walk.gathered;
	shipment->root = optimize_for(walk.gathered.cluster, stream->rel, shipment->output, refusal);
	return shipment;
}

Shipment *
shipment_create(const Statement *statement, const Plan *plan, const Demand *demand,
				const char **refusal)
{
	Shipment *shipment = attempt(statement, plan, demand, NULL, refusal);

	if (shipment && !shipment->root)
		shipment = attempt(statement, plan, demand, *refusal, refusal);
	return shipment && shipment->root ? shipment : NULL;
}

static Shipment *
ship_lone_scan(Shipment *shipment, Rel *scan, Oid server, Oid user)
{
	const char *refusal;

	shipment->environment = plan_environment_create();
	shipment->gathered.cluster = cluster_get(server, user);
	shipment->root = optimize_for(shipment->gathered.cluster, scan, shipment->output, &refusal);
	return shipment;
}

Shipment *
shipment_of_records(const FileSource *files)
{
	Shipment *shipment = palloc0(sizeof(Shipment));
	Rel *scan;

	shipment->received = list_make1(
		makeTargetEntry(&makeVar(1, 1, JSONBOID, -1, InvalidOid, 0)->xpr, 1, NULL, false));
	shipment->sent = bms_make_singleton(1);
	begin_plan();
	scan = scan_create_records(files, true);
	shipment->output = list_copy(scan->defined);
	return ship_lone_scan(shipment, scan, files->server, files->user);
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
	scan = scan_create(RelationGetRelid(table), user, shipment->sent, &shipment->output);
	return ship_lone_scan(shipment, scan, GetForeignTable(RelationGetRelid(table))->serverid, user);
}
