/*
 * connection.c
 *		Opens, watches and reads connections to workers.
 *
 * A ZeroMQ socket's descriptor signals edges, and using the socket can swallow
 * one.  So all descriptors are in one edge-triggered epoll set, which is what
 * the backend waits on, and a connection counts as stirred from an edge or a
 * send until it has been read dry.
 */
#include "postgres.h"

#include <signal.h>
#include <sodium.h>
#include <sys/epoll.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "cluster/connection.h"

/* What libzmq opens: for its threads; and per channel, for three sockets and the connection. */
#define CONTEXT_DESCRIPTORS 6
#define CONNECTION_DESCRIPTORS (4 * CHANNEL_COUNT)

#define EVENTS_PER_POLL 64

static void *socket_context;
static int poller = -1;
static Connection *connections;

/* libzmq aborts if it runs out of descriptors, so have PostgreSQL close some files first. */
static void
reserve_descriptors(int count)
{
	for (int i = 0; i < count; i++)
		ReserveExternalFD();
}

static void
context_start(void)
{
	sigset_t all;
	sigset_t before;
	void *first;

	reserve_descriptors(CONTEXT_DESCRIPTORS);
	if (poller < 0)
		poller = epoll_create1(EPOLL_CLOEXEC);
	if (poller < 0 || !(socket_context = socket_context_create()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
				errmsg("could not start ZeroMQ: %m"));

	/* Its threads start with the first socket, and must never run PostgreSQL's signal handlers. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	first = zmq_socket(socket_context, ZMQ_PAIR);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (first)
		zmq_close(first);
}

static bool
poller_change(int change, void *socket, Connection *connection)
{
	struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.ptr = connection};
	int descriptor;
	size_t size = sizeof descriptor;

	return zmq_getsockopt(socket, ZMQ_FD, &descriptor, &size) == 0 &&
		   epoll_ctl(poller, change, descriptor, &event) == 0;
}

void
connection_lose(Connection *connection, ConnectionState how)
{
	if (connection_is_lost(connection))
		return;
	connection->state = how;
	for (int channel = 0; channel < CHANNEL_COUNT; channel++)
	{
		Socket *socket = &connection->sockets[channel];

		if (!socket->handle)
			continue;
		poller_change(EPOLL_CTL_DEL, socket->handle, connection);
		poller_change(EPOLL_CTL_DEL, socket->monitor, connection);
		socket_close(socket);
	}
	for (int i = 0; i < CONNECTION_DESCRIPTORS; i++)
		ReleaseExternalFD();
}

static void
channel_send(Connection *connection, Channel channel, const Drill__Envelope *envelope, Body body)
{
	Packet packet;

	if (connection_is_lost(connection))
		return;
	connection->stirred = true;
	if (packet_create(&packet, envelope, body) &&
		packet_send(&packet, connection->sockets[channel].handle, NULL))
		return;

	/* While it opens, the monitor has the cause. */
	if (connection->state == CONNECTION_OPEN)
		connection_lose(connection, CONNECTION_BROKEN);
}

void
connection_send(Connection *connection, const Drill__Envelope *envelope, Body body)
{
	channel_send(connection, envelope->stream ? CHANNEL_DATA : CHANNEL_CONTROL, envelope, body);
}

static void
channel_open(Connection *connection, Channel channel, const char *url)
{
	Drill__Envelope envelope = envelope_create(DRILL__MESSAGE_KIND__HELLO, 0);
	Drill__Hello hello = DRILL__HELLO__INIT;
	Socket *socket = &connection->sockets[channel];

	if (!socket_connect(socket_context, url, connection->secret ? &connection->keys : NULL,
						&connection->client, socket) ||
		!poller_change(EPOLL_CTL_ADD, socket->handle, connection) ||
		!poller_change(EPOLL_CTL_ADD, socket->monitor, connection))
	{
		const char *cause = zmq_strerror(errno);

		connection_lose(connection, CONNECTION_UNREACHABLE);
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
			errmsg("could not make a socket for worker %s: %s", connection->address.name, cause));
	}

	hello.protocol_version = PROTOCOL_VERSION;
	envelope.hello = &hello;
	channel_send(connection, channel, &envelope, (Body){0});
}

