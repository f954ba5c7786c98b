/*
 * numeric_small.h
 *		The steps of numeric arithmetic that need no more than 128 bits.
 */
#ifndef DRILL_NUMERIC_SMALL_H
#define DRILL_NUMERIC_SMALL_H

#include "expr/number/numeric.h"
#include "proto/decimal.h"

#define SMALL_BITS 127
#define SMALL_MIN ((Int128) ((UInt128) 1 << SMALL_BITS))

#define NOT_A_NUMBER ((Numeric){.kind = NUMERIC_NAN})

static inline UInt128
magnitude_of(Int128 value)
{
	return value < 0 ? -(UInt128) value : (UInt128) value;
}

static inline UInt128
divide_magnitudes(UInt128 a, UInt128 b)
{
	return (a | b) >> 64 ? a / b : (uint64_t) a / (uint64_t) b;
}

static inline bool
small_multiply(Int128 a, Int128 b, Int128 *out)
{
	__int128 product;

	if (__builtin_mul_overflow(a, b, &product) || product == SMALL_MIN)
		return false;
	*out = product;
	return true;
}

/* The value's digits followed by so many zeros, if that fits 128 bits. */
static inline bool
small_digits(const Numeric *value, int zeros, Int128 *out)
{
	if (value->kind != NUMERIC_SMALL || zeros > INT128_DIGITS)
		return false;
	*out = value->small;
	return zeros == 0 || small_multiply(value->small, decimal_powers[zeros], out);
}

static inline Numeric
infinity(int sign)
{
	return (Numeric){.kind = sign < 0 ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY};
}

static inline bool
small_align(const Numeric *a, const Numeric *b, Int128 *x, Int128 *y)
{
	int scale = MAX(a->scale, b->scale);

	return small_digits(a, scale - a->scale, x) && small_digits(b, scale - b->scale, y);
}

/* Whether a quotient that was cut toward zero must step away from it. */
static inline bool
rounds_away(Rounding rounding, int sign, bool at_least_half)
{
	if (rounding == ROUND_NEAREST)
		return at_least_half;
	return rounding == (sign < 0 ? ROUND_DOWN : ROUND_UP);
}

static ALWAYS_INLINE Int128
small_quotient(Int128 a, Int128 b, Rounding rounding)
{
	UInt128 x = magnitude_of(a);
	UInt128 y = magnitude_of(b);
	UInt128 quotient = divide_magnitudes(x, y);
	UInt128 rest = x - quotient * y;
	int sign = (a < 0) != (b < 0) ? -1 : 1;

	quotient += rest != 0 && rounds_away(rounding, sign, rest >= y - rest);
	return sign < 0 ? -(Int128) quotient : (Int128) quotient;
}

#endif
