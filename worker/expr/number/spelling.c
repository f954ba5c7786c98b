/*
 * spelling.c
 *		Reads and spells booleans, integers and floats as PostgreSQL does.
 *
 * The worker never changes its locale, so the C library's point is a full stop.
 */
#include "expr/number/spelling.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "expr/number/errors.h"
#include "expr/number/values.h"
#include "proto/decimal.h"

static bool
parse_bool(const char *text, uint32_t length, Cell *out, Error *err)
{
	static const struct
	{
		const char *word;
		size_t shortest;
		bool value;
	} words[] = {{"true", 1, true}, {"false", 1, false}, {"yes", 1, true}, {"no", 1, false},
				 {"on", 2, true},	{"off", 2, false},	 {"1", 1, true},   {"0", 1, false}};
	const char *start = text;
	const char *end = text + length;
	size_t size;

	spelling_trim(&start, &end);
	size = end - start;
	for (size_t i = 0; i < LENGTH_OF(words); i++)
		if (size >= words[i].shortest && size <= strlen(words[i].word) &&
			strncasecmp(start, words[i].word, size) == 0)
		{
			out->boolean = words[i].value;
			return true;
		}
	return error_input_syntax(err, TYPE_BOOL, text, length);
}

static bool
parse_integer(const char *text, uint32_t length, TypeId type, Cell *out, Error *err)
{
	const char *next = text;
	const char *end = text + length;
	const char *digits;
	bool negative;
	Int128 value = 0;

	spelling_trim(&next, &end);
	negative = spelling_skip_sign(&next, end);

	/* Too many digits are reported even where nonsense follows them. */
	for (digits = next; next < end && spelling_is_digit(*next) && integer_fits(-value, type);
		 next++)
		value = value * 10 + (*next - '0');
	if (integer_fits(-value, type) && (next == digits || next < end))
		return error_input_syntax(err, type, text, length);
	value = negative ? -value : value;
	if (!integer_fits(value, type))
		return error_input_range(err, type, text, length);
	if (type == TYPE_INT8)
		out->int64 = (int64_t) value;
	else
		out->int32 = (int32_t) value;
	return true;
}

static bool
parse_float(const char *text, uint32_t length, TypeId type, Arena *arena, Cell *out, Error *err)
{
	char small[128];
	char *copy = small;
	char *stop;
	const char *start = text;
	const char *end = text + length;
	double value;

	spelling_trim(&start, &end);
	if (length >= sizeof small)
		TRY(copy = arena_alloc_bytes(arena, (size_t) length + 1, err));
	memcpy(copy, start, end - start);
	copy[end - start] = '\0';

	errno = 0;
	if (type == TYPE_FLOAT4)
		value = out->float32 = strtof(copy, &stop);
	else
		value = out->float64 = strtod(copy, &stop);
	if (errno == ERANGE && (value == 0 || isinf(value)))
		return error_set(err, ERROR_OUT_OF_RANGE, "\"%.*s\" is out of range for type %s",
						 (int) (type == TYPE_FLOAT4 ? length : stop - copy),
						 type == TYPE_FLOAT4 ? text : copy, type_name(type));
	if (stop == copy || stop != copy + (end - start))
		return error_input_syntax(err, type, text, length);
	return true;
}

bool
spelling_parse(const char *text, uint32_t length, TypeId type, Arena *arena, Cell *out, Error *err)
{
	if (type == TYPE_BOOL)
		return parse_bool(text, length, out, err);
	if (type == TYPE_FLOAT4 || type == TYPE_FLOAT8)
		return parse_float(text, length, type, arena, out, err);
	return parse_integer(text, length, type, out, err);
}

/* digits * 10^exponent */
typedef struct Digits
{
	uint64_t digits;
	int exponent;
} Digits;

static Digits
nearest_digits(double value, int count)
{
	char text[SPELLING_SIZE];
	const char *next = text;
	Digits out = {0};

	(void) snprintf(text, sizeof text, "%.*e", count - 1, value);
	for (; *next != 'e'; next++)
		if (*next != '.')
			out.digits = out.digits * 10 + (*next - '0');
	out.exponent = (int) strtol(next + 1, NULL, 10) - (count - 1);
	return out;
}

