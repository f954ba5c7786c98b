/*
 * totals.h
 *		Adds up operators' profiles, for EXPLAIN ANALYZE.
 */
#ifndef DRILL_TOTALS_H
#define DRILL_TOTALS_H

#include "foreman/foreman.h"

/* Adds the figures of the run that has just ended to the fragments' totals. */
extern void totals_add_run(QueryPlan *plan);

#endif
