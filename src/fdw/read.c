/*
 * read.c
 *		drill.read: the records of some files as jsonb, with no table.
 *
 * A call with constant arguments is normally shipped as a scan, and this runs
 * only the others.
 */
#include "postgres.h"

#include "funcapi.h"
#include "nodes/supportnodes.h"

#include "catalog/arguments.h"
#include "catalog/table.h"
#include "execute/table_reader.h"

PG_FUNCTION_INFO_V1(drill_read);
PG_FUNCTION_INFO_V1(drill_read_support);

Datum
drill_read(PG_FUNCTION_ARGS)
{
	bool is_first = SRF_IS_FIRSTCALL();
	FuncCallContext *call = is_first ? SRF_FIRSTCALL_INIT() : SRF_PERCALL_SETUP();
	Datum record;
	bool is_null;

	if (is_first)
	{
		MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);
		FileSource *source = palloc(sizeof *source);

		*source = arguments_source(fcinfo->args);
		call->user_fctx = table_reader_begin_records(source);
		MemoryContextSwitchTo(caller);
	}
	if (!table_reader_next(call->user_fctx, &record, &is_null))
		SRF_RETURN_DONE(call);
	if (is_null)
		SRF_RETURN_NEXT_NULL(call);
	SRF_RETURN_NEXT(call, record);
}

/* Being asked also loads this library in time to ship a connection's first query. */
Datum
drill_read_support(PG_FUNCTION_ARGS)
{
	SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestRows) || !request->node ||
		!arguments_is_constant_read(request->node))
		PG_RETURN_POINTER(NULL);
	request->rows = table_estimate_records(arguments_source_of_read(request->node))->rows;
	PG_RETURN_POINTER(request);
}
