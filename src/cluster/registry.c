/*
 * registry.c
 *		Asks the local worker for ZooKeeper's nodes, and checks their signatures.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "cluster/directory.h"
#include "cluster/inspect.h"
#include "cluster/registry.h"
#include "plan/each.h"
#include "proto/membership.pb-c.h"
#include "proto/registration.h"

/* A statement asks many times.  One that runs for longer than this sees changes. */
#define FRESH_MILLISECONDS 1000

/* The last answer. */
static MemoryContext kept_context;
static const char *kept_option;
static const Drill__MembersReply *kept_reply;
static TimestampTz kept_time;

void
registry_check(const char *option)
{
	Ensemble ensemble;

	if (!ensemble_parse(option, &ensemble))
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
				errmsg("invalid value \"%s\" for option \"zookeeper\"", option),
				errhint("List up to %d servers and a path, as in 'zk1:2181,zk2:2181/drill'.",
						ENSEMBLE_MOST_HOSTS));
}

static const Drill__MembersReply *
nodes_fetch(const char *option, const char *remove)
{
	Drill__MembersRequest request = DRILL__MEMBERS_REQUEST__INIT;
	MemoryContext caller;

	if (!kept_context)
		kept_context =
			AllocSetContextCreate(TopMemoryContext, "drill registry", ALLOCSET_SMALL_SIZES);
	kept_option = NULL;
	MemoryContextReset(kept_context);
	caller = MemoryContextSwitchTo(kept_context);

	request.zookeeper = (char *) option;
	request.remove = (char *) remove;
	kept_reply = cluster_ask(cluster_get(InvalidOid, InvalidOid), DRILL__MESSAGE_KIND__MEMBERS,
							 &request.base, &drill__members_reply__descriptor);
	kept_time = GetCurrentTimestamp();
	kept_option = pstrdup(option);
	MemoryContextSwitchTo(caller);
	return kept_reply;
}

/* The result lasts until the next call. */
static const Drill__MembersReply *
nodes_get(const char *option)
{
	if (kept_option && strcmp(kept_option, option) == 0 &&
		kept_time >= GetCurrentStatementStartTimestamp() &&
		!TimestampDifferenceExceeds(kept_time, GetCurrentTimestamp(), FRESH_MILLISECONDS))
		return kept_reply;
	return nodes_fetch(option, NULL);
}

static int
registration_compare(const ListCell *a, const ListCell *b)
{
	return strcmp(((const Registration *) lfirst(a))->address,
				  ((const Registration *) lfirst(b))->address);
}

static List *
registrations_add(List *registrations, const char *node)
{
	Registration *registration = palloc(sizeof *registration);

	return registration_parse(node, registration) ? lappend(registrations, registration)
												  : registrations;
}

static List *
registrations_of(const Drill__MembersReply *reply)
{
	List *registrations = NIL;

	for (size_t i = 0; i < reply->n_nodes; i++)
		registrations = registrations_add(registrations, reply->nodes[i]);
	return registrations;
}

/* Records keep their signatures, as the users of a server may have different secrets. */
static List *
add_recorded(List *registrations, const char *option, Ledger *ledger, const uint8 key[KEY_BYTES])
{
	List *listed = NIL;

	for_each_item (const Registration, each, registrations)
		if (!each->is_online && registration_is_signed(each, key))
			listed = lappend(listed, psprintf("%s,%s", each->address, each->signature));
	for_each_item (const char, record, ledger_compare(ledger, option, listed))
		registrations = registrations_add(registrations, record);
	return registrations;
}

/* From all nodes of one address, which start at *position.  A worker whose secret was changed has two signatures. */
static WorkerAddress *
worker_merge(const List *registrations, int *position, const uint8 key[KEY_BYTES])
{
	const char *address = ((const Registration *) list_nth(registrations, *position))->address;
	WorkerAddress *worker = directory_name_worker(address, "It has no session with ZooKeeper.");

	worker->is_offline = true;
	for (; *position < list_length(registrations); ++*position)
	{
		const Registration *registration = list_nth(registrations, *position);

		if (strcmp(registration->address, address) != 0)
			break;
		worker->is_registered = worker->is_registered || registration_is_signed(registration, key);
		worker->is_offline &= !registration->is_online;
	}

	/* Not even its name is looked up.  It still counts as missing, since it may hold files. */
	worker->is_unsigned = !worker->is_registered;
	if (worker->is_unsigned)
		worker->problem = "It has registered with another secret.";
	return worker;
}

void
registry_fill(Cluster *cluster)
{
	const Drill__MembersReply *reply = nodes_get(cluster->option);
	List *registrations;
	uint8 key[KEY_BYTES];
	int usable = 0;

	if (reply->problem)
	{
		cluster->problem =
			psprintf("ZooKeeper at \"%s\" could not be read. %s", cluster->option, reply->problem);
		return;
	}
	cluster->age = reply->age;
	signing_key_derive(cluster->secret, strlen(cluster->secret), key);
	registrations = add_recorded(registrations_of(reply), cluster->option, cluster->ledger, key);
	list_sort(registrations, registration_compare);
	for (int position = 0; position < list_length(registrations);)
	{
		WorkerAddress *worker = worker_merge(registrations, &position, key);

		usable += worker->is_registered && !worker->is_offline;
		cluster->workers = lappend(cluster->workers, worker);
	}
	directory_check_count(usable);
}

static List *
registrations_fetch(const char *option, const char *address, bool removes)
{
	const Drill__MembersReply *reply = nodes_fetch(option, removes ? address : NULL);

	if (reply->problem)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
				errmsg("could not remove worker %s from ZooKeeper at \"%s\"", address, option),
				errdetail("%s", reply->problem));
	return registrations_of(reply);
}

/* All of its nodes go, and anyone can register any address.  So one good signature is not enough. */
static void
check_signed(const Registration *registration, const char *secret)
{
	uint8 key[KEY_BYTES];

	signing_key_derive(secret, strlen(secret), key);
	if (!registration_is_signed(registration, key))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to remove worker %s", registration->address),
				errdetail("It has registered with another secret, so only a superuser may."));
}

bool
registry_remove(const char *option, Ledger *ledger, const char *address, const char *secret)
{
	List *known = registrations_fetch(option, address, false);
	bool is_known = false;

	for_each_item (const char, record, ledger_compare(ledger, option, NIL))
		known = registrations_add(known, record);
	for_each_item (const Registration, registration, known)
	{
		if (strcmp(registration->address, address) != 0)
			continue;
		if (secret)
			check_signed(registration, secret);
		is_known = true;
	}
	if (!is_known)
		return false;

	for_each_item (const Registration, left, registrations_fetch(option, address, true))
		if (strcmp(left->address, address) == 0)
			ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
					errmsg("could not remove worker %s, which is online", address),
					errhint("Stop it first. If it was killed, wait for its session to expire."));
	return true;
}
