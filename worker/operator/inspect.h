/*
 * inspect.h
 *		Answers the Foreman's questions about a table's files; see table.proto.
 */
#ifndef DRILL_INSPECT_H
#define DRILL_INSPECT_H

#include <stdatomic.h>

#include "proto/table.pb-c.h"
#include "storage/access.h"

typedef struct InspectCaller
{
	const atomic_bool *cancelled;

	/* Called every few seconds of a long inference, on any thread, with its bytes read so far. */
	void (*report)(void *argument, uint64_t bytes);
	void *argument;
} InspectCaller;

/*
 * Blocks while it reads, so call it from a task of the pool.  It gives up soon
 * after *cancelled is set.  It initializes *reply, whose parts are in memory.
 */
MUST_CHECK bool inspect_run(const Drill__InspectRequest *request, const FileAccess *access,
							InspectCaller caller, Memory *memory, Drill__InspectReply *reply,
							Error *err);

#endif
