/*
 * dispatch.h
 *		What the server does about each message, and about lost connections.
 */
#ifndef DRILL_DISPATCH_H
#define DRILL_DISPATCH_H

#include "server/server.h"

void dispatch_message(Server *server, Channel channel, Message *message);

/* Ends the jobs of the backend whose control connection had that descriptor. */
void dispatch_client_lost(Server *server, int descriptor);

/* Fails the queries that the peer takes part in, and frees it. */
void dispatch_peer_lost(Server *server, Peer *peer, SocketEvent cause);

/* Refuses new jobs from now on, and tells all backends so. */
void dispatch_drain(Server *server);

/* Ends all jobs, and forgets all clients and peers. */
void dispatch_end_all(Server *server);

/* Null if there is no connection to that worker. */
Peer *dispatch_find_peer(Server *server, uint64_t key);

#endif
