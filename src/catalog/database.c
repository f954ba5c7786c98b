/*
 * database.c
 *		Describes a table of another PostgreSQL database, and the login to it, to workers.
 */
#include "postgres.h"

#include "catalog/pg_foreign_server.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "catalog/database.h"
#include "catalog/options.h"
#include "plan/each.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct HeldDatabase
{
	dlist_node node;
	const char *address;
	MemoryContextCallback callback;
} HeldDatabase;

static dlist_head held_databases = DLIST_STATIC_INIT(held_databases);

static List *
options_without(List *options, const char *const *names)
{
	List *kept = NIL;

	for_each_item (DefElem, option, options)
	{
		const char *const *name = names;

		while (*name && strcmp(*name, option->defname) != 0)
			name++;
		if (!*name)
			kept = lappend(kept, option);
	}
	return kept;
}

static List *
with_default(List *options, const char *name, const char *value)
{
	return options_find(options, name) ? options : options_with(options, name, value);
}

/* Servers that name a database alike have the same.  Empty if it names none. */
static char *
address_of(Oid server)
{
	static const char *const names[] = {"host", "hostaddr", "port", "dbname", "service"};
	List *options = GetForeignServer(server)->options;
	char *address = "";

	for (size_t i = 0; i < lengthof(names); i++)
		if (options_find(options, names[i]))
			address = psprintf("%s %s=%s", address, names[i], options_find(options, names[i]));
	return address;
}

bool
database_is_on_server(Oid server)
{
	return *address_of(server) != '\0';
}

static void
forget_hold(void *held)
{
	dlist_delete(&((HeldDatabase *) held)->node);
}

void
database_note_hold(Oid server)
{
	HeldDatabase *held = palloc(sizeof *held);

	held->address = address_of(server);
	held->callback = (MemoryContextCallback){.func = forget_hold, .arg = held};
	dlist_push_head(&held_databases, &held->node);
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &held->callback);
}

static bool
is_held(Oid server)
{
	const char *address = address_of(server);
	dlist_iter place;

	dlist_foreach(place, &held_databases)
	{
		if (strcmp(dlist_container(HeldDatabase, node, place.cur)->address, address) == 0)
			return true;
	}
	return false;
}

List *
database_table_options(Oid relation, Oid server, List *options)
{
	if (!database_is_on_server(server))
		ereport(
			ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
			errmsg("foreign table \"%s\" has no path, and server \"%s\" names no database",
				   get_rel_name(relation), GetForeignServer(server)->servername),
			errhint("To read files, give the table the option \"path\". To read another database, "
					"give the server the options \"host\" and \"dbname\"."));
	options = with_default(options, "table_name", get_rel_name(relation));
	return with_default(options, "schema_name", get_namespace_name(get_rel_namespace(relation)));
}

/* Raises an error if there is no mapping. */
static bool
needs_password(const FileSource *source)
{
	List *mapping = GetUserMapping(source->user, source->server)->options;

	for_each_item (DefElem, option, mapping)
		if (strcmp(option->defname, "password_required") == 0 && !defGetBoolean(option))
			return false;
	return !superuser_arg(source->user);
}

/* A service may hold the worker's credentials, and also the host or the demand for TLS. */
static void
refuse_service(const ForeignServer *server)
{
	if (options_find(server->options, "service"))
		ereport(ERROR, errcode(ERRCODE_S_R_E_PROHIBITED_SQL_STATEMENT_ATTEMPTED),
				errmsg("permission denied to use the option \"service\" of server \"%s\"",
					   server->servername),
				errdetail("A role that must log in with its own password cannot use the worker's "
						  "service file."),
				errhint("Give the server options such as \"host\" and \"sslmode\" in its place."));
}

/* A certificate in a role's mapping is one that a superuser has given to that role. */
List *
database_login(const FileSource *source)
{
	List *server = options_sent_for(SOURCE_POSTGRES, GetForeignServer(source->server)->options,
									ForeignServerRelationId);
	List *mapping =
		options_sent_for(SOURCE_POSTGRES, GetUserMapping(source->user, source->server)->options,
						 UserMappingRelationId);
	List *login;

	if (needs_password(source))
	{
		refuse_service(GetForeignServer(source->server));
		server = options_without(server, NAMES("sslcert", "sslkey", "passfile"));
	}
	login = options_without(list_concat(server, mapping),
							NAMES("password_required", "max_connections", "range_blocks"));
	return options_find(login, "service")
			   ? login
			   : with_default(login, "user", GetUserNameFromId(source->user, false));
}

static bool
find_number(List *options, const char *name, uint32 *out)
{
	const char *text = options_find(options, name);
	int value;

	if (!text || !parse_int(text, &value, 0, NULL))
		return false;
	*out = value;
	return true;
}

static Drill__RemoteTable *
name_table(List *options)
{
	Drill__RemoteTable *table = palloc(sizeof *table);
	const char *name = options_find(options, "table_name");

	drill__remote_table__init(table);
	table->name = palloc(sizeof(Drill__RemoteName));
	drill__remote_name__init(table->name);
	table->name->schema = source_utf8(options_find(options, "schema_name"));
	table->name->name = source_utf8(name ? name : "");
	return table;
}

Drill__Database *
database_describe(const FileSource *source)
{
	const ForeignServer *server = GetForeignServer(source->server);
	Drill__Database *database = palloc(sizeof *database);

	drill__database__init(database);
	database->server = source_utf8(server->servername);
	database->password_required = needs_password(source);
	database->has_is_held = database->is_held = is_held(source->server);
	database->n_tables = 1;
	database->tables = palloc(sizeof(Drill__RemoteTable *));
	database->tables[0] = name_table(source->options);
	database->has_max_connections =
		find_number(server->options, "max_connections", &database->max_connections);
	database->has_range_blocks =
		find_number(server->options, "range_blocks", &database->range_blocks);
	return database;
}
