/*
 * workers.c
 *		The view drill.workers, and drill.remove_worker.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "foreign/foreign.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "catalog/source.h"
#include "cluster/inspect.h"
#include "compat/version.h"
#include "plan/each.h"
#include "proto/membership.pb-c.h"

PG_FUNCTION_INFO_V1(drill_workers_of);
PG_FUNCTION_INFO_V1(drill_remove_worker);

typedef enum WorkerColumn
{
	WORKER_ADDRESS,
	WORKER_STATE,
	WORKER_VERSION,
	WORKER_STARTED,
	WORKER_THREADS,
	WORKER_RUNNING,
	WORKER_QUEUED,
	WORKER_BACKENDS,
	WORKER_MEMORY_USED,
	WORKER_MEMORY_LIMIT,
	WORKER_CACHE,
	WORKER_SPILL,
	WORKER_DETAIL,
	WORKER_COLUMNS
} WorkerColumn;

typedef struct WorkerRow
{
	Datum values[WORKER_COLUMNS];
	bool nulls[WORKER_COLUMNS];
} WorkerRow;

static void
row_set(WorkerRow *row, WorkerColumn column, Datum value)
{
	row->values[column] = value;
	row->nulls[column] = false;
}

static WorkerRow
row_create(const char *address, const char *state, const char *detail)
{
	WorkerRow row = {0};

	memset(row.nulls, true, sizeof row.nulls);
	row_set(&row, WORKER_STATE, CStringGetTextDatum(state));
	if (address)
		row_set(&row, WORKER_ADDRESS, CStringGetTextDatum(address));
	if (detail)
		row_set(&row, WORKER_DETAIL, CStringGetTextDatum(detail));
	return row;
}

static void
row_add_report(WorkerRow *row, const Drill__WorkerReport *report)
{
	row_set(row, WORKER_STARTED,
			TimestampTzGetDatum(GetCurrentTimestamp() - (int64) (report->uptime / 1000)));
	row_set(row, WORKER_THREADS, UInt32GetDatum(report->threads));
	row_set(row, WORKER_RUNNING, UInt32GetDatum(report->running_queries));
	row_set(row, WORKER_QUEUED, UInt32GetDatum(report->queued_queries));
	row_set(row, WORKER_BACKENDS, UInt32GetDatum(report->backends));
	row_set(row, WORKER_MEMORY_USED, UInt64GetDatum(report->memory_used));
	row_set(row, WORKER_MEMORY_LIMIT, UInt64GetDatum(report->memory_limit));
	row_set(row, WORKER_CACHE, UInt64GetDatum(report->cache));
	row_set(row, WORKER_SPILL, UInt64GetDatum(report->spill));
}

/* Null if it does not come in time. */
static const Drill__WorkerReport *
report_await(Conversation *conversation, TimestampTz deadline)
{
	Message *answer;

	conversation_collect(conversation);
	while (!(answer = conversation_take(conversation, QUEUE_NOTICES)))
		if (!conversation_linger(
				conversation, TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline)) ||
			GetCurrentTimestamp() > deadline)
			return NULL;
	return question_unpack(answer, &drill__worker_report__descriptor);
}

static WorkerRow
row_of_member(const Member *member, const Drill__WorkerReport *report)
{
	const char *name = member->address->name;
	WorkerRow row;

	if (report)
	{
		row = row_create(name, member->connection->is_draining ? "draining" : "up", NULL);
		row_add_report(&row, report);
	}
	else if (member->state == MEMBER_UP || member->state == MEMBER_DRAINING)
		row = row_create(name, "down", "It has stopped answering.");
	else
		row = row_create(name, member->state == MEMBER_MISMATCH ? "mismatch" : "down",
						 member_problem(member));

	if (member->connection && member->connection->version != 0)
		row_set(&row, WORKER_VERSION, UInt32GetDatum(member->connection->version));
	return row;
}

static void
row_emit(ReturnSetInfo *result, WorkerRow row)
{
	tuplestore_putvalues(result->setResult, result->setDesc, row.values, row.nulls);
}

static void
emit_members(ReturnSetInfo *result, const Cluster *cluster)
{
	Roster *roster = roster_create(cluster);
	Conversation **questions = palloc0(roster->count * sizeof(Conversation *));
	TimestampTz deadline;

	roster_survey(roster);
	for (int i = 0; i < roster->count; i++)
		if (roster->members[i].state == MEMBER_UP || roster->members[i].state == MEMBER_DRAINING)
			questions[i] =
				question_ask(roster, &roster->members[i], DRILL__MESSAGE_KIND__REPORT, NULL);

	deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), CONNECT_MILLISECONDS);
	for (int i = 0; i < roster->count; i++)
		if (roster->members[i].state != MEMBER_ALIAS)
			row_emit(result,
					 row_of_member(&roster->members[i],
								   questions[i] ? report_await(questions[i], deadline) : NULL));
	conversations_abandon(roster);
	roster_free(roster);
}

/* A monitor needs no secret of its own, which would let it read files. */
Datum
drill_workers_of(PG_FUNCTION_ARGS)
{
	ForeignServer *server = GetForeignServerExtended(PG_GETARG_OID(0), FSV_MISSING_OK);
	bool is_monitor = has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Cluster *cluster;

	InitMaterializedSRF(fcinfo, 0);
	if (!server || !source_server_is_ours(server->serverid) ||
		(!is_monitor && compat_server_access(server->serverid, GetUserId()) != ACLCHECK_OK))
		return (Datum) 0;

	cluster = cluster_find(server->serverid, GetUserId());
	if (is_monitor && cluster->option && !cluster->secret)
		cluster = cluster_find(server->serverid, server->owner);
	if (cluster->problem)
		row_emit(result, row_create(NULL, "unknown", cluster->problem));
	else if (cluster->workers != NIL)
		emit_members(result, cluster);
	return (Datum) 0;
}

Datum
drill_remove_worker(PG_FUNCTION_ARGS)
{
	ForeignServer *server = GetForeignServerByName(NameStr(*PG_GETARG_NAME(0)), false);
	const char *address = text_to_cstring(PG_GETARG_TEXT_PP(1));

	if (!has_privs_of_role(GetUserId(), server->owner))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_FOREIGN_SERVER, server->servername);
	if (!source_server_is_ours(server->serverid))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("server \"%s\" does not use drill_fdw", server->servername));
	cluster_remove(server->serverid, address);
	ereport(LOG, errmsg("removed worker %s of server \"%s\"", address, server->servername));
	PG_RETURN_VOID();
}
