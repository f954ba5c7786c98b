/*
 * registry.c
 *		Asks the local worker for ZooKeeper's nodes, and checks their signatures.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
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
registrations_of(const Drill__MembersReply *reply)
{
	List *registrations = NIL;

	for (size_t i = 0; i < reply->n_nodes; i++)
	{
		Registration *registration = palloc(sizeof *registration);

		if (registration_parse(reply->nodes[i], registration))
			registrations = lappend(registrations, registration);
	}
	list_sort(registrations, registration_compare);
	return registrations;
}

/* Not even its name is looked up.  It still counts as missing, since it may hold files. */
static WorkerAddress *
unsigned_worker(const char *address)
{
	WorkerAddress *worker = palloc0(sizeof *worker);

	worker->name = address;
	worker->problem = "It has registered with another secret.";
	worker->identity =
		hash_bytes_extended((const unsigned char *) address, (int) strlen(address), 0);
	worker->is_unsigned = true;
	return worker;
}

/* From all nodes of one address, which start at *position.  A worker whose secret was changed has two signatures. */
static WorkerAddress *
worker_merge(const List *registrations, int *position, const uint8 key[KEY_BYTES])
{
	const char *address = ((const Registration *) list_nth(registrations, *position))->address;
	bool is_signed = false;
	bool is_online = false;
	WorkerAddress *worker;

	for (; *position < list_length(registrations); ++*position)
	{
		const Registration *registration = list_nth(registrations, *position);

		if (strcmp(registration->address, address) != 0)
			break;
		is_signed |= registration_is_signed(registration, key);
		is_online |= registration->is_online;
	}
	worker = is_signed ? directory_find(address) : unsigned_worker(address);
	worker->is_offline = !is_online;
	return worker;
}

List *
registry_members(const char *option, const char *secret, const char **problem)
{
	const Drill__MembersReply *reply = nodes_get(option);
	List *registrations = registrations_of(reply);
	List *workers = NIL;
	uint8 key[KEY_BYTES];

	*problem = reply->problem
				   ? psprintf("ZooKeeper at \"%s\" could not be read. %s", option, reply->problem)
				   : NULL;
	signing_key_derive(secret, strlen(secret), key);
	for (int position = 0; position < list_length(registrations);)
		workers = directory_add(workers, worker_merge(registrations, &position, key));
	return workers;
}

static bool
is_registered(const Drill__MembersReply *reply, const char *option, const char *address)
{
	if (reply->problem)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
				errmsg("could not remove worker %s from ZooKeeper at \"%s\"", address, option),
				errdetail("%s", reply->problem));
	for_each_item (const Registration, registration, registrations_of(reply))
		if (strcmp(registration->address, address) == 0)
			return true;
	return false;
}

void
registry_remove(const char *option, const char *address)
{
	if (!is_registered(nodes_fetch(option, NULL), option, address))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("worker \"%s\" is not registered", address),
				errhint("Give its address as the view drill.workers shows it."));
	if (is_registered(nodes_fetch(option, address), option, address))
		ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("could not remove worker %s, which is online", address),
				errhint("Stop it first. If it was killed, wait for its session to expire."));
}
