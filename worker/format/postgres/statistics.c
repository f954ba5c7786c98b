/*
 * statistics.c
 *		Estimates a table from what the source's planner knows of it.
 */
#include "format/postgres/statistics.h"

#include <math.h>
#include <stdlib.h>

#include "expr/cast.h"
#include "format/postgres/sql.h"
#include "proto/array.h"
#include "base/print.h"

/* Of a column that has no statistics. */
#define GUESSED_WIDTH 16

/* A parent's statistics over all of its members come first. */
#define STATISTICS_SQL                                                                             \
	"SELECT attname, n_distinct, null_frac, avg_width,"                                            \
	" CASE WHEN avg_width <= 16 THEN histogram_bounds::text END,"                                  \
	" CASE WHEN avg_width <= 16 THEN most_common_vals::text END "                                  \
	"FROM pg_stats WHERE schemaname = %s AND tablename = %s ORDER BY inherited DESC"

enum
{
	AT_NAME,
	AT_DISTINCT,
	AT_NULL_FRACTION,
	AT_WIDTH,
	AT_HISTOGRAM,
	AT_COMMON_VALUES,
	STATISTICS_WIDTH
};

/* EXPLAIN knows of views and partitions, and of rows added since the last ANALYZE. */
static bool
count_rows(Link *link, const Drill__RemoteName *name, Arena *arena, double *out, Error *err)
{
	const PGresult *plan;
	const char *rows;

	TRY(link_query(link, arena_printf(arena, "EXPLAIN SELECT FROM %s", sql_qualified(arena, name)),
				   1, arena, &plan, err));
	rows = PQntuples(plan) > 0 ? strrchr(PQgetvalue(plan, 0, 0), '(') : NULL;
	rows = rows ? strstr(rows, " rows=") : NULL;
	*out = rows ? strtod(rows + strlen(" rows="), NULL) : 0;
	return true;
}

static bool
has_range(DataType type)
{
	return type_is_integer(type) || type.id == TYPE_FLOAT4 || type.id == TYPE_FLOAT8 ||
		   type.id == TYPE_NUMERIC || (type.id >= TYPE_DATE && type.id <= TYPE_TIMESTAMPTZ);
}

/* Values that are not of the declared type just give no range. */
static void
widen_range(const char *values, DataType type, Arena *arena, Drill__ColumnFacts *facts)
{
	bool is_moment = type.id >= TYPE_DATE;
	DataType element = is_moment ? type : type_plain(TYPE_FLOAT8);
	const Environment *environment;
	ArrayCursor cursor;
	Error ignored;
	Cell array;
	Cell cell;

	if (!environment_create(NULL, arena->memory, &environment, &ignored) ||
		!cast_parse(values, (uint32_t) strlen(values), type_array_of(element), environment, arena,
					&array, &ignored))
		return;
	cursor = array_cursor(&array.string, type_layout(element));
	for (bool is_null; array_cursor_next(&cursor, &cell, &is_null);)
	{
		double moment = type.id == TYPE_DATE ? cell.int32 : (double) cell.int64;
		double value = is_moment ? moment : cell.float64;

		facts->least = facts->has_least ? fmin(facts->least, value) : value;
		facts->greatest = facts->has_least ? fmax(facts->greatest, value) : value;
		facts->has_least = facts->has_greatest = true;
	}
}

static void
take_facts(const PGresult *found, int row, const Drill__ScanColumn *column, double rows,
		   Arena *arena, Drill__ColumnFacts *facts)
{
	double distinct = strtod(PQgetvalue(found, row, AT_DISTINCT), NULL);
	DataType type;

	facts->has_distinct = distinct != 0;
	facts->distinct = distinct < 0 ? -distinct * rows : distinct;
	facts->has_null_fraction = facts->has_width = true;
	facts->null_fraction = strtod(PQgetvalue(found, row, AT_NULL_FRACTION), NULL);
	facts->width = strtod(PQgetvalue(found, row, AT_WIDTH), NULL);
	if (!type_decode(column->type, &type) || !has_range(type))
		return;
	widen_range(PQgetvalue(found, row, AT_HISTOGRAM), type, arena, facts);
	widen_range(PQgetvalue(found, row, AT_COMMON_VALUES), type, arena, facts);
}

static Drill__ColumnFacts *
column_facts(const PGresult *found, const Drill__ScanColumn *column, double rows, Arena *arena)
{
	Drill__ColumnFacts *facts = ARENA_NEW(arena, Drill__ColumnFacts, 1);

	drill__column_facts__init(facts);
	for (int row = 0; row < PQntuples(found) && column->n_field == 1 && !facts->has_width; row++)
		if (strcmp(PQgetvalue(found, row, AT_NAME), column->field[0]) == 0)
			take_facts(found, row, column, rows, arena, facts);
	return facts;
}

bool
statistics_estimate(Link *link, const Drill__Scan *scan, Arena *arena, Drill__InspectReply *reply,
					Error *err)
{
	const Drill__RemoteName *name = scan->database->tables[0]->name;
	const PGresult *found;

	TRY(count_rows(link, name, arena, &reply->rows, err));
	TRY(link_query(link,
				   arena_printf(arena, STATISTICS_SQL, sql_literal(arena, name->schema),
								sql_literal(arena, name->name)),
				   STATISTICS_WIDTH, arena, &found, err));
	reply->has_rows = reply->has_bytes = true;
	reply->n_facts = scan->n_columns;
	reply->facts = ARENA_NEW(arena, Drill__ColumnFacts *, scan->n_columns);
	for (size_t i = 0; i < scan->n_columns; i++)
	{
		Drill__ColumnFacts *facts = column_facts(found, scan->columns[i], reply->rows, arena);

		reply->facts[i] = facts;
		reply->bytes += reply->rows * (facts->has_width ? facts->width : GUESSED_WIDTH);
	}
	return true;
}
