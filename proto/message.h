/*
 * message.h
 *		Sends and receives the messages of control.proto.  Nothing here blocks.
 */
#ifndef DRILL_MESSAGE_H
#define DRILL_MESSAGE_H

#include <stdbool.h>
#include <zmq.h>

#include "proto/control.pb-c.h"

/* Raise it with any change to the .proto files, the frames or the table of functions. */
#define PROTOCOL_VERSION 2

#define FOREMAN_ENDPOINT UINT32_MAX
#define CLIENT_ID_BYTES 16

typedef enum Channel
{
	CHANNEL_CONTROL,
	CHANNEL_DATA,
	CHANNEL_COUNT
} Channel;

/* A backend's random name for one connection to a worker, the same on both channels. */
typedef struct ClientId
{
	uint8_t bytes[CLIENT_ID_BYTES];
} ClientId;

/* A body is a message or plain bytes.  With neither it is empty. */
typedef struct Body
{
	const ProtobufCMessage *message;
	const void *bytes;
	size_t size;
} Body;

/* A message that is ready for a socket.  Any thread may pack one. */
typedef struct Packet
{
	zmq_msg_t envelope;
	zmq_msg_t body;
} Packet;

typedef struct Message
{
	Drill__Envelope *envelope; /* has the part that its kind calls for */
	zmq_msg_t body;
	ClientId client; /* of a backend, on a worker's socket; else zeros */
} Message;

typedef enum Receipt
{
	RECEIPT_NONE,
	RECEIPT_MESSAGE, /* the caller must close it */
	RECEIPT_MALFORMED
} Receipt;

Drill__Envelope envelope_create(Drill__MessageKind kind, uint64_t query_id);
Drill__Stream stream_create(const Drill__FragmentHandle *sender, uint32_t collector);

/* False if memory has run out. */
bool packet_create(Packet *packet, const Drill__Envelope *envelope, Body body);
void packet_close(Packet *packet);

/* Closes the packet.  A worker's socket needs the client; for others it is null. */
bool packet_send(Packet *packet, void *socket, const ClientId *client);

/* For the envelopes that are received.  Null, as at first, means malloc. */
extern ProtobufCAllocator *message_allocator;

/* routed: the socket is a worker's, which tells who sent each message. */
Receipt message_receive(void *socket, bool routed, Message *out);
void message_close(Message *message);

#endif
