/*
 * snapshot.c
 *		Makes many connections see the source at one moment.
 */
#include "format/postgres/snapshot.h"

#include <string.h>

#include "format/postgres/catalog.h"
#include "format/postgres/sql.h"
#include "base/print.h"

#define ERROR_LOCK_NOT_AVAILABLE "55P03"
#define ERROR_WRONG_SERVER "HV00N"

/*
 * A request for an exclusive lock queues behind the holder, and a joiner behind
 * that request.  The source cannot know that the holder waits for the joiner,
 * or for a later statement of the backend whose cursor it serves.
 */
#define LIMIT_WAITS_SQL "SET LOCAL lock_timeout = '5s';"

#define SERVER_START "extract(epoch FROM pg_postmaster_start_time())"

/* The snapshot sees pg_class as it was, and the function as it is.  Some catalogs have a 0. */
#define REWRITTEN_SQL                                                                              \
	"SELECT c.oid::regclass FROM pg_locks JOIN pg_class c ON c.oid = relation"                     \
	" WHERE pid = pg_backend_pid() AND relkind IN ('r', 'm')"                                      \
	" AND relfilenode NOT IN (0, pg_relation_filenode(c.oid))"

/*
 * LOCK takes no snapshot, but refuses some kinds of table, and roles that may
 * read only some columns.  lock_late takes those, and reports real faults.
 */
static bool
lock_tables(Link *link, const Drill__Database *database, Arena *arena,
			Drill__RemoteSnapshot *snapshot, Error *err)
{
	snapshot->locked = ARENA_NEW(arena, Drill__RemoteName *, database->n_tables);
	for (size_t i = 0; i < database->n_tables; i++)
	{
		Drill__RemoteName *name = database->tables[i]->name;

		if (link_run(link,
					 arena_printf(arena, "SAVEPOINT s; LOCK %s IN ACCESS SHARE MODE; RELEASE s",
								  sql_qualified(arena, name)),
					 err))
			snapshot->locked[snapshot->n_locked++] = name;
		else
			TRY(strncmp(err->sqlstate, "42", 2) == 0 &&
				link_run(link, "ROLLBACK TO s; RELEASE s", err));
	}
	return true;
}

/* One with no blocks may be a view, and LOCK passes over the materialized views in that. */
static bool
are_all_locked(const Drill__InspectReply *reply)
{
	for (size_t i = 0; i < reply->n_remote_tables; i++)
		TRY(reply->remote_tables[i]->has_blocks);
	return reply->snapshot->n_locked == reply->n_remote_tables;
}

/*
 * A table that was truncated or rewritten after the snapshot was taken looks
 * empty to it, and a materialized view that was refreshed shows its new rows.
 */
static bool
lock_late(Link *link, const Drill__Database *database, Arena *arena, Error *err)
{
	const PGresult *rewritten;

	for (size_t i = 0; i < database->n_tables; i++)
		TRY(link_run(link,
					 arena_printf(arena, "SELECT FROM %s LIMIT 0",
								  sql_qualified(arena, database->tables[i]->name)),
					 err));
	TRY(link_query(link, REWRITTEN_SQL, 1, arena, &rewritten, err));
	if (PQntuples(rewritten) == 0)
		return true;
	error_write(err, ERROR_SOURCE_CHANGED,
				"table %s of server \"%s\" was truncated or rewritten during the query",
				PQgetvalue(rewritten, 0, 0), link->server);
	return error_hint(err, "Run the query again.");
}

static char *
copy_text(Arena *arena, const char *text)
{
	return arena_printf(arena, "%s", text ? text : "");
}

static bool
import(Link *link, const Drill__RemoteSnapshot *snapshot, Arena *arena, Error *err)
{
	const PGresult *rows;

	if (link_query(link,
				   arena_printf(arena, "SET TRANSACTION SNAPSHOT %s; SELECT " SERVER_START,
								sql_literal(arena, snapshot->id)),
				   1, arena, &rows, err))
	{
		if (PQntuples(rows) == 1 && strcmp(PQgetvalue(rows, 0, 0), snapshot->server_start) == 0)
			return true;
		error_write(err, ERROR_WRONG_SERVER, "server \"%s\" leads to several PostgreSQL servers",
					link->server);
	}
	return error_hint(err, "The connection that holds the query's snapshot must stay open, and all "
						   "workers must reach the same server.");
}

static bool export(Link *link, Arena *arena, Drill__RemoteSnapshot *snapshot, Error *err)
{
	const PGresult *rows;

	TRY(link_query(link,
				   "SELECT pg_export_snapshot(), " SERVER_START ", getdatabaseencoding() = 'UTF8'",
				   3, arena, &rows, err));
	if (PQntuples(rows) != 1)
		return error_set(err, ERROR_PROTOCOL, "server \"%s\" exported no snapshot", link->server);
	snapshot->id = PQgetvalue(rows, 0, 0);
	snapshot->server_start = PQgetvalue(rows, 0, 1);
	snapshot->is_utf8 = *PQgetvalue(rows, 0, 2) == 't';
	snapshot->host = copy_text(arena, PQhost(link->connection));
	snapshot->address = copy_text(arena, PQhostaddr(link->connection));
	snapshot->port = copy_text(arena, PQport(link->connection));
	return true;
}

bool
snapshot_hold(Link *link, const Drill__Database *database, Arena *arena, Drill__InspectReply *reply,
			  Error *err)
{
	reply->snapshot = ARENA_NEW(arena, Drill__RemoteSnapshot, 1);
	drill__remote_snapshot__init(reply->snapshot);
	TRY(lock_tables(link, database, arena, reply->snapshot, err));
	if (database->snapshot)
		TRY(import(link, database->snapshot, arena, err));
	TRY(export(link, arena, reply->snapshot, err));

	reply->n_remote_tables = database->n_tables;
	reply->remote_tables = ARENA_NEW(arena, Drill__RemoteTable *, database->n_tables);
	for (size_t i = 0; i < database->n_tables; i++)
		TRY(catalog_describe(link, database->tables[i]->name, arena, &reply->remote_tables[i],
							 err));
	if (database->snapshot || !are_all_locked(reply))
		TRY(lock_late(link, database, arena, err));

	/* The end of the transaction would be the end of the snapshot. */
	link->holds_snapshot = true;
	return link_run(link, "SAVEPOINT reading", err);
}

bool
snapshot_limit_waits(Link *link, Error *err)
{
	return link_run(link, LIMIT_WAITS_SQL, err);
}

bool
snapshot_explain_wait(Error *err)
{
	if (strcmp(err->sqlstate, ERROR_LOCK_NOT_AVAILABLE) != 0)
		return false;
	return error_hint(err, "A command such as ALTER TABLE is waiting on the source for this query, "
						   "or for a cursor of this session. Run the query again.");
}

bool
snapshot_recover(Link *link)
{
	return link_recover(link, "ROLLBACK TO reading");
}

/* That the import succeeds proves that the holder had its locks until these were taken. */
bool
snapshot_join(Link *link, const Drill__RemoteSnapshot *snapshot, Arena *arena, Error *err)
{
	const char **locks = ARENA_NEW(arena, const char *, snapshot->n_locked + 1);

	locks[0] = LIMIT_WAITS_SQL;
	for (size_t i = 0; i < snapshot->n_locked; i++)
		locks[i + 1] = arena_printf(arena, "LOCK %s IN ACCESS SHARE MODE;",
									sql_qualified(arena, snapshot->locked[i]));
	if (link_run(link, sql_join(arena, locks, snapshot->n_locked + 1, ""), err))
		return import(link, snapshot, arena, err);
	return snapshot_explain_wait(err);
}
