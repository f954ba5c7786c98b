/*
 * socket.c
 *		Sets up ZeroMQ sockets.
 */
#include <errno.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/address.h"
#include "proto/batch.h"
#include "proto/socket.h"

/* A silent peer is given up after the sum of these. */
#define HEARTBEAT_MILLISECONDS 1500
#define SILENCE_MILLISECONDS 6000

#define MOST_SOCKETS 8192
#define LISTEN_BACKLOG 1024

/* A listener has no use for NO_DETAIL, which any probe of its port causes. */
#define REJECTIONS (ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH)
#define LISTENER_EVENTS (ZMQ_EVENT_DISCONNECTED | REJECTIONS)
#define CLIENT_EVENTS (LISTENER_EVENTS | ZMQ_EVENT_CLOSED | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL)

void *
socket_context_create(void)
{
	void *context = sodium_init() < 0 ? NULL : zmq_ctx_new();

	if (context)
		zmq_ctx_set(context, ZMQ_MAX_SOCKETS, MOST_SOCKETS);
	return context;
}

static void
key_derive(const char *role, const char *secret, size_t length, uint8_t key[KEY_BYTES])
{
	crypto_generichash(key, KEY_BYTES, (const uint8_t *) secret, length, (const uint8_t *) role,
					   strlen(role));
}

void
signing_key_derive(const char *secret, size_t length, uint8_t key[KEY_BYTES])
{
	key_derive("drill_fdw signing key", secret, length, key);
}

void
keys_derive(const char *secret, size_t length, Keys *out)
{
	key_derive("drill_fdw server key", secret, length, out->server_secret);
	key_derive("drill_fdw client key", secret, length, out->client_secret);
	crypto_scalarmult_base(out->server_public, out->server_secret);
	crypto_scalarmult_base(out->client_public, out->client_secret);
	signing_key_derive(secret, length, out->signing);
}

static bool
set_bytes(Socket *socket, int option, const void *value, size_t size)
{
	return zmq_setsockopt(socket->handle, option, value, size) == 0;
}

static bool
set_number(Socket *socket, int option, int value)
{
	return set_bytes(socket, option, &value, sizeof value);
}

static bool
monitor_open(void *context, Socket *socket, int events)
{
	static unsigned serial; /* one thread makes all of a process's sockets */
	char url[64];

	snprintf(url, sizeof url, "inproc://monitor-%u", serial++);
	socket->monitor = zmq_socket(context, ZMQ_PAIR);
	return socket->monitor && zmq_socket_monitor(socket->handle, url, events) == 0 &&
		   zmq_connect(socket->monitor, url) == 0;
}

static bool
socket_open(void *context, int type, const char *url, const Keys *keys, Socket *out)
{
	int64_t most_bytes = FRAME_MOST_BYTES + FRAME_BYTES;

	*out = (Socket){NULL, NULL};
	if (!keys && strncmp(url, "ipc://", strlen("ipc://")) != 0)
	{
		errno = EACCES;
		return false;
	}
	out->handle = zmq_socket(context, type);
	return out->handle && set_number(out, ZMQ_LINGER, 0) && set_number(out, ZMQ_SNDHWM, 0) &&
		   set_number(out, ZMQ_RCVHWM, 0) && set_number(out, ZMQ_RECONNECT_IVL, -1) &&
		   set_number(out, ZMQ_IPV6, strchr(url, '[') != NULL) &&
		   set_number(out, ZMQ_HEARTBEAT_IVL, HEARTBEAT_MILLISECONDS) &&
		   set_number(out, ZMQ_HEARTBEAT_TIMEOUT, SILENCE_MILLISECONDS) &&
		   set_number(out, ZMQ_HANDSHAKE_IVL, SILENCE_MILLISECONDS) &&
		   set_bytes(out, ZMQ_MAXMSGSIZE, &most_bytes, sizeof most_bytes) &&
		   monitor_open(context, out, type == ZMQ_DEALER ? CLIENT_EVENTS : LISTENER_EVENTS);
}

static bool
socket_abandon(Socket *socket)
{
	int cause = errno;

	socket_close(socket);
	errno = cause;
	return false;
}

static bool
secure_server(Socket *socket, const Keys *keys)
{
	return set_number(socket, ZMQ_CURVE_SERVER, 1) &&
		   set_bytes(socket, ZMQ_CURVE_SECRETKEY, keys->server_secret, KEY_BYTES) &&
		   set_bytes(socket, ZMQ_ZAP_DOMAIN, "drill", strlen("drill"));
}

static bool
secure_client(Socket *socket, const Keys *keys)
{
	return set_bytes(socket, ZMQ_CURVE_SERVERKEY, keys->server_public, KEY_BYTES) &&
		   set_bytes(socket, ZMQ_CURVE_PUBLICKEY, keys->client_public, KEY_BYTES) &&
		   set_bytes(socket, ZMQ_CURVE_SECRETKEY, keys->client_secret, KEY_BYTES);
}

bool
socket_listen(void *context, const char *url, const Keys *keys, Socket *out)
{
	if (socket_open(context, ZMQ_ROUTER, url, keys, out) && (!keys || secure_server(out, keys)) &&
		set_number(out, ZMQ_BACKLOG, LISTEN_BACKLOG) && zmq_bind(out->handle, url) == 0)
		return true;
	return socket_abandon(out);
}

bool
socket_connect(void *context, const char *url, const Keys *keys, const ClientId *client,
			   Socket *out)
{
	if (socket_open(context, ZMQ_DEALER, url, keys, out) && (!keys || secure_client(out, keys)) &&
		(!client || set_bytes(out, ZMQ_ROUTING_ID, client, sizeof *client)) &&
		set_number(out, ZMQ_CONNECT_TIMEOUT, CONNECT_MILLISECONDS) &&
		zmq_connect(out->handle, url) == 0)
		return true;
	return socket_abandon(out);
}

int
socket_port(const Socket *socket)
{
	char url[URL_BYTES];
	size_t size = sizeof url;

	if (zmq_getsockopt(socket->handle, ZMQ_LAST_ENDPOINT, url, &size) != 0)
		return 0;
	return (int) strtol(strrchr(url, ':') + 1, NULL, 10);
}

SocketEvent
socket_next_event(Socket *socket, int *descriptor)
{
	struct __attribute__((packed))
	{
		uint16_t number;
		int32_t value;
	} event;

	while (zmq_recv(socket->monitor, &event, sizeof event, ZMQ_DONTWAIT) < 0)
		if (errno != EINTR)
			return SOCKET_QUIET;

	/* The second part is the address, which we know. */
	while (zmq_recv(socket->monitor, NULL, 0, ZMQ_DONTWAIT) < 0 && errno == EINTR)
		continue;

	*descriptor = event.value;
	if (event.number & (REJECTIONS | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL))
		return SOCKET_REJECTED;
	return event.number == ZMQ_EVENT_CLOSED ? SOCKET_UNREACHABLE : SOCKET_DISCONNECTED;
}

void
socket_close(Socket *socket)
{
	if (socket->handle)
	{
		/* First, or libzmq's thread would wait for ever to report to a closed monitor. */
		zmq_socket_monitor(socket->handle, NULL, 0);
		zmq_close(socket->handle);
	}
	if (socket->monitor)
		zmq_close(socket->monitor);
	*socket = (Socket){NULL, NULL};
}
