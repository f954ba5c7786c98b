/*
 * handler.c
 *		The wrapper's handler and validator.
 *
 * There is no IsForeignScanParallelSafe: workers already use every core, and
 * each of PostgreSQL's parallel workers would return all the rows.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "fmgr.h"

#include "catalog/options.h"
#include "fdw/callbacks.h"

PG_FUNCTION_INFO_V1(drill_fdw_handler);
PG_FUNCTION_INFO_V1(drill_fdw_validator);

Datum
drill_fdw_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	plan_set_callbacks(routine);
	scan_set_callbacks(routine);
	analyze_set_callbacks(routine);
	import_set_callbacks(routine);
	PG_RETURN_POINTER(routine);
}

Datum
drill_fdw_validator(PG_FUNCTION_ARGS)
{
	options_validate(untransformRelOptions(PG_GETARG_DATUM(0)), PG_GETARG_OID(1));
	PG_RETURN_VOID();
}
