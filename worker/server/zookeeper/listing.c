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

/* A list that ZooKeeper no longer confirms is kept for so long after its last use. */
#define KEEP_SECONDS 3600

#define SECOND UINT64_C(1000000000)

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
} Nodes;

typedef struct Listing
{
	Ensemble ensemble;
	Memory *memory;
	Session *session;
	struct Listing *next;

	/* Only the session's thread changes the nodes, and only the main one last_used. */
	pthread_mutex_t lock;
	Nodes *nodes;		/* null until the first read */
	uint64_t confirmed; /* when they were last known to be current */
	uint64_t last_used;
	Waiter *waiters;
	bool is_closing; /* it takes no more requests */
} Listing;

/* The last used comes first.  Closing one may block, so it stays until its own thread has done that. */
static Listing *listings;

static void
waiter_answer(const Waiter *waiter, const Listing *listing, const char *problem)
{
	Drill__Envelope envelope = envelope_create(DRILL__MESSAGE_KIND__INSPECTED, waiter->id);
	Drill__MembersReply reply = DRILL__MEMBERS_REPLY__INIT;

	reply.problem = (char *) problem;
	if (!problem)
	{
		reply.nodes = listing->nodes->names;
		reply.n_nodes = listing->nodes->count;
		reply.has_age = true;
		reply.age = (clock_nanoseconds() - listing->confirmed) / (SECOND / 1000);
	}
	outbox_insist(&waiter->route, &envelope, (Body){.message = &reply.base});
}

static void
nodes_replace(Listing *listing, const struct String_vector *children)
{
	Memory *memory = memory_create(listing->memory, "workers", MEMORY_UNLIMITED);
	Nodes *nodes = MEMORY_NEW(memory, Nodes, 1);
	Nodes *old = listing->nodes;
	Registration unused;

	nodes->memory = memory;
	nodes->names = MEMORY_NEW(memory, char *, children->count);
	for (int i = 0; i < children->count; i++)
		if (registration_parse(children->data[i], &unused))
			nodes->names[nodes->count++] = memory_strdup(memory, children->data[i]);

	pthread_mutex_lock(&listing->lock);
	listing->nodes = nodes;
	listing->confirmed = clock_nanoseconds();
	pthread_mutex_unlock(&listing->lock);
	if (old)
		memory_destroy(old->memory);
}

/*
 * Leaves a watch.  A ZooKeeper that has lost its data is empty until the daemons
 * are back, so unless is_exact, the last list stands until the first of them is.
 */
