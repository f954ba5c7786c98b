/*
 * job.c
 *		The life of a job, and its messages to the backend.
 */
#include "server/job.h"
#include "server/log.h"

/* Parsing is recursive, as is all that walks a plan later.  This allows some 2,000 levels. */
#define MOST_PARSING_STACK (2 << 20)

typedef struct Parsing
{
	Arena arena;
	uintptr_t stack_top;
	Error *err;
} Parsing;

Job *
job_create(const Message *request, const Options *options, Memory *worker)
{
	Memory *memory = memory_create(worker, "query", MEMORY_UNLIMITED);
	Job *job = MEMORY_NEW(memory, Job, 1);

	job->id = request->envelope->query_id;
	job->client = request->client;
	job->options = options;
	job->memory = memory;
	atomic_init(&job->references, 1);
	return job;
}

void
job_retain(Job *job)
{
	atomic_fetch_add(&job->references, 1);
}

void
job_release(Job *job)
{
	if (atomic_fetch_sub(&job->references, 1) == 1)
		memory_destroy(job->memory);
}

void
job_submit(Job *job, void (*run)(Task *task))
{
	job_retain(job);
	job->task.run = run;
	job->task.is_urgent = true;
	pool_submit(&job->task);
}

/* protobuf-c has no limit on nesting, but it allocates at each level. */
static void *
parsing_alloc(void *argument, size_t size)
{
	Parsing *parsing = argument;

	if (parsing->stack_top - (uintptr_t) __builtin_frame_address(0) <= MOST_PARSING_STACK)
		return arena_alloc(&parsing->arena, size, parsing->err);
	error_write(parsing->err, ERROR_LIMIT_EXCEEDED, "the plan is nested too deeply for a worker");
	return NULL;
}

static void
parsing_free(void *argument, void *block)
{
}

void *
job_unpack(Job *job, Message *message, const ProtobufCMessageDescriptor *kind, Error *err)
{
	Parsing parsing = {{.memory = job->memory}, (uintptr_t) __builtin_frame_address(0), err};
	ProtobufCAllocator allocator = {parsing_alloc, parsing_free, &parsing};

	/* The allocator replaces this if it is the cause. */
	error_write(err, ERROR_PROTOCOL, "received a malformed %s", kind->short_name);
	return protobuf_c_message_unpack(kind, &allocator, zmq_msg_size(&message->body),
									 zmq_msg_data(&message->body));
}

static bool
job_post(Job *job, const Drill__Envelope *envelope, const ProtobufCMessage *body)
{
	Route route = {.client = job->client, .channel = CHANNEL_CONTROL};

	return outbox_post(&route, envelope, (Body){.message = body});
}

void
job_reply(Job *job, const Drill__Envelope *envelope, const ProtobufCMessage *body)
{
	if (!atomic_load(&job->stopped) && !job_post(job, envelope, body))
		job_lose_message(job);
}

static ProtobufCBinaryData
text_bytes(const char *text)
{
	return (ProtobufCBinaryData){strlen(text), (uint8_t *) text};
}

static bool
job_report(Job *job, const Error *err)
{
	Drill__Envelope envelope = envelope_create(DRILL__MESSAGE_KIND__FAILURE, job->id);
	Drill__Failure failure = DRILL__FAILURE__INIT;

	failure.sqlstate = text_bytes(err->sqlstate);
	failure.message = text_bytes(err->message);
	failure.detail = text_bytes(err->detail);
	failure.hint = text_bytes(err->hint);
	failure.context = text_bytes(err->context);
	envelope.failure = &failure;
	TRY(job_post(job, &envelope, NULL));

	/* The local worker shares its log with the backend, which writes the error there. */
	if (!job->options->local)
		log_line("query %016" PRIx64 " failed: %s: %s", job->id, err->sqlstate, err->message);
	return true;
}

static bool
report_lost_message(void *argument)
{
	Job *job = argument;
	Error err;

	job_stop(job, NULL);
	error_write(&err, ERROR_OUT_OF_MEMORY, "out of memory on a worker");
	(void) error_detail(&err, "The system refused the memory for a message.");
	TRY(job_report(job, &err));
	job_release(job);
	return true;
}

void
job_lose_message(Job *job)
{
	if (atomic_exchange(&job->has_lost_message, true))
		return;
	job_retain(job);
	job->farewell = (Errand){.attempt = report_lost_message, .argument = job};
	outbox_add_errand(&job->farewell);
}

void
job_stop(Job *job, const Error *err)
{
	if (atomic_exchange(&job->stopped, true))
		return;
	if (err && !job_report(job, err))
		job_lose_message(job);
	if (job->board)
		switchboard_cancel(job->board);

	/* The queue has a reference, and so has the caller. */
	if (admission_return(&job->ticket))
		atomic_fetch_sub(&job->references, 1);
}
