/*
 * server_test.c
 *		Speaks the protocol, well and badly, to a worker in a child process.
 *
 * The query is an echo: a receiver of our batches under a sender to us.
 */
#include <netinet/in.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "proto/batch.h"
#include "server/server.h"

#define KIND(name) DRILL__MESSAGE_KIND__##name
#define PATIENCE_MILLISECONDS 20000
#define SILENCE_MILLISECONDS 200

static Options options = {.host = "127.0.0.1", .threads = 2};
static pid_t worker;
static void *context;
static Socket sockets[CHANNEL_COUNT];

typedef struct Echo
{
	Drill__Type type, *types;
	Drill__Receiver receiver;
	Drill__Sender sender;
	Drill__Operator bottom, *inputs, top;
	Drill__FragmentHandle handle, upload;
	Drill__Source source, *sources;
	Drill__Collector collector, *collectors;
	Drill__Destination destination, *destinations;
	Drill__Audience audience, *audiences;
	Drill__PlanFragment fragment, *fragments;
	Drill__Endpoint endpoint, *endpoints;
	Drill__QuerySetup query;
} Echo;

#define MESSAGE(kind, ...)                                                                         \
	{                                                                                              \
		.base = PROTOBUF_C_MESSAGE_INIT(&drill__##kind##__descriptor), __VA_ARGS__                 \
	}

static Echo echo = {
	MESSAGE(type, .id = TYPE_INT8),
	&echo.type,
	MESSAGE(receiver, .sending_major = 2),
	MESSAGE(sender),
	MESSAGE(operator, 1, 0, NULL, 1, &echo.types, DRILL__OPERATOR__KIND_RECEIVER,
			.receiver = &echo.receiver),
	&echo.bottom,
	MESSAGE(operator, 0, 1, &echo.inputs, 1, &echo.types, DRILL__OPERATOR__KIND_SENDER,
			.sender = &echo.sender),
	MESSAGE(fragment_handle, .major = 1),
	MESSAGE(fragment_handle, .major = 2),
	MESSAGE(source, &echo.upload, FOREMAN_ENDPOINT),
	&echo.source,
	MESSAGE(collector, 1, 1, 1, &echo.sources, .window = FRAME_BYTES),
	&echo.collector,
	MESSAGE(destination, 0, FOREMAN_ENDPOINT, .window = 1),
	&echo.destination,
	MESSAGE(audience, 1, &echo.destinations),
	&echo.audience,
	MESSAGE(plan_fragment, &echo.handle, &echo.top, 1, &echo.collectors, 1, &echo.audiences),
	&echo.fragment,
	MESSAGE(endpoint, "worker", "", 1),
	&echo.endpoint,
	MESSAGE(query_setup, 1, &echo.fragments, NULL, 1, &echo.endpoints, .wait_for_start = true),
};

static void
post(Socket *socket, const Drill__Envelope *envelope, Body body)
{
	Packet packet;

	assert_true(packet_create(&packet, envelope, body));
	assert_true(packet_send(&packet, socket->handle, NULL));
}

static bool
becomes_readable(void *socket, long milliseconds)
{
	return zmq_poll(&(zmq_pollitem_t){socket, -1, ZMQ_POLLIN, 0}, 1, milliseconds) == 1;
}

/* The message lasts until the next call. */
static Message *
receive(Socket *socket)
{
	static Message message;

	if (message.envelope)
		message_close(&message);
	assert_true(becomes_readable(socket->handle, PATIENCE_MILLISECONDS));
	assert_int_equal(message_receive(socket->handle, false, &message), RECEIPT_MESSAGE);
	return &message;
}

/* Passes over fragments' statuses, which come at any time. */
static Message *
expect(Channel channel, Drill__MessageKind kind, uint64_t id)
{
	Message *message = receive(&sockets[channel]);

	while (message->envelope->kind == KIND(STATUS))
		message = receive(&sockets[channel]);
	assert_int_equal(message->envelope->kind, kind);
	assert_int_equal(message->envelope->query_id, id);
	return message;
}

static void
control(Drill__MessageKind kind, uint64_t id, Body body)
{
	Drill__Envelope envelope = envelope_create(kind, id);

	post(&sockets[CHANNEL_CONTROL], &envelope, body);
}

static void
expect_failure(uint64_t id, const char *sqlstate)
{
	assert_memory_equal(
		expect(CHANNEL_CONTROL, KIND(FAILURE), id)->envelope->failure->sqlstate.data, sqlstate,
		strlen(sqlstate));
	control(KIND(END), id, (Body){0});
}

static void
expect_fragment_to_end(uint64_t id)
{
	const Drill__Envelope *envelope;

	do
	{
		envelope = receive(&sockets[CHANNEL_CONTROL])->envelope;
		assert_int_equal(envelope->kind, KIND(STATUS));
	} while (envelope->query_id != id || envelope->status->state == DRILL__FRAGMENT_STATE__RUNNING);
}

static void
say_hello(Socket *socket, int port, const Keys *keys, uint8_t name, uint32_t version)
{
	Drill__Envelope envelope = envelope_create(KIND(HELLO), 0);
	Drill__Hello hello = MESSAGE(hello, .protocol_version = version);
	char url[URL_BYTES];

	envelope.hello = &hello;
	assert_null(address_resolve(options.host, port, url));
	assert_true(socket_connect(context, url, keys, &(ClientId){{name}}, socket));
	post(socket, &envelope, (Body){0});
}

static void
echo_start(uint64_t id)
{
	control(KIND(SETUP), id, (Body){.message = &echo.query.base});
	expect(CHANNEL_CONTROL, KIND(READY), id);
	control(KIND(START), id, (Body){0});
}

static void
stream_post(Drill__MessageKind kind, uint64_t id, Drill__Stream stream, Body body)
{
	Drill__Envelope envelope = envelope_create(kind, id);

	envelope.stream = &stream;
	post(&sockets[CHANNEL_DATA], &envelope, body);
}

static void
echo_send(uint64_t id, uint64_t number, Body frame)
{
	Drill__Stream stream = stream_create(&echo.upload, echo.collector.id);

	stream.number = number;
	stream.last = frame.size == 0;
	stream_post(KIND(RECORD_BATCH), id, stream, frame);
}

static Body
frame_of(int64_t value)
{
	static int64_t frame[8];
	Vector column = {.layout = LAYOUT_INT64, .values = &value};
	BatchPiece piece = batch_piece(&(Batch){1, &column}, 1, 0, FRAME_BYTES);

	return (Body){.bytes = frame, .size = batch_encode(&piece, true, (char *) frame)};
}

static void
expect_echo(uint64_t id, uint64_t number, int64_t value)
{
	Message *message = expect(CHANNEL_DATA, KIND(RECORD_BATCH), id);
	Body frame = frame_of(value);

	assert_int_equal(message->envelope->stream->number, number);
	assert_int_equal(zmq_msg_size(&message->body), frame.size);
	assert_memory_equal(zmq_msg_data(&message->body), frame.bytes, frame.size);
}

static void
test_frames_wait_for_credit(void **state)
{
	Drill__Stream credit = stream_create(&echo.handle, echo.destination.collector);
	const Drill__Stream *last;

	echo_start(1);
	echo_send(1, 0, frame_of(10));
	expect_echo(1, 0, 10);
	echo_send(1, 1, frame_of(20));
	echo_send(1, 2, (Body){0});
	assert_false(becomes_readable(sockets[CHANNEL_DATA].handle, SILENCE_MILLISECONDS));

	credit.credit = FRAME_BYTES;
	stream_post(KIND(CREDIT), 1, credit, (Body){0});
	expect_echo(1, 1, 20);
	last = expect(CHANNEL_DATA, KIND(RECORD_BATCH), 1)->envelope->stream;
	assert_true(last->last);
	assert_int_equal(last->number, 2);
	control(KIND(END), 1, (Body){0});
}

static void
test_a_finished_receiver_ends_the_senders_below(void **state)
{
	echo_start(2);
	stream_post(KIND(RECEIVER_FINISHED), 2, stream_create(&echo.handle, 0), (Body){0});
	expect(CHANNEL_DATA, KIND(RECEIVER_FINISHED), 2);
	expect_fragment_to_end(2);
	assert_false(becomes_readable(sockets[CHANNEL_CONTROL].handle, SILENCE_MILLISECONDS));
	control(KIND(END), 2, (Body){0});
}

static void
test_a_lost_frame_is_an_error(void **state)
{
	echo_start(3);
	echo_send(3, 1, (Body){0});
	expect_failure(3, ERROR_PROTOCOL);
}

static void
test_malformed_messages_harm_no_other_query(void **state)
{
	Body garbage = {.bytes = "\xff\xff\xff\xff\xff\xff\xff\xff", .size = 8};

	echo_start(4);
	for (int channel = 0; channel < CHANNEL_COUNT; channel++)
		for (int parts = 1; parts <= 3; parts++)
		{
			Drill__Envelope bare = envelope_create(KIND(RECORD_BATCH), 4);

			for (int i = 1; i <= parts; i++)
				zmq_send(sockets[channel].handle, garbage.bytes, 8, i < parts ? ZMQ_SNDMORE : 0);
			post(&sockets[channel], &bare, garbage);
		}
	control(KIND(SETUP), 5, garbage);
	expect_failure(5, ERROR_PROTOCOL);
	control(KIND(INSPECT), 6, garbage);
	expect_failure(6, ERROR_PROTOCOL);

	echo_start(7);
	echo_send(7, 0, garbage);
	expect_failure(7, ERROR_PROTOCOL);
	expect(CHANNEL_DATA, KIND(RECEIVER_FINISHED), 7);

	echo_send(4, 0, frame_of(30));
	expect_echo(4, 0, 30);
	control(KIND(END), 4, (Body){0});
}

static void
test_a_plan_that_would_overflow_the_stack_is_refused(void **state)
{
	enum
	{
		DEPTH = 10000
	};
	static Drill__Operator chain[DEPTH];
	static Drill__Operator *inputs[DEPTH];

	for (int i = 0; i < DEPTH; i++)
	{
		inputs[i] = i + 1 < DEPTH ? &chain[i + 1] : &echo.bottom;
		chain[i] = (Drill__Operator) MESSAGE(operator, 0, 1, &inputs[i], .n_types = 0);
	}
	echo.fragment.root = chain;
	control(KIND(SETUP), 8, (Body){.message = &echo.query.base});
	echo.fragment.root = &echo.top;
	expect_failure(8, ERROR_LIMIT_EXCEEDED);
}

static void
test_another_version_is_told_ours_and_not_served(void **state)
{
	Drill__Envelope setup = envelope_create(KIND(SETUP), 9);
	Socket other;

	say_hello(&other, options.port, &options.keys, 2, PROTOCOL_VERSION + 1);
	assert_int_equal(receive(&other)->envelope->hello->protocol_version, PROTOCOL_VERSION);
	post(&other, &setup, (Body){.message = &echo.query.base});
	assert_false(becomes_readable(other.handle, SILENCE_MILLISECONDS));
	socket_close(&other);
}

static void
test_the_servers_public_key_is_not_enough(void **state)
{
	Keys keys;
	Socket other;
	int descriptor;

	keys_derive("another", strlen("another"), &keys);
	memcpy(keys.server_public, options.keys.server_public, KEY_BYTES);
	say_hello(&other, options.port, &keys, 3, PROTOCOL_VERSION);
	assert_true(becomes_readable(other.monitor, PATIENCE_MILLISECONDS));
	assert_int_equal(socket_next_event(&other, &descriptor), SOCKET_REJECTED);
	socket_close(&other);
}

static void
test_tcp_needs_keys(void **state)
{
	Socket other;

	assert_false(socket_listen(context, "tcp://127.0.0.1:0", NULL, &other));
}

static int
free_port(void)
{
	struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
	socklen_t size = sizeof address;
	int probe = socket(AF_INET, SOCK_STREAM, 0);

	assert_int_equal(bind(probe, (struct sockaddr *) &address, size), 0);
	assert_int_equal(getsockname(probe, (struct sockaddr *) &address, &size), 0);
	close(probe);
	return ntohs(address.sin_port);
}

/* Ends badly if the worker leaves any memory charged. */
static void
serve(void)
{
	Memory *memory = memory_create(NULL, "worker", MEMORY_UNLIMITED);
	Error err;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	_exit(server_run(socket_context_create(), &options, memory, &err) && memory_used(memory) == 0
			  ? EXIT_SUCCESS
			  : EXIT_FAILURE);
}

static int
start_worker(void **state)
{
	Socket *control_socket = &sockets[CHANNEL_CONTROL];

	context = socket_context_create();
	keys_derive("the secret", strlen("the secret"), &options.keys);
	options.port = free_port();
	if ((worker = fork()) == 0)
		serve();

	for (int i = 0; i < 100; i++)
	{
		usleep(SILENCE_MILLISECONDS * 1000);
		socket_close(control_socket);
		say_hello(control_socket, options.port, &options.keys, 1, PROTOCOL_VERSION);
		if (!becomes_readable(control_socket->monitor, SILENCE_MILLISECONDS))
			break;
	}
	say_hello(&sockets[CHANNEL_DATA], (int) receive(control_socket)->envelope->hello->data_port,
			  &options.keys, 1, PROTOCOL_VERSION);
	expect(CHANNEL_DATA, KIND(HELLO), 0);
	return 0;
}

static void
test_sigint_ends_a_running_query_and_frees_all(void **state)
{
	int status;

	echo_start(10);
	kill(worker, SIGINT);
	assert_int_equal(waitpid(worker, &status, 0), worker);
	assert_int_equal(status, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_frames_wait_for_credit),
		cmocka_unit_test(test_a_finished_receiver_ends_the_senders_below),
		cmocka_unit_test(test_a_lost_frame_is_an_error),
		cmocka_unit_test(test_malformed_messages_harm_no_other_query),
		cmocka_unit_test(test_a_plan_that_would_overflow_the_stack_is_refused),
		cmocka_unit_test(test_another_version_is_told_ours_and_not_served),
		cmocka_unit_test(test_the_servers_public_key_is_not_enough),
		cmocka_unit_test(test_tcp_needs_keys),
		cmocka_unit_test(test_sigint_ends_a_running_query_and_frees_all),
	};

	return cmocka_run_group_tests(tests, start_worker, NULL);
}
