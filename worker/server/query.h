/*
 * query.h
 *		A job that runs this worker's minor fragments of a query.
 */
#ifndef DRILL_QUERY_H
#define DRILL_QUERY_H

#include "server/job.h"

/* Makes the streams, after which record batches can arrive.  worker_memory is its limit. */
MUST_CHECK bool query_set_up(Job *job, Message *request, size_t worker_memory, Error *err);

/* Once it is admitted, which may be at once, it starts or tells the backend that it is ready. */
void query_enter(Job *job);

/* Builds and starts the fragments, on the pool.  Does nothing unless it has been admitted. */
void query_start(Job *job);

#endif
