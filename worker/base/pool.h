/*
 * pool.h
 *		The worker's one pool of threads.
 *
 * Tasks run in the order they were submitted.  A long job runs for a slice
 * and submits itself again, which is what keeps queries fair to each other.
 */
#ifndef DRILL_POOL_H
#define DRILL_POOL_H

#include <pthread.h>

#include "base/error.h"

/* Embedded in what it works on.  It may be submitted again once run has been called. */
typedef struct Task
{
	void (*run)(struct Task *task);
	struct Task *next;
} Task;

/* Starts the pool, or changes its size. */
MUST_CHECK bool pool_resize(int threads, Error *err);
int pool_threads(void);

void pool_submit(Task *task);
bool pool_has_backlog(void);

/*
 * Calls body(argument, i) for each i below count, on this thread and on any
 * idle ones, and returns when all are done.  Stops early at the first error.
 */
MUST_CHECK bool pool_for_each(size_t count, bool (*body)(void *argument, size_t i, Error *err),
							  void *argument, Error *err);

/* The same on up to width threads, for a body that spends its time stepped aside. */
MUST_CHECK bool pool_for_each_wide(size_t count, size_t width,
								   bool (*body)(void *argument, size_t i, Error *err),
								   void *argument, Error *err);

/*
 * These two go around a wait for the network.  Meanwhile another thread takes
 * this one's place, so as many compute as before.  Off the pool they do nothing.
 */
void pool_step_aside(void);
void pool_step_back(void);

/* pthread_create, for a thread that leaves signals to the main one. */
MUST_CHECK int pool_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* Runs what is queued, then ends the threads. */
void pool_stop(void);

#endif
