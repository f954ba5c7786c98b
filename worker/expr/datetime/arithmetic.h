/*
 * arithmetic.h
 *		Arithmetic on single timestamps and intervals.
 */
#ifndef DRILL_DATETIME_ARITHMETIC_H
#define DRILL_DATETIME_ARITHMETIC_H

#include "expr/environment.h"

/* PostgreSQL's + and -.  zone is the session's for a timestamptz, and otherwise null. */
MUST_CHECK bool timestamp_add_interval(int64_t timestamp, IntervalValue span, bool subtract,
									   const Zone *zone, int64_t *out, Error *err);

/* PostgreSQL's +, - and * of intervals. */
MUST_CHECK bool interval_add(IntervalValue a, IntervalValue b, bool subtract, IntervalValue *out,
							 Error *err);
MUST_CHECK bool interval_multiply(IntervalValue span, double factor, IntervalValue *out,
								  Error *err);

#endif
