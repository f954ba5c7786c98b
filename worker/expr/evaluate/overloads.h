/*
 * overloads.h
 *		The types that each scalar function takes and gives.
 */
#ifndef DRILL_OVERLOADS_H
#define DRILL_OVERLOADS_H

#include "proto/function.h"
#include "proto/type.h"

/* A function that has no row in the table accepts nothing, so its body may trust its types. */
bool overloads_accept(FunctionId id, DataType result, const DataType *args, uint32_t count);

#endif
