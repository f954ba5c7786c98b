/*
 * inspect.h
 *		Asks workers a question, and waits for their replies.
 *
 * Replies are allocated in the current memory context.  A worker's error is
 * raised.  The wait can be cancelled.
 */
#ifndef DRILL_INSPECT_H
#define DRILL_INSPECT_H

#include "cluster/conversation.h"

/*
 * These are for table.proto's requests, within an attempt.  The first sends
 * each Member its own, all at once; a member may be listed several times.  The
 * second sends all the same one.  The replies are in the members' order.
 */
extern List *inspect_many(Roster *roster, List *members, List *requests,
						  const ProtobufCMessageDescriptor *reply);
extern List *inspect_each(Roster *roster, List *members, const ProtobufCMessage *request,
						  const ProtobufCMessageDescriptor *reply);
extern void *inspect_one(Roster *roster, const Member *member, const ProtobufCMessage *request,
						 const ProtobufCMessageDescriptor *reply);

/* The parts of those: sends a request, which may be null; and reads its answer. */
extern Conversation *question_ask(Roster *roster, const Member *member, Drill__MessageKind kind,
								  const ProtobufCMessage *request);
extern void *question_unpack(Message *answer, const ProtobufCMessageDescriptor *reply);

/* These ask any one worker, and another if that one is lost. */
extern void *cluster_ask(const Cluster *cluster, Drill__MessageKind kind,
						 const ProtobufCMessage *request, const ProtobufCMessageDescriptor *reply);
extern void *cluster_inspect(const Cluster *cluster, const ProtobufCMessage *request,
							 const ProtobufCMessageDescriptor *reply);

#endif
