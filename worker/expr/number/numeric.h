/*
 * numeric.h
 *		Exact arithmetic on single numerics of any size, with PostgreSQL's
 *		scales, special values and errors.
 *
 * Values that fit 128 bits are worked on in place; the digits of larger ones
 * live in the given arena.  A result may be the same variable as an operand.
 */
#ifndef DRILL_NUMERIC_H
#define DRILL_NUMERIC_H

#include "base/arena.h"
#include "proto/vector.h"

/* PostgreSQL's bounds on the digits before and after the point. */
#define NUMERIC_MOST_WHOLE_DIGITS 131072
#define NUMERIC_MOST_SCALE 16383

typedef enum NumericKind
{
	NUMERIC_SMALL, /* small / 10^scale */
	NUMERIC_BIG,   /* the same, with GMP's limbs */
	NUMERIC_NAN,
	NUMERIC_INFINITY,
	NUMERIC_MINUS_INFINITY
} NumericKind;

/* All zero bytes are the value 0. */
typedef struct Numeric
{
	NumericKind kind;
	int32_t scale;
	union
	{
		Int128 small;
		struct
		{
			const uint64_t *limbs;
			int32_t size; /* negative for a negative value */
		} big;
	};
} Numeric;

static inline Numeric
numeric_small(Int128 value, int scale)
{
	return (Numeric){.kind = NUMERIC_SMALL, .scale = scale, .small = value};
}

static inline bool
numeric_is_finite(const Numeric *value)
{
	return value->kind <= NUMERIC_BIG;
}

/* A row, not NULL, of a vector of numerics or integers in any form and layout. */
MUST_CHECK bool numeric_read(const Vector *vector, uint32_t row, Arena *arena, Numeric *out,
							 Error *err);

/* From and to the text layout.  The text shares nothing with the value. */
MUST_CHECK bool numeric_from_text(const StringView *text, Arena *arena, Numeric *out, Error *err);
MUST_CHECK bool numeric_to_text(const Numeric *value, Arena *arena, StringView *out, Error *err);

/* PostgreSQL's input function. */
MUST_CHECK bool numeric_parse(const char *text, uint32_t length, Arena *arena, Numeric *out,
							  Error *err);

/* Rounded and checked as a cast to the type is; the second, in its canonical layout. */
MUST_CHECK bool numeric_to_type(const Numeric *value, DataType type, Arena *arena, Numeric *out,
								Error *err);
MUST_CHECK bool numeric_to_cell(const Numeric *value, DataType type, Arena *arena, Cell *out,
								Error *err);

/*
 * A flat vector of the values, in the narrowest layout that holds them all.
 * nulls may be a null pointer, and is shared; values under it are not read.
 */
MUST_CHECK bool numeric_to_vector(const Numeric *values, uint8_t *nulls, uint32_t rows,
								  Arena *arena, Vector *out, Error *err);

/* PostgreSQL's +, -, * and /. */
MUST_CHECK bool numeric_add(const Numeric *a, const Numeric *b, Arena *arena, Numeric *out,
							Error *err);
MUST_CHECK bool numeric_subtract(const Numeric *a, const Numeric *b, Arena *arena, Numeric *out,
								 Error *err);
MUST_CHECK bool numeric_multiply(const Numeric *a, const Numeric *b, Arena *arena, Numeric *out,
								 Error *err);
MUST_CHECK bool numeric_divide(const Numeric *a, const Numeric *b, Arena *arena, Numeric *out,
							   Error *err);

/*
 * numeric_divide for each row, not NULL, of two flat or constant vectors in the
 * 64-bit layout.  False if one needs more than 128 bits, or divides by zero.
 */
bool numeric_divide_int64(const Vector *a, const Vector *b, const uint8_t *nulls, uint32_t rows,
						  Numeric *out);

/* PostgreSQL's %, div() and gcd(). */
MUST_CHECK bool numeric_modulo(const Numeric *a, const Numeric *b, Arena *arena, Numeric *out,
							   Error *err);
MUST_CHECK bool numeric_divide_whole(const Numeric *a, const Numeric *b, Arena *arena, Numeric *out,
									 Error *err);
MUST_CHECK bool numeric_gcd(const Numeric *a, const Numeric *b, Arena *arena, Numeric *out,
							Error *err);

/* The root of a value that is not negative, rounded to the scale. */
MUST_CHECK bool numeric_sqrt(const Numeric *value, int scale, Arena *arena, Numeric *out,
							 Error *err);

typedef enum Rounding
{
	ROUND_NEAREST, /* halves away from zero */
	ROUND_TO_ZERO,
	ROUND_DOWN,
	ROUND_UP
} Rounding;

/* A negative scale rounds before the point, and gives a scale of 0. */
MUST_CHECK bool numeric_round(const Numeric *value, int scale, Rounding rounding, Arena *arena,
							  Numeric *out, Error *err);

/* What a cast to numeric(precision, scale) does.  NaN passes. */
MUST_CHECK bool numeric_fit(const Numeric *value, int precision, int scale, Arena *arena,
							Numeric *out, Error *err);

/*
 * PostgreSQL stores a finite value in digits of base 10000, and picks the
 * scale of some results by the first that is not 0.  Returns that digit's power.
 */
int numeric_weight(const Numeric *value);

/* NaN is greatest. */
int numeric_compare(const Numeric *a, const Numeric *b);

/* -1, 0 or 1; 1 for NaN. */
int numeric_sign(const Numeric *value);
Numeric numeric_negate(const Numeric *value);

/* A running sum, which starts as zero bytes.  It reuses its memory, and borrows from no addend. */
typedef struct NumericSum
{
	Numeric total;
	uint64_t *room;
	uint32_t room_limbs;
} NumericSum;

MUST_CHECK bool numeric_sum_add(NumericSum *sum, const Numeric *addend, Arena *arena, Error *err);

#endif
