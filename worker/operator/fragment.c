/*
 * fragment.c
 *		Runs a minor fragment's phases on the thread pool.
 *
 * Each lane is a task that is queued, running, parked or finished with the
 * current phase.  The last lane to finish a phase starts the next.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "format/reject.h"
#include "operator/build.h"

/* A query's lanes are urgent until they have worked for so long each. */
#define URGENT_NANOSECONDS UINT64_C(10000000)

/* How long a lane works before it adds to the fragment's activity. */
#define NOTE_NANOSECONDS 2000000

#define MOST_RUNTIME_FILTERS 4096

typedef struct Phase
{
	Operator *owner;
	int lanes;
	PhaseStep step;
	Operator *input; /* with these two in place of a step, it is a drain */
	BatchConsumer consume;
	struct Phase *next;
} Phase;

typedef struct LANE_ALIGNED Lane
{
	Task task;
	Fragment *fragment;
	bool parked;
} Lane;

/* One stay on a thread, which may go on through several phases. */
typedef struct Turn
{
	Task task; /* a copy of the one that began it */
	uint64_t start;
} Turn;

typedef struct HeadStart
{
	void (*begin)(void *argument);
	void *argument;
} HeadStart;

typedef struct FilterSlot
{
	uint32_t number;
	RuntimeFilter *_Atomic filter;
	struct FilterSlot *next;
} FilterSlot;

struct Fragment
{
	FragmentSetup setup;
	Memory *memory;
	Operator *top;
	Lane *lanes;
	Phase *phase;
	Phase **phases_end;
	HeadStart head_starts[MOST_HEAD_STARTS];
	size_t head_start_count;

	atomic_int unfinished; /* lanes of this phase */
	atomic_bool stopped;
	atomic_uint wakes; /* tells a lane that is about to park that it missed one */

	pthread_mutex_t lock; /* guards these, and each lane's parked */
	FilterSlot *filters;
	Rejects *rejects;
	Activity activity;
	uint64_t reported; /* when progressed was last called */
	bool failed;
	Error error;
};

static void run_lane(Task *task);

bool
fragment_create(const FragmentSetup *setup, Fragment **out, Error *err)
{
	Memory *memory = memory_create(setup->memory, "fragment", MEMORY_UNLIMITED);
	Fragment *fragment = MEMORY_NEW(memory, Fragment, 1);

	fragment->setup = *setup;
	if (!setup->workload)
		fragment->setup.workload = MEMORY_NEW(memory, Workload, 1);
	fragment->memory = memory;
	fragment->phases_end = &fragment->phase;
	fragment->reported = clock_nanoseconds();
	activity_init(&fragment->activity, fragment->reported);
	pthread_mutex_init(&fragment->lock, NULL);
	fragment->lanes = MEMORY_NEW(memory, Lane, setup->lanes);
	for (int i = 0; i < setup->lanes; i++)
		fragment->lanes[i] = (Lane){{.run = run_lane}, fragment, false};

	if (!operator_build(fragment, memory, setup->plan, &fragment->top, err) ||
		(!fragment->phase && !error_bad_plan(err, "a fragment with no sender")))
	{
		fragment_destroy(fragment);
		return false;
	}
	*out = fragment;
	return true;
}

void
fragment_destroy(Fragment *fragment)
{
	operator_close(fragment->top);
	memory_destroy(fragment->memory);
}

const FragmentSetup *
fragment_setup(const Fragment *fragment)
{
	return &fragment->setup;
}

static void
add_phase(Phase phase)
{
	Fragment *fragment = phase.owner->fragment;

	*fragment->phases_end = MEMORY_NEW(fragment->memory, Phase, 1);
	**fragment->phases_end = phase;
	fragment->phases_end = &(*fragment->phases_end)->next;
}

void
fragment_add_phase(Operator *self, PhaseStep step)
{
	add_phase((Phase){self, self->lanes, .step = step});
}

void
fragment_add_serial_phase(Operator *self, PhaseStep step)
{
	add_phase((Phase){self, 1, .step = step});
}

