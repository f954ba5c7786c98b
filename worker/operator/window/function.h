/*
 * function.h
 *		The functions that only a window can call: ranks, and values of other rows.
 */
#ifndef DRILL_WINDOW_FUNCTION_H
#define DRILL_WINDOW_FUNCTION_H

#include "operator/window/frame.h"
#include "proto/aggregate.h"

/* What a call carries from one stretch to the next.  Zero for each new run. */
typedef struct FunctionCarry
{
	uint32_t first_position; /* that ntile counts from */
	int64_t count;			 /* its buckets, or the dense rank so far */
} FunctionCarry;

/* False for an aggregate. */
bool window_function_exists(uint32_t function);
bool window_function_reads_frame(AggregateId function);

MUST_CHECK bool window_function_check(const Drill__AggregateCall *call, DataType type,
									  const Operator *input, Error *err);

MUST_CHECK bool window_function_run(const Drill__AggregateCall *call, DataType type,
									const Frame *frame, FunctionCarry *carry, Stretch *stretch,
									Vector *out, Error *err);

#endif
