/*
 * row_source.c
 *		Runs a Shipment, and hands out its rows one at a time, as Datums.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"

#include "execute/row_source.h"
#include "foreman/snapshots.h"
#include "plan/datum.h"
#include "translate/environment.h"

/* Rows are converted a column at a time, in runs that stay in the cache. */
#define RUN_ROWS 128

typedef struct ReceivedColumn
{
	int position; /* in the row, from 0 */
	DatumReader *reader;
	Datum values[RUN_ROWS];
	bool nulls[RUN_ROWS];
} ReceivedColumn;

struct RowSource
{
	const Shipment *shipment;
	QueryPlan *plan;
	MemoryContext execution_memory;
	MemoryContext run_memory;

	ExecutionSetup setup;
	bool is_started;
	Execution *execution; /* null once the rows have ended */

	Batch batch;
	uint32 converted; /* rows of the batch */
	uint32 run_rows;
	uint32 next_in_run;

	int width;
	int column_count;
	ReceivedColumn *columns;
};

const char *
row_source_statement(const EState *executor)
{
	const PlannedStmt *planned = executor->es_plannedstmt;
	const char *text = executor->es_sourceText ? executor->es_sourceText : "";
	const char *start = text + strnlen(text, Max(planned->stmt_location, 0));

	if (planned->stmt_location >= 0 && planned->stmt_len > 0)
		start = pnstrdup(start, planned->stmt_len);
	return start + strspn(start, " \t\r\n");
}

RowSource *
row_source_create(const Shipment *shipment, QueryPlan *plan)
{
	RowSource *source = palloc0(sizeof(RowSource));
	ReceivedColumn *column;

	source->shipment = shipment;
	source->plan = plan;
	snapshots_enlist(plan);
	source->execution_memory =
		AllocSetContextCreate(CurrentMemoryContext, "drill execution", ALLOCSET_DEFAULT_SIZES);
	source->run_memory = AllocSetContextCreate(CurrentMemoryContext, "drill rows", 256 * 1024,
											   ALLOCSET_DEFAULT_INITSIZE, ALLOCSET_DEFAULT_MAXSIZE);
	source->width = list_length(shipment->received);
	source->columns = palloc(bms_num_members(shipment->sent) * sizeof(ReceivedColumn));

	for_each_item (TargetEntry, entry, shipment->received)
	{
		const Node *expression = (Node *) entry->expr;
		const Column *output;

		if (!bms_is_member(entry_index + 1, shipment->sent))
			continue;
		output = list_nth(shipment->output, source->column_count);
		column = &source->columns[source->column_count++];
		column->position = entry_index;
		column->reader =
			datum_reader_create(output->type, exprType(expression), exprTypmod(expression));
	}
	return source;
}

void
row_source_start(RowSource *source, ExecutionSetup setup)
{
	MemoryContext caller = MemoryContextSwitchTo(source->execution_memory);

	source->setup = setup;
	source->setup.environment = plan_environment_encode(source->shipment->environment);
	source->execution = foreman_start(source->plan, &source->setup);
	source->is_started = true;
	MemoryContextSwitchTo(caller);
}

bool
row_source_is_started(const RowSource *source)
{
	return source->is_started;
}

static void
end_execution(RowSource *source)
{
	Execution *execution = source->execution;

	source->execution = NULL;
	source->batch.rows = source->converted = 0;
	if (execution)
		foreman_end(execution);
	MemoryContextReset(source->execution_memory);
}

static bool
convert_run(RowSource *source)
{
	MemoryContext caller;

	if (source->converted == source->batch.rows)
	{
		if (!source->execution || !foreman_next(source->execution, &source->batch))
		{
			end_execution(source);
			return false;
		}
		source->converted = 0;
	}

	source->run_rows = Min(RUN_ROWS, source->batch.rows - source->converted);
	source->next_in_run = 0;
	MemoryContextReset(source->run_memory);
	caller = MemoryContextSwitchTo(source->run_memory);
	for (int i = 0; i < source->column_count; i++)
		datum_reader_convert(source->columns[i].reader, &source->batch.columns[i],
							 source->converted, source->run_rows, source->columns[i].values,
							 source->columns[i].nulls);
	MemoryContextSwitchTo(caller);
	source->converted += source->run_rows;
	return true;
}

bool
row_source_next(RowSource *source, Datum *values, bool *nulls)
{
	uint32 row;

	if (source->next_in_run == source->run_rows && !convert_run(source))
		return false;

	row = source->next_in_run++;
	if (source->column_count < source->width)
		memset(nulls, true, source->width);
	for (int i = 0; i < source->column_count; i++)
	{
		const ReceivedColumn *column = &source->columns[i];

		values[column->position] = column->values[row];
		nulls[column->position] = column->nulls[row];
	}
	return true;
}

void
row_source_stop(RowSource *source)
{
	end_execution(source);
	source->is_started = false;
	source->run_rows = source->next_in_run = 0;
}
