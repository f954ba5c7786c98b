/*
 * rule_number.h
 *		What other rules need to know of integers, floats and numerics.
 */
#ifndef DRILL_RULE_NUMBER_H
#define DRILL_RULE_NUMBER_H

#include "translate/function.h"

static inline bool
number_is_number(DataType type)
{
	return type.id >= TYPE_INT2 && type.id <= TYPE_NUMERIC;
}

/* The type in which PostgreSQL's operators work on two numbers. */
extern DataType number_common_type(DataType a, DataType b);

/* A constant, not NULL, in a type that holds just that number, or else a null pointer. */
extern Scalar *number_constant_as(const Scalar *constant, DataType type);

#endif
