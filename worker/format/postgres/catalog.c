/*
 * catalog.c
 *		Asks the source what its tables are like.
 */
#include "format/postgres/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "format/postgres/sql.h"
#include "base/print.h"

#define ERROR_NO_SUCH_SCHEMA "HV00Q"

/* An older source would read the whole table for each range. */
#define VERSION_WITH_RANGE_SCANS 140000

/* Follows domains down to their base types.  A table with no columns has a row of NULLs. */
#define COLUMNS_SQL                                                                                \
	"WITH RECURSIVE typed AS ("                                                                    \
	" SELECT c.relname, c.relispartition, a.attnum, a.attname, a.attnotnull, a.attcollation,"      \
	"  a.atttypid, a.atttypid AS base, a.atttypmod AS modifier"                                    \
	" FROM pg_class c LEFT JOIN pg_attribute a"                                                    \
	"  ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped WHERE %s"                     \
	" UNION ALL SELECT relname, relispartition, attnum, attname, attnotnull, attcollation,"        \
	"  atttypid, typbasetype, greatest(modifier, typtypmod)"                                       \
	" FROM typed JOIN pg_type t ON t.oid = base AND typtype = 'd') "                               \
	"SELECT relname, relispartition, attname, base, modifier, attnotnull,"                         \
	" coalesce(to_jsonb(l) ->> 'collisdeterministic', 'true')::bool,"                              \
	" (SELECT nspname FROM pg_namespace WHERE oid = d.typnamespace), d.typname,"                   \
	" (SELECT nspname FROM pg_namespace WHERE oid = b.typnamespace), b.typname,"                   \
	" (SELECT nspname FROM pg_namespace WHERE oid = collnamespace), collname "                     \
	"FROM typed LEFT JOIN pg_type d ON d.oid = atttypid LEFT JOIN pg_type b ON b.oid = base"       \
	" LEFT JOIN pg_collation l ON l.oid = attcollation AND collname <> 'default' "                 \
	"WHERE b.typtype IS DISTINCT FROM 'd' ORDER BY relname, attnum"

enum
{
	AT_TABLE,
	AT_IS_PARTITION,
	AT_NAME,
	AT_BASE_TYPE,
	AT_MODIFIER,
	AT_NOT_NULL,
	AT_IS_DETERMINISTIC,
	AT_TYPE_NAME,
	AT_BASE_NAME = AT_TYPE_NAME + 2,
	AT_COLLATION = AT_BASE_NAME + 2,
	COLUMNS_WIDTH = AT_COLLATION + 2
};

/*
 * Ranges need heap storage throughout, and the right to read ctid.  A row
 * that the snapshot sees is in a block that exists by now.
 */
#define BLOCKS_SQL                                                                                 \
	"WITH RECURSIVE member(id) AS (SELECT %1$s::oid"                                               \
	" UNION SELECT inhrelid FROM pg_inherits JOIN member ON inhparent = id) "                      \
	"SELECT max(blocks), sum(blocks), CASE WHEN count(*) > 1 THEN array_agg(id) END "              \
	"FROM (SELECT id, relkind = 'p' OR relkind IN ('r', 'm') AND amname = 'heap' AS is_heap,"      \
	"  pg_relation_size(id) / current_setting('block_size')::int AS blocks"                        \
	" FROM member JOIN pg_class c ON c.oid = id LEFT JOIN pg_am a ON a.oid = relam) m "            \
	"HAVING bool_and(is_heap IS TRUE) AND has_table_privilege(%1$s, 'SELECT')"

static bool
is_true(const PGresult *rows, int row, int field)
{
	return *PQgetvalue(rows, row, field) == 't';
}

static Drill__RemoteName *
name_create(const char *schema, const char *name, Arena *arena)
{
	Drill__RemoteName *message = ARENA_NEW(arena, Drill__RemoteName, 1);

	drill__remote_name__init(message);
	message->schema = (char *) schema;
	message->name = (char *) name;
	return message;
}

static Drill__RemoteName *
name_at(const PGresult *rows, int row, int field, Arena *arena)
{
	return name_create(PQgetvalue(rows, row, field), PQgetvalue(rows, row, field + 1), arena);
}

