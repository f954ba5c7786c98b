/*
 * listing.c
 *		Watches ZooKeeper's folders of workers, and removes workers from them.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "proto/membership.pb-c.h"
#include "server/outbox.h"
#include "server/zookeeper/listing.h"
#include "server/zookeeper/session.h"

/* Past this, the one that was used longest ago is closed. */
#define MOST_LISTINGS 32

#define WAIT_SECONDS 8
#define NODE_BYTES 1024

/* A request that needs ZooKeeper itself. */
typedef struct Waiter
{
	Route route;
	uint64_t id;
	uint64_t deadline;
	char remove[ADDRESS_BYTES];
	struct Waiter *next;
} Waiter;

typedef struct Nodes
{
	Memory *memory; /* holds all this */
	char **names;
	size_t count;
	size_t present;	 /* so many of the first are in ZooKeeper, and the others only remembered */
	int64_t created; /* the folder's time, or 0 if there is none */
} Nodes;

typedef struct Listing
{
	Ensemble ensemble;
	Memory *memory;
	Session *session;
	uint64_t last_used;

	/* Only the session's thread changes the nodes. */
	pthread_mutex_t lock;
	Nodes *nodes; /* null until the first read */
	Waiter *waiters;
} Listing;

static Listing *listings[MOST_LISTINGS];

static void
waiter_answer(const Waiter *waiter, const Nodes *nodes, const char *problem)
{
	Drill__Envelope envelope = envelope_create(DRILL__MESSAGE_KIND__INSPECTED, waiter->id);
	Drill__MembersReply reply = DRILL__MEMBERS_REPLY__INIT;

	reply.problem = (char *) problem;
	reply.nodes = problem ? NULL : nodes->names;
	reply.n_nodes = problem ? 0 : nodes->count;
	outbox_insist(&waiter->route, &envelope, (Body){.message = &reply.base});
}

static bool
nodes_contain(const Nodes *nodes, const char *name)
{
	for (size_t i = 0; i < nodes->count; i++)
		if (strcmp(nodes->names[i], name) == 0)
			return true;
	return false;
}

/*
 * If the whole folder has gone or is new, ZooKeeper has lost its data.  Nobody
 * has removed the workers, whose files would otherwise be left out unnoticed.
 */
static void
nodes_remember(Nodes *nodes, const Nodes *old, const char *removed)
{
	for (size_t i = nodes->created == old->created ? old->present : 0; i < old->count; i++)
	{
		Registration known;

		if (registration_parse(old->names[i], &known) && !known.is_online &&
			strcmp(known.address, removed) != 0 && !nodes_contain(nodes, old->names[i]))
			nodes->names[nodes->count++] = memory_strdup(nodes->memory, old->names[i]);
	}
}

static void
nodes_replace(Listing *listing, const struct String_vector *children, int64_t created,
			  const char *removed)
{
	Memory *memory = memory_create(listing->memory, "workers", MEMORY_UNLIMITED);
	Nodes *nodes = MEMORY_NEW(memory, Nodes, 1);
	Nodes *old = listing->nodes;
	Registration unused;

	nodes->memory = memory;
	nodes->created = created;
	nodes->names = MEMORY_NEW(memory, char *, children->count + (old ? old->count : 0));
	for (int i = 0; i < children->count; i++)
		if (registration_parse(children->data[i], &unused))
			nodes->names[nodes->count++] = memory_strdup(memory, children->data[i]);
	nodes->present = nodes->count;
	if (old)
		nodes_remember(nodes, old, removed);

	pthread_mutex_lock(&listing->lock);
	listing->nodes = nodes;
	pthread_mutex_unlock(&listing->lock);
	if (old)
		memory_destroy(old->memory);
}

/* Leaves a watch.  removed is an address that is not to be remembered, or empty. */
static int
nodes_read(Listing *listing, zhandle_t *handle, const char *removed)
{
	struct String_vector children = {0};
	struct Stat folder = {0};
	int status = zoo_exists(handle, listing->ensemble.folder, true, NULL);

	if (status == ZOK)
		status = zoo_get_children2(handle, listing->ensemble.folder, true, &children, &folder);
	if (status != ZOK && status != ZNONODE)
		return status;
	nodes_replace(listing, &children, folder.ctime, removed);
	deallocate_String_vector(&children);
	return ZOK;
}

static bool
node_is_of(const char *name, const char *address, bool online)
{
	Registration found;

	return registration_parse(name, &found) && found.is_online == online &&
		   strcmp(found.address, address) == 0;
}

static int
worker_remove(Listing *listing, zhandle_t *handle, const char *address)
{
	int status = nodes_read(listing, handle, "");
	const Nodes *nodes = listing->nodes;

	for (size_t i = 0; status == ZOK && i < nodes->present; i++)
		if (node_is_of(nodes->names[i], address, true))
			return ZOK;
	for (size_t i = 0; status == ZOK && i < nodes->present; i++)
	{
		char path[NODE_BYTES];

		snprintf(path, sizeof path, "%s/%s", listing->ensemble.folder, nodes->names[i]);
		if (node_is_of(nodes->names[i], address, false) &&
			(status = zoo_delete(handle, path, -1)) == ZNONODE)
			status = ZOK;
	}
	return status == ZOK ? nodes_read(listing, handle, address) : status;
}

