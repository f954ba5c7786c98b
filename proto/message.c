/*
 * message.c
 *		Sends and receives the messages of control.proto.
 */
#include <errno.h>
#include <string.h>

#include "proto/message.h"

ProtobufCAllocator *message_allocator;

Drill__Envelope
envelope_create(Drill__MessageKind kind, uint64_t query_id)
{
	Drill__Envelope envelope = DRILL__ENVELOPE__INIT;

	envelope.kind = kind;
	envelope.query_id = query_id;
	return envelope;
}

Drill__Stream
stream_create(const Drill__FragmentHandle *sender, uint32_t collector)
{
	Drill__Stream stream = DRILL__STREAM__INIT;

	stream.sender = (Drill__FragmentHandle *) sender;
	stream.collector = collector;
	return stream;
}

static bool
part_create(zmq_msg_t *part, Body body)
{
	size_t size = body.message ? protobuf_c_message_get_packed_size(body.message) : body.size;

	if (zmq_msg_init_size(part, size) != 0)
		return false;
	if (body.message)
		protobuf_c_message_pack(body.message, zmq_msg_data(part));
	else if (size > 0)
		memcpy(zmq_msg_data(part), body.bytes, size);
	return true;
}

bool
packet_create(Packet *packet, const Drill__Envelope *envelope, Body body)
{
	if (!part_create(&packet->envelope, (Body){.message = &envelope->base}))
		return false;
	if (part_create(&packet->body, body))
		return true;
	zmq_msg_close(&packet->envelope);
	return false;
}

void
packet_close(Packet *packet)
{
	zmq_msg_close(&packet->envelope);
	zmq_msg_close(&packet->body);
}

/* A signal can interrupt libzmq even where it does not wait. */
static bool
part_send(zmq_msg_t *part, void *socket, int flags)
{
	while (zmq_msg_send(part, socket, ZMQ_DONTWAIT | flags) < 0)
		if (errno != EINTR)
			return false;
	return true;
}

static bool
part_receive(zmq_msg_t *part, void *socket)
{
	while (zmq_msg_recv(part, socket, ZMQ_DONTWAIT) < 0)
		if (errno != EINTR)
			return false;
	return true;
}

static bool
client_send(const ClientId *client, void *socket)
{
	zmq_msg_t part;

	/* So short a part lives inside the zmq_msg_t, and needs no closing. */
	return part_create(&part, (Body){.bytes = client, .size = sizeof *client}) &&
		   part_send(&part, socket, ZMQ_SNDMORE);
}

bool
packet_send(Packet *packet, void *socket, const ClientId *client)
{
	bool sent = (!client || client_send(client, socket)) &&
				part_send(&packet->envelope, socket, ZMQ_SNDMORE) &&
				part_send(&packet->body, socket, 0);

	packet_close(packet);
	return sent;
}

static bool
envelope_is_complete(const Drill__Envelope *envelope)
{
	switch (envelope->kind)
	{
		case DRILL__MESSAGE_KIND__HELLO:
			return envelope->hello != NULL;
		case DRILL__MESSAGE_KIND__FAILURE:
			return envelope->failure != NULL;
		case DRILL__MESSAGE_KIND__STATUS:
			return envelope->status != NULL;
		case DRILL__MESSAGE_KIND__RECORD_BATCH:
		case DRILL__MESSAGE_KIND__CREDIT:
		case DRILL__MESSAGE_KIND__RECEIVER_FINISHED:
		case DRILL__MESSAGE_KIND__WORK_REQUEST:
		case DRILL__MESSAGE_KIND__WORK_GRANT:
			return envelope->stream != NULL;
		default:
			return true;
	}
}

Receipt
message_receive(void *socket, bool routed, Message *out)
{
	zmq_msg_t *part = &out->body;
	int envelope_position = routed ? 1 : 0;
	int position = 0;

	*out = (Message){.envelope = NULL};
	zmq_msg_init(part);

	/* Each part replaces the one before, so that the body is what remains. */
	while (part_receive(part, socket))
	{
		size_t size = zmq_msg_size(part);

		if (position == envelope_position)
			out->envelope = drill__envelope__unpack(message_allocator, size, zmq_msg_data(part));
		else if (position < envelope_position && size == sizeof out->client)
			memcpy(&out->client, zmq_msg_data(part), size);
		position++;
		if (!zmq_msg_more(part))
			break;
	}

	if (position == envelope_position + 2 && out->envelope && envelope_is_complete(out->envelope))
		return RECEIPT_MESSAGE;
	message_close(out);
	return position == 0 ? RECEIPT_NONE : RECEIPT_MALFORMED;
}

void
message_close(Message *message)
{
	drill__envelope__free_unpacked(message->envelope, message_allocator);
	zmq_msg_close(&message->body);
}
