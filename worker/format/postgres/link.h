/*
 * link.h
 *		One connection to the source.
 *
 * These functions wait for the network, except link_close on a link that is
 * idle.  Each gives up within a moment once *stopped is set.
 */
#ifndef DRILL_POSTGRES_LINK_H
#define DRILL_POSTGRES_LINK_H

#include <libpq-fe.h>
#include <stdatomic.h>

#include "base/arena.h"
#include "proto/table.pb-c.h"

/* The source has changed in a way that the snapshot does not hide. */
#define ERROR_SOURCE_CHANGED "40001"

typedef struct Link
{
	PGconn *connection;
	Memory *memory;
	const char *server;			/* the foreign server's name */
	const atomic_bool *stopped; /* of whoever is using it */
	uint64_t deadline;			/* 0 for none */

	bool holds_snapshot;
	struct Link *next; /* for its session's list */
} Link;

/* Logs in, and begins a read-only transaction that has no snapshot yet. */
MUST_CHECK bool link_open(const Drill__Scan *scan, const atomic_bool *stopped, Link **out,
						  Error *err);

/* Cancels whatever the source is doing for it.  Accepts null. */
void link_close(Link *link);

/* Runs statements for their effect. */
MUST_CHECK bool link_run(Link *link, const char *sql, Error *err);

/* Runs a query with so many columns.  The rows last as long as the arena's memory. */
MUST_CHECK bool link_query(Link *link, const char *sql, int width, Arena *arena,
						   const PGresult **out, Error *err);

/* Takes a row, or with a size of 0, the news that none has come for a moment. */
typedef bool (*RowConsumer)(void *argument, const char *bytes, size_t size, Error *err);

/* Runs a COPY TO STDOUT.  It succeeds only once the source has confirmed the end. */
MUST_CHECK bool link_copy(Link *link, const char *sql, RowConsumer consume, void *argument,
						  Error *err);

/* Ends what an earlier failure left running, and runs sql.  Ignores *stopped, for some seconds. */
bool link_recover(Link *link, const char *sql);

#endif
