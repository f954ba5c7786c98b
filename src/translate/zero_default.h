/*
 * zero_default.h
 *		Takes the 0 out of "CASE WHEN ... THEN price ELSE 0 END" and "coalesce(price, 0)".
 *
 * That 0 has no decimals, so the values differ in scale, and would be summed
 * as text.  Without it they are scaled integers.
 */
#ifndef DRILL_ZERO_DEFAULT_H
#define DRILL_ZERO_DEFAULT_H

#include "plan/scalar.h"

typedef struct ZeroDefault
{
	Scalar *value;	 /* of one scale, and NULL in place of the 0 */
	Scalar *is_zero; /* wherever value is NULL, this is NULL unless the original is 0 */
} ZeroDefault;

extern bool zero_default_split(const Scalar *scalar, ZeroDefault *out);

#endif
