/*
 * numeric_divide.c
 *		Quotients, remainders and roots of numerics, at the scales that PostgreSQL picks.
 */
#include <math.h>

#include "expr/number/errors.h"
#include "expr/number/numeric_big.h"
#include "expr/number/numeric_small.h"

/* A quotient has at least so many significant digits, and at most this scale. */
#define QUOTIENT_DIGITS 16
#define QUOTIENT_MOST_SCALE 1000

/* A value's first digit of base 10000 that is not 0, and its power. */
typedef struct Weight
{
	int power;
	int digit;
} Weight;

static ALWAYS_INLINE Weight
small_weight(UInt128 magnitude, int scale)
{
	int power = (decimal_digit_count(magnitude) - 1 - scale) >> 2;
	int lower_digits = scale + 4 * power;

	if (magnitude == 0)
		return (Weight){0, 0};
	if (lower_digits <= 0)
		return (Weight){power, (int) magnitude * (int) decimal_powers[-lower_digits]};
	return (Weight){power, (int) divide_magnitudes(magnitude, decimal_powers[lower_digits])};
}

static Weight
weight_of(const Numeric *value)
{
	int count;
	int power;

	if (value->kind == NUMERIC_SMALL)
		return small_weight(magnitude_of(value->small), value->scale);

	BIG_INTEGER(digits);

	big_set(digits, value, 0);
	count = (int) mpz_sizeinbase(digits, 10);
	count -= !big_exceeds(digits, count - 1);
	power = (count - 1 - value->scale) >> 2;
	big_round(digits, value->scale + 4 * power, 0, ROUND_TO_ZERO);
	return (Weight){power, (int) mpz_get_ui(digits)};
}

int
numeric_weight(const Numeric *value)
{
	return weight_of(value).power;
}

static inline int
scale_for_quotient(Weight a, Weight b, int least)
{
	int scale = QUOTIENT_DIGITS - 4 * (a.power - b.power - (a.digit <= b.digit));

	return MIN(MAX(scale, least), QUOTIENT_MOST_SCALE);
}

static bool
divide_to_scale(const Numeric *a, const Numeric *b, int scale, Rounding rounding, Arena *arena,
				Numeric *out, Error *err)
{
	int shift = scale - a->scale + b->scale;
	Int128 x;
	Int128 y;

	if (small_digits(a, MAX(shift, 0), &x) && small_digits(b, MAX(-shift, 0), &y) && y != 0)
	{
		*out = numeric_small(small_quotient(x, y, rounding), scale);
		return true;
	}
	if (a->kind != NUMERIC_NAN && numeric_sign(b) == 0)
		return error_division_by_zero(err);
	if (a->kind == NUMERIC_NAN || b->kind == NUMERIC_NAN || !numeric_is_finite(b))
	{
		*out = numeric_is_finite(a) && b->kind != NUMERIC_NAN ? numeric_small(0, 0) : NOT_A_NUMBER;
		return true;
	}
	if (!numeric_is_finite(a))
	{
		*out = infinity(numeric_sign(a) * numeric_sign(b));
		return true;
	}

	BIG_INTEGER(dividend);
	BIG_INTEGER(divisor);

	big_set(dividend, a, MAX(shift, 0));
	big_set(divisor, b, MAX(-shift, 0));
	big_quotient(dividend, divisor, rounding);
	return big_to_numeric(dividend, scale, arena, out, err);
}

bool
numeric_divide(const Numeric *a, const Numeric *b, Arena *arena, Numeric *out, Error *err)
{
	int scale = 0;

	if (numeric_is_finite(a) && numeric_is_finite(b))
		scale = scale_for_quotient(weight_of(a), weight_of(b), MAX(a->scale, b->scale));
	return divide_to_scale(a, b, scale, ROUND_NEAREST, arena, out, err);
}

