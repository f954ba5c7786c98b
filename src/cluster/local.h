/*
 * local.h
 *		Starts the local worker, which all backends share.
 */
#ifndef DRILL_LOCAL_H
#define DRILL_LOCAL_H

#include "cluster/connection.h"

/*
 * Takes a connection that has been awaited.  If no process answered, replaces
 * it with one to a new local worker, or raises an error.
 */
extern void local_worker_ensure(Connection **connection);

/* The main function of the background process that is the local worker's parent. */
extern PGDLLEXPORT void drill_supervisor_main(Datum argument);

#endif
