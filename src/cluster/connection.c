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
#include <sys/resource.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "cluster/connection.h"
#include "cluster/silence.h"

/* What libzmq opens: for its threads; and per channel, for three sockets and the connection. */
#define CONTEXT_DESCRIPTORS 6
#define CONNECTION_DESCRIPTORS (4 * CHANNEL_COUNT)

/* Left to PostgreSQL's own files and sockets. */
#define SPARE_DESCRIPTORS 128

#define EVENTS_PER_POLL 64

/* A worker is a suspect after the first of these, and is then waited for only for the second. */
#define SUSPICION_MILLISECONDS 2000
#define GRACE_MILLISECONDS 200

static void *socket_context;
static int poller = -1;
static Connection *connections;
static int reserved_descriptors;

/* libzmq aborts if it runs out of descriptors, so have PostgreSQL close some files first. */
static void
reserve_descriptors(int count)
{
	rlim_t needed = (rlim_t) reserved_descriptors + count + SPARE_DESCRIPTORS;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed)
	{
		limit.rlim_cur = needed;
		if (setrlimit(RLIMIT_NOFILE, &limit) != 0)
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_RESOURCES),
					errmsg("cannot connect to so many workers"),
					errdetail("Each takes %d file descriptors.", CONNECTION_DESCRIPTORS),
					errhint("Raise PostgreSQL's limit on open files."));
	}
	reserved_descriptors += count;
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
	reserved_descriptors -= CONNECTION_DESCRIPTORS;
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

	connection->waiting_since = GetCurrentTimestamp();
	hello.protocol_version = PROTOCOL_VERSION;
	envelope.hello = &hello;
	channel_send(connection, channel, &envelope, (Body){0});
}

static Connection *
connection_open(const WorkerAddress *address, const char *secret)
{
	static uint64 serial;
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "drill connection", ALLOCSET_SMALL_SIZES);
	Connection *connection = MemoryContextAllocZero(context, sizeof *connection);

	connection->context = context;
	connection->serial = ++serial;
	connection->address.identity = address->identity;
	connection->address.url = MemoryContextStrdup(context, address->url);
	connection->address.name = MemoryContextStrdup(context, address->name);
	if (secret)
	{
		connection->is_suspect = silence_is_known(address);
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

	channel_open(connection, CHANNEL_CONTROL, address->url);
	return connection;
}

/* The data port is at the address that the control port was found at. */
static void
open_data_channel(Connection *connection, uint32 port, const char *advertised_host)
{
	const char *control = connection->address.url;
	char url[URL_BYTES];

	if (connection->secret)
		snprintf(url, sizeof url, "%.*s:%u", (int) (strrchr(control, ':') - control), control,
				 port);
	else
		strlcpy(url, address_local_url(CHANNEL_DATA), sizeof url);

	strlcpy(connection->peer_url, url, URL_BYTES);
	if (advertised_host && address_resolve(advertised_host, (int) port, connection->peer_url))
	{
		strlcpy(connection->peer_url, advertised_host, URL_BYTES);
		connection_lose(connection, CONNECTION_MISADVERTISED);
	}
	else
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
	connection->is_draining |= copy.draining;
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

		if (receipt == RECEIPT_MESSAGE && out->envelope->kind == DRILL__MESSAGE_KIND__DRAINING)
			connection->is_draining = true;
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
	{
		if (message.envelope->kind == DRILL__MESSAGE_KIND__DRAINING)
			message_close(&message);
		else
			take_hello(connection, &message);
	}
}