/* The operands stay in registers, and the compiler knows how few bits they have. */
bool
numeric_divide_int64(const Vector *a, const Vector *b, const uint8_t *nulls, uint32_t rows,
					 Numeric *out)
{
	size_t a_step = a->form == VECTOR_FLAT;
	size_t b_step = b->form == VECTOR_FLAT;

	for (size_t row = 0; row < rows; row++)
	{
		int64_t x = ((const int64_t *) a->values)[row * a_step];
		int64_t y = ((const int64_t *) b->values)[row * b_step];
		UInt128 dividend = x < 0 ? -(uint64_t) x : (uint64_t) x;
		uint64_t divisor = y < 0 ? -(uint64_t) y : (uint64_t) y;
		Int128 quotient;
		int scale;
		int shift;

		if (nulls && nulls[row])
			continue;
		scale = scale_for_quotient(small_weight(dividend, a->scale),
								   small_weight(divisor, b->scale), MAX(a->scale, b->scale));
		shift = scale - a->scale + b->scale;
		if (y == 0 || shift + decimal_digit_count(dividend) > INT128_DIGITS)
			return false;
		quotient =
			(Int128) divide_magnitudes(dividend * decimal_powers[shift] + divisor / 2, divisor);
		out[row].kind = NUMERIC_SMALL;
		out[row].scale = scale;
		out[row].small = (x ^ y) < 0 ? -quotient : quotient;
	}
	return true;
}

bool
numeric_divide_whole(const Numeric *a, const Numeric *b, Arena *arena, Numeric *out, Error *err)
{
	return divide_to_scale(a, b, 0, ROUND_TO_ZERO, arena, out, err);
}

bool
numeric_modulo(const Numeric *a, const Numeric *b, Arena *arena, Numeric *out, Error *err)
{
	Int128 x;
	Int128 y;
	int scale;

	if (a->kind != NUMERIC_NAN && numeric_sign(b) == 0)
		return error_division_by_zero(err);
	if (!numeric_is_finite(a) || !numeric_is_finite(b))
	{
		*out = numeric_is_finite(a) && b->kind != NUMERIC_NAN ? *a : NOT_A_NUMBER;
		return true;
	}
	if (small_align(a, b, &x, &y))
	{
		*out = numeric_small(x - small_quotient(x, y, ROUND_TO_ZERO) * y, MAX(a->scale, b->scale));
		return true;
	}

	BIG_INTEGER(dividend);
	BIG_INTEGER(divisor);

	scale = big_align(a, b, dividend, divisor);
	mpz_tdiv_r(dividend, dividend, divisor);
	return big_to_numeric(dividend, scale, arena, out, err);
}

bool
numeric_gcd(const Numeric *a, const Numeric *b, Arena *arena, Numeric *out, Error *err)
{
	BIG_INTEGER(x);
	BIG_INTEGER(y);
	int scale;

	if (!numeric_is_finite(a) || !numeric_is_finite(b))
	{
		*out = NOT_A_NUMBER;
		return true;
	}
	scale = big_align(a, b, x, y);
	mpz_gcd(x, x, y);
	return big_to_numeric(x, scale, arena, out, err);
}

/* Rounded to the nearest; a root is never halfway. */
static Int128
small_root(Int128 square)
{
	Int128 root = (uint64_t) sqrtl((long double) square);

	while (root * root > square)
		root--;
	while (square - root * root > root)
		root++;
	return root;
}

bool
numeric_sqrt(const Numeric *value, int scale, Arena *arena, Numeric *out, Error *err)
{
	BIG_INTEGER(digits);
	int shift = 2 * (scale + 1) - value->scale; /* for one digit more, to round by */
	Int128 square;

	if (numeric_sign(value) < 0)
		return error_negative_root(err);
	if (!numeric_is_finite(value))
	{
		*out = *value;
		return true;
	}
	if (shift >= 2 && small_digits(value, shift - 2, &square) &&
		square < decimal_powers[INT128_DIGITS])
	{
		*out = numeric_small(small_root(square), scale);
		return true;
	}
	big_set(digits, value, MAX(shift, 0));
	big_round(digits, MAX(-shift, 0), 0, ROUND_TO_ZERO);
	mpz_sqrt(digits, digits);
	big_round(digits, 1, 0, ROUND_NEAREST);
	return big_to_numeric(digits, scale, arena, out, err);
}
