/*
 * conversation.h
 *		The messages of one query or inspection, to and from its workers.
 *
 * Conversations share connections, so reading for one queues messages for the
 * others.  One ends with the memory context that it was opened in, if not
 * before, and its workers are then told to stop.
 */
#ifndef DRILL_CONVERSATION_H
#define DRILL_CONVERSATION_H

#include "cluster/roster.h"

typedef struct Conversation Conversation;

/* A message that is taken lasts until the next is taken from the same queue. */
typedef enum MessageQueue
{
	QUEUE_BATCHES,
	QUEUE_NOTICES, /* all other kinds */
	QUEUE_COUNT
} MessageQueue;

/*
 * workers lists positions in the cluster.  An endpoint is a position in that
 * list.  The roster is told of losses, for as long as it exists.
 */
extern Conversation *conversation_open(Roster *roster, List *workers);
extern void conversation_close(Conversation *conversation);

extern const Connection *conversation_connection(const Conversation *conversation, int endpoint);
extern Drill__Envelope conversation_envelope(const Conversation *conversation,
											 Drill__MessageKind kind);

/* If it fails, conversation_wait raises the error. */
extern void conversation_send(Conversation *conversation, int endpoint,
							  const Drill__Envelope *envelope, Body body);

/* Has changed called whenever a worker queues the query or admits it. */
extern void conversation_watch_queue(Conversation *conversation,
									 void (*changed)(bool is_queued, void *argument),
									 void *argument);

/* Queues the messages that have come. */
extern void conversation_collect(Conversation *conversation);

/* The same, but first waits for news.  Raises an error if a worker is lost. */
extern void conversation_wait(Conversation *conversation);

/* Waits so long at most, and raises no error for a loss.  False at a loss, or without news. */
extern bool conversation_linger(Conversation *conversation, long milliseconds);

/* Null if the queue is empty. */
extern Message *conversation_take(Conversation *conversation, MessageQueue queue);

/* Reads a connection between queries, and queues the messages for whomever they concern. */
extern void conversations_collect(Connection *connection);

/* Closes those that were opened with the roster. */
extern void conversations_abandon(const Roster *roster);

/* For a roster that is being freed. */
extern void conversations_disown(const Roster *roster);

/* Waits for a notice, and takes it. */
extern Message *conversation_await(Conversation *conversation);

/* Raises the error that a FAILURE carries.  Any other message is taken to be out of place. */
extern _Noreturn void conversation_reject(const Message *message);

#endif
