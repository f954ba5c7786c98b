/*
 * errors.h
 *		The errors of arithmetic, in PostgreSQL's words.  Each is false.
 */
#ifndef DRILL_NUMBER_ERRORS_H
#define DRILL_NUMBER_ERRORS_H

#include "base/error.h"
#include "proto/type.h"

#define ERROR_LOGARITHM "2201E"
#define ERROR_POWER "2201F"
#define ERROR_WIDTH_BUCKET "2201G"

#define error_division_by_zero(err) error_set(err, ERROR_DIVISION_BY_ZERO, "division by zero")
#define error_integer_range(err, type)                                                             \
	error_set(err, ERROR_OUT_OF_RANGE, "%s out of range", type_name(type))
#define error_float_overflow(err) error_set(err, ERROR_OUT_OF_RANGE, "value out of range: overflow")
#define error_float_underflow(err)                                                                 \
	error_set(err, ERROR_OUT_OF_RANGE, "value out of range: underflow")
#define error_negative_root(err)                                                                   \
	error_set(err, ERROR_POWER, "cannot take square root of a negative number")
#define error_input_syntax(err, type, text, length)                                                \
	error_set(err, ERROR_INVALID_TEXT, "invalid input syntax for type %s: \"%.*s\"",               \
			  type_name(type), (int) (length), text)

static inline bool
error_input_range(Error *err, TypeId type, const char *text, uint32_t length)
{
	return error_set(err, ERROR_OUT_OF_RANGE, "value \"%.*s\" is out of range for type %s",
					 (int) length, text, type_name(type));
}

#endif
