/*
 * import_database.c
 *		IMPORT FOREIGN SCHEMA from another PostgreSQL database.
 *
 * Types and collations are looked up here by name, so none of the source's
 * text becomes SQL except as a quoted name.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "foreign/fdwapi.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "catalog/definition.h"
#include "catalog/options.h"
#include "fdw/import_database.h"
#include "plan/each.h"

typedef struct ImportChoices
{
	bool collate;
	bool not_null;
} ImportChoices;

static ImportChoices
read_choices(List *options)
{
	ImportChoices choices = {true, true};

	for_each_item (DefElem, option, options)
	{
		if (strcmp(option->defname, "import_collate") == 0)
			choices.collate = defGetBoolean(option);
		else if (strcmp(option->defname, "import_not_null") == 0)
			choices.not_null = defGetBoolean(option);
		else
			ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
					errmsg("invalid option \"%s\"", option->defname),
					errhint("Valid options in this context are: import_collate, import_not_null, "
							"or path for files."));
	}
	return choices;
}

/* Cut to an identifier's length, which catalog look-ups assume. */
static char *
local_name(const char *utf8)
{
	return definition_unique_name(source_text(utf8), NIL);
}

static Oid
find_type(const Drill__RemoteName *name)
{
	Oid type =
		GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(local_name(name->name)),
						ObjectIdGetDatum(get_namespace_oid(local_name(name->schema), true)));

	return OidIsValid(type) && get_typtype(type) != TYPTYPE_PSEUDO ? type : InvalidOid;
}

static Oid
find_collation(const Drill__RemoteName *name)
{
	char *schema = local_name(name->schema);

	if (!OidIsValid(get_namespace_oid(schema, true)))
		return InvalidOid;
	return get_collation_oid(list_make2(makeString(schema), makeString(local_name(name->name))),
							 true);
}

/* The column's own type if this database has it, else a domain's base type, else text. */
static void
choose_type(const Drill__RemoteColumn *remote, const char *table, ColumnDefinition *column)
{
	for (size_t i = 0; i < remote->n_type_names; i++)
	{
		column->type = find_type(remote->type_names[i]);
		if (!OidIsValid(column->type))
			continue;
		column->typmod = get_typtype(column->type) == TYPTYPE_DOMAIN ? -1 : remote->modifier;
		return;
	}
	column->type = TEXTOID;
	column->typmod = -1;
	ereport(NOTICE,
			errmsg("column \"%s\" of table \"%s\" is imported as text", column->name, table),
			errdetail("This database has no type \"%s\".",
					  remote->n_type_names > 0 ? local_name(remote->type_names[0]->name) : ""));
}

static ColumnDefinition *
import_column(const Drill__RemoteColumn *remote, const char *table, ImportChoices choices)
{
	ColumnDefinition *column = palloc0(sizeof *column);

	column->name = local_name(remote->name);
	column->options = options_with(NIL, "column_name", source_text(remote->name));
	column->not_null = choices.not_null && remote->not_null;
	choose_type(remote, table, column);
	if (choices.collate && remote->collation && type_is_collatable(column->type))
		column->collation = find_collation(remote->collation);
	return column;
}

static char *
import_table(const Drill__RemoteTable *remote, FileSource source, ImportChoices choices)
{
	char *name = local_name(remote->name->name);
	List *columns = NIL;

	for (size_t i = 0; i < remote->n_columns; i++)
		columns = lappend(columns, import_column(remote->columns[i], name, choices));
	definition_make_names_unique(columns, NIL);
	source.options = options_with(source.options, "table_name", source_text(remote->name->name));
	return definition_create_sql(quote_identifier(name), columns, &source);
}

/* A partition's rows come with its parent's, so it is imported only if it is named. */
List *
import_database(ImportForeignSchemaStmt *statement, Oid server)
{
	ImportChoices choices = read_choices(statement->options);
	FileSource source = {server, GetUserId(),
						 options_with(NIL, "schema_name", statement->remote_schema)};
	const Drill__InspectReply *reply =
		source_inspect(&source, DRILL__INSPECT_KIND__LIST_TABLES, NULL, NULL);
	List *commands = NIL;

	for (size_t i = 0; i < reply->n_remote_tables; i++)
	{
		const Drill__RemoteTable *table = reply->remote_tables[i];

		if (IsImportableForeignTable(local_name(table->name->name), statement) &&
			(!table->is_partition || statement->list_type == FDW_IMPORT_SCHEMA_LIMIT_TO))
			commands = lappend(commands, import_table(table, source, choices));
	}
	return commands;
}
