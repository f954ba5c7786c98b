/*
 * table_reader.c
 *		Reads all rows of one foreign table, for a plain Foreign Scan and for ANALYZE.
 */
#include "postgres.h"

#include "utils/rel.h"

#include "execute/explain.h"
#include "execute/row_source.h"
#include "execute/table_reader.h"

struct TableReader
{
	QueryPlan *plan;
	RowSource *source;
};

static TableReader *
reader_create(const Shipment *shipment, const char *statement)
{
	TableReader *reader = palloc(sizeof(TableReader));

	reader->plan = foreman_plan(shipment->root, shipment->gathered.cluster);
	reader->plan->statement = statement;
	reader->source = row_source_create(shipment, reader->plan);
	return reader;
}

TableReader *
table_reader_begin(Relation table, Oid user, const Bitmapset *attributes, const char *statement)
{
	return reader_create(shipment_of_table(table, user, attributes), statement);
}

TableReader *
table_reader_begin_records(const FileSource *files)
{
	return reader_create(shipment_of_records(files), "drill.read");
}

bool
table_reader_next(TableReader *reader, Datum *values, bool *nulls)
{
	if (!row_source_is_started(reader->source))
		row_source_start(reader->source, (ExecutionSetup){0});
	return row_source_next(reader->source, values, nulls);
}

void
table_reader_rescan(TableReader *reader)
{
	row_source_stop(reader->source);
}

void
table_reader_explain(TableReader *reader, ExplainState *explain)
{
	explain_fragments(reader->plan, false, explain);
}

void
table_reader_end(TableReader *reader)
{
	row_source_stop(reader->source);
}
