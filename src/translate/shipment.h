/*
 * shipment.h
 *		A subtree of PostgreSQL's plan, translated and optimized for the workers.
 */
#ifndef DRILL_SHIPMENT_H
#define DRILL_SHIPMENT_H

#include "utils/relcache.h"

#include "translate/walk.h"

typedef struct Shipment
{
	Rel *root;
	List *output; /* its Columns */
	struct PlanEnvironment *environment;
	Gathered gathered;

	/*
	 * The row that the backend receives, as TargetEntries in the terms of
	 * "source", which is the top node below any sorts and limits.
	 *  Workers send the values at the positions in "sent",
	 * which count from 1; nobody looks at the others.
	 */
	const Plan *source;
	List *received;
	Bitmapset *sent;

	/*
	 * What is left of that node for PostgreSQL, with Vars for the received
	 * row: conditions use INDEX_VAR, and targets OUTER_VAR.  If there are no
	 * targets, the received row is the node's output.
	 */
	List *kept_conditions;
	List *kept_targets;
} Shipment;

/* What the node above wants of a subtree. */
typedef struct Demand
{
	const Bitmapset *needed; /* positions in its target list */
	bool ordered;			 /* the order that it promises */
	int64 most_rows;		 /* or -1 for all */
} Demand;

/* Null if the subtree's top node is better left to PostgreSQL; *refusal then says why. */
extern Shipment *shipment_create(const Statement *statement, const Plan *plan, const Demand *demand,
								 const char **refusal);

/* All rows of one table.  It has a TargetEntry for each attribute, and sends those given. */
extern Shipment *shipment_of_table(Relation table, Oid user, const Bitmapset *attributes);

/* The same for drill.read, whose one attribute is the record. */
extern Shipment *shipment_of_records(const struct FileSource *files);

#endif
