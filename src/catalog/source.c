/*
 * source.c
 *		Some files on a server, and the messages that describe them to workers.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_foreign_table.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/syscache.h"

#include "catalog/options.h"
#include "catalog/source.h"
#include "cluster/cluster.h"
#include "plan/types.h"
#include "settings.h"

FileSource
source_of_table(Oid relation, Oid user)
{
	ForeignTable *table = GetForeignTable(relation);

	return (FileSource){table->serverid, OidIsValid(user) ? user : GetUserId(), table->options};
}

FileSource
source_of_options(Oid server, List *options)
{
	options_validate(options, ForeignTableRelationId);
	if (OidIsValid(server))
	{
		const char *name = GetForeignServer(server)->servername;
		AclResult access = pg_foreign_server_aclcheck(server, GetUserId(), ACL_USAGE);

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

static char *
to_utf8(const char *text)
{
	return pg_server_to_any(text, (int) strlen(text), PG_UTF8);
}

char *
source_text(const char *utf8)
{
	return pg_any_to_server(utf8, (int) strlen(utf8), PG_UTF8);
}

void
source_describe(const FileSource *source, Drill__Scan *message)
{
	ListCell *cell;

	message->path = "";
	message->n_options = 0;
	message->options = palloc(list_length(source->options) * sizeof(Drill__Option *));
	foreach (cell, source->options)
	{
		DefElem *given = lfirst(cell);
		Drill__Option *option = palloc(sizeof *option);

		drill__option__init(option);
		option->name = given->defname;
		option->value = to_utf8(defGetString(given));
		if (strcmp(option->name, "path") == 0)
			message->path = option->value;
		else
			message->options[message->n_options++] = option;
	}
	message->has_use_cache = true;
	message->use_cache = drill_settings.cache;
}

static char **
keys_to_utf8(List *keys, size_t *count)
{
	char **converted = palloc(list_length(keys) * sizeof(char *));
	ListCell *cell;

	foreach (cell, keys)
		converted[foreach_current_index(cell)] = to_utf8(lfirst(cell));
	*count = list_length(keys);
	return converted;
}

static void
describe_attribute(Oid relation, int attribute, Drill__ScanColumn *column)
{
	List *options = GetForeignColumnOptions(relation, (AttrNumber) attribute);
	HeapTuple tuple =
		SearchSysCache2(ATTNUM, ObjectIdGetDatum(relation), Int16GetDatum((AttrNumber) attribute));
	Form_pg_attribute form = (Form_pg_attribute) GETSTRUCT(tuple);
	char *name = pstrdup(NameStr(form->attname));
	char *field = options_find(options, "field");

	type_encode(form->attisdropped ? type_plain(TYPE_TEXT)
								   : type_of_column(form->atttypid, form->atttypmod),
				column->type);
	ReleaseSysCache(tuple);

	column->name = to_utf8(name);
	column->meta = options_find(options, "meta");
	if (!column->meta)
		column->field =
			keys_to_utf8(field ? options_parse_field(field) : list_make1(name), &column->n_field);
}

Drill__ScanColumn *
source_describe_column(Oid relation, int attribute, List *subpath)
{
	Drill__ScanColumn *column = palloc(sizeof *column);

	drill__scan_column__init(column);
	column->name = RECORD_COLUMN;
	column->type = palloc(sizeof(Drill__Type));
	type_encode(type_plain(TYPE_JSONB), column->type);
	if (OidIsValid(relation))
		describe_attribute(relation, attribute, column);
	column->subpath = keys_to_utf8(subpath, &column->n_subpath);
	return column;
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
	return cluster_inspect(cluster_get(source->server, source->user), &request.base,
						   &drill__inspect_reply__descriptor);
}
