/*
 * status.c
 *		Makes the STATUS messages.
 */
#include "server/status.h"
#include "base/clock.h"
#include "format/reject.h"

typedef struct Profiling
{
	Drill__FragmentStatus status;
	Arena arena;
	size_t capacity;
} Profiling;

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
	message->progress = (float) profile->progress;
	message->remote_sql = (char *) profile->remote_sql;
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
add_times(const Job *job, const Activity *activity, Profiling *profiling)
{
	Drill__FragmentStatus *status = &profiling->status;

	status->started = activity->start - job->started_at;
	status->elapsed = clock_nanoseconds() - activity->start;
	status->activity_step = activity->step;
	status->n_activity = activity->step_count;
	status->activity = ARENA_NEW(&profiling->arena, uint32_t, activity->step_count);
	for (uint32_t i = 0; i < activity->step_count; i++)
		status->activity[i] =
			(uint32_t) ((activity->busy[i] * 100 + activity->step - 1) / activity->step);
}

void
status_send(Job *job, Fragment *fragment, Drill__FragmentState state)
{
	const FragmentSetup *setup = fragment_setup(fragment);
	FragmentUsage usage;
	Drill__Envelope envelope = envelope_create(DRILL__MESSAGE_KIND__STATUS, job->id);
	Profiling profiling = {DRILL__FRAGMENT_STATUS__INIT, {.memory = job->memory}, 0};

	fragment_usage(fragment, &usage);
	profiling.status.handle = (Drill__FragmentHandle *) exchanges_handle(setup->exchanges);
	profiling.status.state = state;
	profiling.status.threads = setup->lanes;
	profiling.status.peak_memory = usage.peak_memory;
	add_times(job, &usage.activity, &profiling);

	fragment_profile(fragment, count_operator, &profiling);
	profiling.status.operators =
		ARENA_NEW(&profiling.arena, Drill__OperatorProfile *, profiling.capacity);
	fragment_profile(fragment, add_operator, &profiling);
	if (state != DRILL__FRAGMENT_STATE__RUNNING && fragment_rejects(fragment))
		add_rejects(fragment_rejects(fragment), &profiling);

	envelope.status = &profiling.status;
	job_reply(job, &envelope, NULL);
	arena_free(&profiling.arena);
}
