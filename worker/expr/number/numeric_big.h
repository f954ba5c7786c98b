/*
 * numeric_big.h
 *		Moves numerics to and from GMP's integers.
 *
 * GMP cannot be refused memory, so it draws on the reserve.  Its numbers here are
 * temporary, and PostgreSQL's bounds on a numeric keep each to a few hundred kilobytes.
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

/* Both values' digits at the larger scale, which it returns. */
int big_align(const Numeric *a, const Numeric *b, mpz_t x, mpz_t y);

/* Whether digits has more than so many decimal digits. */
bool big_exceeds(const mpz_t digits, int count);

/* Divides value in place. */
void big_quotient(mpz_t value, const mpz_t divisor, Rounding rounding);

/* Drops so many digits, and then appends so many zeros. */
void big_round(mpz_t digits, int dropped, int zeros, Rounding rounding);

/* digits / 10^scale.  It fails past PostgreSQL's bounds. */
MUST_CHECK bool big_to_numeric(const mpz_t digits, int scale, Arena *arena, Numeric *out,
							   Error *err);

#define numeric_overflow(err) error_set(err, ERROR_OUT_OF_RANGE, "value overflows numeric format")

#endif