static void
resolve(Connection *connection, const char *host, int port, char url[URL_BYTES])
{
	const char *problem = address_resolve(host, port, url);

	if (!problem)
		return;
	connection_lose(connection, CONNECTION_UNREACHABLE);
	ereport(ERROR, errcode(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION),
			errmsg("could not connect to worker %s", connection->address.name),
			errdetail("Could not resolve \"%s\": %s.", host, problem));
}

static Connection *
connection_open(const WorkerAddress *address, const char *secret)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "drill connection", ALLOCSET_SMALL_SIZES);
	Connection *connection = MemoryContextAllocZero(context, sizeof *connection);

	connection->context = context;
	connection->address.port = address->port;
	connection->address.name = MemoryContextStrdup(context, address->name);
	if (secret)
	{
		connection->address.host = MemoryContextStrdup(context, address->host);
		connection->secret = MemoryContextStrdup(context, secret);
		keys_derive(secret, strlen(secret), &connection->keys);
	}

	/* ZeroMQ keeps the names that start with a zero for itself. */
	randombytes_buf(&connection->client, sizeof connection->client);
	connection->client.bytes[0] |= 1;

	reserve_descriptors(CONNECTION_DESCRIPTORS);
	MemoryContextSetParent(context, TopMemoryContext);
	connection->next = connections;
	connections = connection;

	if (secret)
		resolve(connection, address->host, address->port, connection->control_url);
	else
		strlcpy(connection->control_url, address_local_url(CHANNEL_CONTROL), URL_BYTES);
	channel_open(connection, CHANNEL_CONTROL, connection->control_url);
	return connection;
}

/* The data port is at the address that the control port was found at. */
static void
open_data_channel(Connection *connection, uint32 port, const char *advertised_host)
{
	const char *control = connection->control_url;
	char url[URL_BYTES];

	if (connection->secret)
		snprintf(url, sizeof url, "%.*s:%u", (int) (strrchr(control, ':') - control), control,
				 port);
	else
		strlcpy(url, address_local_url(CHANNEL_DATA), sizeof url);

	if (advertised_host)
		resolve(connection, advertised_host, (int) port, connection->peer_url);
	else
		strlcpy(connection->peer_url, url, URL_BYTES);
	channel_open(connection, CHANNEL_DATA, url);
}

/* Closes the message. */
static void
take_hello(Connection *connection, Message *message)
{
	const Drill__Hello *hello = message->envelope->hello;
	Drill__Hello copy = hello ? *hello : (Drill__Hello) DRILL__HELLO__INIT;
	char host[HOST_BYTES];

	strlcpy(host, copy.advertised_host ? copy.advertised_host : "", sizeof host);
	message_close(message);

	connection->version = copy.protocol_version;
	if (copy.protocol_version != PROTOCOL_VERSION)
		connection_lose(connection, CONNECTION_WRONG_VERSION);
	else if (!connection->sockets[CHANNEL_DATA].handle)
	{
		connection->incarnation = copy.incarnation;
		open_data_channel(connection, copy.data_port, host[0] ? host : NULL);
	}
	else if (copy.incarnation == connection->incarnation)
		connection->state = CONNECTION_OPEN;
	else
		connection_lose(connection, CONNECTION_BROKEN);
}

static void
check_monitors(Connection *connection)
{
	for (int channel = 0; channel < CHANNEL_COUNT && connection->sockets[channel].handle; channel++)
	{
		int descriptor;
		SocketEvent event = socket_next_event(&connection->sockets[channel], &descriptor);

		if (event == SOCKET_QUIET)
			continue;
		if (event == SOCKET_UNREACHABLE)
			connection_lose(connection, CONNECTION_UNREACHABLE);
		else if (connection->incarnation == 0 && connection->secret)
			connection_lose(connection, CONNECTION_REJECTED);
		else
			connection_lose(connection, CONNECTION_BROKEN);
	}
}

bool
connection_receive(Connection *connection, Message *out)
{
	if (!connection->stirred)
		return false;
	for (int channel = 0; channel < CHANNEL_COUNT && connection->sockets[channel].handle; channel++)
	{
		Receipt receipt = message_receive(connection->sockets[channel].handle, false, out);

		if (receipt == RECEIPT_MESSAGE)
			return true;
		if (receipt == RECEIPT_MALFORMED)
			connection_lose(connection, CONNECTION_GARBLED);
	}
	check_monitors(connection);
	connection->stirred = false;
	return false;
}

