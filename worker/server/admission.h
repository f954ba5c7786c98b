/*
 * admission.h
 *		Decides when a query may start.
 *
 * Queries are short, medium or long, and each class has places of its own, so
 * that none waits for a longer one.  A query also needs room for the buffers
 * that cannot spill.
 *
 * A query that does no work gives up its place, whether it waits for a cursor,
 * a client, another worker or another query of its own backend.  So whoever
 * waits here waits for work that is going on, and no cycle can form.
 *
 * Any thread may call these.
 */
#ifndef DRILL_ADMISSION_H
#define DRILL_ADMISSION_H

#include "base/memory.h"
#include "base/pool.h"

typedef enum TicketState
{
	TICKET_NEW,
	TICKET_QUEUED,
	TICKET_ADMITTED,
	TICKET_RETURNED
} TicketState;

typedef struct Ticket
{
	/* Set by the caller. */
	Memory *memory;			 /* the query's account, which is directly below the worker's */
	uint64_t estimated_work; /* rows that this worker's operators will handle */
	size_t exchange_bytes;	 /* that may be on their way to this worker at once */
	Workload workload;

	/* Called once a queued ticket is admitted, on any thread, with no lock held. */
	void (*admitted)(void *argument);
	void *argument;

	TicketState state;
	uint64_t queued_at;
	uint8_t recent_work; /* a bit for each of the last looks at it */
	struct Ticket *next;
	struct Ticket *next_to_call;
} Ticket;

/* Admits it if there is room now. */
bool admission_try(Ticket *ticket);

/* For one that admission_try refused.  False if it has been returned, and will get no call. */
bool admission_queue(Ticket *ticket);

/* For a ticket in any state.  True if it was queued, and will now get no call. */
bool admission_return(Ticket *ticket);

typedef struct AdmissionCounts
{
	uint32_t running;
	uint32_t queued;
} AdmissionCounts;

AdmissionCounts admission_counts(void);

#endif
