/*
 * explain.h
 *		Lists a shipped plan's fragments and operators in EXPLAIN, numbered as Drill does.
 */
#ifndef DRILL_EXPLAIN_H
#define DRILL_EXPLAIN_H

#include "compat/version.h"
#include "foreman/foreman.h"

/* With has_run, it adds the totals of the executions that have ended. */
extern void explain_fragments(const QueryPlan *plan, bool has_run, ExplainState *explain);

#endif
