/*
 * analyze.c
 *		Samples a table's rows for ANALYZE.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "commands/vacuum.h"
#include "common/pg_prng.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "catalog/table.h"
#include "compat/version.h"
#include "execute/table_reader.h"
#include "fdw/callbacks.h"

static Bitmapset *
live_attributes(TupleDesc descriptor)
{
	Bitmapset *attributes = NULL;

	for (int i = 0; i < descriptor->natts; i++)
		if (!compat_column_is_absent(TupleDescAttr(descriptor, i)))
			attributes = bms_add_member(attributes, i + 1);
	return attributes;
}

/* Another database's snapshot lasts as long as the context, and a parent may have many members. */
static TableReader *
begin_reading(Relation table, MemoryContext context)
{
	MemoryContext caller = MemoryContextSwitchTo(context);
	TableReader *reader =
		table_reader_begin(table, table->rd_rel->relowner, live_attributes(RelationGetDescr(table)),
						   psprintf("ANALYZE %s", RelationGetRelationName(table)));

	MemoryContextSwitchTo(caller);
	return reader;
}

/* Once the sample is full, row n replaces a random one of it with probability wanted / n. */
static int
sample_rows(Relation table, int log_level, HeapTuple *sample, int wanted, double *total_rows,
			double *dead_rows)
{
	TupleDesc descriptor = RelationGetDescr(table);
	MemoryContext reading =
		AllocSetContextCreate(CurrentMemoryContext, "drill sample", ALLOCSET_DEFAULT_SIZES);
	TableReader *reader = begin_reading(table, reading);
	Datum *values = palloc(descriptor->natts * sizeof(Datum));
	bool *nulls = palloc(descriptor->natts * sizeof(bool));
	uint64 seen = 0;

	for (; table_reader_next(reader, values, nulls); seen++)
	{
		bool is_full = seen >= (uint64) wanted;
		uint64 place = is_full ? pg_prng_uint64_range(&pg_global_prng_state, 0, seen) : seen;

		if (place >= (uint64) wanted)
			continue;
		compat_analysis_delay_point();
		if (is_full)
			heap_freetuple(sample[place]);
		sample[place] = heap_form_tuple(descriptor, values, nulls);
	}
	table_reader_end(reader);
	MemoryContextDelete(reading);

	*total_rows = (double) seen;
	*dead_rows = 0;
	ereport(log_level,
			errmsg("\"%s\": table contains %.0f rows; %d rows in sample",
				   RelationGetRelationName(table), *total_rows, (int) Min(seen, (uint64) wanted)));
	return (int) Min(seen, (uint64) wanted);
}

static bool
prepare_analysis(Relation table, AcquireSampleRowsFunc *sampler, BlockNumber *pages)
{
	double bytes = table_estimate(RelationGetRelid(table), table->rd_rel->relowner)->bytes;

	*pages = (BlockNumber) Min(floor(bytes / BLCKSZ) + 1, MaxBlockNumber);
	*sampler = sample_rows;
	return true;
}

void
analyze_set_callbacks(FdwRoutine *routine)
{
	routine->AnalyzeForeignTable = prepare_analysis;
}