/* Whether it lies exactly between two floats, which takes one bit more than they have. */
static bool
is_halfway(Digits candidate, int mantissa_bits)
{
	UInt128 odd = candidate.digits >> __builtin_ctzll(candidate.digits);

	for (; candidate.exponent < 0 && odd % 5 == 0; candidate.exponent++)
		odd /= 5;
	for (; candidate.exponent > 0 && odd >> mantissa_bits <= 1; candidate.exponent--)
		odd *= 5;
	return candidate.exponent == 0 && odd >> mantissa_bits == 1;
}

/* PostgreSQL does not rely on how a reader breaks ties. */
static bool
reads_back(Digits candidate, double value, bool single)
{
	char text[SPELLING_SIZE];

	(void) snprintf(text, sizeof text, "%" PRIu64 "e%d", candidate.digits, candidate.exponent);
	return (single ? strtof(text, NULL) : strtod(text, NULL)) == value &&
		   !is_halfway(candidate, single ? FLT_MANT_DIG : DBL_MANT_DIG);
}

/*
 * Most floats were written with few digits.  A division of exact floats reads
 * those back, and no other number of so few digits can give the same float.
 */
static bool
few_digits(double value, bool single, Digits *out)
{
	double bound = exact_power_of_ten(single ? FLT_DIG : DBL_DIG);
	int scale = single ? FLOAT4_EXACT_POWER : FLOAT8_EXACT_POWER;
	double quotient;

	TRY(value < bound);
	while (value * exact_power_of_ten(scale) >= bound)
		scale--;
	*out = (Digits){llround(value * exact_power_of_ten(scale)), -scale};
	quotient = (double) out->digits / exact_power_of_ten(scale);
	return (single ? (float) quotient : quotient) == value;
}

/* Of a positive, finite value; they may end in zeros. */
static Digits
shortest_digits(double value, bool single)
{
	bool subnormal = value < (single ? FLT_MIN : DBL_MIN);
	int always_kept = single ? FLT_DIG : DBL_DIG;
	int enough = single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
	int unused;

	for (int count = subnormal ? 1 : always_kept; count < enough; count++)
	{
		Digits candidate = nearest_digits(value, count);

		if (reads_back(candidate, value, single))
			return candidate;

		/* The gap above a power of two is twice that below it. */
		candidate.digits++;
		if (frexp(value, &unused) == 0.5 && reads_back(candidate, value, single))
			return candidate;
	}
	return nearest_digits(value, enough);
}

static uint32_t
format_float(double value, bool single, char *out)
{
	char *next = out;
	Digits shortest;
	int count;
	int magnitude;

	if (isnan(value))
		return stpcpy(out, "NaN") - out;
	if (signbit(value))
		*next++ = '-';
	if (isinf(value) || value == 0)
		return stpcpy(next, value == 0 ? "0" : "Infinity") - out;

	if (!few_digits(fabs(value), single, &shortest))
		shortest = shortest_digits(fabs(value), single);
	for (; shortest.digits % 10 == 0; shortest.exponent++)
		shortest.digits /= 10;
	count = (int) decimal_format(shortest.digits, 0, next);
	magnitude = shortest.exponent + count - 1;
	if (magnitude >= -4 && magnitude < (single ? FLT_DIG : DBL_DIG))
		return next - out +
			   decimal_format(shortest.digits * decimal_powers[MAX(shortest.exponent, 0)],
							  MAX(-shortest.exponent, 0), next);
	next += decimal_format(shortest.digits, count - 1, next);
	return next - out + snprintf(next, SPELLING_SIZE - (next - out), "e%+03d", magnitude);
}

uint32_t
spelling_format(const Cell *value, TypeId type, char out[SPELLING_SIZE])
{
	switch (type)
	{
		case TYPE_BOOL:
			out[0] = value->boolean ? 't' : 'f';
			return 1;
		case TYPE_FLOAT4:
			return format_float(value->float32, true, out);
		case TYPE_FLOAT8:
			return format_float(value->float64, false, out);
		default:
			return decimal_format(type == TYPE_INT8 ? value->int64 : value->int32, 0, out);
	}
}