bool
connections_poll(long milliseconds)
{
	struct epoll_event events[EVENTS_PER_POLL];
	int cause = 0;
	int count;

	if (milliseconds > 0)
	{
		cause = WaitLatchOrSocket(
			MyLatch, WL_LATCH_SET | WL_SOCKET_READABLE | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, poller,
			milliseconds, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
	}
	CHECK_FOR_INTERRUPTS();

	do
	{
		count = epoll_wait(poller, events, EVENTS_PER_POLL, 0);
		for (int i = 0; i < count; i++)
			((Connection *) events[i].data.ptr)->stirred = true;
	} while (count == EVENTS_PER_POLL);
	return cause != WL_TIMEOUT;
}

static void
advance_opening(Connection *connection)
{
	Message message;

	while (connection->state == CONNECTION_OPENING && connection_receive(connection, &message))
		take_hello(connection, &message);
}

void
connections_await(Connection **awaited, int count)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), CONNECT_MILLISECONDS);

	for (;;)
	{
		long remaining = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline);
		bool opening = false;

		for (int i = 0; i < count; i++)
		{
			advance_opening(awaited[i]);
			if (awaited[i]->state == CONNECTION_OPENING && remaining == 0)
				connection_lose(awaited[i], CONNECTION_SILENT);
			opening |= awaited[i]->state == CONNECTION_OPENING;
		}
		if (!opening)
			return;
		connections_poll(remaining);
	}
}

static void
forget_lost_connections(void)
{
	for (Connection **link = &connections; *link;)
	{
		Connection *connection = *link;

		if (connection->stirred)
			check_monitors(connection);
		if (connection_is_lost(connection) && connection->users == 0)
		{
			*link = connection->next;
			MemoryContextDelete(connection->context);
		}
		else
			link = &connection->next;
	}
}

static bool
connection_matches(const Connection *connection, const WorkerAddress *address, const char *secret)
{
	if (connection_is_lost(connection) || strcmp(connection->address.name, address->name) != 0)
		return false;
	return !secret || strcmp(connection->secret, secret) == 0;
}

Connection *
connection_acquire(const WorkerAddress *address, const char *secret)
{
	Connection *connection;

	if (!socket_context)
		context_start();
	connections_poll(0);
	forget_lost_connections();

	for (connection = connections; connection; connection = connection->next)
		if (connection_matches(connection, address, secret))
			break;
	if (!connection)
		connection = connection_open(address, secret);
	connection->users++;
	return connection;
}

void
connection_release(Connection *connection)
{
	connection->users--;
}

static int
explain_loss(const Connection *connection)
{
	switch (connection->state)
	{
		case CONNECTION_UNREACHABLE:
			if (connection->incarnation != 0)
				return errdetail("Its control port answers, but its data port does not.") +
					   errhint("Fix the port with --data-port, and open it in the firewall.");
			return errdetail("Nothing accepts connections at %s.", connection->control_url) +
				   errhint("Check that drill-worker runs there, and its --listen option.");
		case CONNECTION_REJECTED:
			return errdetail("It broke off the handshake, as it does when the secret is wrong.") +
				   errhint("The user mapping's secret must be what its --secret-file holds.");
		case CONNECTION_SILENT:
			return errdetail("It did not answer within %d seconds.", CONNECT_MILLISECONDS / 1000);
		case CONNECTION_WRONG_VERSION:
			return errdetail("It has protocol version %u, and the extension has version %d.",
							 connection->version, PROTOCOL_VERSION) +
				   errhint("Run the same release everywhere, and restart what was upgraded.");
		case CONNECTION_GARBLED:
			return errdetail("It sent a malformed message.");
		default:
			return errdetail("It has ended, stopped answering or been cut off.");
	}
}

void
connection_raise(const Connection *connection)
{
	const char *name = connection->address.name;
	const char *who = connection->secret ? psprintf("worker %s", name) : "the local worker";

	if (connection->state >= CONNECTION_GARBLED)
		ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
				errmsg("lost the connection to %s", who), explain_loss(connection));
	if (connection->state == CONNECTION_REJECTED)
		ereport(ERROR, errcode(ERRCODE_SQLSERVER_REJECTED_ESTABLISHMENT_OF_SQLCONNECTION),
				errmsg("%s did not accept the secret", who), explain_loss(connection));
	ereport(ERROR, errcode(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION),
			errmsg("could not connect to %s", who), explain_loss(connection));
}
