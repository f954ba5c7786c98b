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

/* Waking a thread takes about as long, and phases follow each other closely. */
#define SPIN_NANOSECONDS 50000

static struct
{
	pthread_mutex_t lock;
	pthread_cond_t changed; /* a task came, or the size changed */
	Task *_Atomic first;
	Task *last;
	int wanted;
	int aside;	 /* threads that are waiting for the network, in whose place others run */
	int busy;	 /* threads that have a task, and are not aside */
	int started; /* those that are not needed stay, asleep */
	atomic_bool has_waited; /* some thread has stepped aside */
	bool stopping;
	pthread_t threads[MOST_THREADS];
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static _Thread_local bool is_pool_thread;

static void
spin_for_task(void)
{
	uint64_t deadline = clock_nanoseconds() + SPIN_NANOSECONDS;

	while (!pool_has_backlog() && clock_nanoseconds() < deadline)
		sched_yield();
}

/* Takes whether the thread has just run a task.  Null once the pool is stopping and empty. */
static Task *
wait_for_task(bool was_busy)
{
	Task *task;

	if (!pool_has_backlog())
		spin_for_task();
	pthread_mutex_lock(&pool.lock);
	pool.busy -= was_busy;
	while (!pool.stopping && (pool.busy >= pool.wanted || !pool.first))
		pthread_cond_wait(&pool.changed, &pool.lock);
	task = pool.first;
	if (task)
	{
		pool.first = task->next;
		pool.busy++;
	}
	pthread_mutex_unlock(&pool.lock);
	return task;
}

static void *
run_thread(void *unused)
{
	is_pool_thread = true;
	for (Task *task = NULL; (task = wait_for_task(task != NULL));)
		task->run(task);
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

	while (pool.started < MIN(count, MOST_THREADS) && status == 0)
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
	threads = MAX(threads, 1);
	status = start_threads(threads);
	pool.wanted = MIN(threads, pool.started);
	pthread_cond_broadcast(&pool.changed);
	pthread_mutex_unlock(&pool.lock);

	return status == 0 ||
		   error_set(err, ERROR_OUT_OF_MEMORY, "could not start a thread: %s", strerror(status));
}

/* If no thread can be started, tasks wait for this one. */
void
pool_step_aside(void)
{
	if (!is_pool_thread)
		return;
	pthread_mutex_lock(&pool.lock);
	pool.has_waited = true;
	pool.aside++;
	pool.busy--;
	if (!pool.stopping)
		start_threads(pool.wanted + pool.aside);
	if (pool.first)
		pthread_cond_signal(&pool.changed);
	pthread_mutex_unlock(&pool.lock);
}

void
pool_step_back(void)
{
	if (!is_pool_thread)
		return;
	pthread_mutex_lock(&pool.lock);
	pool.aside--;
	pool.busy++;
	pthread_mutex_unlock(&pool.lock);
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
	const atomic_bool *cancel_flag;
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

	cancel_flag = loop->cancel_flag;
	loop_work(loop);
	cancel_flag = NULL;
	pthread_mutex_lock(&pool.lock);
	loop->helpers--;
	pthread_cond_signal(&loop->helped);
	pthread_mutex_unlock(&pool.lock);
}

/* Waiting for a helper that is still queued could deadlock, so those are taken back. */
static void
loop_recall(Loop *loop)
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
	pthread_mutex_unlock(&pool.lock);
}

static void
loop_await(Loop *loop)
{
	pthread_mutex_lock(&pool.lock);
	while (loop->helpers > 0)
		pthread_cond_wait(&loop->helped, &pool.lock);
	pthread_mutex_unlock(&pool.lock);
}

bool
pool_for_each_wide(size_t count, size_t width, bool (*body)(void *argument, size_t i, Error *err),
				   void *argument, Error *err)
{
	LoopHelper helpers[MOST_THREADS];
	int helper_count = (int) MAX(MIN(count, MIN(width, MOST_THREADS)), 1) - 1;
	Loop loop = {body,		 argument, count, 0, false, err, helper_count, PTHREAD_COND_INITIALIZER,
				 cancel_flag};
	bool may_be_long;

	for (int i = 0; i < helper_count; i++)
	{
		helpers[i] = (LoopHelper){{.run = loop_help}, &loop};
		pool_submit(&helpers[i].task);
	}
	loop_work(&loop);
	if (helper_count == 0)
		return !loop.failed;

	/* A helper may be waiting for the network. */
	loop_recall(&loop);
	may_be_long = pool.has_waited;
	if (may_be_long)
		pool_step_aside();
	loop_await(&loop);
	if (may_be_long)
		pool_step_back();
	return !loop.failed;
}

bool
pool_for_each(size_t count, bool (*body)(void *argument, size_t i, Error *err), void *argument,
			  Error *err)
{
	return pool_for_each_wide(count, pool_threads(), body, argument, err);
}
