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

#include "base/clock.h"

#define MOST_THREADS 1024

/* Waking a thread takes about as long, and phases follow each other closely. */
#define SPIN_NANOSECONDS 50000

static struct
{
	pthread_mutex_t lock;
	pthread_cond_t changed; /* a task came, or the size changed */
	pthread_cond_t resized;
	Task *_Atomic first;
	Task *last;
	int wanted;
	int started; /* threads past wanted stay, asleep */
	bool stopping;
	pthread_t threads[MOST_THREADS];
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
		  .changed = PTHREAD_COND_INITIALIZER,
		  .resized = PTHREAD_COND_INITIALIZER};

static void
spin_for_task(void)
{
	uint64_t deadline = clock_nanoseconds() + SPIN_NANOSECONDS;

	while (!pool_has_backlog() && clock_nanoseconds() < deadline)
		sched_yield();
}

/* Null once the pool is stopping and empty. */
static Task *
wait_for_task(int number)
{
	Task *task;

	if (!pool_has_backlog())
		spin_for_task();
	pthread_mutex_lock(&pool.lock);
	while (!pool.stopping && (number >= pool.wanted || !pool.first))
		pthread_cond_wait(number >= pool.wanted ? &pool.resized : &pool.changed, &pool.lock);
	task = pool.first;
	if (task)
		pool.first = task->next;
	pthread_mutex_unlock(&pool.lock);
	return task;
}

static void *
run_thread(void *number)
{
	for (Task *task; (task = wait_for_task((int) (intptr_t) number));)
		task->run(task);
	return NULL;
}

bool
pool_resize(int threads, Error *err)
{
	sigset_t all;
	sigset_t previous;
	int status = 0;

	/* Signals are for the main thread. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &previous);
	pthread_mutex_lock(&pool.lock);
	threads = MIN(MAX(threads, 1), MOST_THREADS);
	while (pool.started < threads && status == 0)
	{
		void *number = (void *) (intptr_t) pool.started;

		status = pthread_create(&pool.threads[pool.started], NULL, run_thread, number);
		pool.started += status == 0;
	}
	pool.wanted = MIN(threads, pool.started);
	pthread_cond_broadcast(&pool.changed);
	pthread_cond_broadcast(&pool.resized);
	pthread_mutex_unlock(&pool.lock);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);

	return status == 0 ||
		   error_set(err, ERROR_OUT_OF_MEMORY, "could not start a thread: %s", strerror(status));
}

int
pool_threads(void)
{
	int threads;

	pthread_mutex_lock(&pool.lock);
	threads = pool.wanted;
	pthread_mutex_unlock(&pool.lock);
	return threads;
}

void
pool_submit(Task *task)
{
	task->next = NULL;
	pthread_mutex_lock(&pool.lock);
	if (pool.first)
		pool.last->next = task;
	else
		pool.first = task;
	pool.last = task;
	pthread_mutex_unlock(&pool.lock);
	pthread_cond_signal(&pool.changed);
}

bool
pool_has_backlog(void)
{
	return atomic_load_explicit(&pool.first, memory_order_relaxed) != NULL;
}

void
pool_stop(void)
{
	pthread_mutex_lock(&pool.lock);
	pool.stopping = true;
	pthread_cond_broadcast(&pool.changed);
	pthread_cond_broadcast(&pool.resized);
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
	int helpers; /* queued or running; guarded by the pool's lock */
	pthread_cond_t helped;
} Loop;

typedef struct LoopHelper
{
	Task task;
	Loop *loop;
} LoopHelper;

static void
loop_work(Loop *loop)
{
	Error err;

	for (size_t i; !loop->failed && (i = loop->next++) < loop->count;)
		if (!loop->body(loop->argument, i, &err) && !atomic_exchange(&loop->failed, true))
			*loop->err = err;
}

static void
loop_help(Task *task)
{
	Loop *loop = ((LoopHelper *) task)->loop;

	loop_work(loop);
	pthread_mutex_lock(&pool.lock);
	loop->helpers--;
	pthread_cond_signal(&loop->helped);
	pthread_mutex_unlock(&pool.lock);
}

/* Waiting for a helper that is still queued could deadlock, so those are taken back. */
static void
loop_finish(Loop *loop)
{
	Task *queued;

	pthread_mutex_lock(&pool.lock);
	queued = pool.first;
	pool.first = pool.last = NULL;
	for (Task *next; queued; queued = next)
	{
		next = queued->next;
		queued->next = NULL;
		if (queued->run == loop_help && ((LoopHelper *) queued)->loop == loop)
			loop->helpers--;
		else if (pool.last)
			pool.last = pool.last->next = queued;
		else
			pool.first = pool.last = queued;
	}
	while (loop->helpers > 0)
		pthread_cond_wait(&loop->helped, &pool.lock);
	pthread_mutex_unlock(&pool.lock);
}

bool
pool_for_each(size_t count, bool (*body)(void *argument, size_t i, Error *err), void *argument,
			  Error *err)
{
	LoopHelper helpers[MOST_THREADS];
	size_t threads = pool_threads();
	int helper_count = (int) MAX(MIN(count, threads), 1) - 1;
	Loop loop = {body, argument, count, 0, false, err, helper_count, PTHREAD_COND_INITIALIZER};

	for (int i = 0; i < helper_count; i++)
	{
		helpers[i] = (LoopHelper){{.run = loop_help}, &loop};
		pool_submit(&helpers[i].task);
	}
	loop_work(&loop);
	if (helper_count > 0)
		loop_finish(&loop);
	return !loop.failed;
}
