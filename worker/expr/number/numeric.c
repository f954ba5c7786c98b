/*
 * numeric.c
 *		Exact arithmetic on single numerics: in 128 bits where they suffice, and else with GMP.
 */
#include "expr/number/errors.h"
#include "expr/number/numeric_big.h"
#include "proto/decimal.h"

_Static_assert(sizeof(mp_limb_t) == sizeof(uint64_t), "limbs are kept as 64-bit words");

/* A quotient has at least so many significant digits, and at most this scale. */
#define QUOTIENT_DIGITS 16
#define QUOTIENT_MOST_SCALE 1000

#define SMALL_BITS 127
#define SMALL_MIN ((Int128) ((UInt128) 1 << SMALL_BITS))

static const Numeric not_a_number = {.kind = NUMERIC_NAN};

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

void
big_set(mpz_t out, const Numeric *value, int zeros)
{
	UInt128 magnitude = magnitude_of(value->small);
	const mp_limb_t limbs[] = {(uint64_t) magnitude, (uint64_t) (magnitude >> 64)};
	mpz_t view;

	if (value->kind == NUMERIC_BIG)
		mpz_roinit_n(view, value->big.limbs, value->big.size);
	else
		mpz_roinit_n(view, limbs, value->small < 0 ? -2 : 2);
	mpz_ui_pow_ui(out, 10, zeros);
	mpz_mul(out, out, view);
}

/* Whether digits has more than so many decimal digits. */
static bool
big_exceeds(const mpz_t digits, int count)
{
	BIG_INTEGER(bound);

	/* GMP's count is exact or one too many. */
	if ((int64_t) mpz_sizeinbase(digits, 10) <= count)
		return false;
	mpz_ui_pow_ui(bound, 10, MAX(count, 0));
	return mpz_cmpabs(digits, bound) >= 0;
}

/* The result may borrow the limbs of digits. */
static bool
big_view(const mpz_t digits, int scale, Numeric *out, Error *err)
{
	if (scale > NUMERIC_MOST_SCALE || big_exceeds(digits, NUMERIC_MOST_WHOLE_DIGITS + scale))
		return numeric_overflow(err);
	if (mpz_sizeinbase(digits, 2) <= SMALL_BITS)
		*out = numeric_small(mpz_sgn(digits) *
								 ((Int128) mpz_getlimbn(digits, 1) << 64 | mpz_getlimbn(digits, 0)),
							 scale);
	else
		*out = (Numeric){NUMERIC_BIG, scale,
						 .big = {mpz_limbs_read(digits), mpz_sgn(digits) * (int) mpz_size(digits)}};
	return true;
}

bool
big_to_numeric(const mpz_t digits, int scale, Arena *arena, Numeric *out, Error *err)
{
	size_t size = mpz_size(digits) * sizeof(mp_limb_t);
	void *limbs;

	TRY(big_view(digits, scale, out, err));
	if (out->kind == NUMERIC_SMALL)
		return true;
	TRY(limbs = arena_alloc(arena, size, err));
	out->big.limbs = memcpy(limbs, out->big.limbs, size);
	return true;
}

int
numeric_sign(const Numeric *value)
{
	if (value->kind == NUMERIC_SMALL)
		return (value->small > 0) - (value->small < 0);
	if (value->kind == NUMERIC_BIG)
		return value->big.size < 0 ? -1 : 1;
	return value->kind == NUMERIC_MINUS_INFINITY ? -1 : 1;
}

static Numeric
infinity(int sign)
{
	return (Numeric){.kind = sign < 0 ? NUMERIC_MINUS_INFINITY : NUMERIC_INFINITY};
}

Numeric
numeric_negate(const Numeric *value)
{
	Numeric out = *value;

	if (value->kind == NUMERIC_SMALL)
		out.small = -out.small;
	else if (value->kind == NUMERIC_BIG)
		out.big.size = -out.big.size;
	else if (value->kind != NUMERIC_NAN)
		out = infinity(-numeric_sign(value));
	return out;
}

