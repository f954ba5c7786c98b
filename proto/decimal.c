/*
 * decimal.c
 *		Moves a numeric between its scaled-integer layouts and its text layout.
 */
#include "proto/decimal.h"

#define TEN_POWERS(p)                                                                              \
	(p), (p) *10, (p) *100, (p) *1000, (p) *10000, (p) *100000, (p) *1000000, (p) *10000000,       \
		(p) *100000000, (p) *1000000000, (p) *10000000000, (p) *100000000000, (p) *1000000000000
#define POWER_13 ((Int128) 10000000000000)

const Int128 decimal_powers[INT128_DIGITS + 1] = {TEN_POWERS((Int128) 1), TEN_POWERS(POWER_13),
												  TEN_POWERS(POWER_13 *POWER_13)};

/* Writes at least min_digits digits that end at end, and returns their start. */
static char *
write_digits(uint64_t value, int min_digits, char *end)
{
	for (; value != 0 || min_digits > 0; min_digits--, value /= 10)
		*--end = (char) ('0' + value % 10);
	return end;
}

uint32_t
decimal_format(Int128 value, int scale, char out[DECIMAL_TEXT_SIZE])
{
	char digits[DECIMAL_TEXT_SIZE];
	char *end = digits + sizeof digits;
	char *start = end;
	char *next = out;
	UInt128 magnitude = value < 0 ? -(UInt128) value : (UInt128) value;
	size_t whole;

	/* Dividing 128 bits is slow, so it peels off 18 digits at a time. */
	for (; magnitude > UINT64_MAX; magnitude /= decimal_powers[INT64_DIGITS])
		start = write_digits(magnitude % decimal_powers[INT64_DIGITS], INT64_DIGITS, start);
	start = write_digits(magnitude, scale + 1 - (int) (end - start), start);

	whole = end - start - scale;
	if (value < 0)
		*next++ = '-';
	memcpy(next, start, whole);
	next += whole;
	if (scale > 0)
	{
		*next++ = '.';
		memcpy(next, start + whole, scale);
	}
	return next + scale - out;
}

bool
decimal_parse(const StringView *text, Int128 *value, int *scale)
{
	const char *next = string_bytes(text);
	const char *end = next + text->length;
	const char *point = NULL;
	bool negative = next < end && *next == '-';
	Int128 magnitude = 0;

	for (next += negative; next < end; next++)
	{
		if (*next == '.')
			point = next;
		else if (*next < '0' || *next > '9' || magnitude >= decimal_powers[INT128_DIGITS - 1])
			return false;
		else
			magnitude = magnitude * 10 + (*next - '0');
	}
	*value = negative ? -magnitude : magnitude;
	*scale = point ? (int) (end - point - 1) : 0;
	return *scale <= INT128_DIGITS;
}

enum
{
	RANK_MINUS_INFINITY,
	RANK_NEGATIVE,
	RANK_POSITIVE,
	RANK_INFINITY,
	RANK_NAN
};

static int
text_rank(const StringView *text)
{
	switch (text->prefix[0])
	{
		case 'N':
			return RANK_NAN;
		case 'I':
			return RANK_INFINITY;
		case '-':
			return text->prefix[1] == 'I' ? RANK_MINUS_INFINITY : RANK_NEGATIVE;
		default:
			return RANK_POSITIVE;
	}
}

static size_t
whole_length(const StringView *text)
{
	const char *point = memchr(string_bytes(text), '.', text->length);

	return point ? (size_t) (point - string_bytes(text)) : text->length;
}

static bool
has_nonzero_digit(const StringView *text, size_t from)
{
	for (const char *bytes = string_bytes(text); from < text->length; from++)
		if (bytes[from] > '0')
			return true;
	return false;
}

static int
compare_magnitudes(const StringView *a, const StringView *b)
{
	size_t a_whole = whole_length(a);
	size_t b_whole = whole_length(b);
	size_t shared = a->length < b->length ? a->length : b->length;
	int order;

	if (a_whole != b_whole)
		return a_whole < b_whole ? -1 : 1;
	order = memcmp(string_bytes(a), string_bytes(b), shared);
	if (order != 0)
		return order < 0 ? -1 : 1;
	return has_nonzero_digit(a, shared) - has_nonzero_digit(b, shared);
}

int
decimal_text_compare(const StringView *a, const StringView *b)
{
	int rank = text_rank(a);

	if (rank != text_rank(b))
		return rank - text_rank(b);
	return rank == RANK_NEGATIVE ? compare_magnitudes(b, a) : compare_magnitudes(a, b);
}