void
fragment_add_drain(Operator *self, Operator *input, BatchConsumer consume)
{
	add_phase((Phase){self, self->lanes, .input = input, .consume = consume});
}

void
fragment_ask_head_start(Operator *self, void (*begin)(void *argument), void *argument)
{
	Fragment *fragment = self->fragment;

	if (fragment->head_start_count < MOST_HEAD_STARTS)
		fragment->head_starts[fragment->head_start_count++] = (HeadStart){begin, argument};
}

static void
submit_lane(Lane *lane)
{
	const FragmentSetup *setup = &lane->fragment->setup;

	lane->task.is_urgent = setup->workload->nanoseconds < URGENT_NANOSECONDS * setup->lanes;
	pool_submit(&lane->task);
}

/* Queues the phase's lanes from first on. */
static void
start_phase(Fragment *fragment, int first)
{
	int lanes = fragment->phase->lanes;
	Lane *all = fragment->lanes;

	/* The fragment may be gone once the last is queued. */
	fragment->unfinished = lanes;
	fragment->setup.workload->tasks += lanes;
	for (int i = first; i < lanes; i++)
		submit_lane(&all[i]);
}

void
fragment_start(Fragment *fragment)
{
	for (size_t i = 0; i < fragment->head_start_count; i++)
		fragment->head_starts[i].begin(fragment->head_starts[i].argument);
	start_phase(fragment, 0);
}

static void
wake_parked(Fragment *fragment)
{
	fragment->wakes++;
	for (int i = 0; i < fragment->setup.lanes; i++)
		if (fragment->lanes[i].parked)
		{
			fragment->lanes[i].parked = false;
			fragment->setup.workload->tasks++;
			submit_lane(&fragment->lanes[i]);
		}
}

void
fragment_wake(Fragment *fragment)
{
	pthread_mutex_lock(&fragment->lock);
	wake_parked(fragment);
	pthread_mutex_unlock(&fragment->lock);
}

/* The first error is the one reported.  With none, it is a cancel. */
static void
stop(Fragment *fragment, const Error *err)
{
	pthread_mutex_lock(&fragment->lock);
	if (err && !fragment->failed)
	{
		fragment->failed = true;
		fragment->error = *err;
	}
	fragment->stopped = true;
	wake_parked(fragment);
	pthread_mutex_unlock(&fragment->lock);
}

void
fragment_cancel(Fragment *fragment)
{
	stop(fragment, NULL);
}

bool
fragment_check(const Fragment *fragment, Error *err)
{
	return cancel_check_flag(&fragment->stopped, err);
}

static Progress
drain_step(const Phase *phase, int lane, Error *err)
{
	Batch batch;
	Progress progress = operator_next(phase->input, lane, &batch, err);

	if (progress == PROGRESS_MORE && batch.rows > 0)
		TRY(phase->consume(phase->owner, lane, &batch, err));
	return progress;
}

/* Records that this thread has worked since *since, which it moves to now. */
static void
note_work(Fragment *fragment, uint64_t *since)
{
	const FragmentSetup *setup = &fragment->setup;
	uint64_t now = clock_nanoseconds();
	bool is_due;

	setup->workload->nanoseconds += now - *since;
	pthread_mutex_lock(&fragment->lock);
	activity_add(&fragment->activity, *since, now);
	is_due = setup->progressed && now > fragment->reported + setup->report_interval;
	if (is_due)
		fragment->reported = now;
	pthread_mutex_unlock(&fragment->lock);
	if (is_due)
		setup->progressed(fragment, setup->argument);
	*since = now;
}

/* Returns PROGRESS_MORE when the lane should let others have the thread. */
static Progress
run_slice(Fragment *fragment, int lane, const Turn *turn, uint64_t *noted, Error *err)
{
	const Phase *phase = fragment->phase;

	for (;;)
	{
		Stopwatch watch;
		Progress progress;

		TRY(fragment_check(fragment, err));
		TRY(memory_check(fragment->memory, err));
		watch = operator_start_timing();
		cancel_flag = &fragment->stopped;
		progress =
			phase->step ? phase->step(phase->owner, lane, err) : drain_step(phase, lane, err);
		cancel_flag = NULL;
		operator_stop_timing(phase->owner, lane, watch);
		if (progress != PROGRESS_MORE ||
			pool_should_yield(&turn->task, clock_nanoseconds() - turn->start))
			return progress;
		if (watch.start > *noted + NOTE_NANOSECONDS)
			note_work(fragment, noted);
	}
}

