/*
 * server.c
 *		Opens the worker's sockets, and waits on them.
 */
#include <errno.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/spill.h"
#include "format/kept.h"
#include "server/authenticator.h"
#include "server/dispatch.h"
#include "server/log.h"
#include "server/machine.h"
#include "server/outbox.h"
#include "server/zookeeper/listing.h"
#include "server/zookeeper/registrar.h"

/* After so long with nothing to do, memory kept for reuse goes back to the system. */
#define IDLE_MILLISECONDS 10000

/* For threads to end.  One may be in a read from a dead disk, or in one very long call. */
#define STOP_SECONDS 3

/* Messages read from one socket before the others have their turn. */
#define MESSAGES_PER_TURN 16

/* Positions in the list of what is waited on.  The peers' monitors follow. */
typedef enum Watch
{
	WATCH_CONTROL,
	WATCH_DATA,
	WATCH_CONTROL_MONITOR,
	WATCH_DATA_MONITOR,
	WATCH_OUTBOX,
	WATCH_SIGNALS,
	WATCH_GATE, /* a daemon's authenticator, or the local worker's supervisor */
	WATCH_COUNT
} Watch;

typedef struct Loop
{
	Server server;
	int outbox;
	int signals;
	zmq_pollitem_t *watches;
	int watch_capacity;
} Loop;

static bool
set_limits(Server *server, int threads, size_t memory, Error *err)
{
	/* The local worker shares its machine with PostgreSQL. */
	server->memory_limit = memory ? memory : machine_memory() / (server->options->local ? 4 : 2);
	memory_set_limit(server->memory, server->memory_limit);
	kept_configure(server->memory, server->memory_limit);
	TRY(pool_resize(threads ? threads : machine_cores(), err));
	log_line("running with %d threads, %zu MB of memory and %s kernels", pool_threads(),
			 server->memory_limit >> 20, cpu_isa_name(cpu_isa));
	return true;
}

/* False once the supervisor is gone. */
static bool
obey_supervisor(Server *server, Error *err)
{
	LocalLimits limits;

	if (read(STDIN_FILENO, &limits, sizeof limits) != sizeof limits)
		return error_set(err, ERROR_IO, "PostgreSQL is gone");
	spill_set_limit(limits.spill);
	return set_limits(server, (int) limits.threads, limits.memory, err);
}

static bool
listen_on(Server *server, Channel channel, Error *err)
{
	const Options *options = server->options;
	char resolved[URL_BYTES];
	const char *url = options->local ? address_local_url(channel) : resolved;
	int port = channel == CHANNEL_CONTROL ? options->port : options->data_port;
	const char *problem = options->local ? NULL : address_resolve(options->host, port, resolved);

	if (problem)
		return error_set(err, ERROR_IO, "could not resolve \"%s\": %s", options->host, problem);
	if (!socket_listen(server->context, url, options->local ? NULL : &options->keys,
					   &server->listeners[channel]))
		return error_set(err, ERROR_IO, "could not listen on %s: %s", url, zmq_strerror(errno));
	return true;
}

/* Before any thread starts, since threads inherit the mask. */
static int
signals_open(void)
{
	sigset_t stopping;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&stopping);
	sigaddset(&stopping, SIGTERM);
	sigaddset(&stopping, SIGINT);
	sigprocmask(SIG_BLOCK, &stopping, NULL);
	return signalfd(-1, &stopping, SFD_CLOEXEC);
}

static bool
loop_open(Loop *loop, Error *err)
{
	Server *server = &loop->server;
	const Options *options = server->options;

	randombytes_buf(&server->incarnation, sizeof server->incarnation);
	server->incarnation |= 1;
	server->started = clock_nanoseconds();

	if ((loop->signals = signals_open()) < 0 || (loop->outbox = outbox_open()) < 0 ||
		(!options->local && !(server->authenticator = authenticator_open(server->context))))
		return error_set(err, ERROR_IO, "could not start: %s", zmq_strerror(errno));

	if (options->local)
		TRY(obey_supervisor(server, err));
	else
		TRY(set_limits(server, options->threads, options->memory, err));

	TRY(listen_on(server, CHANNEL_CONTROL, err));
	TRY(listen_on(server, CHANNEL_DATA, err));
	if (!options->local)
		log_line("listening on %s, control port %d, data port %d", options->host, options->port,
				 socket_port(&server->listeners[CHANNEL_DATA]));
	return options->ensemble.count == 0 || registrar_start(options, server->memory, err);
}

static void
check_listener(Server *server, Channel channel)
{
	SocketEvent event;
	int descriptor;

	while ((event = socket_next_event(&server->listeners[channel], &descriptor)) != SOCKET_QUIET)
	{
		if (event == SOCKET_REJECTED)
			log_line("refused a connection that did not prove that it knows the secret");
		else if (channel == CHANNEL_CONTROL)
			dispatch_client_lost(server, descriptor);
	}
}

static void
check_peers(Server *server)
{
	for (Peer *peer = server->peers, *next; peer; peer = next)
	{
		int descriptor;
		SocketEvent event = socket_next_event(&peer->socket, &descriptor);

		next = peer->next;
		if (event != SOCKET_QUIET)
			dispatch_peer_lost(server, peer, event);
	}
}

