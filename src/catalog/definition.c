/*
 * definition.c
 *		The columns of a table, and the SQL that makes them.
 *
 * A column whose name cannot be its field's own says which field it reads.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/heap.h"
#include "foreign/foreign.h"
#include "mb/pg_wchar.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "catalog/definition.h"
#include "catalog/options.h"
#include "plan/types.h"

static bool
is_among(const char *name, List *names)
{
	ListCell *cell;

	foreach (cell, names)
		if (strcmp(lfirst(cell), name) == 0)
			return true;
	return false;
}

char *
definition_unique_name(const char *wanted, List *taken)
{
	const char *stem = *wanted ? wanted : "unnamed";

	for (int number = 1;; number++)
	{
		char *suffix = number > 1 ? psprintf("_%d", number) : "";
		int length = pg_mbcliplen(stem, (int) strlen(stem), NAMEDATALEN - 1 - (int) strlen(suffix));
		char *name = psprintf("%s%s", pnstrdup(stem, length), suffix);

		if (!is_among(name, taken))
			return name;
		pfree(name);
	}
}

List *
definition_of_table(Relation table)
{
	List *columns = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table), i);
		ColumnDefinition *column;

		if (attribute->attisdropped)
			continue;
		column = palloc(sizeof *column);
		*column = (ColumnDefinition){
			pstrdup(NameStr(attribute->attname)), attribute->atttypid, attribute->atttypmod,
			.options = GetForeignColumnOptions(RelationGetRelid(table), attribute->attnum)};
		columns = lappend(columns, column);
	}
	return columns;
}

/* The top-level field that it reads whole, if there is one. */
static const char *
field_of(const ColumnDefinition *column)
{
	const char *field = options_find(column->options, "field");
	List *keys = field ? options_parse_field(field) : list_make1(column->name);

	return list_length(keys) == 1 && !options_find(column->options, "meta") ? linitial(keys) : NULL;
}

/* As in a scan, a column reads a field that differs in case unless there is one that does not. */
static bool
is_read_by(const ColumnDefinition *inferred, List *existing, List *all_fields)
{
	const char *meta = options_find(inferred->options, "meta");
	ListCell *cell;

	foreach (cell, existing)
	{
		const ColumnDefinition *column = lfirst(cell);
		const char *read = meta ? options_find(column->options, "meta") : field_of(column);

		if (read && (strcmp(read, inferred->name) == 0 ||
					 (pg_strcasecmp(read, inferred->name) == 0 && !is_among(read, all_fields))))
			return true;
	}
	return false;
}

static ColumnDefinition *
column_from_message(const Drill__InferredColumn *message)
{
	ColumnDefinition *column = palloc0(sizeof *column);
	DataType type;

	column->name = source_text(message->name);
	if (!type_decode(message->type, &type))
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("a worker gave column \"%s\" an invalid type", column->name));
	column->type = type_to_postgres(type, &column->typmod);
	if (message->type_name)
	{
		parseTypeString(source_text(message->type_name), &column->type, &column->typmod, false);
		if (type.id == TYPE_ARRAY && !type_is_array(column->type))
			column->type = get_array_type(column->type);
	}
	if (message->meta)
		column->options = options_with(NIL, "meta", source_text(message->meta));
	return column;
}

/* Names that can stay do so, before any other is made up. */
void
definition_make_names_unique(List *columns, List *existing)
{
	List *taken = NIL;
	List *to_rename = NIL;
	ListCell *cell;

	foreach (cell, existing)
		taken = lappend(taken, ((ColumnDefinition *) lfirst(cell))->name);
	for (AttrNumber i = -1; i > FirstLowInvalidHeapAttributeNumber; i--)
		taken = lappend(taken, pstrdup(NameStr(SystemAttributeDefinition(i)->attname)));

	foreach (cell, columns)
	{
		ColumnDefinition *column = lfirst(cell);

		if (strcmp(definition_unique_name(column->name, taken), column->name) == 0)
			taken = lappend(taken, column->name);
		else
			to_rename = lappend(to_rename, column);
	}
	foreach (cell, to_rename)
	{
		ColumnDefinition *column = lfirst(cell);

		if (column->options == NIL)
			column->options = options_with(NIL, "field", options_quote_field(column->name));
		column->name = definition_unique_name(column->name, taken);
		taken = lappend(taken, column->name);
	}
}

/* The existing columns tell which CSV files are read by position, and so have nothing to add. */
static const Drill__InspectReply *
inspect_columns(const FileSource *source, List *existing)
{
	Drill__Scan scan = DRILL__SCAN__INIT;
	ListCell *cell;

	source_describe(source, &scan);
	scan.table_columns = palloc(list_length(existing) * sizeof(Drill__ScanColumn *));
	foreach (cell, existing)
		if (field_of(lfirst(cell)))
			scan.table_columns[scan.n_table_columns++] =
				source_column_of_field(field_of(lfirst(cell)));
	return source_inspect(source, DRILL__INSPECT_KIND__INFER_COLUMNS, &scan, NULL);
}

List *
definition_infer(FileSource *source, List *existing)
{
	const Drill__InspectReply *reply = inspect_columns(source, existing);
	List *fields = NIL;
	List *columns = NIL;

	for (size_t i = 0; i < reply->n_columns; i++)
		fields = lappend(fields, source_text(reply->columns[i]->name));
	for (size_t i = 0; i < reply->n_columns; i++)
	{
		ColumnDefinition *column = column_from_message(reply->columns[i]);

		if (!is_read_by(column, existing, fields))
			columns = lappend(columns, column);
	}
	definition_make_names_unique(columns, existing);
	for (size_t i = 0; i < reply->n_options; i++)
		if (!options_find(source->options, reply->options[i]->name))
			source->options = list_concat_copy(
				source->options,
				options_with(NIL, reply->options[i]->name, source_text(reply->options[i]->value)));
	return columns;
}

bool
definition_equal(const ColumnDefinition *a, const ColumnDefinition *b)
{
	return strcmp(definition_column_sql(a), definition_column_sql(b)) == 0;
}

char *
definition_column_sql(const ColumnDefinition *column)
{
	char *sql = psprintf("%s %s", quote_identifier(column->name),
						 format_type_with_typemod(column->type, column->typmod));

	if (column->options)
		sql = psprintf("%s OPTIONS (%s)", sql, options_to_sql(column->options));
	if (OidIsValid(column->collation))
		sql = psprintf("%s COLLATE %s", sql, generate_collation_name(column->collation));
	return column->not_null ? psprintf("%s NOT NULL", sql) : sql;
}

char *
definition_create_sql(const char *table, List *columns, const FileSource *source)
{
	StringInfo sql = makeStringInfo();
	ListCell *cell;

	appendStringInfo(sql, "CREATE FOREIGN TABLE %s (", table);
	foreach (cell, columns)
		appendStringInfo(sql, "%s%s", foreach_current_index(cell) > 0 ? ", " : "",
						 definition_column_sql(lfirst(cell)));
	appendStringInfo(sql, ") SERVER %s OPTIONS (%s)",
					 quote_identifier(GetForeignServer(source->server)->servername),
					 options_to_sql(source->options));
	return sql->data;
}
