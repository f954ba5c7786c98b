/*
 * numeric.c
 *		Sums, products and rounding of single numerics: in 128 bits, or else with GMP.
 */
#include "expr/number/numeric_big.h"
#include "expr/number/numeric_small.h"

_Static_assert(sizeof(mp_limb_t) == sizeof(uint64_t), "limbs are kept as 64-bit words");

/* The view borrows the limbs. */
static mpz_srcptr
view_small(mpz_t view, mp_limb_t limbs[2], Int128 value)
{
	limbs[0] = (uint64_t) magnitude_of(value);
	limbs[1] = (uint64_t) (magnitude_of(value) >> 64);
	return mpz_roinit_n(view, limbs, value < 0 ? -2 : 2);
}

void
big_set(mpz_t out, const Numeric *value, int zeros)
{
	mp_limb_t limbs[2][2];
	mpz_t views[2];
	mpz_srcptr digits = value->kind == NUMERIC_BIG
							? mpz_roinit_n(views[0], value->big.limbs, value->big.size)
							: view_small(views[0], limbs[0], value->small);

	if (zeros > INT128_DIGITS)
		mpz_ui_pow_ui(out, 10, zeros);
	mpz_mul(out, digits,
			zeros > INT128_DIGITS ? out : view_small(views[1], limbs[1], decimal_powers[zeros]));
}

bool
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

int
big_align(const Numeric *a, const Numeric *b, mpz_t x, mpz_t y)
{
	int scale = MAX(a->scale, b->scale);

	big_set(x, a, scale - a->scale);
	big_set(y, b, scale - b->scale);
	return scale;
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
		*out = a->kind == b->kind ? *a : NOT_A_NUMBER;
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

void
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

void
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

		*out = a->kind == NUMERIC_NAN || b->kind == NUMERIC_NAN || sign == 0 ? NOT_A_NUMBER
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
