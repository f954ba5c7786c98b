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

#define EIGHT_DIGITS 100000000
#define ZERO_CHARACTERS UINT64_C(0x3030303030303030)

/* Splits a value below 10^8 into halves, quarters and digits, all lanes of a word at once. */
static inline void
write_eight_digits(uint64_t value, char *out)
{
	uint64_t halves = value / 10000 | value % 10000 << 32;
	uint64_t hundreds = halves * 10486 >> 20 & UINT64_C(0x7f0000007f);
	uint64_t pairs = hundreds | (halves - hundreds * 100) << 16;
	uint64_t tens = pairs * 103 >> 10 & UINT64_C(0x000f000f000f000f);
	uint64_t digits = tens | (pairs - tens * 10) << 8 | ZERO_CHARACTERS;

	memcpy(out, &digits, sizeof digits);
}

/* Writes the digits so that they end at end, with up to seven zeros before them. */
static void
write_digits(UInt128 magnitude, char *end)
{
	uint64_t rest;

	/* Dividing 128 bits is slow, so it peels off 16 digits at a time. */
	for (; magnitude > UINT64_MAX; end -= 16)
	{
		UInt128 high = magnitude / decimal_powers[16];

		rest = (uint64_t) (magnitude - high * decimal_powers[16]);
		write_eight_digits(rest % EIGHT_DIGITS, end - 8);
		write_eight_digits(rest / EIGHT_DIGITS, end - 16);
		magnitude = high;
	}
	for (rest = (uint64_t) magnitude; rest != 0; rest /= EIGHT_DIGITS, end -= 8)
		write_eight_digits(rest % EIGHT_DIGITS, end - 8);
}

uint32_t
decimal_format(Int128 value, int scale, char out[DECIMAL_TEXT_SIZE])
{
	char digits[INT128_DIGITS + 2];
	char *end = digits + sizeof digits;
	UInt128 magnitude = value < 0 ? -(UInt128) value : (UInt128) value;
	int count = decimal_digit_count(magnitude);
	size_t whole = count > scale ? count - scale : 1;
	char *next = out + (value < 0);

	memset(digits, '0', sizeof digits);
	write_digits(magnitude, end);
	out[0] = '-';
	memcpy(next, end - scale - whole, whole);
	next += whole;
	if (scale > 0)
	{
		*next++ = '.';
		memcpy(next, end - scale, scale);
	}
	return next + scale - out;
}

/* Appends the digits from next on, and returns their end, which is early if there are too many. */
static inline const char *
read_digits(const char *next, const char *end, Int128 *magnitude)
{
	while (next < end)
	{
		const char *start = next;
		uint64_t part = 0;

		for (; next < end && next - start < INT64_DIGITS && (uint8_t) (*next - '0') <= 9; next++)
			part = part * 10 + (*next - '0');
		if (next == start || *magnitude >= decimal_powers[INT128_DIGITS - (next - start)])
			return start;
		*magnitude = *magnitude * decimal_powers[next - start] + part;
	}
	return next;
}

bool
decimal_parse(const StringView *text, Int128 *value, int *scale)
{
	const char *next = string_bytes(text);
	const char *end = next + text->length;
	bool negative = next < end && *next == '-';
	Int128 magnitude = 0;

	next = read_digits(next + negative, end, &magnitude);
	*scale = 0;
	if (next < end && *next == '.')
	{
		*scale = (int) (end - next - 1);
		next = read_digits(next + 1, end, &magnitude);
	}
	*value = negative ? -magnitude : magnitude;
	return next == end && *scale <= INT128_DIGITS;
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
