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

#endif
