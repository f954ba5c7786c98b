/*
 * history.h
 *		The running and recent queries of all backends, in shared memory.
 */
#ifndef DRILL_HISTORY_H
#define DRILL_HISTORY_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "utils/dsa.h"

#include "proto/record.pb-c.h"

typedef enum QueryState
{
	QUERY_QUEUED,
	QUERY_RUNNING,
	QUERY_COMPLETED,
	QUERY_FAILED,
	QUERY_CANCELLED
} QueryState;

typedef struct QueryHeader
{
	int64 id;				/* the history gives it */
	uint64 worker_query_id; /* as in the workers' logs */
	Oid role;
	Oid database;
	int encoding;
	int pid;
	QueryState state;
	int64 runs;
	int retries;

	/* Of the latest run. */
	TimestampTz started;
	TimestampTz dispatched;
	TimestampTz ended; /* 0 until then */
} QueryHeader;

/* A backend's own entry.  Start it as {0}. */
typedef struct HistoryEntry
{
	dsa_pointer place;
} HistoryEntry;

/* Adds the entry, or replaces what it holds. */
extern void history_put(HistoryEntry *entry, const QueryHeader *header,
						const Drill__RecordedQuery *body);

/* Moves it among the recent queries, as cancelled unless it has ended.  Allocates nothing. */
extern void history_retire(HistoryEntry *entry);

/* A copy, in the current memory context. */
typedef struct StoredQuery
{
	QueryHeader header;
	size_t size;
	uint8 body[FLEXIBLE_ARRAY_MEMBER]; /* a packed RecordedQuery */
} StoredQuery;

/* The StoredQuerys that the current user may see, oldest first. */
extern List *history_list(void);

/* A null pointer if there is none that the current user may see. */
extern StoredQuery *history_find(int64 id);

/* The id of this backend's latest query, or 0. */
extern int64 history_latest(void);

#endif
