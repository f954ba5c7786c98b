/*
 * snapshots.h
 *		Gives all of a statement's scans of another database one snapshot of it.
 *
 * A worker holds the snapshot from the first scan to the statement's end, for
 * all shipped parts of the plan and however often each runs.
 */
#ifndef DRILL_SNAPSHOTS_H
#define DRILL_SNAPSHOTS_H

#include "foreman/foreman.h"

/* The current memory context stands for the statement.  Call it before any of its plans runs. */
extern void snapshots_enlist(QueryPlan *plan);

/*
 * Sets scan.database in the plan's scans of other databases, in the current
 * memory context.  A rerun is an execution's further attempt after a loss.
 */
extern void snapshots_attach(QueryPlan *plan, bool is_rerun);

#endif
