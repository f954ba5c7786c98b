/*
 * statement.h
 *		Facts about one execution of a whole planned statement.
 */
#ifndef DRILL_STATEMENT_H
#define DRILL_STATEMENT_H

#include "nodes/params.h"
#include "nodes/parsenodes.h"
#include "nodes/plannodes.h"

/*
 * A ForeignScan is taken for ours, and may be shipped, if its fdw_private
 * starts with this String.  It must keep all its conditions in plan.qual.
 */
#define DRILL_SCAN_MARK "drill_fdw"

typedef struct Statement
{
	const PlannedStmt *planned;
	ParamListInfo parameters;
	bool lacks_parameters; /* it is only explained, with no values for them */

	/* By the number of an executor parameter: the init plan that sets it, and its uses. */
	SubPlan **setters;
	int *parameter_uses;

	/* By plan_id: how many CteScans read it, and whether it reads our tables. */
	int *cte_readers;
	bool *subplan_reads_files;

	Bitmapset *rechecked; /* range table entries whose rows EvalPlanQual may put back */
	bool has_barriers;	  /* a security barrier view */
} Statement;

/* Costs almost nothing for a statement with no foreign table and no function in FROM. */
extern bool statement_names_our_table(const PlannedStmt *planned);

extern Statement *statement_analyze(const PlannedStmt *planned, ParamListInfo parameters,
									int flags);

extern bool statement_entry_has_policies(const PlannedStmt *planned, const RangeTblEntry *entry);

/* Whether a security barrier view or row security keeps some rows from the role. */
extern bool statement_hides_rows(const PlannedStmt *planned);

extern Plan *statement_subplan(const Statement *statement, int plan_id);
extern RangeTblEntry *statement_relation(const Statement *statement, const Plan *scan);

/* The one expression of a FunctionScan that has no ordinality, or else a null pointer. */
extern const Node *plan_scanned_call(const Plan *plan);

/* Of one of our tables, or of drill.read with constant arguments. */
extern bool plan_is_file_scan(const Plan *plan);

/* Through inputs, CTEs and subplans.  An init plan gives a mere value, so it does not count. */
extern bool statement_plan_reads_files(const Statement *statement, const Plan *plan);
extern bool statement_expression_reads_files(const Statement *statement, const void *expression);

/* Whether the subtree must stay as it is, because it locks, changes or rechecks rows, or recurses. */
extern bool statement_plan_is_pinned(const Statement *statement, const Plan *plan);

#endif
