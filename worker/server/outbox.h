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
	uint64_t peer; /* another worker's incarnation, or 0 for a backend */
	ClientId client;
	Channel channel;
} Route;

/* Returns a descriptor that is readable when there are messages, or -1. */
int outbox_open(void);

/* For any thread.  Messages keep their order. */
void outbox_post(const Route *route, const Drill__Envelope *envelope, Body body);

/* send must close each packet. */
void outbox_drain(void (*send)(const Route *route, Packet *packet, void *argument), void *argument);

#endif
