/*
 * scan.c
 *		Runs a plain scan of one table, where nothing of the plan is shipped.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/rel.h"

#include "compat/version.h"
#include "execute/row_source.h"
#include "execute/table_reader.h"
#include "fdw/callbacks.h"

static void
begin_scan(ForeignScanState *node, int flags)
{
	ForeignScan *plan = (ForeignScan *) node->ss.ps.plan;
	Relation table = node->ss.ss_currentRelation;
	Oid user = compat_scan_user(node->ss.ps.state->es_plannedstmt, &plan->scan);
	Bitmapset *attributes = NULL;
	ListCell *cell;

	foreach (cell, (List *) list_nth(plan->fdw_private, SCAN_PRIVATE_ATTRIBUTES))
		if (!compat_column_is_absent(TupleDescAttr(RelationGetDescr(table), lfirst_int(cell) - 1)))
			attributes = bms_add_member(attributes, lfirst_int(cell));
	node->fdw_state =
		table_reader_begin(table, user, attributes, row_source_statement(node->ss.ps.state));
}

static TupleTableSlot *
next_row(ForeignScanState *node)
{
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);

	if (table_reader_next(node->fdw_state, slot->tts_values, slot->tts_isnull))
		ExecStoreVirtualTuple(slot);
	return slot;
}

static void
restart_scan(ForeignScanState *node)
{
	table_reader_rescan(node->fdw_state);
}

static void
end_scan(ForeignScanState *node)
{
	table_reader_end(node->fdw_state);
}

static void
explain_scan(ForeignScanState *node, ExplainState *explain)
{
	table_reader_explain(node->fdw_state, explain);
}

void
scan_set_callbacks(FdwRoutine *routine)
{
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = next_row;
	routine->ReScanForeignScan = restart_scan;
	routine->EndForeignScan = end_scan;
	routine->ExplainForeignScan = explain_scan;
}
