/*
 * server.h
 *		The state of the worker's main thread, which owns all sockets.
 *
 * That thread only routes messages.  Whatever takes time runs on the pool,
 * and sends through the outbox.
 */
#ifndef DRILL_SERVER_H
#define DRILL_SERVER_H

#include "server/job.h"

/* A backend that has said hello. */
typedef struct Client
{
	ClientId id;
	int descriptor; /* of its control connection */
	struct Client *next;
} Client;

/* A connection to another worker's data channel, kept for later queries. */
typedef struct Peer
{
	uint64_t key; /* see route_peer */
	Socket socket;
	struct Peer *next;
} Peer;

typedef struct Server
{
	const Options *options;
	Memory *memory; /* the worker's account */
	size_t memory_limit;
	uint64_t incarnation;
	uint64_t started; /* by clock_nanoseconds */
	bool is_draining; /* it takes no new jobs, and ends with its last */

	void *context;
	void *authenticator;
	Socket listeners[CHANNEL_COUNT];

	Client *clients;
	Peer *peers;
	Job *jobs;
} Server;

/* Serves until it has drained, is stopped or loses its supervisor.  False if it could not start. */
MUST_CHECK bool server_run(void *context, const Options *options, Memory *memory, Error *err);

#endif
