/*
 * pool.c
 *		The worker's one pool of threads.
 */
#include "base/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/cancel.h"
#include "base/clock.h"

#define MOST_THREADS 1024

/* With the spares, which stand in for threads that have stepped aside. */
#define MOST_STARTED (MOST_THREADS + 256)

/* A step that takes so long gives up its place, unless so many per place already have. */
#define OVERRUN_NANOSECONDS 20000000
#define MOST_OVERRUNS_PER_THREAD 4

/* Waking a thread takes about as long, and phases follow each other closely. */
#define SPIN_NANOSECONDS 50000

/* How long a task keeps its thread while others wait, and while urgent ones do. */
#define SLICE_NANOSECONDS 4000000
#define SHORT_SLICE_NANOSECONDS 250000

/* Urgent tasks may get so far ahead of others that wait, whose time counts so many times. */
#define MOST_LEAD_NANOSECONDS INT64_C(12000000)
#define URGENT_SHARE 3

typedef struct TaskQueue
{
	Task *_Atomic first;
	Task *last;
} TaskQueue;

static struct
{
	pthread_mutex_t lock;
	pthread_cond_t changed; /* a task came, or a place is free */
	TaskQueue urgent;
	TaskQueue ordinary;
	_Atomic int64_t lead; /* of urgent tasks */
	atomic_int wanted;	  /* places */
	atomic_int running;	  /* threads in a task, less those that are aside */
	atomic_int aside;
	atomic_int overruns;	/* of those */
	int started;			/* threads that are not needed stay, asleep */
	atomic_bool has_waited; /* some thread has stepped aside */
	bool stopping;
	pthread_t threads[MOST_STARTED];
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

/* The task that this thread is running. */
static _Thread_local struct
{
	uint64_t start; /* 0 on a thread that is not the pool's */
	int steps_aside;
	bool has_overrun;
} current;

static void
queue_push(TaskQueue *queue, Task *task)
{
	task->next = NULL;
	if (queue->first)
		queue->last->next = task;
	else
		queue->first = task;
	queue->last = task;
}

static bool
has_backlog(void)
{
	return pool.urgent.first || pool.ordinary.first;
}

static bool
is_urgent_turn(void)
{
	return pool.urgent.first && (pool.lead < MOST_LEAD_NANOSECONDS || !pool.ordinary.first);
}

static void
spin_for_task(void)
{
	uint64_t deadline = clock_nanoseconds() + SPIN_NANOSECONDS;

	while (!has_backlog() && clock_nanoseconds() < deadline)
		sched_yield();
}

/* Null once the pool is stopping and empty.  gain is what the thread's last task adds to the lead. */
static Task *
wait_for_task(int64_t gain)
{
	TaskQueue *queue;
	Task *task;

	if (!has_backlog())
		spin_for_task();
	pthread_mutex_lock(&pool.lock);
	pool.lead = pool.ordinary.first ? MIN(MAX(pool.lead + gain, 0), 2 * MOST_LEAD_NANOSECONDS) : 0;
	while (!pool.stopping && (pool.running >= pool.wanted || !has_backlog()))
		pthread_cond_wait(&pool.changed, &pool.lock);
	queue = is_urgent_turn() ? &pool.urgent : &pool.ordinary;
	task = queue->first;
	if (task)
	{
		queue->first = task->next;
		pool.running++;
	}
	pthread_mutex_unlock(&pool.lock);
	return task;
}

static void *
run_thread(void *unused)
{
	int64_t gain = 0;

	for (Task *task; (task = wait_for_task(gain));)
	{
		int64_t weight = task->is_urgent ? 1 : -URGENT_SHARE;

		current.start = clock_nanoseconds();
		task->run(task);
		gain = weight * (int64_t) (clock_nanoseconds() - current.start);
		if (current.has_overrun)
		{
			current.has_overrun = false;
			pool.overruns--;
			pool_step_back();
		}
		pool.running--;
	}
	return NULL;
}

int
pool_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all;
	sigset_t previous;
	int status;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &previous);
	status = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return status;
}

/* Called with the lock held.  Returns an errno. */
static int
start_threads(int count)
{
	int status = 0;

	while (pool.started < MIN(count, MOST_STARTED) && status == 0)
	{
		status = pool_start_thread(&pool.threads[pool.started], run_thread, NULL);
		pool.started += status == 0;
	}
	return status;
}

bool
pool_resize(int threads, Error *err)
{
	int status;

	pthread_mutex_lock(&pool.lock);
	threads = MIN(MAX(threads, 1), MOST_THREADS);
	status = start_threads(threads);
	pool.wanted = MIN(threads, pool.started);
	pthread_cond_broadcast(&pool.changed);
	pthread_mutex_unlock(&pool.lock);

	return status == 0 ||
		   error_set(err, ERROR_OUT_OF_MEMORY, "could not start a thread: %s", strerror(status));
}

int
pool_threads(void)
{
	return pool.wanted;
}

void
pool_step_aside(void)
{
	if (current.start == 0 || current.steps_aside++ > 0)
		return;
	pthread_mutex_lock(&pool.lock);
	pool.running--;
	pool.aside++;
	pool.has_waited = true;

	/* With no spare, the others just wait longer. */
	if (!pool.stopping && pool.started < pool.wanted + pool.aside)
		(void) start_threads(pool.wanted + pool.aside);
	pthread_mutex_unlock(&pool.lock);
	pthread_cond_signal(&pool.changed);
}

