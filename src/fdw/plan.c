/*
 * plan.c
 *		Plans a plain scan of one table.
 *
 * It keeps all its conditions for PostgreSQL to test.  The translator later
 * ships them with the scan, along with as much of the plan above as it can.
 */
#include "postgres.h"

#include <math.h>

#include "access/sysattr.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"

#include "catalog/table.h"
#include "compat/version.h"
#include "execute/table_reader.h"
#include "fdw/callbacks.h"
#include "fdw/statistics.h"

/* A round trip to the workers, which each rescan pays again. */
#define STARTUP_COST 25.0

static void
estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid relation)
{
	const TableEstimate *estimate = table_estimate(relation, rel->userid);

	statistics_offer_to_planner();
	rel->tuples = rint(estimate->rows);
	rel->pages = (BlockNumber) Min(ceil(estimate->bytes / BLCKSZ), MaxBlockNumber);
	rel->rows = clamp_row_est(
		rel->tuples * clauselist_selectivity(root, rel->baserestrictinfo, 0, JOIN_INNER, NULL));
}

static void
add_scan_path(PlannerInfo *root, RelOptInfo *rel, Oid relation)
{
	Cost startup = STARTUP_COST + rel->baserestrictcost.startup + rel->reltarget->cost.startup;
	Cost total = startup + rel->tuples * (cpu_tuple_cost + rel->baserestrictcost.per_tuple) +
				 rel->rows * rel->reltarget->cost.per_tuple;

	add_path(rel, &compat_scan_path(root, rel, startup, total)->path);
}

/* The plan's own target list may name every column, where that saves a projection. */
static List *
needed_attributes(const RelOptInfo *rel, List *conditions)
{
	Bitmapset *used = NULL;
	List *attributes = NIL;

	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &used);
	pull_varattnos((Node *) conditions, rel->relid, &used);
	for (int attribute = 1; attribute <= rel->max_attr; attribute++)
		if (bms_is_member(attribute - FirstLowInvalidHeapAttributeNumber, used) ||
			bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, used))
			attributes = lappend_int(attributes, attribute);
	return attributes;
}

static ForeignScan *
create_scan_plan(PlannerInfo *root, RelOptInfo *rel, Oid relation, ForeignPath *path,
				 List *target_list, List *clauses, Plan *outer_plan)
{
	List *conditions = extract_actual_clauses(clauses, false);
	List *private = list_make2(makeString(DRILL_SCAN_MARK), needed_attributes(rel, conditions));

	return make_foreignscan(target_list, conditions, rel->relid, NIL, private, NIL, NIL,
							outer_plan);
}

void
plan_set_callbacks(FdwRoutine *routine)
{
	routine->GetForeignRelSize = estimate_size;
	routine->GetForeignPaths = add_scan_path;
	routine->GetForeignPlan = create_scan_plan;
}
