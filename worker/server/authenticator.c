/*
 * authenticator.c
 *		The ZAP handler.
 */
#include <sodium.h>
#include <string.h>

#include "server/authenticator.h"

/* Positions of a request's parts. */
#define PART_REQUEST_ID 1
#define PART_CLIENT_KEY 6

void *
authenticator_open(void *context)
{
	void *socket = zmq_socket(context, ZMQ_REP);

	if (socket && zmq_bind(socket, "inproc://zeromq.zap.01") != 0)
	{
		zmq_close(socket);
		return NULL;
	}
	return socket;
}

static void
send_text(void *socket, const char *text, int flags)
{
	zmq_send(socket, text, strlen(text), flags);
}

void
authenticator_answer(void *socket, const Keys *keys)
{
	zmq_msg_t part;
	zmq_msg_t request_id;
	bool more = true;
	bool allowed = false;

	zmq_msg_init(&part);
	zmq_msg_init(&request_id);
	for (int position = 0; more && zmq_msg_recv(&part, socket, ZMQ_DONTWAIT) >= 0; position++)
	{
		more = zmq_msg_more(&part);
		if (position == PART_REQUEST_ID)
			zmq_msg_move(&request_id, &part);
		if (position == PART_CLIENT_KEY && zmq_msg_size(&part) == KEY_BYTES)
			allowed = sodium_memcmp(zmq_msg_data(&part), keys->client_public, KEY_BYTES) == 0;
	}

	/* The version, the id, a status, and no status text, user or metadata. */
	send_text(socket, "1.0", ZMQ_SNDMORE);
	zmq_msg_send(&request_id, socket, ZMQ_SNDMORE);
	send_text(socket, allowed ? "200" : "400", ZMQ_SNDMORE);
	send_text(socket, "", ZMQ_SNDMORE);
	send_text(socket, "", ZMQ_SNDMORE);
	send_text(socket, "", 0);

	zmq_msg_close(&part);
	zmq_msg_close(&request_id);
}
