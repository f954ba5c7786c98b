/*
 * query.c
 *		Starts a query's fragments, and reports how they end.
 */
#include "base/budget.h"
#include "base/spill.h"
#include "server/query.h"
#include "base/clock.h"
#include "server/outbox.h"
#include "server/status.h"

/* The more workers report to one backend, the less often each does. */
#define LEAST_REPORT_NANOSECONDS UINT64_C(250000000)
#define REPORT_NANOSECONDS_PER_WORKER UINT64_C(10000000)

static void
query_send(uint32_t endpoint, const Drill__Envelope *envelope, Loan loan, void *argument)
{
	Job *job = argument;
	Route route = {.client = job->client, .channel = CHANNEL_DATA};
	Body body = {.bytes = loan.bytes, .size = loan.size};
	bool is_posted = false;

	if (endpoint != FOREMAN_ENDPOINT)
		route.peer = route_peer(job->query->endpoints[endpoint]);

	/* After a lost message the next would be taken for a fault of the protocol. */
	if (!job->stopped && !job->has_lost_message)
	{
		is_posted = loan.give_back
						? outbox_lend(&route, envelope, body, loan.give_back, loan.argument)
						: outbox_post(&route, envelope, body);
		if (!is_posted)
			job_lose_message(job);
	}
	if (!is_posted && loan.give_back)
		loan.give_back(loan.bytes, loan.argument);
}

static void
query_retain(void *job)
{
	job_retain(job);
}

static void
query_release(void *job, const Error *err)
{
	if (err)
		job_stop(job, err);
	job_release(job);
}

bool
query_set_up(Job *job, Message *request, size_t worker_memory, Error *err)
{
	SwitchboardSetup setup = {.query_id = job->id,
							  .memory = job->memory,
							  .encrypted = !job->options->local,
							  .send = query_send,
							  .retain = query_retain,
							  .release = query_release,
							  .argument = job};

	TRY(setup.query = job_unpack(job, request, &drill__query_setup__descriptor, err));
	job->query = setup.query;
	budget_set(job->memory,
			   job->query->memory_limit ? job->query->memory_limit : worker_memory / 5 * 4);
	spill_allow(job->memory,
				job->query->has_spill_limit ? job->query->spill_limit : SPILL_DEFAULT_LIMIT);
	return switchboard_create(&setup, &job->board, err);
}

static void
fragment_progressed(Fragment *fragment, void *argument)
{
	status_send(argument, fragment, DRILL__FRAGMENT_STATE__RUNNING);
}

static void
fragment_finished(Fragment *fragment, const Error *err, void *argument)
{
	Job *job = argument;
	Exchanges *exchanges = fragment_setup(fragment)->exchanges;
	bool wanted = exchanges_detach(exchanges);

	if (err && wanted)
		job_stop(job, err);
	else
		status_send(job, fragment,
					err ? DRILL__FRAGMENT_STATE__STOPPED : DRILL__FRAGMENT_STATE__FINISHED);
	fragment_destroy(fragment);
	if (--job->unfinished_fragments == 0)
		admission_return(&job->ticket);
	job_release(job);
}

static bool
start_fragments(Job *job, Error *err)
{
	FragmentSetup setup = {
		.memory = job->memory,
		.lanes = budget_lanes(job->memory, pool_threads()),
		.workload = &job->ticket.workload,
		.access = &job->options->access,
		.finished = fragment_finished,
		.progressed = fragment_progressed,
		.report_interval =
			MAX(LEAST_REPORT_NANOSECONDS, REPORT_NANOSECONDS_PER_WORKER * job->query->n_endpoints),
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
	job->ticket.workload.tasks--;
	job_release(job);
}

void
query_start(Job *job)
{
	if (!atomic_exchange(&job->may_start, false))
		return;
	job->started_at = clock_nanoseconds();
	job->ticket.workload.tasks++;
	job_submit(job, query_run);
}

static void
tell(Job *job, Drill__MessageKind kind)
{
	Drill__Envelope envelope = envelope_create(kind, job->id);

	job_reply(job, &envelope, NULL);
}

static void
proceed(Job *job)
{
	job->may_start = true;
	if (job->query->wait_for_start)
		tell(job, DRILL__MESSAGE_KIND__READY);
	else
		query_start(job);
}

static void
proceed_from_queue(void *job)
{
	tell(job, DRILL__MESSAGE_KIND__ADMITTED);
	proceed(job);
	job_release(job);
}

void
query_enter(Job *job)
{
	Ticket *ticket = &job->ticket;

	job->unfinished_fragments = job->query->n_fragments;
	ticket->memory = job->memory;
	ticket->estimated_work = job->query->estimated_work;
	ticket->exchange_bytes = switchboard_credit(job->board);
	ticket->admitted = proceed_from_queue;
	ticket->argument = job;
	if (admission_try(ticket))
	{
		proceed(job);
		return;
	}
	tell(job, DRILL__MESSAGE_KIND__QUEUED);
	job_retain(job);
	if (!admission_queue(ticket))
		job_release(job);
}
