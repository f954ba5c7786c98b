/*
 * literal.c
 *		Respells the rarer ways of writing a number as plain decimals.
 *
 * Only text that has failed to parse comes here, so common numbers pay nothing.
 */
#include "expr/number/literal.h"

#include <ctype.h>

#include "expr/number/errors.h"
#include "expr/number/numeric_big.h"
#include "expr/number/spelling.h"

/* So many digits in any base are more than a numeric holds. */
#define MOST_DIGITS (4 * NUMERIC_MOST_WHOLE_DIGITS)

static int
base_of(const char *next, const char *end)
{
	if (end - next < 2 || next[0] != '0')
		return 10;
	switch (tolower((unsigned char) next[1]))
	{
		case 'x':
			return 16;
		case 'o':
			return 8;
		case 'b':
			return 2;
		default:
			return 10;
	}
}

static bool
digit_at(const char *at, const char *end, int base)
{
	return at < end &&
		   (base == 16 ? isxdigit((unsigned char) *at) : *at >= '0' && *at < '0' + base);
}

static char *
without_underscores(const char *start, const char *end, char *out)
{
	for (const char *at = start; at < end; at++)
		if (*at != '_' || at == start || !spelling_is_digit(at[-1]) || !digit_at(at + 1, end, 10))
			*out++ = *at;
	return out;
}

static char *
without_exponent_space(const char *start, const char *end, char *out)
{
	const char *first = out;

	for (const char *at = start; at < end; at++)
		if (!spelling_is_space(*at) || out == first || tolower((unsigned char) out[-1]) != 'e')
			*out++ = *at;
	return out;
}

/* Writes the value of the digits after a prefix.  Nonsense after them is kept as one letter. */
static char *
as_decimal(const char *next, const char *end, int base, char *out)
{
	BIG_INTEGER(value);
	bool has_digit = false;
	size_t count = 0;

	for (; digit_at(next + (next < end && *next == '_'), end, base); next++)
	{
		has_digit = true;
		if (*next != '_' && (count > 0 || *next != '0') && count < MOST_DIGITS)
			out[count++] = *next;
	}
	out[count] = '\0';
	if (count > 0)
		mpz_set_str(value, out, base);
	out += strlen(mpz_get_str(out, 10, value));
	if (!has_digit || next < end)
		*out++ = 'x';
	return out;
}

bool
literal_respell(const char *text, uint32_t length, const Environment *environment, Arena *arena,
				StringView *out, Error *err)
{
	const char *next = text;
	const char *end = text + length;
	const char *digits;
	char *start;
	char *stop;
	int base;

	/* A hexadecimal digit is worth less than two decimal ones. */
	TRY(start = arena_alloc_bytes(arena, (size_t) length + MIN(length, MOST_DIGITS) + 4, err));
	spelling_trim(&next, &end);
	digits = next;
	spelling_skip_sign(&digits, end);
	base = base_of(digits, end);

	if (!environment_has(environment, DRILL__BEHAVIOR__NUMBER_LITERALS))
		stop = without_exponent_space(next, end, start);
	else if (base == 10)
		stop = without_underscores(next, end, start);
	else
		stop = as_decimal(digits + 2, end, base, mempcpy(start, next, digits - next));
	*out = string_view(start, (uint32_t) (stop - start));
	return true;
}
