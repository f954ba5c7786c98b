/*
 * dispatch.c
 *		Keeps the server's lists of clients, peers and jobs.
 */
#include <errno.h>

#include "server/dispatch.h"
#include "server/inspection.h"
#include "server/log.h"
#include "server/outbox.h"
#include "server/query.h"
#include "server/report.h"
#include "server/zookeeper/listing.h"

#define ERROR_CONNECTION_FAILURE "08006"

static bool
client_equal(const ClientId *a, const ClientId *b)
{
	return memcmp(a, b, sizeof *a) == 0;
}

static bool
client_is_known(const Server *server, const ClientId *id)
{
	for (const Client *client = server->clients; client; client = client->next)
		if (client_equal(&client->id, id))
			return true;
	return false;
}

/* The link that points to the job, or to null if there is none. */
static Job **
find_job(Server *server, uint64_t id)
{
	Job **link = &server->jobs;

	while (*link && (*link)->id != id)
		link = &(*link)->next;
	return link;
}

static void
end_job(Job **link)
{
	Job *job = *link;

	*link = job->next;
	job_stop(job, NULL);
	job_release(job);
}

Peer *
dispatch_find_peer(Server *server, uint64_t key)
{
	Peer *peer = server->peers;

	while (peer && peer->key != key)
		peer = peer->next;
	return peer;
}

static bool
connect_peer(Server *server, const Drill__Endpoint *endpoint, Error *err)
{
	Socket socket;
	Peer *peer;

	if (server->options->local || endpoint->incarnation == 0)
		return error_bad_plan(err, "a worker that cannot be reached");
	if (!socket_connect(server->context, endpoint->url, &server->options->keys, NULL, &socket))
		return error_set(err, ERROR_CONNECTION_FAILURE, "could not connect to worker %s: %s",
						 endpoint->name, zmq_strerror(errno));

	peer = MEMORY_NEW(server->memory, Peer, 1);
	*peer = (Peer){route_peer(endpoint), socket, server->peers};
	server->peers = peer;
	return true;
}

static bool
set_up_query(Server *server, Job *job, Message *message, Error *err)
{
	TRY(query_set_up(job, message, server->memory_limit, err));
	for (size_t i = 0; i < job->query->n_endpoints; i++)
	{
		const Drill__Endpoint *endpoint = job->query->endpoints[i];

		if (i != job->query->own_endpoint && !dispatch_find_peer(server, route_peer(endpoint)))
			TRY(connect_peer(server, endpoint, err));
	}
	query_enter(job);
	return true;
}

/* The backend may then run the query again, without that worker. */
static void
fail_for_want_of(Job *job, uint64_t incarnation, const Error *err)
{
	Drill__Envelope envelope = envelope_create(DRILL__MESSAGE_KIND__WORKER_LOST, job->id);

	envelope.has_lost_worker = true;
	envelope.lost_worker = incarnation;
	job_reply(job, &envelope, NULL);
	job_stop(job, err);
}

static void
refuse_job(const Server *server, Job *job)
{
	Error err;

	error_write(&err, ERROR_CONNECTION_FAILURE, "worker %s is draining, and takes no new work",
				server->options->name);
	fail_for_want_of(job, server->incarnation, &err);
}

static void
add_job(Server *server, Message *message)
{
	Job *job = job_create(message, server->options, server->memory);
	bool is_query = message->envelope->kind == DRILL__MESSAGE_KIND__SETUP;
	Error err;

	job->next = server->jobs;
	server->jobs = job;
	if (server->is_draining)
		refuse_job(server, job);
	else if (!(is_query ? set_up_query(server, job, message, &err)
						: inspection_start(job, message, &err)))
		job_stop(job, &err);
}

static void
greet(Server *server, Channel channel, Message *message)
{
	Drill__Envelope envelope = envelope_create(DRILL__MESSAGE_KIND__HELLO, 0);
	Drill__Hello hello = DRILL__HELLO__INIT;
	uint32_t version = message->envelope->hello->protocol_version;

	if (version != PROTOCOL_VERSION)
		log_line("refused a backend with protocol version %u; this worker has %d", version,
				 PROTOCOL_VERSION);
	else if (channel == CHANNEL_CONTROL && !client_is_known(server, &message->client))
	{
		Client *client = MEMORY_NEW(server->memory, Client, 1);

		*client =
			(Client){message->client, zmq_msg_get(&message->body, ZMQ_SRCFD), server->clients};
		server->clients = client;
	}

	hello.protocol_version = PROTOCOL_VERSION;
	hello.has_incarnation = true;
	hello.incarnation = server->incarnation;
	hello.has_data_port = !server->options->local;
	hello.data_port = hello.has_data_port ? socket_port(&server->listeners[CHANNEL_DATA]) : 0;
	hello.advertised_host = (char *) server->options->advertise;
	hello.has_draining = hello.draining = server->is_draining;
	envelope.hello = &hello;
	outbox_insist(&(Route){.client = message->client, .channel = channel}, &envelope, (Body){0});
}