void
pool_step_back(void)
{
	if (current.start == 0 || --current.steps_aside > 0)
		return;
	pool.aside--;
	pool.running++;
}

void
pool_notice_overrun(void)
{
	if (!has_backlog() || current.start == 0 || current.has_overrun ||
		clock_coarse_nanoseconds() < current.start + OVERRUN_NANOSECONDS ||
		pool.overruns >= MOST_OVERRUNS_PER_THREAD * pool.wanted)
		return;
	current.has_overrun = true;
	pool.overruns++;
	pool_step_aside();
}

void
pool_submit(Task *task)
{
	pthread_mutex_lock(&pool.lock);
	queue_push(task->is_urgent ? &pool.urgent : &pool.ordinary, task);
	pthread_mutex_unlock(&pool.lock);
	pthread_cond_signal(&pool.changed);
}

bool
pool_should_yield(const Task *task, uint64_t nanoseconds)
{
	if (nanoseconds > SLICE_NANOSECONDS)
		return has_backlog() || current.has_overrun || pool.running > pool.wanted;
	return nanoseconds > SHORT_SLICE_NANOSECONDS && !task->is_urgent && is_urgent_turn();
}

void
pool_stop(void)
{
	pthread_mutex_lock(&pool.lock);
	pool.stopping = true;
	pthread_cond_broadcast(&pool.changed);
	pthread_mutex_unlock(&pool.lock);

	while (pool.started > 0)
		pthread_join(pool.threads[--pool.started], NULL);
	pool.wanted = 0;
	pool.stopping = false;
}

typedef struct Loop
{
	bool (*body)(void *argument, size_t i, Error *err);
	void *argument;
	size_t count;
	atomic_size_t next;
	atomic_bool failed;
	Error *err;
	const atomic_bool *cancel_flag;
	int helpers; /* queued or running; guarded by the pool's lock */
	pthread_cond_t helped;
} Loop;

typedef struct LoopHelper
{
	Task task;
	Loop *loop;
} LoopHelper;

/* False if nothing was left to do. */
static bool
loop_step(Loop *loop)
{
	size_t i = loop->failed ? loop->count : loop->next++;
	Error err;

	if (i >= loop->count)
		return false;
	if (!(cancel_check(&err) && loop->body(loop->argument, i, &err)) &&
		!atomic_exchange(&loop->failed, true))
		*loop->err = err;
	return true;
}

static void
loop_help(Task *task)
{
	Loop *loop = ((LoopHelper *) task)->loop;
	uint64_t start = clock_nanoseconds();

	cancel_flag = loop->cancel_flag;
	while (loop_step(loop) && !pool_should_yield(task, clock_nanoseconds() - start))
		continue;
	cancel_flag = NULL;

	/* Under the lock, so that none is queued again after loop_recall has looked. */
	pthread_mutex_lock(&pool.lock);
	if (!loop->failed && loop->next < loop->count)
		queue_push(&pool.ordinary, task);
	else
	{
		loop->helpers--;
		pthread_cond_signal(&loop->helped);
	}
	pthread_mutex_unlock(&pool.lock);
}

/* Waiting for a helper that is still queued could deadlock, so those are taken back. */
static void
loop_recall(Loop *loop)
{
	Task *queued;

	pthread_mutex_lock(&pool.lock);
	queued = pool.ordinary.first;
	pool.ordinary.first = NULL;
	for (Task *next; queued; queued = next)
	{
		next = queued->next;
		if (queued->run == loop_help && ((LoopHelper *) queued)->loop == loop)
			loop->helpers--;
		else
			queue_push(&pool.ordinary, queued);
	}
	pthread_mutex_unlock(&pool.lock);
}

/* A helper may be waiting for the network. */
static void
loop_await(Loop *loop)
{
	bool may_be_long = pool.has_waited;

	if (may_be_long)
		pool_step_aside();
	pthread_mutex_lock(&pool.lock);
	while (loop->helpers > 0)
		pthread_cond_wait(&loop->helped, &pool.lock);
	pthread_mutex_unlock(&pool.lock);
	if (may_be_long)
		pool_step_back();
}

bool
pool_for_each_wide(size_t count, size_t width, bool (*body)(void *argument, size_t i, Error *err),
				   void *argument, Error *err)
{
	LoopHelper helpers[MOST_THREADS];
	int helper_count = (int) MAX(MIN(count, MIN(width, MOST_THREADS)), 1) - 1;
	Loop loop = {
		body, argument, count, 0, false, err, cancel_flag, helper_count, PTHREAD_COND_INITIALIZER};

	for (int i = 0; i < helper_count; i++)
	{
		helpers[i] = (LoopHelper){{.run = loop_help}, &loop};
		pool_submit(&helpers[i].task);
	}
	while (loop_step(&loop))
		continue;
	if (helper_count > 0)
	{
		loop_recall(&loop);
		loop_await(&loop);
	}
	return !loop.failed;
}

bool
pool_for_each(size_t count, bool (*body)(void *argument, size_t i, Error *err), void *argument,
			  Error *err)
{
	return pool_for_each_wide(count, pool_threads(), body, argument, err);
}
