/*
 * socket.h
 *		Sets up ZeroMQ sockets, the same way on both sides.
 *
 * A socket never reconnects, so that a broken connection is noticed and no
 * message goes missing from its middle.  Its queues have no bound, because
 * ZeroMQ would drop messages at one; credits bound them instead.
 *
 * Functions that fail leave the cause in errno.
 */
#ifndef DRILL_SOCKET_H
#define DRILL_SOCKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/message.h"

#define KEY_BYTES 32

/* How long a connection may take to come up. */
#define CONNECT_MILLISECONDS 5000

/* Whoever knows the secret has both pairs, so each side knows the other's public key. */
typedef struct Keys
{
	uint8_t server_public[KEY_BYTES];
	uint8_t server_secret[KEY_BYTES];
	uint8_t client_public[KEY_BYTES];
	uint8_t client_secret[KEY_BYTES];
	uint8_t signing[KEY_BYTES]; /* see registration.h */
} Keys;

typedef struct Socket
{
	void *handle;
	void *monitor; /* readable when socket_next_event has something to tell */
} Socket;

typedef enum SocketEvent
{
	SOCKET_QUIET,
	SOCKET_UNREACHABLE,
	SOCKET_REJECTED, /* the handshake failed, as it does with a wrong secret */
	SOCKET_DISCONNECTED
} SocketEvent;

/* Also readies libsodium, so it comes before all else here. */
void *socket_context_create(void);

void keys_derive(const char *secret, size_t length, Keys *out);

/* That one key alone, which takes much less time. */
void signing_key_derive(const char *secret, size_t length, uint8_t key[KEY_BYTES]);

/*
 * Keys may be null only for a local socket.  With keys, a listener's context
 * must already have a ZAP handler, which checks the clients' keys.  client is
 * null for a worker.
 */
bool socket_listen(void *context, const char *url, const Keys *keys, Socket *out);
bool socket_connect(void *context, const char *url, const Keys *keys, const ClientId *client,
					Socket *out);

/* The TCP port that a listener has. */
int socket_port(const Socket *socket);

/* With SOCKET_DISCONNECTED, *descriptor is what ZMQ_SRCFD gave for that connection. */
SocketEvent socket_next_event(Socket *socket, int *descriptor);

/* Drops what is not yet sent.  Accepts a zeroed or closed socket. */
void socket_close(Socket *socket);

#endif
