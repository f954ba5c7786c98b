/*
 * connection.h
 *		This backend's connections to workers, kept from query to query.
 *
 * A connection is a socket for each channel, both to one incarnation of a
 * worker.  Once lost it stays lost, and the next query gets a new one.
 */
#ifndef DRILL_CONNECTION_H
#define DRILL_CONNECTION_H

#include "datatype/timestamp.h"

#include "cluster/cluster.h"
#include "proto/address.h"
#include "proto/socket.h"

typedef enum ConnectionState
{
	CONNECTION_OPENING,
	CONNECTION_OPEN,

	/* The ways to be lost. */
	CONNECTION_UNREACHABLE,
	CONNECTION_REJECTED,
	CONNECTION_SILENT,
	CONNECTION_MISADVERTISED,
	CONNECTION_WRONG_VERSION,
	CONNECTION_GARBLED,
	CONNECTION_BROKEN
} ConnectionState;

typedef struct Connection
{
	MemoryContext context;
	WorkerAddress address;
	char *secret;
	Keys keys;
	ClientId client;
	Socket sockets[CHANNEL_COUNT];

	ConnectionState state;
	int users;
	bool stirred; /* its sockets may have something to read */

	uint64 serial;			   /* unique in this backend */
	TimestampTz waiting_since; /* for the hello on the channel that is opening */
	bool is_suspect;		   /* the worker has lately left someone waiting; see silence.h */

	/* From the worker's hello. */
	uint32 version;
	uint64 incarnation;
	bool is_draining;
	char peer_url[URL_BYTES]; /* where other workers reach it */

	struct Connection *next;
} Connection;

static inline bool
connection_is_lost(const Connection *connection)
{
	return connection->state > CONNECTION_OPEN;
}

/* Notes which connections were lost while idle.  It comes before they are acquired. */
extern void connections_refresh(void);

/* One that is open or opening, or a null pointer.  It must be released.  No url is needed. */
extern Connection *connection_find(const WorkerAddress *address, const char *secret);

/* The same, but starts to open one if there is none. */
extern Connection *connection_acquire(const WorkerAddress *address, const char *secret);

/* Replaces one that is lost or still opening with one that starts to open now. */
extern void connection_renew(Connection **connection);

/* These two raise no error. */
extern void connection_retain(Connection *connection);
extern void connection_release(Connection *connection);

/*
 * Waits until each is open or lost; one that is silent for so long is lost.
 * With haste, a suspect gets only a moment, and may be left opening.
 */
extern void connections_await(Connection **awaited, int count, long milliseconds, bool haste);

/* Raises no error, but may leave the connection lost. */
extern void connection_send(Connection *connection, const Drill__Envelope *envelope, Body body);

/* Notes which connections have news.  Waits so long for some, or for the latch; false if in vain. */
extern bool connections_poll(long milliseconds);

/* Gives the next message that a poll has found, if any.  The caller must close it. */
extern bool connection_receive(Connection *connection, Message *out);

extern void connection_lose(Connection *connection, ConnectionState how);

/* A sentence that says why it is not open. */
extern const char *connection_problem(const Connection *connection);

/* Raises the error that says how it was lost. */
extern _Noreturn void connection_raise(const Connection *connection);

#endif