static Drill__RemoteColumn *
column_at(const PGresult *rows, int row, bool for_import, Arena *arena)
{
	Drill__RemoteColumn *column = ARENA_NEW(arena, Drill__RemoteColumn, 1);

	drill__remote_column__init(column);
	column->name = PQgetvalue(rows, row, AT_NAME);
	column->base_type = (uint32_t) strtoul(PQgetvalue(rows, row, AT_BASE_TYPE), NULL, 10);
	column->modifier = (int32_t) strtol(PQgetvalue(rows, row, AT_MODIFIER), NULL, 10);
	column->is_deterministic = is_true(rows, row, AT_IS_DETERMINISTIC);
	if (!for_import)
		return column;

	column->has_not_null = column->not_null = is_true(rows, row, AT_NOT_NULL);
	column->n_type_names = 2;
	column->type_names = ARENA_NEW(arena, Drill__RemoteName *, 2);
	column->type_names[0] = name_at(rows, row, AT_TYPE_NAME, arena);
	column->type_names[1] = name_at(rows, row, AT_BASE_NAME, arena);
	if (!PQgetisnull(rows, row, AT_COLLATION))
		column->collation = name_at(rows, row, AT_COLLATION, arena);
	return column;
}

/* Takes the rows from *row on that are about one table. */
static Drill__RemoteTable *
table_at(const PGresult *rows, int *row, const char *schema, bool for_import, Arena *arena)
{
	Drill__RemoteTable *table = ARENA_NEW(arena, Drill__RemoteTable, 1);
	int end = *row;

	drill__remote_table__init(table);
	table->name = name_create(schema, PQgetvalue(rows, *row, AT_TABLE), arena);
	table->has_is_partition = table->is_partition = is_true(rows, *row, AT_IS_PARTITION);
	while (end < PQntuples(rows) && strcmp(PQgetvalue(rows, end, AT_TABLE), table->name->name) == 0)
		end++;
	table->columns = ARENA_NEW(arena, Drill__RemoteColumn *, end - *row);
	for (; *row < end; ++*row)
		if (!PQgetisnull(rows, *row, AT_NAME))
			table->columns[table->n_columns++] = column_at(rows, *row, for_import, arena);
	return table;
}

static bool
measure(Link *link, const char *id, Arena *arena, Drill__RemoteTable *table, Error *err)
{
	const PGresult *rows;

	TRY(link_query(link, arena_printf(arena, BLOCKS_SQL, id), 3, arena, &rows, err));
	if (PQntuples(rows) == 0)
		return true;
	table->has_blocks = table->has_total_blocks = true;
	table->blocks = (uint32_t) strtoul(PQgetvalue(rows, 0, 0), NULL, 10);
	table->total_blocks = strtoull(PQgetvalue(rows, 0, 1), NULL, 10);
	table->members = PQgetisnull(rows, 0, 2) ? NULL : PQgetvalue(rows, 0, 2);
	return true;
}

bool
catalog_describe(Link *link, const Drill__RemoteName *name, Arena *arena, Drill__RemoteTable **out,
				 Error *err)
{
	const char *qualified = sql_qualified(arena, name);
	const char *id = arena_printf(arena, "%s::regclass", sql_literal(arena, qualified));
	const PGresult *rows;
	int row = 0;

	TRY(link_query(link, arena_printf(arena, COLUMNS_SQL, arena_printf(arena, "c.oid = %s", id)),
				   COLUMNS_WIDTH, arena, &rows, err));
	if (PQntuples(rows) == 0)
		return error_set(err, ERROR_SOURCE_CHANGED,
						 "table %s of server \"%s\" is newer than the query", qualified,
						 link->server);
	*out = table_at(rows, &row, name->schema, false, arena);
	(*out)->name->name = name->name;
	return PQserverVersion(link->connection) < VERSION_WITH_RANGE_SCANS ||
		   measure(link, id, arena, *out, err);
}

bool
catalog_list(Link *link, const char *schema, Arena *arena, Drill__InspectReply *reply, Error *err)
{
	const char *find = arena_printf(arena, "SELECT oid FROM pg_namespace WHERE nspname = %s",
									sql_literal(arena, schema));
	const char *wanted =
		arena_printf(arena, "relkind IN ('r', 'p', 'v', 'm', 'f') AND relnamespace = (%s)", find);
	const PGresult *rows;

	TRY(link_query(link, find, 1, arena, &rows, err));
	if (PQntuples(rows) == 0)
		return error_set(err, ERROR_NO_SUCH_SCHEMA, "server \"%s\" has no schema \"%s\"",
						 link->server, schema);
	TRY(link_query(link, arena_printf(arena, COLUMNS_SQL, wanted), COLUMNS_WIDTH, arena, &rows,
				   err));
	reply->remote_tables = ARENA_NEW(arena, Drill__RemoteTable *, PQntuples(rows));
	for (int row = 0; row < PQntuples(rows);)
		reply->remote_tables[reply->n_remote_tables++] = table_at(rows, &row, schema, true, arena);
	return true;
}