static void
receive_some(Server *server, Channel channel)
{
	for (int i = 0; i < MESSAGES_PER_TURN; i++)
	{
		Message message;
		Receipt receipt = message_receive(server->listeners[channel].handle, true, &message);

		if (receipt == RECEIPT_NONE)
			return;
		if (receipt == RECEIPT_MALFORMED)
		{
			log_line("ignored a malformed message");
			continue;
		}

		/* A new connection may have the descriptor of one whose loss is still unread. */
		if (message.envelope->kind == DRILL__MESSAGE_KIND__HELLO)
			check_listener(server, channel);
		dispatch_message(server, channel, &message);
		message_close(&message);
	}
}

/* A message for someone who is gone is dropped; the loss itself ends or fails the query. */
static void
send_packet(const Route *route, Packet *packet, void *argument)
{
	Server *server = argument;
	Peer *peer = route->peer ? dispatch_find_peer(server, route->peer) : NULL;

	if (!route->peer)
		packet_send(packet, server->listeners[route->channel].handle, &route->client);
	else if (peer)
		packet_send(packet, peer->socket.handle, NULL);
	else
		packet_close(packet);
}

static zmq_pollitem_t
watch(void *socket, int descriptor)
{
	return (zmq_pollitem_t){socket, descriptor, ZMQ_POLLIN, 0};
}

/* Returns the list's length. */
static int
list_watches(Loop *loop, zmq_pollitem_t **out)
{
	Server *server = &loop->server;
	zmq_pollitem_t *items;
	int count = WATCH_COUNT;

	for (Peer *peer = server->peers; peer; peer = peer->next)
		count++;
	if (count > loop->watch_capacity)
	{
		memory_free(loop->watches);
		loop->watches = MEMORY_NEW(server->memory, zmq_pollitem_t, count);
		loop->watch_capacity = count;
	}

	items = *out = loop->watches;
	for (int channel = 0; channel < CHANNEL_COUNT; channel++)
	{
		items[WATCH_CONTROL + channel] = watch(server->listeners[channel].handle, -1);
		items[WATCH_CONTROL_MONITOR + channel] = watch(server->listeners[channel].monitor, -1);
	}
	items[WATCH_OUTBOX] = watch(NULL, loop->outbox);
	items[WATCH_SIGNALS] = watch(NULL, loop->signals);
	items[WATCH_GATE] = watch(server->authenticator, STDIN_FILENO);
	items += WATCH_COUNT;
	for (Peer *peer = server->peers; peer; peer = peer->next)
		*items++ = watch(peer->socket.monitor, -1);
	return count;
}

/* The local worker does not drain, since no other could start until it had. */
static bool
obey_signal(Server *server, int signals, Error *err)
{
	struct signalfd_siginfo received;

	if (read(signals, &received, sizeof received) != sizeof received ||
		received.ssi_signo != SIGTERM || server->is_draining || server->options->local)
		return error_set(err, ERROR_CANCELED, "received a signal");
	log_line("draining: no new work is taken; a second signal stops the running work");
	dispatch_drain(server);
	return true;
}

/* False, with the reason, when it is time to stop. */
static bool
handle_events(Server *server, const zmq_pollitem_t *items, int count, Error *err)
{
	bool peer_news = false;

	if (items[WATCH_SIGNALS].revents)
		TRY(obey_signal(server, items[WATCH_SIGNALS].fd, err));
	if (items[WATCH_GATE].revents && server->authenticator)
		authenticator_answer(server->authenticator, &server->options->keys);
	else if (items[WATCH_GATE].revents)
		TRY(obey_supervisor(server, err));

	for (int i = WATCH_COUNT; i < count; i++)
		peer_news |= items[i].revents != 0;
	if (peer_news)
		check_peers(server);

	for (int channel = 0; channel < CHANNEL_COUNT; channel++)
	{
		if (items[WATCH_CONTROL + channel].revents)
			receive_some(server, channel);
		if (items[WATCH_CONTROL_MONITOR + channel].revents)
			check_listener(server, channel);
	}
	if (items[WATCH_OUTBOX].revents)
		outbox_drain(send_packet, server);
	if (server->is_draining && !server->jobs)
		return error_set(err, ERROR_CANCELED, "no work is left");
	return true;
}

static void
loop_run(Loop *loop)
{
	bool trimmed = true;
	Error reason;

	for (;;)
	{
		zmq_pollitem_t *items;
		int count = list_watches(loop, &items);
		int ready = zmq_poll(items, count, trimmed ? -1 : IDLE_MILLISECONDS);

		trimmed = ready == 0 && !loop->server.jobs;
		if (trimmed)
			memory_trim();
		if (ready > 0 && !handle_events(&loop->server, items, count, &reason))
			break;
	}
	log_line("stopping: %s", reason.message);
}

static void
exit_without_waiting(int number)
{
	static const char line[] = "drill-worker: exiting without the threads that have not stopped\n";

	(void) !write(STDERR_FILENO, line, sizeof line - 1);
	_exit(EXIT_SUCCESS);
}

static void
loop_close(Loop *loop)
{
	Server *server = &loop->server;

	/* Sockets first, so that backends learn of it at once. */
	dispatch_end_all(server);
	for (int channel = 0; channel < CHANNEL_COUNT; channel++)
		socket_close(&server->listeners[channel]);
	if (server->authenticator)
		zmq_close(server->authenticator);
	registrar_stop();
	listings_close();
	pool_stop();
	memory_free(loop->watches);
}

bool
server_run(void *context, const Options *options, Memory *memory, Error *err)
{
	Loop loop = {.server = {.options = options, .memory = memory, .context = context}};
	bool opened = loop_open(&loop, err);

	if (opened)
	{
		loop_run(&loop);
		signal(SIGALRM, exit_without_waiting);
		alarm(STOP_SECONDS);
	}
	loop_close(&loop);
	alarm(0);
	return opened;
}