/* Whether another connection or session may do better. */
static bool
status_is_passing(int status)
{
	return status != ZOK && (status > ZAPIERROR || status == ZSESSIONEXPIRED ||
							 status == ZSESSIONMOVED || status == ZCLOSING);
}

/* False if it must wait on.  status is that of the last read. */
static bool
waiter_serve(Listing *listing, const Waiter *waiter, zhandle_t *handle, int status)
{
	char problem[128];

	if (status == ZOK && waiter->remove[0])
		status = worker_remove(listing, handle, waiter->remove);
	if (status_is_passing(status) && clock_nanoseconds() < waiter->deadline)
		return false;

	if (status_is_passing(status))
		snprintf(problem, sizeof problem, "It did not answer within %d seconds.", WAIT_SECONDS);
	else
		snprintf(problem, sizeof problem, "It answered: %s.", zerror(status));
	waiter_answer(waiter, listing->nodes, status == ZOK ? NULL : problem);
	return true;
}

static void
waiter_add(Listing *listing, Waiter *waiter)
{
	pthread_mutex_lock(&listing->lock);
	waiter->next = listing->waiters;
	listing->waiters = waiter;
	pthread_mutex_unlock(&listing->lock);
}

static int
keep_listed(zhandle_t *handle, bool has_news, void *argument)
{
	Listing *listing = argument;
	int status = handle ? ZOK : ZCONNECTIONLOSS;
	Waiter *waiters;

	if (handle && has_news)
		status = nodes_read(listing, handle, "");

	pthread_mutex_lock(&listing->lock);
	waiters = listing->waiters;
	listing->waiters = NULL;
	pthread_mutex_unlock(&listing->lock);
	for (Waiter *waiter = waiters, *next; waiter; waiter = next)
	{
		next = waiter->next;
		if (waiter_serve(listing, waiter, handle, status))
			memory_free(waiter);
		else
			waiter_add(listing, waiter);
	}
	return status;
}

static void
listing_close(Listing **place)
{
	Listing *listing = *place;

	if (!listing)
		return;
	session_stop(listing->session);
	for (const Waiter *waiter = listing->waiters; waiter; waiter = waiter->next)
		waiter_answer(waiter, NULL, "The local worker has closed its session.");
	memory_destroy(listing->memory);
	*place = NULL;
}

static Listing *
listing_open(const Ensemble *ensemble, Memory *worker, Error *err)
{
	Memory *memory = memory_create(worker, "ZooKeeper", MEMORY_UNLIMITED);
	Listing *listing = MEMORY_NEW(memory, Listing, 1);

	memcpy(&listing->ensemble, ensemble, sizeof *ensemble);
	listing->memory = memory;
	pthread_mutex_init(&listing->lock, NULL);
	if ((listing->session = session_start(&listing->ensemble, keep_listed, listing, memory, err)))
		return listing;
	memory_destroy(memory);
	return NULL;
}

static Listing *
listing_for(const Ensemble *ensemble, Memory *worker, Error *err)
{
	Listing **stalest = listings;

	for (Listing **place = listings; place < listings + MOST_LISTINGS; place++)
	{
		if (*place && memcmp(&(*place)->ensemble, ensemble, sizeof *ensemble) == 0)
			return *place;
		if (*stalest && (!*place || (*place)->last_used < (*stalest)->last_used))
			stalest = place;
	}
	listing_close(stalest);
	return *stalest = listing_open(ensemble, worker, err);
}

static void
listing_serve(Listing *listing, const Waiter *waiter)
{
	bool is_known;

	listing->last_used = clock_nanoseconds();
	pthread_mutex_lock(&listing->lock);
	is_known = listing->nodes && !waiter->remove[0];
	if (is_known)
		waiter_answer(waiter, listing->nodes, NULL);
	pthread_mutex_unlock(&listing->lock);
	if (is_known)
		return;
	waiter_add(listing, memcpy(MEMORY_NEW(listing->memory, Waiter, 1), waiter, sizeof *waiter));
	session_wake(listing->session);
}

void
listing_answer(Message *request, Memory *worker)
{
	Drill__MembersRequest *body = drill__members_request__unpack(
		message_allocator, zmq_msg_size(&request->body), zmq_msg_data(&request->body));
	Waiter waiter = {.route = {.client = request->client, .channel = CHANNEL_CONTROL},
					 .id = request->envelope->query_id,
					 .deadline = clock_nanoseconds() + WAIT_SECONDS * UINT64_C(1000000000)};
	Ensemble ensemble;
	Listing *listing;
	Error err;

	if (!body || !ensemble_parse(body->zookeeper, &ensemble))
		waiter_answer(&waiter, NULL, "The request was malformed.");
	else if (!(listing = listing_for(&ensemble, worker, &err)))
		waiter_answer(&waiter, NULL, err.message);
	else
	{
		snprintf(waiter.remove, sizeof waiter.remove, "%s", body->remove ? body->remove : "");
		listing_serve(listing, &waiter);
	}
	drill__members_request__free_unpacked(body, message_allocator);
}

void
listings_close(void)
{
	for (int i = 0; i < MOST_LISTINGS; i++)
		listing_close(&listings[i]);
}