/* Both values' digits at the larger scale, which it returns. */
static int
big_align(const Numeric *a, const Numeric *b, mpz_t x, mpz_t y)
{
	int scale = MAX(a->scale, b->scale);

	big_set(x, a, scale - a->scale);
	big_set(y, b, scale - b->scale);
	return scale;
}

static inline bool
small_align(const Numeric *a, const Numeric *b, Int128 *x, Int128 *y)
{
	int scale = MAX(a->scale, b->scale);

	return small_digits(a, scale - a->scale, x) && small_digits(b, scale - b->scale, y);
}

static int
rank(const Numeric *value)
{
	if (value->kind == NUMERIC_NAN)
		return 2;
	return numeric_is_finite(value) ? 0 : numeric_sign(value);
}

int
numeric_compare(const Numeric *a, const Numeric *b)
{
	Int128 x;
	Int128 y;

	if (small_align(a, b, &x, &y))
		return (x > y) - (x < y);
	if (!numeric_is_finite(a) || !numeric_is_finite(b))
		return (rank(a) > rank(b)) - (rank(a) < rank(b));

	BIG_INTEGER(big_x);
	BIG_INTEGER(big_y);

	big_align(a, b, big_x, big_y);
	mpz_sub(big_x, big_x, big_y);
	return mpz_sgn(big_x);
}

/* False if the sum needs GMP. */
static inline bool
add_in_place(const Numeric *a, const Numeric *b, Numeric *out)
{
	Int128 x;
	Int128 y;
	__int128 sum;

	if (small_align(a, b, &x, &y) && !__builtin_add_overflow(x, y, &sum) && sum != SMALL_MIN)
		*out = numeric_small(sum, MAX(a->scale, b->scale));
	else if (numeric_is_finite(a) && numeric_is_finite(b))
		return false;
	else if (numeric_is_finite(a) || numeric_is_finite(b))
		*out = numeric_is_finite(a) ? *b : *a;
	else
		*out = a->kind == b->kind ? *a : not_a_number;
	return true;
}

static int
big_add(const Numeric *a, const Numeric *b, mpz_t sum)
{
	BIG_INTEGER(addend);
	int scale = big_align(a, b, sum, addend);

	mpz_add(sum, sum, addend);
	return scale;
}

bool
numeric_add(const Numeric *a, const Numeric *b, Arena *arena, Numeric *out, Error *err)
{
	if (add_in_place(a, b, out))
		return true;

	BIG_INTEGER(sum);

	return big_to_numeric(sum, big_add(a, b, sum), arena, out, err);
}

bool
numeric_sum_add(NumericSum *sum, const Numeric *addend, Arena *arena, Error *err)
{
	Numeric total;

	if (add_in_place(&sum->total, addend, &sum->total))
		return true;

	BIG_INTEGER(digits);

	TRY(big_view(digits, big_add(&sum->total, addend, digits), &total, err));
	if (total.kind == NUMERIC_BIG)
	{
		if (mpz_size(digits) > sum->room_limbs)
		{
			TRY(sum->room = arena_alloc(arena, 2 * mpz_size(digits) * sizeof(uint64_t), err));
			sum->room_limbs = 2 * mpz_size(digits);
		}
		total.big.limbs = memcpy(sum->room, total.big.limbs, mpz_size(digits) * sizeof(uint64_t));
	}
	sum->total = total;
	return true;
}

