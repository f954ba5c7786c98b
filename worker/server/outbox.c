/*
 * outbox.c
 *		A queue of packed messages.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "server/log.h"
#include "server/outbox.h"
#include "vector/hash.h"

#define MOST_WAITS 1000
#define WAIT_MICROSECONDS 1000

typedef struct Outgoing
{
	Packet packet;
	Route route;
	struct Outgoing *next;
} Outgoing;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Outgoing *head;
static Outgoing **tail = &head;
static Errand *errands;
static int doorbell = -1;

uint64_t
route_peer(const Drill__Endpoint *endpoint)
{
	return hash_combine(hash_bytes(endpoint->url, strlen(endpoint->url)), endpoint->incarnation) |
		   1;
}

int
outbox_open(void)
{
	doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return doorbell;
}

static Outgoing *
outgoing_create(const Route *route, const Drill__Envelope *envelope, Body body)
{
	Outgoing *outgoing = malloc(sizeof *outgoing);

	if (!outgoing || !packet_create(&outgoing->packet, envelope, body))
	{
		free(outgoing);
		return NULL;
	}
	outgoing->route = *route;
	outgoing->next = NULL;
	return outgoing;
}

static void
outgoing_queue(Outgoing *outgoing)
{
	bool was_empty;

	pthread_mutex_lock(&lock);
	was_empty = head == NULL;
	*tail = outgoing;
	tail = &outgoing->next;
	pthread_mutex_unlock(&lock);

	if (was_empty)
		eventfd_write(doorbell, 1);
}

bool
outbox_post(const Route *route, const Drill__Envelope *envelope, Body body)
{
	Outgoing *outgoing;

	TRY(outgoing = outgoing_create(route, envelope, body));
	outgoing_queue(outgoing);
	return true;
}

void
outbox_insist(const Route *route, const Drill__Envelope *envelope, Body body)
{
	for (int i = 0; i < MOST_WAITS; i++)
	{
		if (outbox_post(route, envelope, body))
			return;
		usleep(WAIT_MICROSECONDS);
	}
	log_line("dropped a message of kind %d: the system is out of memory", envelope->kind);
}

bool
outbox_lend(const Route *route, const Drill__Envelope *envelope, Body body, zmq_free_fn *release,
			void *argument)
{
	Outgoing *outgoing;
	zmq_msg_t lent;

	TRY(outgoing = outgoing_create(route, envelope, (Body){0}));
	if (zmq_msg_init_data(&lent, (void *) body.bytes, body.size, release, argument) != 0)
	{
		packet_close(&outgoing->packet);
		free(outgoing);
		return false;
	}
	zmq_msg_move(&outgoing->packet.body, &lent);
	outgoing_queue(outgoing);
	return true;
}

void
outbox_add_errand(Errand *errand)
{
	pthread_mutex_lock(&lock);
	errand->next = errands;
	errands = errand;
	pthread_mutex_unlock(&lock);
	eventfd_write(doorbell, 1);
}

static void
run_errands(Errand *errand)
{
	for (Errand *next; errand; errand = next)
	{
		next = errand->next;
		if (!errand->attempt(errand->argument))
			outbox_add_errand(errand);
	}
}

void
outbox_drain(void (*send)(const Route *route, Packet *packet, void *argument), void *argument)
{
	Outgoing *outgoing;
	Errand *due;
	eventfd_t rings;

	eventfd_read(doorbell, &rings);
	pthread_mutex_lock(&lock);
	outgoing = head;
	head = NULL;
	tail = &head;
	due = errands;
	errands = NULL;
	pthread_mutex_unlock(&lock);

	while (outgoing)
	{
		Outgoing *next = outgoing->next;

		send(&outgoing->route, &outgoing->packet, argument);
		free(outgoing);
		outgoing = next;
	}
	run_errands(due);
}
