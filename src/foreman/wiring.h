/*
 * wiring.h
 *		Works out the streams between minor fragments.
 */
#ifndef DRILL_WIRING_H
#define DRILL_WIRING_H

#include "foreman/foreman.h"
#include "proto/message.h"

typedef struct Wiring
{
	const QueryPlan *plan;
	int credit;					   /* that each collector shares among its sources */
	List *workers;				   /* for each endpoint, its position in the cluster */
	int *endpoints;				   /* the reverse, for the workers that have a fragment */
	Drill__Placement **placements; /* by major fragment */
} Wiring;

extern Wiring *wiring_create(const QueryPlan *plan);

extern uint32 wiring_endpoint(const Wiring *wiring, const MajorFragment *fragment, int minor);
extern Drill__FragmentHandle *wiring_handle(const MajorFragment *fragment, int minor);

/* For an exchange's receiver in one minor fragment. */
extern Drill__Collector *wiring_collector(const Wiring *wiring, const Rel *exchange, int minor);

/* Whom one minor fragment of an exchange's sender sends to. */
extern Drill__Audience *wiring_audience(const Wiring *wiring, const Rel *exchange, int minor);

/* The same two for a worker, which lists the streams itself; see streams.h. */
extern Drill__Collector *wiring_brief_collector(const Wiring *wiring, const Rel *exchange,
												int minor);
extern Drill__Audience *wiring_brief_audience(const Wiring *wiring, const Rel *exchange, int minor);

#endif
