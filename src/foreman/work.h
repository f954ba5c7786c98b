/*
 * work.h
 *		Guesses how long a query will take, for the workers' queues.
 */
#ifndef DRILL_WORK_H
#define DRILL_WORK_H

#include "foreman/foreman.h"

/* The rows that the operators on one worker will handle. */
extern uint64 work_estimate(const QueryPlan *plan);

#endif