/* False if a wake came since the lane last looked for work. */
static bool
park(Lane *lane, unsigned wakes)
{
	Fragment *fragment = lane->fragment;
	bool parked;

	pthread_mutex_lock(&fragment->lock);
	parked = lane->parked = fragment->wakes == wakes;
	fragment->setup.workload->tasks -= parked;
	pthread_mutex_unlock(&fragment->lock);
	return parked;
}

/* Returns whether there is another phase, whose lane 0 the caller then runs. */
static bool
finish_phase(Fragment *fragment)
{
	Workload *workload = fragment->setup.workload;

	/* Freeing a large input is work too. */
	workload->tasks++;
	operator_close(fragment->phase->input);
	workload->tasks--;
	fragment->phase = fragment->phase->next;
	if (fragment->phase && !fragment->failed)
	{
		start_phase(fragment, 1);
		return true;
	}
	operator_close(fragment->top);
	fragment->setup.finished(fragment, fragment->failed ? &fragment->error : NULL,
							 fragment->setup.argument);
	return false;
}

static void
run_lane(Task *task)
{
	Lane *lane = (Lane *) task;
	Fragment *fragment = lane->fragment;
	Turn turn = {*task, clock_nanoseconds()};

	for (;;)
	{
		Error err;
		unsigned wakes = fragment->wakes;
		uint64_t noted = clock_nanoseconds();
		Progress progress =
			run_slice(fragment, (int) (lane - fragment->lanes), &turn, &noted, &err);

		note_work(fragment, &noted);
		if (progress == PROGRESS_MORE)
		{
			submit_lane(lane);
			return;
		}
		if (progress == PROGRESS_WAIT)
		{
			if (park(lane, wakes))
				return;
			continue;
		}
		if (progress == PROGRESS_FAILED)
			stop(fragment, &err);
		fragment->setup.workload->tasks--;
		if (--fragment->unfinished > 0 || !finish_phase(fragment))
			return;
		lane = fragment->lanes;
	}
}

void
fragment_profile(Fragment *fragment, void (*report)(const OperatorProfile *, void *argument),
				 void *argument)
{
	operator_report(fragment->top, report, argument);
}

void
fragment_usage(Fragment *fragment, FragmentUsage *out)
{
	out->peak_memory = memory_peak(fragment->memory);
	pthread_mutex_lock(&fragment->lock);
	out->activity = fragment->activity;
	pthread_mutex_unlock(&fragment->lock);
}

const Rejects *
fragment_rejects(const Fragment *fragment)
{
	return fragment->rejects;
}

void
fragment_collect_rejects(Fragment *fragment, Reader *reader)
{
	pthread_mutex_lock(&fragment->lock);
	if (!fragment->rejects)
		fragment->rejects = MEMORY_NEW(fragment->memory, Rejects, 1);
	reject_collect(reader, fragment->rejects);
	pthread_mutex_unlock(&fragment->lock);
}

RuntimeFilter *_Atomic *
fragment_runtime_filter(Fragment *fragment, uint32_t number)
{
	FilterSlot *slot;

	if (number >= MOST_RUNTIME_FILTERS)
		return NULL;
	pthread_mutex_lock(&fragment->lock);
	for (slot = fragment->filters; slot && slot->number != number;)
		slot = slot->next;
	if (!slot)
	{
		slot = MEMORY_NEW(fragment->memory, FilterSlot, 1);
		slot->number = number;
		slot->next = fragment->filters;
		fragment->filters = slot;
	}
	pthread_mutex_unlock(&fragment->lock);
	return &slot->filter;
}
