/*
 * moments.h
 *		What the statistics of floats are worked out from, as a bytea holds it.
 *
 * Squares and products are of deviations from the mean, updated by the method
 * of Youngs and Cramer, as in PostgreSQL.
 */
#ifndef DRILL_MOMENTS_H
#define DRILL_MOMENTS_H

#include <math.h>

#include "base/error.h"
#include "proto/value.h"

typedef struct Spread
{
	double sum;
	double squares;
} Spread;

typedef struct Moments
{
	double count;
	Spread x;

	/* The moments of one variable end before these. */
	Spread y;
	double products;
} Moments;

#define MOMENTS_OF_ONE_SIZE offsetof(Moments, y)

/* size is that or sizeof(Moments). */
MUST_CHECK static inline bool
moments_read(const StringView *bytes, size_t size, Moments *out, Error *err)
{
	if (bytes->length != size)
		return error_bad_plan(err, "a value does not hold moments");
	memcpy(out, bytes->pointer, size);
	return true;
}

static inline bool
error_sum_overflow(Error *err)
{
	return error_set(err, ERROR_OUT_OF_RANGE, "value out of range: overflow");
}

#endif
