/*
 * outbox.h
 *		Hands messages to the one thread that may use the sockets.
 */
#ifndef DRILL_OUTBOX_H
#define DRILL_OUTBOX_H

#include "base/error.h"
#include "proto/message.h"

typedef struct Route
{
	uint64_t peer; /* route_peer of another worker, or 0 for a backend */
	ClientId client;
	Channel channel;
} Route;

/* Never 0.  The address is a part of it, so that one query's wrong address fails no other. */
uint64_t route_peer(const Drill__Endpoint *endpoint);

/* Returns a descriptor that is readable when there are messages, or -1. */
int outbox_open(void);

/* For any thread.  Messages keep their order.  False if the system has no memory for it. */
MUST_CHECK bool outbox_post(const Route *route, const Drill__Envelope *envelope, Body body);

/* For a message whose loss no query could report.  It waits up to a second for memory. */
void outbox_insist(const Route *route, const Drill__Envelope *envelope, Body body);

/*
 * outbox_post without a copy.  release is called once the bytes have left or are
 * dropped, on any thread, but never from here, and not after a failure.
 */
MUST_CHECK bool outbox_lend(const Route *route, const Drill__Envelope *envelope, Body body,
							zmq_free_fn *release, void *argument);

/* Something to do on the sockets' thread, which needs no memory to be asked for. */
typedef struct Errand
{
	bool (*attempt)(void *argument); /* called again until it returns true */
	void *argument;
	struct Errand *next;
} Errand;

void outbox_add_errand(Errand *errand);

/* send must close each packet. */
void outbox_drain(void (*send)(const Route *route, Packet *packet, void *argument), void *argument);

#endif
