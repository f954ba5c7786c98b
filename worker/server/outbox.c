/*
 * outbox.c
 *		A queue of packed messages.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "server/log.h"
#include "server/outbox.h"

typedef struct Outgoing
{
	Packet packet;
	Route route;
	struct Outgoing *next;
} Outgoing;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Outgoing *head;
static Outgoing **tail = &head;
static int doorbell = -1;

int
outbox_open(void)
{
	doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return doorbell;
}

void
outbox_post(const Route *route, const Drill__Envelope *envelope, Body body)
{
	Outgoing *outgoing = malloc(sizeof *outgoing);
	bool was_empty;

	/* Going on without the message could leave a query waiting for ever.  libzmq does the same. */
	if (!outgoing || !packet_create(&outgoing->packet, envelope, body))
	{
		log_line("the system has no memory left for a message");
		abort();
	}
	outgoing->route = *route;
	outgoing->next = NULL;

	pthread_mutex_lock(&lock);
	was_empty = head == NULL;
	*tail = outgoing;
	tail = &outgoing->next;
	pthread_mutex_unlock(&lock);

	if (was_empty)
		eventfd_write(doorbell, 1);
}

void
outbox_drain(void (*send)(const Route *route, Packet *packet, void *argument), void *argument)
{
	Outgoing *outgoing;
	eventfd_t rings;

	eventfd_read(doorbell, &rings);
	pthread_mutex_lock(&lock);
	outgoing = head;
	head = NULL;
	tail = &head;
	pthread_mutex_unlock(&lock);

	while (outgoing)
	{
		Outgoing *next = outgoing->next;

		send(&outgoing->route, &outgoing->packet, argument);
		free(outgoing);
		outgoing = next;
	}
}
