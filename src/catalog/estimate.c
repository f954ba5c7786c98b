/*
 * estimate.c
 *		Asks workers for the size and values of tables, and keeps that for a statement.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_statistic.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "catalog/source.h"
#include "catalog/table.h"

typedef struct KnownTable
{
	Oid relation; /* invalid once the table has been altered */
	TableEstimate estimate;
	struct KnownTable *next;
} KnownTable;

static MemoryContext known_context;
static KnownTable *known_tables;
static TimestampTz known_statement;

/* One client's statement can alter a table between two queries, as a function can. */
static void
forget_table(Datum unused, Oid relation)
{
	for (KnownTable *table = known_tables; table; table = table->next)
		if (!OidIsValid(relation) || table->relation == relation)
			table->relation = InvalidOid;
}

static void
start_statement(void)
{
	if (!known_context)
	{
		known_context =
			AllocSetContextCreate(TopMemoryContext, "drill_fdw estimates", ALLOCSET_DEFAULT_SIZES);
		CacheRegisterRelcacheCallback(forget_table, (Datum) 0);
	}
	known_tables = NULL;
	known_statement = GetCurrentStatementStartTimestamp();
	MemoryContextReset(known_context);
}

const TableEstimate *
table_known_estimate(Oid relation)
{
	if (known_statement != GetCurrentStatementStartTimestamp())
		return NULL;
	for (KnownTable *table = known_tables; table; table = table->next)
		if (table->relation == relation)
			return &table->estimate;
	return NULL;
}

static int
attribute_count(Oid relation)
{
	HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relation));
	int count;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", relation);
	count = ((Form_pg_class) GETSTRUCT(tuple))->relnatts;
	ReleaseSysCache(tuple);
	return count;
}

static double
figure(bool is_given, double value)
{
	return is_given && isfinite(value) ? value : -1;
}

static ColumnEstimate
column_estimate(const Drill__ColumnFacts *facts)
{
	return (ColumnEstimate){
		.distinct = figure(facts->has_distinct, facts->distinct),
		.null_fraction = Min(figure(facts->has_null_fraction, facts->null_fraction), 1),
		.width = figure(facts->has_width, facts->width),
		.has_range = facts->has_least && isfinite(facts->greatest - facts->least),
		.least = facts->least,
		.greatest = facts->greatest,
	};
}

/* What the files' metadata does not tell, ANALYZE may have found. */
static void
add_analyzed(Oid relation, int attribute, double rows, ColumnEstimate *column)
{
	HeapTuple tuple = SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(relation),
									  Int16GetDatum((AttrNumber) attribute), BoolGetDatum(false));
	Form_pg_statistic found;

	if (!HeapTupleIsValid(tuple))
		return;
	found = (Form_pg_statistic) GETSTRUCT(tuple);
	if (column->distinct < 0 && found->stadistinct != 0)
		column->distinct = found->stadistinct > 0 ? found->stadistinct : -found->stadistinct * rows;
	if (column->null_fraction < 0)
		column->null_fraction = found->stanullfrac;
	if (column->width < 0)
		column->width = found->stawidth;
	ReleaseSysCache(tuple);
}

/* With no relation, the one column is the record. */
static TableEstimate
ask_worker(const FileSource *source, Oid relation, MemoryContext memory)
{
	Drill__Scan scan = DRILL__SCAN__INIT;
	const Drill__InspectReply *reply;
	TableEstimate estimate;

	source_describe(source, &scan);
	scan.n_columns = OidIsValid(relation) ? attribute_count(relation) : 1;
	scan.columns = palloc(scan.n_columns * sizeof(Drill__ScanColumn *));
	for (size_t i = 0; i < scan.n_columns; i++)
		scan.columns[i] = source_describe_column(relation, (int) i + 1, NIL);
	reply = source_inspect(source, DRILL__INSPECT_KIND__ESTIMATE, &scan, NULL);
	if (reply->n_facts != scan.n_columns)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("a worker described the wrong columns of \"%s\"", source_text(scan.path)));

	estimate = (TableEstimate){
		.rows = Max(figure(true, reply->rows), 0),
		.bytes = Max(figure(true, reply->bytes), 0),
		.columns = MemoryContextAlloc(memory, reply->n_facts * sizeof(ColumnEstimate)),
	};
	for (size_t i = 0; i < reply->n_facts; i++)
	{
		estimate.columns[i] = column_estimate(reply->facts[i]);
		add_analyzed(relation, (int) i + 1, estimate.rows, &estimate.columns[i]);
	}
	return estimate;
}

const TableEstimate *
table_estimate(Oid relation, Oid user)
{
	const TableEstimate *known = table_known_estimate(relation);
	FileSource source;
	KnownTable *table;

	if (known)
		return known;
	if (known_statement != GetCurrentStatementStartTimestamp() || !known_context)
		start_statement();
	source = source_of_table(relation, user);
	table = MemoryContextAlloc(known_context, sizeof *table);
	table->estimate = ask_worker(&source, relation, known_context);
	table->relation = relation;
	table->next = known_tables;
	known_tables = table;
	return &table->estimate;
}

const TableEstimate *
table_estimate_records(const FileSource *source)
{
	TableEstimate *estimate = palloc(sizeof *estimate);

	*estimate = ask_worker(source, InvalidOid, CurrentMemoryContext);
	return estimate;
}

const TableEstimate *
table_estimate_scan(const Rel *scan)
{
	if (scan->scan.files)
		return table_estimate_records(scan->scan.files);
	return table_estimate(scan->scan.relation, scan->scan.user);
}
