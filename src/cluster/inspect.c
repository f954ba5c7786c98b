/*
 * inspect.c
 *		Conversations of one request and one reply.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "cluster/attempt.h"
#include "cluster/inspect.h"
#include "plan/unpack.h"
#include "plan/each.h"

typedef struct Question
{
	Drill__MessageKind kind;
	const ProtobufCMessage *request;
	const ProtobufCMessageDescriptor *descriptor;
	void *reply;
} Question;

Conversation *
question_ask(Roster *roster, const Member *member, Drill__MessageKind kind,
			 const ProtobufCMessage *request)
{
	Conversation *conversation = conversation_open(roster, list_make1_int(member->position));
	Drill__Envelope envelope = conversation_envelope(conversation, kind);

	conversation_send(conversation, 0, &envelope, (Body){.message = request});
	return conversation;
}

void *
question_unpack(Message *answer, const ProtobufCMessageDescriptor *reply)
{
	void *result = NULL;

	if (answer->envelope->kind == DRILL__MESSAGE_KIND__INSPECTED)
		result = unpack_message(reply, zmq_msg_data(&answer->body), zmq_msg_size(&answer->body));
	if (!result)
		conversation_reject(answer);
	return result;
}

/* Closes the conversation. */
static void *
await_reply(Conversation *conversation, const ProtobufCMessageDescriptor *reply)
{
	Message *answer;
	void *result;

	while ((answer = conversation_await(conversation))->envelope->kind ==
		   DRILL__MESSAGE_KIND__PROGRESS)
		ereport(NOTICE,
				errmsg("read %llu MB so far to infer the columns",
					   (unsigned long long) (answer->envelope->bytes_read >> 20)),
				errhint("The option sample_size makes inference read less."));
	result = question_unpack(answer, reply);
	conversation_close(conversation);
	return result;
}

List *
inspect_many(Roster *roster, List *members, List *requests, const ProtobufCMessageDescriptor *reply)
{
	List *conversations = NIL;
	List *replies = NIL;

	for_each_item (const Member, member, members)
		conversations =
			lappend(conversations, question_ask(roster, member, DRILL__MESSAGE_KIND__INSPECT,
												list_nth(requests, member_index)));
	for_each_item (Conversation, conversation, conversations)
		replies = lappend(replies, await_reply(conversation, reply));
	return replies;
}

List *
inspect_each(Roster *roster, List *members, const ProtobufCMessage *request,
			 const ProtobufCMessageDescriptor *reply)
{
	List *requests = NIL;

	for (int i = 0; i < list_length(members); i++)
		requests = lappend(requests, (ProtobufCMessage *) request);
	return inspect_many(roster, members, requests, reply);
}

void *
inspect_one(Roster *roster, const Member *member, const ProtobufCMessage *request,
			const ProtobufCMessageDescriptor *reply)
{
	return await_reply(question_ask(roster, member, DRILL__MESSAGE_KIND__INSPECT, request), reply);
}

static void
ask_first(Roster *roster, void *argument)
{
	Question *question = argument;

	question->reply = await_reply(
		question_ask(roster, linitial(roster->workers), question->kind, question->request),
		question->descriptor);
}

void *
cluster_ask(const Cluster *cluster, Drill__MessageKind kind, const ProtobufCMessage *request,
			const ProtobufCMessageDescriptor *reply)
{
	Question question = {kind, request, reply, NULL};

	attempt_run(cluster, ask_first, &question);
	return question.reply;
}

void *
cluster_inspect(const Cluster *cluster, const ProtobufCMessage *request,
				const ProtobufCMessageDescriptor *reply)
{
	return cluster_ask(cluster, DRILL__MESSAGE_KIND__INSPECT, request, reply);
}
