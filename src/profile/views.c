/*
 * views.c
 *		The rows of drill.queries, drill.fragments and drill.operators.
 */
#include "postgres.h"

#include "commands/dbcommands.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "plan/each.h"
#include "profile/profile.h"

#define MOST_COLUMNS 20

PG_FUNCTION_INFO_V1(drill_queries);
PG_FUNCTION_INFO_V1(drill_fragments);
PG_FUNCTION_INFO_V1(drill_operators);

/* Takes values in the order of the function's columns. */
typedef struct RowWriter
{
	ReturnSetInfo *result;
	int count;
	Datum values[MOST_COLUMNS];
	bool nulls[MOST_COLUMNS];
} RowWriter;

static void
put_if(RowWriter *row, bool is_known, Datum value)
{
	row->values[row->count] = value;
	row->nulls[row->count++] = !is_known;
	if (row->count == row->result->setDesc->natts)
	{
		tuplestore_putvalues(row->result->setResult, row->result->setDesc, row->values, row->nulls);
		row->count = 0;
	}
}

static void
put_int(RowWriter *row, int value)
{
	put_if(row, true, Int32GetDatum(value));
}

static void
put_bigint(RowWriter *row, uint64 value)
{
	put_if(row, true, Int64GetDatum((int64) value));
}

static void
put_text(RowWriter *row, const char *text)
{
	put_if(row, text, text ? CStringGetTextDatum(text) : 0);
}

static Datum
interval_of(int64 microseconds)
{
	Interval *interval = palloc0(sizeof *interval);

	interval->time = microseconds;
	return IntervalPGetDatum(interval);
}

static void
put_nanoseconds(RowWriter *row, uint64 nanoseconds)
{
	put_if(row, true, interval_of((int64) (nanoseconds / 1000)));
}

static void
put_metrics(RowWriter *row, const OperatorTotal *total)
{
	StringInfoData json;

	initStringInfo(&json);
	for_each_item (MetricTotal, metric, total->metrics)
	{
		appendStringInfoString(&json, metric_index > 0 ? "," : "");
		escape_json(&json, metric->name);
		appendStringInfo(&json, ":" UINT64_FORMAT, metric->value);
	}
	put_if(row, true, DirectFunctionCall1(jsonb_in, CStringGetDatum(psprintf("{%s}", json.data))));
}

static void
put_query(RowWriter *row, const Profile *profile)
{
	const QueryHeader *header = &profile->header;

	put_bigint(row, header->id);
	put_int(row, header->pid);
	put_text(row, GetUserNameFromId(header->role, true));
	put_text(row, get_database_name(header->database));
	put_text(row, profile_state_name(profile));
	put_if(row, true, TimestampTzGetDatum(header->started));
	put_if(row, true, interval_of(profile->microseconds));
	put_if(row, true, Float4GetDatum((float4) profile->progress));
	put_bigint(row, profile->sum.rows);
	put_int(row, list_length(profile->workers));
	put_int(row, header->retries);
	put_bigint(row, header->runs);
	put_bigint(row, total_metric(&profile->sum, METRIC_BYTES_READ));
	put_bigint(row, total_metric(&profile->sum, METRIC_BYTES_SPILLED));
	put_text(row, psprintf("%016llx", (unsigned long long) header->worker_query_id));
	put_text(row, profile->error);
	put_text(row, profile->statement);
}

static void
put_minor_key(RowWriter *row, const Profile *profile, const MinorProfile *minor)
{
	put_bigint(row, profile->header.id);
	put_int(row, minor->major);
	put_int(row, minor->number);
}

static void
put_fragment(RowWriter *row, const Profile *profile, const MinorProfile *minor)
{
	const Drill__FragmentStatus *status = minor->status;
	int64 start = status ? profile_minor_start_microseconds(profile, minor) : 0;

	put_minor_key(row, profile, minor);
	put_text(row, minor->worker);
	put_text(row, profile_minor_state_name(profile, minor));
	put_if(row, status, TimestampTzGetDatum(profile->header.started + start));
	put_if(row, status, interval_of(status ? (int64) (status->elapsed / 1000) : 0));
	put_nanoseconds(row, minor->sum.nanoseconds);
	put_if(row, minor->progress >= 0, Float4GetDatum((float4) minor->progress));
	put_bigint(row, minor->sum.rows);
	put_bigint(row, total_metric(&minor->sum, METRIC_BYTES_SENT));
	put_bigint(row, minor->sum.peak_memory);
}

static void
put_fragments(RowWriter *row, const Profile *profile)
{
	for_each_item (MajorProfile, major, profile->majors)
		for_each_item (MinorProfile, minor, major->minors)
			put_fragment(row, profile, minor);
}

static void
put_operators_of(RowWriter *row, const Profile *profile, const MajorProfile *major,
				 const MinorProfile *minor)
{
	for (int i = 0; i < major->operator_count; i++)
	{
		put_minor_key(row, profile, minor);
		put_int(row, i);
		put_text(row, major->described[i]->name);
		put_bigint(row, minor->operators[i].rows);
		put_nanoseconds(row, minor->operators[i].nanoseconds);
		put_bigint(row, minor->operators[i].peak_memory);
		put_metrics(row, &minor->operators[i]);
		put_text(row, major->described[i]->details);
	}
}

static void
put_operators(RowWriter *row, const Profile *profile)
{
	for_each_item (MajorProfile, major, profile->majors)
		for_each_item (MinorProfile, minor, major->minors)
			put_operators_of(row, profile, major, minor);
}

static Datum
return_rows(FunctionCallInfo fcinfo, void (*put)(RowWriter *, const Profile *))
{
	RowWriter row = {(ReturnSetInfo *) fcinfo->resultinfo, .count = 0};
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "drill profile", ALLOCSET_DEFAULT_SIZES);

	InitMaterializedSRF(fcinfo, 0);
	for_each_item (StoredQuery, stored, history_list())
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);

		CHECK_FOR_INTERRUPTS();
		put(&row, profile_unpack(stored));
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	return (Datum) 0;
}

Datum
drill_queries(PG_FUNCTION_ARGS)
{
	return return_rows(fcinfo, put_query);
}

Datum
drill_fragments(PG_FUNCTION_ARGS)
{
	return return_rows(fcinfo, put_fragments);
}

Datum
drill_operators(PG_FUNCTION_ARGS)
{
	return return_rows(fcinfo, put_operators);
}