bool
numeric_subtract(const Numeric *a, const Numeric *b, Arena *arena, Numeric *out, Error *err)
{
	Numeric negated = numeric_negate(b);

	return numeric_add(a, &negated, arena, out, err);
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

static void
big_quotient(mpz_t value, const mpz_t divisor, Rounding rounding)
{
	BIG_INTEGER(rest);
	int sign = mpz_sgn(value) * mpz_sgn(divisor);

	mpz_tdiv_qr(value, rest, value, divisor);
	mpz_mul_2exp(rest, rest, 1);
	if (mpz_sgn(rest) == 0 || !rounds_away(rounding, sign, mpz_cmpabs(rest, divisor) >= 0))
		return;
	if (sign < 0)
		mpz_sub_ui(value, value, 1);
	else
		mpz_add_ui(value, value, 1);
}

/* Drops so many digits, and then appends so many zeros. */
static void
big_round(mpz_t digits, int dropped, int zeros, Rounding rounding)
{
	BIG_INTEGER(power);

	mpz_ui_pow_ui(power, 10, dropped);
	big_quotient(digits, power, rounding);
	mpz_ui_pow_ui(power, 10, zeros);
	mpz_mul(digits, digits, power);
}

bool
numeric_round(const Numeric *value, int scale, Rounding rounding, Arena *arena, Numeric *out,
			  Error *err)
{
	int wanted = MAX(MIN(scale, NUMERIC_MOST_SCALE), -NUMERIC_MOST_WHOLE_DIGITS - 1);
	int dropped = MAX(value->scale - wanted, 0);
	int zeros = MAX(wanted, 0) - (value->scale - dropped);
	Numeric cut = *value;

	if (!numeric_is_finite(value))
	{
		*out = *value;
		return true;
	}
	if (value->kind == NUMERIC_SMALL && dropped <= INT128_DIGITS)
	{
		if (dropped > 0)
			cut.small = small_quotient(value->small, decimal_powers[dropped], rounding);
		if (small_digits(&cut, zeros, &cut.small))
		{
			*out = numeric_small(cut.small, MAX(wanted, 0));
			return true;
		}
	}

	BIG_INTEGER(digits);

	big_set(digits, value, 0);
	big_round(digits, dropped, zeros, rounding);
	return big_to_numeric(digits, MAX(wanted, 0), arena, out, err);
}

static bool
has_more_digits(const Numeric *value, int count)
{
	if (value->kind == NUMERIC_SMALL)
		return count <= INT128_DIGITS &&
			   magnitude_of(value->small) >= (UInt128) decimal_powers[count];

	BIG_INTEGER(digits);

	big_set(digits, value, 0);
	return big_exceeds(digits, count);
}

bool
numeric_fit(const Numeric *value, int precision, int scale, Arena *arena, Numeric *out, Error *err)
{
	int whole = precision - scale;

	TRY(numeric_round(value, scale, ROUND_NEAREST, arena, out, err));
	if (numeric_is_finite(out) ? !has_more_digits(out, whole + out->scale)
							   : out->kind == NUMERIC_NAN)
		return true;
	error_write(err, ERROR_OUT_OF_RANGE, "numeric field overflow");
	if (!numeric_is_finite(out))
		return error_detail(err,
							"A field with precision %d, scale %d cannot hold an infinite value.",
							precision, scale);
	return error_detail(
		err, "A field with precision %d, scale %d must round to an absolute value less than %s%d.",
		precision, scale, whole ? "10^" : "", whole ? whole : 1);
}

bool
numeric_multiply(const Numeric *a, const Numeric *b, Arena *arena, Numeric *out, Error *err)
{
	int scale = a->scale + b->scale;
	Int128 product;

	if (a->kind == NUMERIC_SMALL && b->kind == NUMERIC_SMALL && scale <= NUMERIC_MOST_SCALE &&
		small_multiply(a->small, b->small, &product))
	{
		*out = numeric_small(product, scale);
		return true;
	}
	if (!numeric_is_finite(a) || !numeric_is_finite(b))
	{
		int sign = numeric_sign(a) * numeric_sign(b);

		*out = a->kind == NUMERIC_NAN || b->kind == NUMERIC_NAN || sign == 0 ? not_a_number
																			 : infinity(sign);
		return true;
	}

	BIG_INTEGER(x);
	BIG_INTEGER(y);

	big_set(x, a, 0);
	big_set(y, b, 0);
	mpz_mul(x, x, y);
	if (scale > NUMERIC_MOST_SCALE)
		big_round(x, scale - NUMERIC_MOST_SCALE, 0, ROUND_NEAREST);
	return big_to_numeric(x, MIN(scale, NUMERIC_MOST_SCALE), arena, out, err);
}

static inline int
small_digit_count(UInt128 magnitude)
{
	uint64_t high = magnitude >> 64;
	int bits = high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t) magnitude);
	int count = bits * 1233 >> 12; /* times log10(2) */

	return count + (magnitude >= (UInt128) decimal_powers[count]);
}

