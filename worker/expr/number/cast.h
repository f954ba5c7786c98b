/*
 * cast.h
 *		Casts among integers, floats and numerics, and between integer and boolean.
 */
#ifndef DRILL_NUMBER_CAST_H
#define DRILL_NUMBER_CAST_H

#include "expr/call.h"

bool number_cast_exists(DataType from, DataType to);

/* A function body: such a cast, from call->arg_types[0] to call->type. */
MUST_CHECK bool number_cast(Call *call, Vector *result, Error *err);

#endif