/* Returns how much longer to wait for it before looking again, or 0 if no longer. */
static long
await_one(Connection *connection, long milliseconds, bool haste)
{
	long waited;

	if (connection->state != CONNECTION_OPENING)
		return 0;
	advance_opening(connection);
	waited = TimestampDifferenceMilliseconds(connection->waiting_since, GetCurrentTimestamp());

	if (connection->state != CONNECTION_OPENING)
	{
		/* A prompt refusal costs nobody any time. */
		if (connection->secret &&
			(connection->state == CONNECTION_OPEN || waited < GRACE_MILLISECONDS))
			silence_forget(&connection->address);
		return 0;
	}
	if (connection->is_suspect && haste)
		return Max(GRACE_MILLISECONDS - waited, 0);

	/* Early, because a statement's timeout may end the wait. */
	if (connection->secret && waited >= SUSPICION_MILLISECONDS)
		silence_note(&connection->address);
	if (waited >= milliseconds)
		connection_lose(connection, CONNECTION_SILENT);
	return Max(Min(milliseconds - waited, SUSPICION_MILLISECONDS), 0);
}

void
connections_await(Connection **awaited, int count, long milliseconds, bool haste)
{
	for (;;)
	{
		long shortest = 0;

		for (int i = 0; i < count; i++)
		{
			long wait = awaited[i] ? await_one(awaited[i], milliseconds, haste) : 0;

			if (wait > 0 && (shortest == 0 || wait < shortest))
				shortest = wait;
		}
		if (shortest == 0)
			return;
		connections_poll(shortest);
	}
}

void
connections_refresh(void)
{
	if (!socket_context)
		context_start();
	connections_poll(0);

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
	if (connection->address.identity != address->identity || connection_is_lost(connection) ||
		(address->url && strcmp(connection->address.url, address->url) != 0) ||
		strcmp(connection->address.name, address->name) != 0)
		return false;
	return !secret || strcmp(connection->secret, secret) == 0;
}

Connection *
connection_find(const WorkerAddress *address, const char *secret)
{
	Connection *connection = connections;

	while (connection && !connection_matches(connection, address, secret))
		connection = connection->next;
	if (connection)
		connection_retain(connection);
	return connection;
}

Connection *
connection_acquire(const WorkerAddress *address, const char *secret)
{
	Connection *connection = connection_find(address, secret);

	if (!connection)
		connection_retain(connection = connection_open(address, secret));
	return connection;
}

void
connection_renew(Connection **connection)
{
	Connection *old = *connection;

	connection_lose(old, CONNECTION_SILENT);
	connections_refresh();
	*connection = connection_acquire(&old->address, old->secret);
	connection_release(old);
}

void
connection_retain(Connection *connection)
{
	connection->users++;
}

void
connection_release(Connection *connection)
{
	connection->users--;
}

const char *
connection_problem(const Connection *connection)
{
	switch (connection->state)
	{
		case CONNECTION_UNREACHABLE:
			if (connection->incarnation != 0)
				return "Its control port answers, but its data port does not.";
			return psprintf("No worker accepts connections at %s.", connection->address.url);
		case CONNECTION_REJECTED:
			return "It broke off the handshake, as it does when the secret is wrong.";
		case CONNECTION_OPENING:
		case CONNECTION_SILENT:
			return "It does not answer.";
		case CONNECTION_MISADVERTISED:
			return psprintf("It advertises the host \"%s\", which could not be resolved.",
							connection->peer_url);
		case CONNECTION_WRONG_VERSION:
			return psprintf("It has protocol version %u, and the extension has version %d.",
							connection->version, PROTOCOL_VERSION);
		case CONNECTION_GARBLED:
			return "It sent a malformed message.";
		default:
			return "It has ended, stopped answering or been cut off.";
	}
}

static int
explain_loss(const Connection *connection)
{
	errdetail("%s", connection_problem(connection));
	switch (connection->state)
	{
		case CONNECTION_UNREACHABLE:
			if (connection->incarnation != 0)
				return errhint("Fix the port with --data-port, and open it in the firewall.");
			return errhint("Check that drill-worker runs there, and its --listen option.");
		case CONNECTION_REJECTED:
			return errhint("The user mapping's secret must be what its --secret-file holds.");
		case CONNECTION_WRONG_VERSION:
			return errhint("Run the same release everywhere, and restart what was upgraded.");
		default:
			return 0;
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
