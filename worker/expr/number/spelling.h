/*
 * spelling.h
 *		Reads and spells booleans, integers and floats as PostgreSQL does.
 */
#ifndef DRILL_SPELLING_H
#define DRILL_SPELLING_H

#include "base/arena.h"
#include "proto/value.h"

#define SPELLING_SIZE 48

/* The input function of a boolean, integer or float type. */
MUST_CHECK bool spelling_parse(const char *text, uint32_t length, TypeId type, Arena *arena,
							   Cell *out, Error *err);

/* The output function, with floats at their shortest.  Returns the length. */
uint32_t spelling_format(const Cell *value, TypeId type, char out[SPELLING_SIZE]);

static inline bool
spelling_is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool
spelling_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* Moves both ends past white space. */
static inline void
spelling_trim(const char **start, const char **end)
{
	while (*start < *end && spelling_is_space(**start))
		++*start;
	while (*end > *start && spelling_is_space((*end)[-1]))
		--*end;
}

/* Steps over a sign, if there is one.  True if it is a minus. */
static inline bool
spelling_skip_sign(const char **next, const char *end)
{
	return *next < end && (**next == '-' || **next == '+') && *(*next)++ == '-';
}

/* Reads "true", "false" and up to eight digits with no loop.  False for any other spelling. */
static ALWAYS_INLINE bool
spelling_parse_short(const StringView *text, TypeId type, Cell *out)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	uint64_t word;

	memcpy(&word, text->inline_bytes, sizeof word);
	if (text->length - 1 >= sizeof word)
		return false;
	if (type == TYPE_BOOL)
	{
		out->boolean = memcmp(&word, "true\0\0\0", sizeof word) == 0 && text->length == 4;
		return out->boolean || (memcmp(&word, "false\0\0", sizeof word) == 0 && text->length == 5);
	}
	word = (word ^ ones * '0') << (sizeof word - text->length) * 8;
	if ((type != TYPE_INT4 && type != TYPE_INT8) || ((word | (word + ones * 6)) & ones * 0xf0))
		return false;

	/* Neighbours merge into pairs of digits, then fours, then all eight. */
	word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
	word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
	out->int64 = (uint32_t) (word * 10000 + (word >> 32));
	return true;
}

#endif
