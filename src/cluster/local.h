/*
 * local.h
 *		Starts the local worker, which all backends share.
 */
#ifndef DRILL_LOCAL_H
#define DRILL_LOCAL_H

#include "cluster/connection.h"

/* Whether a process is at the other end, even one that cannot be used. */
extern bool local_worker_answers(const Connection *connection);

/* Returns once try_connect has returned true, or raises an error. */
extern void local_worker_start(bool (*try_connect)(void *argument), void *argument);

/* The main function of the background process that is the local worker's parent. */
extern PGDLLEXPORT void drill_supervisor_main(Datum argument);

#endif
