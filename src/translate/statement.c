/*
 * statement.c
 *		Facts about one execution of a whole planned statement.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "parser/parsetree.h"
#include "utils/rls.h"

#include "catalog/arguments.h"
#include "catalog/table.h"
#include "compat/version.h"
#include "plan/each.h"
#include "translate/plan_node.h"
#include "translate/statement.h"

Plan *
statement_subplan(const Statement *statement, int plan_id)
{
	return list_nth(statement->planned->subplans, plan_id - 1);
}

RangeTblEntry *
statement_relation(const Statement *statement, const Plan *scan)
{
	return rt_fetch(plan_node_relation(scan), statement->planned->rtable);
}

const Node *
plan_scanned_call(const Plan *plan)
{
	const FunctionScan *scan = (const FunctionScan *) plan;

	if (!IsA(plan, FunctionScan) || scan->funcordinality || list_length(scan->functions) != 1)
		return NULL;
	return linitial_node(RangeTblFunction, scan->functions)->funcexpr;
}

bool
plan_is_file_scan(const Plan *plan)
{
	const Node *mark;

	if (plan_scanned_call(plan))
		return arguments_is_constant_read(plan_scanned_call(plan));

	if (!IsA(plan, ForeignScan))
		return false;
	mark = (const Node *) ((const ForeignScan *) plan)->fdw_private;
	if (!mark || !IsA(mark, List))
		return false;
	mark = linitial((const List *) mark);
	return mark && IsA(mark, String) && strcmp(strVal(mark), DRILL_SCAN_MARK) == 0;
}

static bool
any_subplan_reads_files(const Statement *statement, const List *references)
{
	ListCell *cell;

	foreach (cell, references)
		if (IsA(lfirst(cell), SubPlan) &&
			statement->subplan_reads_files[((SubPlan *) lfirst(cell))->plan_id])
			return true;
	return false;
}

bool
statement_expression_reads_files(const Statement *statement, const void *expression)
{
	return any_subplan_reads_files(statement, expression_references(expression));
}

bool
statement_plan_reads_files(const Statement *statement, const Plan *plan)
{
	check_stack_depth();
	if (plan_is_file_scan(plan))
		return true;
	if (IsA(plan, CteScan) && statement->subplan_reads_files[((const CteScan *) plan)->ctePlanId])
		return true;

	/* A SELECT with no FROM is nothing but its init plans. */
	if (IsA(plan, Result) && !plan->lefttree && any_subplan_reads_files(statement, plan->initPlan))
		return true;

	for_each_item (Plan, input, plan_node_inputs(plan))
		if (statement_plan_reads_files(statement, input))
			return true;
	return statement_expression_reads_files(statement, plan_node_expressions(plan));
}

bool
statement_plan_is_pinned(const Statement *statement, const Plan *plan)
{
	check_stack_depth();
	if (IsA(plan, LockRows) || IsA(plan, ModifyTable) || IsA(plan, WorkTableScan) ||
		bms_is_member((int) plan_node_relation(plan), statement->rechecked))
		return true;
	for_each_item (Plan, input, plan_node_inputs(plan))
		if (statement_plan_is_pinned(statement, input))
			return true;
	return false;
}

static void
count_uses(Statement *statement, const Plan *plan)
{
	ListCell *cell;
	ListCell *parameter;

	check_stack_depth();
	for_each_item (SubPlan, init, plan->initPlan)
		foreach (parameter, init->setParam)
			statement->setters[lfirst_int(parameter)] = init;
	foreach (cell, expression_references(plan_node_expressions(plan)))
		if (IsA(lfirst(cell), Param))
			statement->parameter_uses[((Param *) lfirst(cell))->paramid]++;
	if (IsA(plan, CteScan))
		statement->cte_readers[((const CteScan *) plan)->ctePlanId]++;
	for_each_item (Plan, input, plan_node_inputs(plan))
		count_uses(statement, input);
}

static bool
has_file_scan(const List *plans)
{
	check_stack_depth();
	for_each_item (Plan, input, plans)
		if (input && (plan_is_file_scan(input) || has_file_scan(plan_node_inputs(input))))
			return true;
	return false;
}

bool
statement_names_our_table(const PlannedStmt *planned)
{
	bool has_function = false;

	for_each_item (RangeTblEntry, entry, planned->rtable)
	{
		if (entry->relkind == RELKIND_FOREIGN_TABLE && table_is_ours(entry->relid))
			return true;
		has_function |= entry->rtekind == RTE_FUNCTION;
	}
	return has_function &&
		   (has_file_scan(list_make1(planned->planTree)) || has_file_scan(planned->subplans));
}

bool
statement_entry_has_policies(const PlannedStmt *planned, const RangeTblEntry *entry)
{
	return entry->rtekind == RTE_RELATION &&
		   check_enable_rls(entry->relid, compat_view_owner(planned, entry), true) == RLS_ENABLED;
}

bool
statement_hides_rows(const PlannedStmt *planned)
{
	for_each_item (RangeTblEntry, entry, planned->rtable)
		if (entry->security_barrier || statement_entry_has_policies(planned, entry))
			return true;
	return false;
}

Statement *
statement_analyze(const PlannedStmt *planned, ParamListInfo parameters, int flags)
{
	int parameter_count = list_length(planned->paramExecTypes);
	int subplan_count = list_length(planned->subplans);
	Statement *statement;
	ListCell *cell;

	statement = palloc0(sizeof(Statement));
	statement->planned = planned;
	statement->parameters = parameters;
	statement->lacks_parameters = (flags & COMPAT_EXPLAIN_GENERIC) != 0;
	statement->setters = palloc0(parameter_count * sizeof(SubPlan *));
	statement->parameter_uses = palloc0(parameter_count * sizeof(int));
	statement->cte_readers = palloc0((subplan_count + 1) * sizeof(int));
	statement->subplan_reads_files = palloc0((subplan_count + 1) * sizeof(bool));

	/* A subplan is numbered after all those that it uses.  Unused ones are null. */
	for (int id = 1; id <= subplan_count; id++)
	{
		const Plan *plan = statement_subplan(statement, id);

		if (!plan)
			continue;
		count_uses(statement, plan);
		statement->subplan_reads_files[id] = statement_plan_reads_files(statement, plan);
	}
	count_uses(statement, planned->planTree);

	for_each_item (PlanRowMark, mark, planned->rowMarks)
		statement->rechecked = bms_add_member(statement->rechecked, (int) mark->rti);
	foreach (cell, planned->resultRelations)
		statement->rechecked = bms_add_member(statement->rechecked, lfirst_int(cell));
	for_each_item (RangeTblEntry, entry, planned->rtable)
		statement->has_barriers |= entry->security_barrier;
	return statement;
}