static void
dispatch_control(Server *server, Message *message)
{
	Drill__MessageKind kind = message->envelope->kind;
	Job **link = find_job(server, message->envelope->query_id);

	/* A lost backend's last messages can come after the news of its loss. */
	if (!client_is_known(server, &message->client) ||
		(*link && !client_equal(&(*link)->client, &message->client)))
		return;

	if (!*link && (kind == DRILL__MESSAGE_KIND__SETUP || kind == DRILL__MESSAGE_KIND__INSPECT))
		add_job(server, message);
	else if (*link && kind == DRILL__MESSAGE_KIND__START)
		query_start(*link);
	else if (*link && kind == DRILL__MESSAGE_KIND__END)
		end_job(link);
	else if (kind == DRILL__MESSAGE_KIND__REPORT)
		report_send(server, message);
	else if (kind == DRILL__MESSAGE_KIND__MEMBERS && server->options->local)
		listing_answer(message, server->memory);
	else if (kind != DRILL__MESSAGE_KIND__END)
		log_line("ignored an unexpected message of kind %d", kind);
}

static void
dispatch_data(Server *server, Message *message)
{
	Job *job = *find_job(server, message->envelope->query_id);
	Error err;

	/* It is normal for batches to be on their way when a query ends. */
	if (!job || !job->board || atomic_load(&job->stopped) || !message->envelope->stream)
		return;
	if (!switchboard_deliver(job->board, message, &err))
		job_stop(job, &err);
}

void
dispatch_message(Server *server, Channel channel, Message *message)
{
	if (message->envelope->kind == DRILL__MESSAGE_KIND__HELLO)
		greet(server, channel, message);
	else if (channel == CHANNEL_CONTROL)
		dispatch_control(server, message);
	else
		dispatch_data(server, message);
}

static void
drop_client(Server *server, Client **link)
{
	Client *client = *link;

	for (Job **job = &server->jobs; *job;)
	{
		if (!client_equal(&(*job)->client, &client->id))
			job = &(*job)->next;
		else
		{
			if (atomic_load(&(*job)->references) > 1)
				log_line("dropped query %016" PRIx64 ", whose backend is gone", (*job)->id);
			end_job(job);
		}
	}
	*link = client->next;
	memory_free(client);
}

void
dispatch_client_lost(Server *server, int descriptor)
{
	for (Client **link = &server->clients; *link;)
	{
		if ((*link)->descriptor == descriptor)
			drop_client(server, link);
		else
			link = &(*link)->next;
	}
}

static void
fail_for_peer(Job *job, const Drill__Endpoint *lost, SocketEvent cause)
{
	const char *name = job->query->endpoints[job->query->own_endpoint]->name;
	Error err;

	if (cause == SOCKET_UNREACHABLE)
	{
		error_write(&err, ERROR_CONNECTION_FAILURE, "worker %s could not reach worker %s at %s",
					name, lost->name, lost->url);
		(void) error_hint(&err, "Workers must be able to reach each other's data ports; see "
								"--advertise and --data-port.");
	}
	else
		error_write(&err, ERROR_CONNECTION_FAILURE, "worker %s lost its connection to worker %s",
					name, lost->name);
	fail_for_want_of(job, lost->incarnation, &err);
}

static void
drop_peer(Server *server, Peer *peer)
{
	Peer **link = &server->peers;

	while (*link != peer)
		link = &(*link)->next;
	*link = peer->next;
	socket_close(&peer->socket);
	memory_free(peer);
}

void
dispatch_peer_lost(Server *server, Peer *peer, SocketEvent cause)
{
	for (Job *job = server->jobs; job; job = job->next)
		for (size_t i = 0; job->board && i < job->query->n_endpoints; i++)
			if (i != job->query->own_endpoint && route_peer(job->query->endpoints[i]) == peer->key)
				fail_for_peer(job, job->query->endpoints[i], cause);
	drop_peer(server, peer);
}

void
dispatch_drain(Server *server)
{
	Drill__Envelope envelope = envelope_create(DRILL__MESSAGE_KIND__DRAINING, 0);

	server->is_draining = true;
	for (const Client *client = server->clients; client; client = client->next)
		outbox_insist(&(Route){.client = client->id, .channel = CHANNEL_CONTROL}, &envelope,
					  (Body){0});
}

void
dispatch_end_all(Server *server)
{
	while (server->jobs)
		end_job(&server->jobs);
	while (server->clients)
		drop_client(server, &server->clients);
	while (server->peers)
		drop_peer(server, server->peers);
}
