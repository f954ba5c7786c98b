/*
 * cluster.c
 *		Finds a server's workers in its options.
 */
#include "postgres.h"

#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/syscache.h"

#include "cluster/directory.h"
#include "plan/each.h"
#include "proto/address.h"
#include "settings.h"

static const char *
option_value(List *options, const char *name)
{
	for_each_item (DefElem, option, options)
		if (strcmp(option->defname, name) == 0)
			return defGetString(option);
	return NULL;
}

static bool
mapping_exists(Oid server, Oid user)
{
	return SearchSysCacheExists2(USERMAPPINGUSERSERVER, ObjectIdGetDatum(user),
								 ObjectIdGetDatum(server));
}

List *
cluster_mapping_options(Oid server, Oid user)
{
	if (!mapping_exists(server, user) && !mapping_exists(server, InvalidOid))
		return NIL;
	return GetUserMapping(user, server)->options;
}

static const char *
secret_get(const ForeignServer *server, Oid user)
{
	const char *secret = option_value(cluster_mapping_options(server->serverid, user), "secret");

	if (!secret)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("user \"%s\" has no secret for server \"%s\"",
					   GetUserNameFromId(user, false), server->servername),
				errhint("Create a user mapping whose option \"secret\" is what the workers' "
						"--secret-file holds."));
	return pg_server_to_any(secret, (int) strlen(secret), PG_UTF8);
}

static List *
local_members(void)
{
	WorkerAddress *worker = palloc(sizeof *worker);

	*worker = (WorkerAddress){.name = "local", .url = address_local_url(CHANNEL_CONTROL)};
	return list_make1(worker);
}

Cluster *
cluster_get(Oid server_id, Oid user)
{
	ForeignServer *server = OidIsValid(server_id) ? GetForeignServer(server_id) : NULL;
	Cluster *cluster = palloc0(sizeof *cluster);

	if (server)
	{
		cluster->name = server->servername;
		cluster->option = option_value(server->options, "workers");
	}
	cluster->secret = cluster->option ? secret_get(server, user) : NULL;
	cluster->workers = cluster->option ? directory_members(cluster->option) : local_members();
	return cluster;
}

bool
cluster_is_local(const Cluster *cluster)
{
	return cluster->secret == NULL;
}

bool
cluster_equal(const Cluster *a, const Cluster *b)
{
	if (cluster_is_local(a) || cluster_is_local(b))
		return cluster_is_local(a) && cluster_is_local(b);
	if (strcmp(a->secret, b->secret) != 0)
		return false;

	/* The members may have changed between two looks at one option. */
	if (strcmp(a->option, b->option) == 0)
		return true;
	if (list_length(a->workers) != list_length(b->workers))
		return false;
	for_each_item (const WorkerAddress, worker, a->workers)
		if (worker->identity != ((WorkerAddress *) list_nth(b->workers, worker_index))->identity)
			return false;
	return true;
}

int
cluster_most_width(const Cluster *cluster)
{
	return Min(drill_settings.max_width,
			   drill_settings.max_width_per_node * list_length(cluster->workers));
}
