/*
 * query.c
 *		Starts a query's fragments, and reports how they end.
 */
#include "format/reject.h"
#include "server/outbox.h"
#include "server/query.h"

typedef struct Profiling
{
	Drill__FragmentStatus status;
	Arena arena;
	size_t capacity;
} Profiling;

static void
query_send(uint32_t endpoint, const Drill__Envelope *envelope, Body body, void *argument)
{
	Job *job = argument;
	Route route = {.client = job->client, .channel = CHANNEL_DATA};

	if (endpoint != FOREMAN_ENDPOINT)
		route.peer = job->query->endpoints[endpoint]->incarnation;
	if (!atomic_load(&job->stopped))
		outbox_post(&route, envelope, body);
}

bool
query_set_up(Job *job, Message *request, size_t worker_memory, Error *err)
{
	SwitchboardSetup setup = {job->id, NULL, job->memory, !job->options->local, query_send, job};

	TRY(setup.query = job_unpack(job, request, &drill__query_setup__descriptor, err));
	job->query = setup.query;
	memory_set_limit(job->memory,
					 job->query->memory_limit ? job->query->memory_limit : worker_memory / 5 * 4);
	return switchboard_create(&setup, &job->board, err);
}

static void
count_operator(const OperatorProfile *profile, void *argument)
{
	((Profiling *) argument)->capacity++;
}

static void
add_operator(const OperatorProfile *profile, void *argument)
{
	Profiling *profiling = argument;
	Drill__OperatorProfile *message = ARENA_NEW(&profiling->arena, Drill__OperatorProfile, 1);

	drill__operator_profile__init(message);
	message->id = profile->id;
	message->rows = profile->rows;
	message->nanoseconds = profile->nanoseconds;
	message->peak_memory = profile->peak_memory;
	message->metrics = ARENA_NEW(&profiling->arena, Drill__Metric *, OPERATOR_METRICS);
	for (int i = 0; i < OPERATOR_METRICS && profile->metrics[i].name; i++)
	{
		Drill__Metric *metric = ARENA_NEW(&profiling->arena, Drill__Metric, 1);

		drill__metric__init(metric);
		metric->name = (char *) profile->metrics[i].name;
		metric->value = profile->metrics[i].value;
		message->metrics[message->n_metrics++] = metric;
	}
	profiling->status.operators[profiling->status.n_operators++] = message;
}

static void
add_rejects(const Rejects *rejects, Profiling *profiling)
{
	Drill__FragmentStatus *status = &profiling->status;

	status->has_rejected = true;
	status->rejected = rejects->count;
	status->n_rejected_places = rejects->place_count;
	status->rejected_places = ARENA_NEW(&profiling->arena, ProtobufCBinaryData, REJECT_MOST_PLACES);
	for (uint32_t i = 0; i < rejects->place_count; i++)
		status->rejected_places[i] =
			(ProtobufCBinaryData){strlen(rejects->places[i]), (uint8_t *) rejects->places[i]};
}

static void
send_status(Job *job, Fragment *fragment, const Drill__FragmentHandle *handle)
{
	Drill__Envelope envelope = envelope_create(DRILL__MESSAGE_KIND__STATUS, job->id);
	Profiling profiling = {DRILL__FRAGMENT_STATUS__INIT, {.memory = job->memory}, 0};

	fragment_profile(fragment, count_operator, &profiling);
	profiling.status.handle = (Drill__FragmentHandle *) handle;
	profiling.status.operators =
		ARENA_NEW(&profiling.arena, Drill__OperatorProfile *, profiling.capacity);
	fragment_profile(fragment, add_operator, &profiling);
	if (fragment_rejects(fragment))
		add_rejects(fragment_rejects(fragment), &profiling);

	envelope.status = &profiling.status;
	job_reply(job, &envelope, NULL);
	arena_free(&profiling.arena);
}

static void
fragment_finished(Fragment *fragment, const Error *err, void *argument)
{
	Job *job = argument;
	Exchanges *exchanges = fragment_setup(fragment)->exchanges;
	bool wanted = exchanges_detach(exchanges);

	if (err && wanted)
		job_stop(job, err);
	else if (job->query->profile)
		send_status(job, fragment, exchanges_handle(exchanges));
	fragment_destroy(fragment);
	job_release(job);
}

static bool
start_fragments(Job *job, Error *err)
{
	FragmentSetup setup = {.memory = job->memory,
						   .lanes = pool_threads(),
						   .access = &job->options->access,
						   .finished = fragment_finished,
						   .argument = job};

	TRY(environment_create(job->query->environment, job->memory, &setup.environment, err));
	for (size_t i = 0; i < job->query->n_fragments && !atomic_load(&job->stopped); i++)
	{
		Fragment *fragment;

		setup.plan = job->query->fragments[i]->root;
		setup.exchanges = switchboard_exchanges(job->board, i);
		if (setup.plan->kind_case != DRILL__OPERATOR__KIND_SENDER)
			return error_bad_plan(err, "a fragment with no sender");
		TRY(fragment_create(&setup, &fragment, err));

		job_retain(job);
		exchanges_attach(setup.exchanges, fragment);
		fragment_start(fragment);
	}
	return true;
}

static void
query_run(Task *task)
{
	Job *job = (Job *) task;
	Error err;

	if (!start_fragments(job, &err))
		job_stop(job, &err);
	job_release(job);
}

void
query_start(Job *job)
{
	if (!job->board || job->started)
		return;
	job->started = true;
	job_submit(job, query_run);
}
