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
#include "utils/timestamp.h"

#include "cluster/conversation.h"
#include "cluster/failure.h"

#define CLIENT_CHECK_MILLISECONDS 500

typedef struct QueuedMessage
{
	Message message;
	Connection *source;
	dlist_node node;
} QueuedMessage;

struct Conversation
{
	MemoryContext context;
	MemoryContextCallback callback;
	dlist_node node;
	uint64 id;

	Roster *roster;
	Connection **connections;
	int count;

	/* From a WORKER_LOST, for the FAILURE that follows it. */
	Connection *reporter;
	uint64 reported;

	int queued_at; /* so many workers */
	void (*queue_changed)(bool is_queued, void *argument);
	void *queue_argument;

	dlist_head queues[QUEUE_COUNT];
	QueuedMessage *taken[QUEUE_COUNT];
};

static dlist_head conversations = DLIST_STATIC_INIT(conversations);

static QueuedMessage *
queue_take(Conversation *conversation, MessageQueue queue)
{
	QueuedMessage **taken = &conversation->taken[queue];

	if (*taken)
	{
		message_close(&(*taken)->message);
		pfree(*taken);
		*taken = NULL;
	}
	if (!dlist_is_empty(&conversation->queues[queue]))
		*taken =
			dlist_container(QueuedMessage, node, dlist_pop_head_node(&conversation->queues[queue]));
	return *taken;
}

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
		while (queue_take(conversation, queue))
			continue;
	dlist_delete(&conversation->node);
}

static void
check_connections(const Conversation *conversation)
{
	for (int i = 0; i < conversation->count; i++)
	{
		Connection *connection = conversation->connections[i];

		if (!connection_is_lost(connection))
			continue;
		if (conversation->roster)
			roster_note_loss(conversation->roster, connection, connection->incarnation);
		connection_raise(connection);
	}
}

Conversation *
conversation_open(Roster *roster, List *workers)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "drill conversation", ALLOCSET_SMALL_SIZES);
	Conversation *conversation = MemoryContextAllocZero(context, sizeof *conversation);

	conversation->context = context;
	conversation->roster = roster;
	conversation->connections =
		MemoryContextAlloc(context, list_length(workers) * sizeof(Connection *));
	for (int queue = 0; queue < QUEUE_COUNT; queue++)
		dlist_init(&conversation->queues[queue]);

	conversation->callback = (MemoryContextCallback){conversation_end, conversation, NULL};
	MemoryContextRegisterResetCallback(context, &conversation->callback);
	dlist_push_head(&conversations, &conversation->node);

	for (int i = 0; i < list_length(workers); i++)
	{
		Connection *connection = roster_connection(roster, list_nth_int(workers, i));

		connection_retain(connection);
		conversation->connections[conversation->count++] = connection;
	}
	randombytes_buf(&conversation->id, sizeof conversation->id);
	return conversation;
}

void
conversation_close(Conversation *conversation)
{
	MemoryContextDelete(conversation->context);
}

void
conversations_abandon(const Roster *roster)
{
	dlist_mutable_iter iterator;

	dlist_foreach_modify(iterator, &conversations)
	{
		Conversation *conversation = dlist_container(Conversation, node, iterator.cur);

		if (conversation->roster == roster)
			conversation_close(conversation);
	}
}

