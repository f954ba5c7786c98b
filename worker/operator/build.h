/*
 * build.h
 *		Makes and frees a fragment's operators; for fragment.c.
 */
#ifndef DRILL_BUILD_H
#define DRILL_BUILD_H

#include "operator/fragment.h"

/* An operator's figures on one lane, which alone writes them. */
typedef struct LANE_ALIGNED OperatorLane
{
	_Atomic uint64_t rows;
	_Atomic uint64_t nanoseconds;
} OperatorLane;

/*
 * The tree lives in memory, and each operator's state in an account below it.
 * *out is set even on failure.
 */
MUST_CHECK bool operator_build(Fragment *fragment, Memory *memory, const Drill__Operator *plan,
							   Operator **out, Error *err);

/* Frees the state of a tree that nothing will call again. */
void operator_close(Operator *self);

/* Charges the time between these to an operator, less what operators below it take. */
typedef struct Stopwatch
{
	uint64_t start;
	uint64_t outer_nested;
} Stopwatch;

Stopwatch operator_start_timing(void);
void operator_stop_timing(Operator *self, int lane, Stopwatch watch);

void operator_report(const Operator *self, void (*report)(const OperatorProfile *, void *argument),
					 void *argument);

#endif
