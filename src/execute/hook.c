/*
 * hook.c
 *		Ships what it can of each statement, when its execution starts, and
 *		sends the rows of one that is shipped whole.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/memutils.h"

#include "compat/version.h"
#include "execute/client_rows.h"
#include "execute/hook.h"
#include "execute/rewrite.h"
#include "execute/shipped_scan.h"
#include "settings.h"

static ExecutorStart_hook_type next_start;
static ExecutorRun_hook_type next_run;

/*
 * The executor keeps the rewritten statement in its own state, and frees it
 * with that.  Others outlive it, so they see only the planned one.
 */
static void
start_shipped(QueryDesc *query, int flags)
{
	PlannedStmt *planned = query->plannedstmt;
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "drill plan", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);

	PG_TRY();
	{
		query->plannedstmt =
			rewrite_statement(statement_analyze(planned, query->params, flags), flags);
		MemoryContextSwitchTo(caller);
		next_start(query, flags);
	}
	PG_FINALLY();
	{
		query->plannedstmt = planned;
	}
	PG_END_TRY();
	MemoryContextSetParent(memory, query->estate->es_query_cxt);
}

static void
start_executor(QueryDesc *query, int flags)
{
	if (drill_settings.pushdown && statement_names_our_table(query->plannedstmt))
		start_shipped(query, flags);
	else
		next_start(query, flags);
}

static void
run_executor(COMPAT_RUN_PARAMETERS)
{
	DestReceiver *original = query->dest;
	DestReceiver *faster = is_shipped_scan(query->planstate) ? client_rows_receiver(query) : NULL;

	if (!faster)
	{
		next_run(COMPAT_RUN_ARGUMENTS);
		return;
	}
	query->dest = faster;
	PG_TRY();
	{
		next_run(COMPAT_RUN_ARGUMENTS);
	}
	PG_FINALLY();
	{
		query->dest = original;
	}
	PG_END_TRY();
	pfree(faster);
}

void
hook_install(void)
{
	next_start = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = start_executor;
	next_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = run_executor;
}
