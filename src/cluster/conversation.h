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

#include "cluster/connection.h"

typedef struct Conversation Conversation;

/* A message that is taken lasts until the next is taken from the same queue. */
typedef enum MessageQueue
{
	QUEUE_BATCHES,
	QUEUE_NOTICES, /* all other kinds */
	QUEUE_COUNT
} MessageQueue;

/* workers lists positions in the cluster.  An endpoint is a position in that list. */
extern Conversation *conversation_open(const Cluster *cluster, List *workers);
extern void conversation_close(Conversation *conversation);

extern const Connection *conversation_connection(const Conversation *conversation, int endpoint);
extern Drill__Envelope conversation_envelope(const Conversation *conversation,
											 Drill__MessageKind kind);

/* If it fails, conversation_wait raises the error. */
extern void conversation_send(Conversation *conversation, int endpoint,
							  const Drill__Envelope *envelope, Body body);

/* Queues the messages that have come. */
extern void conversation_collect(Conversation *conversation);

/* The same, but first waits for news.  Raises an error if a worker is lost. */
extern void conversation_wait(Conversation *conversation);

/* Null if the queue is empty. */
extern Message *conversation_take(Conversation *conversation, MessageQueue queue);

/* Waits for a notice, and takes it. */
extern Message *conversation_await(Conversation *conversation);

/* Raises the error that a FAILURE carries.  Any other message is taken to be out of place. */
extern _Noreturn void conversation_reject(const Message *message);

#endif
