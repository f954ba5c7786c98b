/*
 * binding.c
 *		Decides how each of a scan's columns is fetched from the source.
 */
#include "format/postgres/binding.h"

#include <string.h>

#include "format/postgres/sql.h"
#include "base/print.h"

#define ERROR_NO_SUCH_COLUMN "42703"

/* A modifier is its value plus the size of a length word. */
#define MODIFIER_BIAS 4

typedef struct BuiltinType
{
	uint32_t oid;
	uint32_t array_oid;
	TypeId id;
} BuiltinType;

static const BuiltinType builtin_types[] = {
	{16, 1000, TYPE_BOOL},			{21, 1005, TYPE_INT2},		 {23, 1007, TYPE_INT4},
	{20, 1016, TYPE_INT8},			{700, 1021, TYPE_FLOAT4},	 {701, 1022, TYPE_FLOAT8},
	{1700, 1231, TYPE_NUMERIC},		{25, 1009, TYPE_TEXT},		 {1043, 1015, TYPE_TEXT},
	{1042, 1014, TYPE_BPCHAR},		{17, 1001, TYPE_BYTEA},		 {2950, 2951, TYPE_UUID},
	{1082, 1182, TYPE_DATE},		{1083, 1183, TYPE_TIME},	 {1114, 1115, TYPE_TIMESTAMP},
	{1184, 1185, TYPE_TIMESTAMPTZ}, {1186, 1187, TYPE_INTERVAL}, {3802, 3807, TYPE_JSONB},
};

static TypeId
stored_type(const Drill__RemoteColumn *column, bool is_array)
{
	for (size_t i = 0; i < LENGTH_OF(builtin_types); i++)
		if (column->base_type == (is_array ? builtin_types[i].array_oid : builtin_types[i].oid))
			return builtin_types[i].id;
	return TYPE_OPAQUE;
}

/* Whether declaring the type neither rounds, pads nor trims a stored value. */
static bool
reads_unchanged(TypeId stored, int32_t modifier, DataType type)
{
	int64_t bits = (int64_t) modifier - MODIFIER_BIAS;

	if (type_is_integer(type))
		return type_is_integer(type_plain(stored)) && stored <= type.id;
	if (stored != type.id || stored == TYPE_OPAQUE)
		return false;
	if (stored == TYPE_NUMERIC)
		return type.scale == SCALE_VARIES ||
			   (bits >= 0 && bits >> 16 <= type.precision && (bits & 0xffff) == type.scale);
	if (stored == TYPE_TEXT)
		return type.precision == 0 || (bits >= 0 && bits <= type.precision);
	return stored != TYPE_BPCHAR || type.precision == 0 || bits == type.precision;
}

/* A cast would not do: it trims char(n), and spells booleans and addresses in its own way. */
static const char *
output_text(const char *column, Arena *arena)
{
	return arena_printf(arena, "CASE WHEN num_nulls(%1$s) = 0 THEN concat(%1$s) END", column);
}

static const char *
follow_steps(const char *json, const char *operator, char * const * steps, size_t count,
			 Arena *arena)
{
	const char **literals = ARENA_NEW(arena, const char *, count);

	for (size_t i = 0; i < count; i++)
		literals[i] = sql_literal(arena, steps[i]);
	return arena_printf(arena, "(%s %s ARRAY[%s]::text[])", json, operator,
						sql_join(arena, literals, count, ", "));
}

/*
 * For a key that the source's encoding may lack, and that is thus no position in an array.
 * OFFSET keeps the source from working the value out twice.
 */
static const char *
follow_rare_key(const char *json, const char *key, Arena *arena)
{
	return arena_printf(arena,
						"(SELECT value FROM (SELECT %s OFFSET 0) s(j),"
						" jsonb_each(CASE jsonb_typeof(j) WHEN 'object' THEN j END)"
						" WHERE convert_to(key, 'UTF8') = %s LIMIT 1)",
						json, sql_bytea_literal(arena, key));
}

static void
bind_subpath(const Drill__ScanColumn *column, const Drill__RemoteColumn *remote, bool is_utf8,
			 Arena *arena, RemoteBinding *out)
{
	char *const *steps = column->subpath;
	const char *json = stored_type(remote, false) == TYPE_JSONB
						   ? out->sql
						   : arena_printf(arena, "(%s)::jsonb", output_text(out->sql, arena));
	size_t taken = 0;

	for (size_t i = 0; i < column->n_subpath && !is_utf8; i++)
	{
		if (sql_is_ascii(steps[i], strlen(steps[i])))
			continue;
		json = follow_steps(json, "#>", steps + taken, i - taken, arena);
		json = follow_rare_key(json, steps[i], arena);
		taken = i + 1;
	}
	out->sql = follow_steps(json, out->type.id == TYPE_TEXT ? "#>>" : "#>", steps + taken,
							column->n_subpath - taken, arena);
	out->is_binary = true;
	out->is_comparable = out->type.id == TYPE_TEXT && remote->is_deterministic;
}

static void
bind_column(const Drill__RemoteColumn *remote, Arena *arena, RemoteBinding *out)
{
	bool is_array = out->type.id == TYPE_ARRAY;

	out->is_binary = reads_unchanged(stored_type(remote, is_array), remote->modifier,
									 is_array ? type_element(out->type) : out->type);
	out->is_comparable =
		out->is_binary && !is_array && out->type.id != TYPE_JSONB && remote->is_deterministic;
	if (!out->is_binary)
		out->sql = output_text(out->sql, arena);
}

static bool
find_remote(const Drill__Database *database, const Drill__ScanColumn *column, Arena *arena,
			const Drill__RemoteColumn **out, Error *err)
{
	const Drill__RemoteTable *table = database->tables[0];

	if (column->n_field != 1)
		return error_set(err, ERROR_UNSUPPORTED,
						 "column \"%s\" has an option that is for files alone", column->name);
	for (size_t i = 0; i < table->n_columns; i++)
	{
		*out = table->columns[i];
		if (strcmp((*out)->name, column->field[0]) == 0)
			return true;
	}
	error_write(err, ERROR_NO_SUCH_COLUMN, "table %s of server \"%s\" has no column \"%s\"",
				sql_qualified(arena, table->name), database->server, column->field[0]);
	return error_hint(err, "The option \"column_name\" gives a column's name on the source.");
}

bool
binding_resolve(const Drill__Scan *scan, const DataType *types, Arena *arena, RemoteBinding **out,
				Error *err)
{
	*out = ARENA_NEW(arena, RemoteBinding, scan->n_columns);
	for (size_t i = 0; i < scan->n_columns; i++)
	{
		const Drill__ScanColumn *column = scan->columns[i];
		const Drill__RemoteColumn *remote = NULL;
		RemoteBinding *binding = &(*out)[i];

		TRY(find_remote(scan->database, column, arena, &remote, err));
		*binding = (RemoteBinding){column->name, sql_identifier(arena, remote->name), types[i],
								   false, false};
		if (column->n_subpath > 0)
			bind_subpath(column, remote, scan->database->snapshot->is_utf8, arena, binding);
		else
			bind_column(remote, arena, binding);
	}
	return true;
}
