/*
 * numeric_call.h
 *		Runs a function that gives numerics, one row at a time.
 */
#ifndef DRILL_NUMERIC_CALL_H
#define DRILL_NUMERIC_CALL_H

#include "expr/call.h"
#include "expr/number/numeric.h"

#define NUMERIC_MOST_ARGS 4

/* args are the row's arguments, integers and floats among them, as numerics. */
typedef bool (*NumericStep)(const Call *call, const Numeric *args, Numeric *out, Error *err);

/* A strict function's body.  If the call's type is an integer, the results must be whole. */
MUST_CHECK bool numeric_call(Call *call, NumericStep step, Vector *result, Error *err);

#endif
