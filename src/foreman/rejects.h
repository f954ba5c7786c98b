/*
 * rejects.h
 *		Tells the user of the records that on_error 'ignore' left out of a query.
 */
#ifndef DRILL_FOREMAN_REJECTS_H
#define DRILL_FOREMAN_REJECTS_H

#include "foreman/foreman.h"
#include "proto/control.pb-c.h"

/* Start one as {0}. */
typedef struct RejectTotal
{
	uint64 count;
	List *places;
} RejectTotal;

/* Whether some scan may leave records out, so that every fragment must send its status. */
extern bool rejects_are_possible(const QueryPlan *plan);

extern void rejects_add_status(RejectTotal *total, const Drill__FragmentStatus *status,
							   MemoryContext context);
extern void rejects_warn(const RejectTotal *total);

#endif
