/*
 * ranges.c
 *		Cuts a scan's part of a table into ranges of blocks, and spells their queries.
 *
 * Partitions and children are read through their parent, so that its
 * privileges and row security hold: a range is then those blocks of each.
 */
#include "format/postgres/ranges.h"

#include <stdlib.h>
#include <string.h>

#include "format/postgres/deparse.h"
#include "format/postgres/sql.h"
#include "base/print.h"

/* The source plans each range anew, for all members of the table. */
#define MOST_RANGES 1024

static bool
is_divisible(const Drill__Database *database)
{
	return database->tables[0]->total_blocks > database->range_blocks;
}

uint32_t
ranges_count(const RemoteQuery *query)
{
	const Drill__Database *database = query->database;
	const Drill__RemoteTable *table = database->tables[0];
	uint64_t wanted = (table->total_blocks / query->parts - 1) / database->range_blocks + 1;

	if (!is_divisible(database))
		return query->part == 0;
	return (uint32_t) MAX(MIN(MIN(wanted, table->blocks / query->parts), MOST_RANGES), 1);
}

static const char *
select_sql(const RemoteQuery *query, bool is_only, const char *rows, Arena *arena)
{
	const Drill__RemoteTable *table = query->database->tables[0];
	const char *filter = deparse_both(arena, query->filter, rows);

	return arena_printf(arena, "SELECT %s%sFROM %s%s%s%s", query->columns,
						*query->columns ? " " : "", is_only ? "ONLY " : "",
						sql_qualified(arena, table->name), filter ? " WHERE " : "",
						filter ? filter : "");
}

const char *
ranges_whole_sql(const RemoteQuery *query, Arena *arena)
{
	return select_sql(query, false, NULL, arena);
}

/* Parts meet at the same blocks however many ranges each has. */
static uint64_t
range_start(const RemoteQuery *query, uint32_t range, uint32_t count)
{
	uint64_t blocks = query->database->tables[0]->blocks;
	uint64_t first = blocks * query->part / query->parts;
	uint64_t end = blocks * (query->part + 1) / query->parts;

	return first + (end - first) * range / count;
}

/* The snapshot does not hide a member that is attached meanwhile, so the query must. */
const char *
ranges_copy_sql(const RemoteQuery *query, uint32_t range, uint32_t count, Arena *arena)
{
	const Drill__Database *database = query->database;
	const Drill__RemoteTable *table = database->tables[0];
	const char *rows = NULL;

	if (is_divisible(database) && (query->parts > 1 || count > 1))
		rows = arena_printf(arena, "ctid >= '(%" PRIu64 ",0)' AND ctid < '(%" PRIu64 ",0)'",
							range_start(query, range, count), range_start(query, range + 1, count));
	if (table->members)
		rows = deparse_both(
			arena, rows,
			arena_printf(arena, "tableoid = ANY (%s::oid[])", sql_literal(arena, table->members)));
	return arena_printf(arena, "COPY (%s) TO STDOUT (FORMAT binary)",
						select_sql(query, table->has_blocks && !table->members, rows, arena));
}

/* From a line such as "Seq Scan on t  (cost=0.00..35.50 rows=2550 width=4)". */
static double
total_cost(const char *line)
{
	const char *costs = strstr(line, "(cost=");
	const char *total = costs ? strstr(costs, "..") : NULL;

	return total ? strtod(total + 2, NULL) : 0;
}

/* An index scan that costs as much as the table's blocks is worth sharing out after all. */
bool
ranges_are_wasteful(const RemoteQuery *query, Link *link, Arena *arena, bool *out, Error *err)
{
	const PGresult *plan;
	double sequential = 0;
	double total;

	TRY(link_query(link, arena_printf(arena, "EXPLAIN %s", ranges_whole_sql(query, arena)), 1,
				   arena, &plan, err));
	total = PQntuples(plan) > 0 ? total_cost(PQgetvalue(plan, 0, 0)) : 0;
	for (int line = 0; line < PQntuples(plan); line++)
		if (strstr(PQgetvalue(plan, line, 0), "Seq Scan on "))
			sequential += total_cost(PQgetvalue(plan, line, 0));
	*out = total < (double) query->database->tables[0]->total_blocks && sequential <= total / 2;
	return true;
}