static int
big_weight(const Numeric *value, int *first_digit)
{
	BIG_INTEGER(digits);
	int count;
	int weight;

	big_set(digits, value, 0);
	count = (int) mpz_sizeinbase(digits, 10);
	count -= !big_exceeds(digits, count - 1);
	weight = (count - 1 - value->scale) >> 2;
	big_round(digits, value->scale + 4 * weight, 0, ROUND_TO_ZERO);
	*first_digit = (int) mpz_get_ui(digits);
	return weight;
}

static ALWAYS_INLINE int
weight_of(const Numeric *value, int *first_digit)
{
	UInt128 magnitude = magnitude_of(value->small);
	int weight;
	int lower_digits;

	if (value->kind == NUMERIC_BIG)
		return big_weight(value, first_digit);
	weight = magnitude == 0 ? 0 : (small_digit_count(magnitude) - 1 - value->scale) >> 2;
	lower_digits = magnitude == 0 ? 0 : value->scale + 4 * weight;
	if (lower_digits <= 0)
		*first_digit = (int) magnitude * (int) decimal_powers[-lower_digits];
	else
		*first_digit = (int) divide_magnitudes(magnitude, decimal_powers[lower_digits]);
	return weight;
}

int
numeric_weight(const Numeric *value)
{
	int first_digit;

	return weight_of(value, &first_digit);
}

static int
quotient_scale(const Numeric *a, const Numeric *b)
{
	int a_digit;
	int b_digit;
	int weight = weight_of(a, &a_digit) - weight_of(b, &b_digit);
	int scale = QUOTIENT_DIGITS - 4 * (weight - (a_digit <= b_digit));

	return MIN(MAX(scale, MAX(a->scale, b->scale)), QUOTIENT_MOST_SCALE);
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
		*out = numeric_is_finite(a) && b->kind != NUMERIC_NAN ? numeric_small(0, 0) : not_a_number;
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
	int scale = numeric_is_finite(a) && numeric_is_finite(b) ? quotient_scale(a, b) : 0;

	return divide_to_scale(a, b, scale, ROUND_NEAREST, arena, out, err);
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
		*out = numeric_is_finite(a) && b->kind != NUMERIC_NAN ? *a : not_a_number;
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
		*out = not_a_number;
		return true;
	}
	scale = big_align(a, b, x, y);
	mpz_gcd(x, x, y);
	return big_to_numeric(x, scale, arena, out, err);
}

bool
numeric_sqrt(const Numeric *value, int scale, Arena *arena, Numeric *out, Error *err)
{
	BIG_INTEGER(digits);
	int shift = 2 * (scale + 1) - value->scale; /* for one digit more, to round by */

	if (numeric_sign(value) < 0)
		return error_negative_root(err);
	if (!numeric_is_finite(value))
	{
		*out = *value;
		return true;
	}
	big_set(digits, value, MAX(shift, 0));
	big_round(digits, MAX(-shift, 0), 0, ROUND_TO_ZERO);
	mpz_sqrt(digits, digits);
	big_round(digits, 1, 0, ROUND_NEAREST);
	return big_to_numeric(digits, scale, arena, out, err);
}
