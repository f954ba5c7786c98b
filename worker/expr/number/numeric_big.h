/*
 * numeric_big.h
 *		Moves numerics to and from GMP's integers.
 *
 * GMP aborts when memory runs out.  Its numbers here are temporary, and
 * PostgreSQL's bounds on a numeric keep each to a few hundred kilobytes.
 */
#ifndef DRILL_NUMERIC_BIG_H
#define DRILL_NUMERIC_BIG_H

#include <gmp.h>

#include "expr/number/numeric.h"

#define BIG_INTEGER(name)                                                                          \
	SCOPED(big_clear) mpz_t name;                                                                  \
	mpz_init(name)

static inline void
big_clear(mpz_t *integer)
{
	mpz_clear(*integer);
}

/* The digits of a finite value, followed by so many zeros. */
void big_set(mpz_t out, const Numeric *value, int zeros);

/* digits / 10^scale.  It fails past PostgreSQL's bounds. */
MUST_CHECK bool big_to_numeric(const mpz_t digits, int scale, Arena *arena, Numeric *out,
							   Error *err);

#define numeric_overflow(err) error_set(err, ERROR_OUT_OF_RANGE, "value overflows numeric format")

#endif
