/*
 * source.c
 *		Some files on a server, and the messages that describe them to workers.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/rel.h"

#include "catalog/database.h"
#include "catalog/options.h"
#include "catalog/placement.h"
#include "catalog/s3_options.h"
#include "catalog/source.h"
#include "cluster/cluster.h"
#include "compat/version.h"
#include "plan/each.h"
#include "plan/types.h"
#include "settings.h"

FileSource
source_of_table(Oid relation, Oid user)
{
	ForeignTable *table = GetForeignTable(relation);
	List *options = table->options;

	if (options_source_kind(options) == SOURCE_POSTGRES)
		options = database_table_options(relation, table->serverid, options);
	return (FileSource){table->serverid, OidIsValid(user) ? user : GetUserId(), options};
}

bool
source_is_database(Oid relation)
{
	return options_source_kind(GetForeignTable(relation)->options) == SOURCE_POSTGRES;
}

FileSource
source_of_options(Oid server, List *options)
{
	options_validate(options, ForeignTableRelationId);
	if (OidIsValid(server))
	{
		const char *name = GetForeignServer(server)->servername;
		AclResult access = compat_server_access(server, GetUserId());

		if (access != ACLCHECK_OK)
			aclcheck_error(access, OBJECT_FOREIGN_SERVER, name);
		if (!source_server_is_ours(server))
			ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
					errmsg("server \"%s\" is not a drill_fdw server", name));
	}
	return (FileSource){server, GetUserId(), options};
}

bool
source_function_is(Oid function, const char *symbol)
{
	char *library = NULL;
	char *found = NULL;

	if (OidIsValid(function))
		fmgr_symbol(function, &library, &found);
	return library && strstr(library, "drill_fdw") && strcmp(found, symbol) == 0;
}

bool
source_server_is_ours(Oid server)
{
	return source_function_is(GetForeignDataWrapper(GetForeignServer(server)->fdwid)->fdwhandler,
							  "drill_fdw_handler");
}

char *
source_utf8(const char *text)
{
	return pg_server_to_any(text, (int) strlen(text), PG_UTF8);
}

char *
source_text(const char *utf8)
{
	return pg_any_to_server(utf8, (int) strlen(utf8), PG_UTF8);
}

List *
source_access(const FileSource *source)
{
	SourceKind kind = options_source_kind(source->options);

	if (kind == SOURCE_POSTGRES)
		return database_login(source);
	if (kind == SOURCE_S3)
		s3_require_store(source->server, options_find(source->options, "path"));
	if (kind == SOURCE_FILES || !OidIsValid(source->server))
		return NIL;
	return list_concat(
		options_sent_for(kind, GetForeignServer(source->server)->options, ForeignServerRelationId),
		options_sent_for(kind, cluster_mapping_options(source->server, source->user),
						 UserMappingRelationId));
}

/* All but the path, which has a field of its own. */
static Drill__Option **
option_messages(List *options, size_t *count)
{
	Drill__Option **messages = palloc(list_length(options) * sizeof(Drill__Option *));

	*count = 0;
	for_each_item (DefElem, given, options)
	{
		Drill__Option *option;

		if (strcmp(given->defname, "path") == 0)
			continue;
		option = messages[(*count)++] = palloc(sizeof *option);
		drill__option__init(option);
		option->name = given->defname;
		option->value = source_utf8(defGetString(given));
	}
	return messages;
}

void
source_describe(const FileSource *source, Drill__Scan *message)
{
	const char *path = options_find(source->options, "path");

	message->path = source_utf8(path ? path : "");
	message->options = option_messages(source->options, &message->n_options);
	message->access = option_messages(source_access(source), &message->n_access);
	if (!path)
		message->database = database_describe(source);
	message->has_use_cache = true;
	message->use_cache = drill_settings.cache;
}

char **
source_keys(List *keys, size_t *count)
{
	char **converted = palloc(list_length(keys) * sizeof(char *));
	ListCell *cell;

	foreach (cell, keys)
		converted[foreach_current_index(cell)] = source_utf8(lfirst(cell));
	*count = list_length(keys);
	return converted;
}

static Drill__ScanColumn *
column_message(const char *name, DataType type)
{
	Drill__ScanColumn *column = palloc(sizeof *column);

	drill__scan_column__init(column);
	column->name = source_utf8(pstrdup(name));
	column->type = palloc(sizeof(Drill__Type));
	type_encode(type, column->type);
	return column;
}

Drill__ScanColumn *
source_column_of_field(const char *field)
{
	Drill__ScanColumn *column = column_message(field, type_plain(TYPE_TEXT));

	column->field = &column->name;
	column->n_field = 1;
	return column;
}

static Drill__ScanColumn *
describe_attribute(const FormData_pg_attribute *attribute)
{
	List *options = GetForeignColumnOptions(attribute->attrelid, attribute->attnum);
	char *field = options_find(options, "field");
	char *remote_name = options_find(options, "column_name");
	char *name = pstrdup(NameStr(attribute->attname));
	Drill__ScanColumn *column =
		column_message(name, compat_column_is_absent(attribute)
								 ? type_plain(TYPE_TEXT)
								 : type_of_column(attribute->atttypid, attribute->atttypmod));

	/* A virtual column is never read.  Like one from the path, it takes no field's position. */
	column->meta = compat_column_is_virtual(attribute) ? "suffix" : options_find(options, "meta");
	if (!column->meta)
		column->field = source_keys(field ? options_parse_field(field)
										  : list_make1(remote_name ? remote_name : name),
									&column->n_field);
	return column;
}

/* Whether the first keys in which the two differ do so only in case. */
static bool
fields_are_twins(const Drill__ScanColumn *a, const Drill__ScanColumn *b)
{
	for (size_t i = 0; i < Min(a->n_field, b->n_field); i++)
		if (strcmp(a->field[i], b->field[i]) != 0)
			return pg_strcasecmp(a->field[i], b->field[i]) == 0;
	return false;
}

Drill__ScanColumn **
source_columns(Oid relation, size_t *count)
{
	Relation table = OidIsValid(relation) ? relation_open(relation, AccessShareLock) : NULL;
	Drill__ScanColumn **columns;

	*count = table ? RelationGetNumberOfAttributes(table) : 1;
	columns = palloc(*count * sizeof(Drill__ScanColumn *));
	for (size_t i = 0; i < *count; i++)
		columns[i] = table ? describe_attribute(TupleDescAttr(RelationGetDescr(table), i))
						   : column_message(RECORD_COLUMN, type_plain(TYPE_JSONB));
	if (table)
		relation_close(table, NoLock);
	return columns;
}

bool
source_column_has_twin(Drill__ScanColumn *const *columns, size_t count, size_t position)
{
	for (size_t i = 0; i < count; i++)
		if (fields_are_twins(columns[position], columns[i]))
			return true;
	return false;
}

Drill__InspectReply *
source_inspect(const FileSource *source, Drill__InspectKind kind, const Drill__Scan *scan,
			   const Drill__Environment *environment)
{
	Drill__InspectRequest request = DRILL__INSPECT_REQUEST__INIT;
	Drill__Scan files_alone = DRILL__SCAN__INIT;

	if (!scan)
		source_describe(source, &files_alone);
	request.kind = kind;
	request.scan = scan ? (Drill__Scan *) scan : &files_alone;
	request.environment = (Drill__Environment *) environment;
	return placement_inspect(source, &request);
}
