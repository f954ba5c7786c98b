/*
 * conversation.c
 *		Sorts incoming messages by query, and cleans up after each.
 */
#include "postgres.h"

#include <sodium.h>

#include "access/xact.h"
#include "lib/ilist.h"
#include "libpq/libpq.h"
#include "miscadmin.h"
#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"

#include "cluster/conversation.h"
#include "cluster/failure.h"
#include "cluster/local.h"

#define CLIENT_CHECK_MILLISECONDS 500

typedef struct QueuedMessage
{
	Message message;
	dlist_node node;
} QueuedMessage;

struct Conversation
{
	MemoryContext context;
	MemoryContextCallback callback;
	dlist_node node;
	uint64 id;

	Connection **connections;
	int count;

	dlist_head queues[QUEUE_COUNT];
	QueuedMessage *taken[QUEUE_COUNT];
};

static dlist_head conversations = DLIST_STATIC_INIT(conversations);

static void
conversation_end(void *argument)
{
	Conversation *conversation = argument;
	Drill__Envelope end = conversation_envelope(conversation, DRILL__MESSAGE_KIND__END);

	for (int i = 0; i < conversation->count; i++)
	{
		if (conversation->connections[i]->state == CONNECTION_OPEN)
			conversation_send(conversation, i, &end, (Body){0});
		connection_release(conversation->connections[i]);
	}
	for (int queue = 0; queue < QUEUE_COUNT; queue++)
		while (conversation_take(conversation, queue))
			continue;
	dlist_delete(&conversation->node);
}

static Connection *
reconnect(Conversation *conversation, int endpoint)
{
	Connection **connection = &conversation->connections[endpoint];
	Connection *lost = *connection;

	*connection = connection_acquire(&lost->address, lost->secret);
	connection_release(lost);
	connections_await(connection, 1);
	return *connection;
}

/* For local_worker_start.  False if no worker is there. */
static bool
reconnect_locally(void *conversation)
{
	return local_worker_answers(reconnect(conversation, 0));
}

/* A worker would take the second half of a query for a repeat of the first. */
static void
check_distinct(const Conversation *conversation, int endpoint)
{
	const Connection *connection = conversation->connections[endpoint];

	for (int i = 0; i < endpoint; i++)
		if (conversation->connections[i]->incarnation == connection->incarnation)
			ereport(ERROR, errcode(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE),
					errmsg("option \"workers\" lists one worker twice, as %s and as %s",
						   conversation->connections[i]->address.name, connection->address.name));
}

static void
check_connections(const Conversation *conversation)
{
	for (int i = 0; i < conversation->count; i++)
		if (connection_is_lost(conversation->connections[i]))
			connection_raise(conversation->connections[i]);
}

static void
conversation_connect(Conversation *conversation, const Cluster *cluster, List *workers)
{
	for (; conversation->count < list_length(workers); conversation->count++)
		conversation->connections[conversation->count] = connection_acquire(
			list_nth(cluster->workers, list_nth_int(workers, conversation->count)),
			cluster->secret);
	connections_await(conversation->connections, conversation->count);

	/* A worker that dies in the handshake looks like one that refuses the secret, but only once. */
	for (int i = 0; i < conversation->count; i++)
		if (conversation->connections[i]->state == CONNECTION_REJECTED)
			reconnect(conversation, i);

	if (cluster_is_local(cluster) && !local_worker_answers(conversation->connections[0]))
		local_worker_start(reconnect_locally, conversation);
	check_connections(conversation);
	for (int i = 0; i < conversation->count; i++)
		check_distinct(conversation, i);
}

Conversation *
conversation_open(const Cluster *cluster, List *workers)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "drill conversation", ALLOCSET_SMALL_SIZES);
	Conversation *conversation = MemoryContextAllocZero(context, sizeof *conversation);

	conversation->context = context;
	conversation->connections =
		MemoryContextAlloc(context, list_length(workers) * sizeof(Connection *));
	for (int queue = 0; queue < QUEUE_COUNT; queue++)
		dlist_init(&conversation->queues[queue]);

	conversation->callback = (MemoryContextCallback){conversation_end, conversation, NULL};
	MemoryContextRegisterResetCallback(context, &conversation->callback);
	dlist_push_head(&conversations, &conversation->node);

	conversation_connect(conversation, cluster, workers);
	randombytes_buf(&conversation->id, sizeof conversation->id);
	return conversation;
}

