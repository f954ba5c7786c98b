/*
 * inspect.h
 *		Answers the Foreman's questions about another database.
 */
#ifndef DRILL_POSTGRES_INSPECT_H
#define DRILL_POSTGRES_INSPECT_H

#include <stdatomic.h>

#include "base/memory.h"
#include "proto/table.pb-c.h"

/* The reply is in memory, and a snapshot is held until that is destroyed. */
MUST_CHECK bool postgres_inspect(const Drill__InspectRequest *request, const atomic_bool *stopped,
								 Memory *memory, Drill__InspectReply *reply, Error *err);

#endif
