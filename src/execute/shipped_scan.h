/*
 * shipped_scan.h
 *		The executor node that stands in for a shipped subtree.
 */
#ifndef DRILL_SHIPPED_SCAN_H
#define DRILL_SHIPPED_SCAN_H

#include "nodes/execnodes.h"

#include "translate/shipment.h"

/*
 * A CustomScan with the costs and outputs of "replaced", and no init plans.
 * uploads has the plan to run for each of the shipment's, and reasons tells
 * EXPLAIN what was kept in PostgreSQL.  The result is for one execution: it
 * cannot be copied.
 */
extern Plan *shipped_scan_create(const Plan *replaced, const Shipment *shipment, List *uploads,
								 List *reasons);

bool is_shipped_scan(const PlanState *node);

#endif
