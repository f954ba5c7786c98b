/*
 * estimate.c
 *		Asks workers for the size and values of tables, and keeps that for a moment.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_statistic.h"
#include "miscadmin.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "catalog/placement.h"
#include "catalog/table.h"

/*
 * Asking costs as much as running a small query.  Estimates only steer plans,
 * so the statements of the next moment use the same ones.
 */
#define FRESH_MILLISECONDS 1000

typedef struct KnownTable
{
	Oid relation;	   /* invalid once the table has been altered */
	Oid user;		   /* another's credentials may show other data, or none */
	TimestampTz asked; /* the start of that statement */
	TableEstimate estimate;
	struct KnownTable *next;
	ColumnEstimate columns[FLEXIBLE_ARRAY_MEMBER];
} KnownTable;

static KnownTable *known_tables;

/* The running statement may still point to the estimate, so it is not freed yet. */
static void
forget_table(Datum unused, Oid relation)
{
	for (KnownTable *table = known_tables; table; table = table->next)
		if (!OidIsValid(relation) || table->relation == relation)
			table->relation = InvalidOid;
}

static bool
is_fresh(const KnownTable *table)
{
	TimestampTz now = GetCurrentStatementStartTimestamp();

	return table->asked <= now &&
		   !TimestampDifferenceExceeds(table->asked, now, FRESH_MILLISECONDS);
}

static void
free_old_tables(void)
{
	for (KnownTable **link = &known_tables; *link;)
	{
		KnownTable *table = *link;

		if (is_fresh(table))
			link = &table->next;
		else
		{
			*link = table->next;
			pfree(table);
		}
	}
}

static KnownTable *
remember_table(Oid relation, Oid user, const TableEstimate *estimate, size_t column_count)
{
	static bool is_watching;
	size_t size = column_count * sizeof(ColumnEstimate);
	KnownTable *table = MemoryContextAlloc(TopMemoryContext, sizeof *table + size);

	if (!is_watching)
		CacheRegisterRelcacheCallback(forget_table, (Datum) 0);
	is_watching = true;
	free_old_tables();
	*table =
		(KnownTable){relation, user, GetCurrentStatementStartTimestamp(), *estimate, known_tables};
	table->estimate.columns = memcpy(table->columns, estimate->columns, size);
	return known_tables = table;
}

const TableEstimate *
table_known_estimate(Oid relation, Oid user)
{
	user = OidIsValid(user) ? user : GetUserId();
	for (KnownTable *table = known_tables; table; table = table->next)
		if (table->relation == relation && table->user == user && is_fresh(table))
			return &table->estimate;
	return NULL;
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
ask_worker(const FileSource *source, Oid relation, size_t *column_count)
{
	Drill__Scan scan = DRILL__SCAN__INIT;
	const Drill__InspectReply *reply;
	TableEstimate estimate;

	source_describe(source, &scan);
	scan.columns = source_columns(relation, column_count);
	scan.n_columns = *column_count;
	reply = source_inspect(source, DRILL__INSPECT_KIND__ESTIMATE, &scan, NULL);
	if (reply->n_facts != scan.n_columns)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("a worker described the wrong columns of \"%s\"", source_text(scan.path)));

	estimate = (TableEstimate){
		.rows = Max(figure(true, reply->rows), 0),
		.bytes = Max(figure(true, reply->bytes), 0),
		.columns = palloc(reply->n_facts * sizeof(ColumnEstimate)),
		.is_local = placement_is_local(placement_of(source->options)),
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
	const TableEstimate *known = table_known_estimate(relation, user);
	FileSource source;
	TableEstimate estimate;
	size_t column_count;

	if (known)
		return known;
	source = source_of_table(relation, user);
	estimate = ask_worker(&source, relation, &column_count);
	return &remember_table(relation, source.user, &estimate, column_count)->estimate;
}

const TableEstimate *
table_estimate_records(const FileSource *source)
{
	TableEstimate *estimate = palloc(sizeof *estimate);
	size_t column_count;

	*estimate = ask_worker(source, InvalidOid, &column_count);
	return estimate;
}

const TableEstimate *
table_estimate_scan(const Rel *scan)
{
	if (scan->scan.files)
		return table_estimate_records(scan->scan.files);
	return table_estimate(scan->scan.relation, scan->scan.user);
}
