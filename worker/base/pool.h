/*
 * pool.h
 *		The worker's one pool of threads.
 *
 * A long job runs for a slice and submits itself again, which keeps queries fair
 * to each other.  Urgent tasks, those of work that has only begun, go first,
 * but leave the others a quarter of the time.  Each kind runs in order.
 */
#ifndef DRILL_POOL_H
#define DRILL_POOL_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/error.h"

/* Embedded in what it works on.  It may be submitted again once run has been called. */
typedef struct Task
{
	void (*run)(struct Task *task);
	struct Task *next;
	bool is_urgent;
} Task;

/* What the tasks of one query add up to.  They keep it themselves. */
typedef struct Workload
{
	atomic_int tasks; /* queued or running */
	atomic_uint_fast64_t nanoseconds;
} Workload;

/* Starts the pool, or changes its size. */
MUST_CHECK bool pool_resize(int threads, Error *err);
int pool_threads(void);

void pool_submit(Task *task);

/* Whether a task that has had its thread for so long should submit itself again. */
bool pool_should_yield(const Task *task, uint64_t nanoseconds);

/*
 * Calls body(argument, i) for each i below count, on this thread and on any
 * idle ones, and returns when all are done.  Stops early at the first error,
 * or when this thread's work is cancelled.
 */
MUST_CHECK bool pool_for_each(size_t count, bool (*body)(void *argument, size_t i, Error *err),
							  void *argument, Error *err);

/* The same on up to width threads, for bodies that step aside. */
MUST_CHECK bool pool_for_each_wide(size_t count, size_t width,
								   bool (*body)(void *argument, size_t i, Error *err),
								   void *argument, Error *err);

/*
 * These two go around a wait for the network.  Meanwhile another thread takes
 * this one's place, so as many compute as before.  Off the pool they do nothing.
 */
void pool_step_aside(void);
void pool_step_back(void);

/* For steps that can be long: one that keeps others waiting steps aside until its task ends. */
void pool_notice_overrun(void);

/* pthread_create, for a thread that leaves signals to the main one. */
MUST_CHECK int pool_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* Runs what is queued, then ends the threads. */
void pool_stop(void);

#endif