void
conversation_close(Conversation *conversation)
{
	MemoryContextDelete(conversation->context);
}

const Connection *
conversation_connection(const Conversation *conversation, int endpoint)
{
	return conversation->connections[endpoint];
}

Drill__Envelope
conversation_envelope(const Conversation *conversation, Drill__MessageKind kind)
{
	return envelope_create(kind, conversation->id);
}

void
conversation_send(Conversation *conversation, int endpoint, const Drill__Envelope *envelope,
				  Body body)
{
	connection_send(conversation->connections[endpoint], envelope, body);
}

static Conversation *
conversation_find(uint64 id)
{
	dlist_iter iterator;

	dlist_foreach(iterator, &conversations)
	{
		Conversation *conversation = dlist_container(Conversation, node, iterator.cur);

		if (conversation->id == id)
			return conversation;
	}
	return NULL;
}

/* Messages for a conversation that has ended are normal, and are dropped. */
static void
message_route(Connection *connection, Message *message)
{
	Conversation *owner = conversation_find(message->envelope->query_id);
	bool is_batch = message->envelope->kind == DRILL__MESSAGE_KIND__RECORD_BATCH;
	QueuedMessage *queued =
		owner ? MemoryContextAllocExtended(owner->context, sizeof *queued, MCXT_ALLOC_NO_OOM)
			  : NULL;

	if (!queued)
	{
		/* Its owner need not be the one reading, and must not be left waiting for it. */
		if (owner)
			connection_lose(connection, CONNECTION_BROKEN);
		message_close(message);
		return;
	}
	queued->message.envelope = message->envelope;
	zmq_msg_init(&queued->message.body);
	zmq_msg_move(&queued->message.body, &message->body);
	dlist_push_tail(&owner->queues[is_batch ? QUEUE_BATCHES : QUEUE_NOTICES], &queued->node);
}

/*
 * PostgreSQL notices a lost client only when it next writes to it, and until
 * then a whole cluster would work for nobody.  As in PostgreSQL, a statement
 * that changes data runs on.
 */
static void
check_client(void)
{
	if (whereToSendOutput != DestRemote || !ActivePortal ||
		ActivePortal->strategy != PORTAL_ONE_SELECT ||
		TransactionIdIsValid(GetTopTransactionIdIfAny()) || pq_check_connection())
		return;
	ClientConnectionLost = true;
	InterruptPending = true;
	CHECK_FOR_INTERRUPTS();
}

static void
conversation_read(Conversation *conversation, long milliseconds)
{
	if (!connections_poll(milliseconds))
		check_client();
	for (int i = 0; i < conversation->count; i++)
	{
		Message message;

		while (connection_receive(conversation->connections[i], &message))
			message_route(conversation->connections[i], &message);
	}
}

void
conversation_collect(Conversation *conversation)
{
	conversation_read(conversation, 0);
}

void
conversation_wait(Conversation *conversation)
{
	bool stirred = false;

	check_connections(conversation);
	for (int i = 0; i < conversation->count; i++)
		stirred |= conversation->connections[i]->stirred;
	conversation_read(conversation, stirred ? 0 : CLIENT_CHECK_MILLISECONDS);
}

Message *
conversation_take(Conversation *conversation, MessageQueue queue)
{
	QueuedMessage **taken = &conversation->taken[queue];

	if (*taken)
	{
		message_close(&(*taken)->message);
		pfree(*taken);
		*taken = NULL;
	}
	if (dlist_is_empty(&conversation->queues[queue]))
		return NULL;
	*taken =
		dlist_container(QueuedMessage, node, dlist_pop_head_node(&conversation->queues[queue]));
	return &(*taken)->message;
}

Message *
conversation_await(Conversation *conversation)
{
	Message *notice;

	while (!(notice = conversation_take(conversation, QUEUE_NOTICES)))
		conversation_wait(conversation);
	return notice;
}

void
conversation_reject(const Message *message)
{
	if (message->envelope->kind == DRILL__MESSAGE_KIND__FAILURE)
		failure_raise(message->envelope->failure);
	ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
			errmsg("received an unexpected or malformed message of kind %d from a worker",
				   message->envelope->kind));
}
