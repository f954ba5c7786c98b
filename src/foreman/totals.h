/*
 * totals.h
 *		Adds up operators' profiles, for EXPLAIN ANALYZE.
 */
#ifndef DRILL_TOTALS_H
#define DRILL_TOTALS_H

#include "foreman/foreman.h"
#include "proto/control.pb-c.h"

/* For a fragment in the backend, whose two operators pass the same rows. */
extern void totals_add_rows(MajorFragment *fragment, uint64 rows);

/* False if the status names what the plan does not have. */
extern bool totals_add_status(QueryPlan *plan, const Drill__FragmentStatus *status);

#endif
