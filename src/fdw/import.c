/*
 * import.c
 *		IMPORT FOREIGN SCHEMA: a table for each file or subfolder of a folder.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "catalog/database.h"
#include "catalog/definition.h"
#include "catalog/options.h"
#include "fdw/callbacks.h"
#include "fdw/import_database.h"

static void
name_table_in_errors(void *name)
{
	errcontext("importing foreign table \"%s\", which EXCEPT can leave out", (const char *) name);
}

static char *
import_table(const char *name, const Drill__FoundTable *found, FileSource source)
{
	ErrorContextCallback context = {error_context_stack, name_table_in_errors, (void *) name};
	List *columns;
	char *sql;

	error_context_stack = &context;
	if (found->denial)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("%s", source_text(found->denial)));
	source.options = options_with(source.options, "path", source_text(found->path));
	columns = definition_infer(&source, NIL);
	sql = definition_create_sql(quote_identifier(name), columns, &source);
	error_context_stack = context.previous;
	return sql;
}

static List *
import_files(ImportForeignSchemaStmt *statement, Oid server)
{
	List *options = options_find(statement->options, "path")
						? statement->options
						: options_with(statement->options, "path", statement->remote_schema);
	FileSource source = source_of_options(server, options);
	const Drill__InspectReply *reply =
		source_inspect(&source, DRILL__INSPECT_KIND__LIST_TABLES, NULL, NULL);
	List *names = NIL;
	List *commands = NIL;

	for (size_t i = 0; i < reply->n_tables; i++)
	{
		char *name = definition_unique_name(source_text(reply->tables[i]->name), names);

		names = lappend(names, name);
		if (IsImportableForeignTable(name, statement))
			commands = lappend(commands, import_table(name, reply->tables[i], source));
	}
	if (commands == NIL)
		ereport(NOTICE,
				errmsg("found no table to import in \"%s\"", options_find(options, "path")));
	return commands;
}

static List *
import_schema(ImportForeignSchemaStmt *statement, Oid server)
{
	if (database_is_on_server(server) && !options_find(statement->options, "path"))
		return import_database(statement, server);
	return import_files(statement, server);
}

void
import_set_callbacks(FdwRoutine *routine)
{
	routine->ImportForeignSchema = import_schema;
}
