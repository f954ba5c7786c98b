/*
 * cluster.c
 *		Finds a server's workers, in its options or in ZooKeeper.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/syscache.h"

#include "cluster/directory.h"
#include "cluster/registry.h"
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

static List *
local_members(void)
{
	WorkerAddress *worker = palloc(sizeof *worker);

	*worker = (WorkerAddress){.name = "local", .url = address_local_url(CHANNEL_CONTROL)};
	return list_make1(worker);
}

Cluster *
cluster_find(Oid server_id, Oid user)
{
	ForeignServer *server = OidIsValid(server_id) ? GetForeignServer(server_id) : NULL;
	const char *zookeeper = server ? option_value(server->options, "zookeeper") : NULL;
	Cluster *cluster = palloc0(sizeof *cluster);
	const char *secret;

	if (server)
	{
		cluster->name = server->servername;
		cluster->option = zookeeper ? zookeeper : option_value(server->options, "workers");
	}
	if (!cluster->option)
		cluster->workers = local_members();
	else if (!(secret = option_value(cluster_mapping_options(server_id, user), "secret")))
		cluster->problem = "The user has no secret for this server.";
	else
	{
		cluster->secret = pg_server_to_any(secret, (int) strlen(secret), PG_UTF8);

		/* Before the list, or a worker that is being removed would seem new. */
		cluster->ledger = ledger_read(server_id);
		if (zookeeper)
			registry_fill(cluster);
		else
			cluster->workers = directory_members(cluster->option, cluster->ledger);
	}
	return cluster;
}

/* Anyone who can write to ZooKeeper can add such a worker, so it must not stop all queries. */
static void
check_signatures(const Cluster *cluster)
{
	static TimestampTz warned_statement;
	const WorkerAddress *online = NULL;
	bool any_signed = false;

	for_each_item (const WorkerAddress, worker, cluster->workers)
	{
		any_signed |= !worker->is_unsigned;
		if (worker->is_unsigned && !worker->is_offline)
			online = worker;
	}
	if (!any_signed)
		ereport(ERROR, errcode(ERRCODE_SQLSERVER_REJECTED_ESTABLISHMENT_OF_SQLCONNECTION),
				errmsg("the workers of server \"%s\" have another secret", cluster->name),
				errhint("The user mapping's secret must be what their --secret-file holds."));
	if (!online || warned_statement == GetCurrentStatementStartTimestamp())
		return;
	warned_statement = GetCurrentStatementStartTimestamp();
	ereport(WARNING, errcode(ERRCODE_SQLSERVER_REJECTED_ESTABLISHMENT_OF_SQLCONNECTION),
			errmsg("worker %s is not used, because it has another secret", online->name),
			errhint("The view drill.workers shows all such workers."));
}

Cluster *
cluster_get(Oid server, Oid user)
{
	Cluster *cluster = cluster_find(server, user);

	if (cluster->option && !cluster->secret)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("user \"%s\" has no secret for server \"%s\"",
					   GetUserNameFromId(user, false), cluster->name),
				errhint("Create a user mapping whose option \"secret\" is what the workers' "
						"--secret-file holds."));
	if (cluster->workers == NIL)
		ereport(ERROR, errcode(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION),
				errmsg("could not find the workers of server \"%s\"", cluster->name),
				cluster->problem ? errdetail("%s", cluster->problem)
								 : errdetail("None has registered in ZooKeeper.") +
									   errhint("Start them with --zookeeper=%s.", cluster->option));
	check_signatures(cluster);
	return cluster;
}

void
cluster_pin_members(const Cluster *cluster)
{
	if (cluster->age > drill_settings.zookeeper_grace * UINT64CONST(1000))
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
				errmsg("could not find all workers of server \"%s\"", cluster->name),
				errdetail("ZooKeeper at \"%s\" has not been read for %llu seconds. Workers that "
						  "have joined since may hold files of tables with placement 'local'.",
						  cluster->option, (unsigned long long) (cluster->age / 1000)),
				errhint("Restore the connection, or if none has joined, raise "
						"drill.zookeeper_grace."));
	if (cluster->ledger)
		ledger_write(cluster->ledger);
}

void
cluster_remove(Oid server_id, const char *address)
{
	ForeignServer *server = GetForeignServer(server_id);
	const char *zookeeper = option_value(server->options, "zookeeper");
	const char *workers = option_value(server->options, "workers");
	Ledger *ledger = ledger_read(server_id);
	const char *secret = NULL;

	if (!zookeeper && !workers)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("server \"%s\" uses the local worker", server->servername));

	/* Whoever may create a server could otherwise point one at another's cluster, and own it. */
	if (zookeeper && !superuser())
		secret = cluster_get(server_id, GetUserId())->secret;
	if (!(zookeeper ? registry_remove(zookeeper, ledger, address, secret)
					: directory_may_remove(workers, ledger, address)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("server \"%s\" has no worker \"%s\"", server->servername, address),
				errhint("Give its address as the view drill.workers shows it."));
	ledger_forget(ledger, address);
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