static int
nodes_read(Listing *listing, zhandle_t *handle, bool is_exact)
{
	struct String_vector children = {0};
	int status = zoo_exists(handle, listing->ensemble.folder, true, NULL);

	if (status == ZOK)
		status = zoo_get_children(handle, listing->ensemble.folder, true, &children);
	if (status != ZOK && status != ZNONODE)
		return status;
	if (is_exact || children.count > 0 || !listing->nodes)
		nodes_replace(listing, &children);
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
	int status = nodes_read(listing, handle, true);
	const Nodes *nodes = listing->nodes;

	for (size_t i = 0; status == ZOK && i < nodes->count; i++)
		if (node_is_of(nodes->names[i], address, true))
			return ZOK;
	for (size_t i = 0; status == ZOK && i < nodes->count; i++)
	{
		char path[NODE_PATH_BYTES];

		snprintf(path, sizeof path, "%s/%s", listing->ensemble.folder, nodes->names[i]);
		if (node_is_of(nodes->names[i], address, false) &&
			(status = zoo_delete(handle, path, -1)) == ZNONODE)
			status = ZOK;
	}
	return status == ZOK ? nodes_read(listing, handle, true) : status;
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
	waiter_answer(waiter, listing, status == ZOK ? NULL : problem);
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

/* A mistyped or retired address would otherwise be tried for ever.  Needs the lock. */
static bool
listing_is_abandoned(const Listing *listing)
{
	uint64_t idle = clock_nanoseconds() - listing->last_used;

	return !listing->waiters && idle > (listing->nodes ? KEEP_SECONDS : WAIT_SECONDS) * SECOND;
}

static void
waiters_dismiss(const Waiter *waiters)
{
	for (const Waiter *waiter = waiters; waiter; waiter = waiter->next)
		waiter_answer(waiter, NULL, "The local worker has closed its session.");
}

static int
keep_listed(zhandle_t *handle, bool has_news, void *argument)
{
	Listing *listing = argument;
	int status = handle ? ZOK : ZCONNECTIONLOSS;
	Waiter *waiters;
	bool is_closing;

	if (handle && has_news)
		status = nodes_read(listing, handle, false);

	pthread_mutex_lock(&listing->lock);
	if (status == ZOK)
		listing->confirmed = clock_nanoseconds();
	else
		listing->is_closing |= listing_is_abandoned(listing);
	is_closing = listing->is_closing;
	waiters = listing->waiters;
	listing->waiters = NULL;
	pthread_mutex_unlock(&listing->lock);

	if (is_closing)
	{
		waiters_dismiss(waiters);
		return SESSION_END;
	}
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

	*place = listing->next;
	session_stop(listing->session);
	waiters_dismiss(listing->waiters);
	memory_destroy(listing->memory);
}

static Listing *
listing_open(const Ensemble *ensemble, Memory *worker, Error *err)
{
	Memory *memory = memory_create(worker, "ZooKeeper", MEMORY_UNLIMITED);
	Listing *listing = MEMORY_NEW(memory, Listing, 1);

	memcpy(&listing->ensemble, ensemble, sizeof *ensemble);
	listing->memory = memory;
	listing->last_used = clock_nanoseconds();
	pthread_mutex_init(&listing->lock, NULL);
	if ((listing->session = session_start(&listing->ensemble, keep_listed, listing, memory, err)))
		return listing;
	memory_destroy(memory);
	return NULL;
}

/* False if it is closing.  Otherwise it will not start to by itself for WAIT_SECONDS. */
static bool
listing_claim(Listing *listing)
{
	bool is_open;

	pthread_mutex_lock(&listing->lock);
	listing->last_used = clock_nanoseconds();
	is_open = !listing->is_closing;
	pthread_mutex_unlock(&listing->lock);
	return is_open;
}

/* Frees those that have ended, and tells those past the limit to end. */
static void
listings_prune(void)
{
	int open = 0;

	for (Listing **place = &listings; *place;)
	{
		Listing *listing = *place;

		if (session_has_ended(listing->session))
		{
			listing_close(place);
			continue;
		}
		pthread_mutex_lock(&listing->lock);
		if (!listing->is_closing && ++open > MOST_LISTINGS)
			listing->is_closing = true;
		pthread_mutex_unlock(&listing->lock);
		place = &listing->next;
	}
}

static Listing *
listing_for(const Ensemble *ensemble, Memory *worker, Error *err)
{
	Listing **place = &listings;
	Listing *listing;

	while ((listing = *place) &&
		   !(memcmp(&listing->ensemble, ensemble, sizeof *ensemble) == 0 && listing_claim(listing)))
		place = &listing->next;
	if (listing)
		*place = listing->next;
	else if (!(listing = listing_open(ensemble, worker, err)))
		return NULL;
	listing->next = listings;
	return listings = listing;
}

static void
listing_serve(Listing *listing, const Waiter *waiter)
{
	bool is_known;

	pthread_mutex_lock(&listing->lock);
	is_known = listing->nodes && !waiter->remove[0];
	if (is_known)
		waiter_answer(waiter, listing, NULL);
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
					 .deadline = clock_nanoseconds() + WAIT_SECONDS * SECOND};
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
	listings_prune();
}

void
listings_close(void)
{
	while (listings)
		listing_close(&listings);
}