void
conversations_disown(const Roster *roster)
{
	dlist_iter iterator;

	dlist_foreach(iterator, &conversations)
	{
		Conversation *conversation = dlist_container(Conversation, node, iterator.cur);

		if (conversation->roster == roster)
			conversation->roster = NULL;
	}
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

void
conversation_watch_queue(Conversation *conversation,
						 void (*changed)(bool is_queued, void *argument), void *argument)
{
	conversation->queue_changed = changed;
	conversation->queue_argument = argument;
}

/* Takes a QUEUED or an ADMITTED, which whoever reads the notices need not expect. */
static bool
take_queue_news(Conversation *conversation, Message *message)
{
	Drill__MessageKind kind = message->envelope->kind;

	if (kind != DRILL__MESSAGE_KIND__QUEUED && kind != DRILL__MESSAGE_KIND__ADMITTED)
		return false;
	message_close(message);
	conversation->queued_at += kind == DRILL__MESSAGE_KIND__QUEUED ? 1 : -1;
	if (conversation->queue_changed)
		conversation->queue_changed(conversation->queued_at > 0, conversation->queue_argument);
	return true;
}

/* Messages for a conversation that has ended are normal, and are dropped. */
static void
message_route(Connection *connection, Message *message)
{
	Conversation *owner = conversation_find(message->envelope->query_id);
	bool is_batch = message->envelope->kind == DRILL__MESSAGE_KIND__RECORD_BATCH;
	QueuedMessage *queued = NULL;

	if (owner && take_queue_news(owner, message))
		return;
	if (owner)
		queued = MemoryContextAllocExtended(owner->context, sizeof *queued, MCXT_ALLOC_NO_OOM);
	if (!queued)
	{
		/* Its owner need not be the one reading, and must not be left waiting for it. */
		if (owner)
			connection_lose(connection, CONNECTION_BROKEN);
		message_close(message);
		return;
	}
	queued->source = connection;
	queued->message.envelope = message->envelope;
	zmq_msg_init(&queued->message.body);
	zmq_msg_move(&queued->message.body, &message->body);
	dlist_push_tail(&owner->queues[is_batch ? QUEUE_BATCHES : QUEUE_NOTICES], &queued->node);
}

/*
 * PostgreSQL notices a lost client only when it next writes to it, and until
 * then a whole cluster would work for nobody.  As in PostgreSQL, a statement
 * that changes data runs on.  A parallel worker's output is remote too, but it
 * has no socket.
 */
static void
check_client(void)
{
	static TimestampTz checked;
	TimestampTz now = GetCurrentTimestamp();

	if (!TimestampDifferenceExceeds(Max(checked, GetCurrentStatementStartTimestamp()), now,
									CLIENT_CHECK_MILLISECONDS))
		return;
	checked = now;
	if (!MyProcPort || whereToSendOutput != DestRemote || !ActivePortal ||
		ActivePortal->strategy != PORTAL_ONE_SELECT ||
		TransactionIdIsValid(GetTopTransactionIdIfAny()) || pq_check_connection())
		return;
	ClientConnectionLost = true;
	InterruptPending = true;
	CHECK_FOR_INTERRUPTS();
}

void
conversations_collect(Connection *connection)
{
	Message message;

	while (connection_receive(connection, &message))
		message_route(connection, &message);
}

static void
conversation_read(Conversation *conversation, long milliseconds)
{
	connections_poll(milliseconds);
	check_client();
	for (int i = 0; i < conversation->count; i++)
		conversations_collect(conversation->connections[i]);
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

bool
conversation_linger(Conversation *conversation, long milliseconds)
{
	bool has_news = false;

	for (int i = 0; i < conversation->count; i++)
	{
		if (connection_is_lost(conversation->connections[i]))
			return false;
		has_news |= conversation->connections[i]->stirred;
	}
	has_news = has_news || connections_poll(milliseconds);
	conversation_collect(conversation);
	return has_news;
}

Message *
conversation_take(Conversation *conversation, MessageQueue queue)
{
	QueuedMessage *taken;

	while ((taken = queue_take(conversation, queue)) &&
		   taken->message.envelope->kind == DRILL__MESSAGE_KIND__WORKER_LOST)
	{
		conversation->reporter = taken->source;
		conversation->reported = taken->message.envelope->lost_worker;
	}
	if (!taken)
		return NULL;
	if (conversation->roster && taken->source == conversation->reporter &&
		taken->message.envelope->kind == DRILL__MESSAGE_KIND__FAILURE)
		roster_note_loss(conversation->roster, taken->source, conversation->reported);
	return &taken->message;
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
	const Connection *source = ((const QueuedMessage *) message)->source;

	if (message->envelope->kind == DRILL__MESSAGE_KIND__FAILURE)
		failure_raise(message->envelope->failure, source->secret ? source->address.name : NULL);
	ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
			errmsg("received an unexpected or malformed message of kind %d from a worker",
				   message->envelope->kind));
}
