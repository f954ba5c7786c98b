/*
 * scanner.h
 *		Reads the pieces that the spellings of dates and intervals are made of.
 */
#ifndef DRILL_DATETIME_SCANNER_H
#define DRILL_DATETIME_SCANNER_H

#include <strings.h>

#include "expr/datetime/calendar.h"
#include "expr/text/utf8.h"

typedef struct Scanner
{
	const char *next;
	const char *end;
} Scanner;

typedef enum ParseOutcome
{
	PARSE_OK,
	PARSE_BAD_SYNTAX,
	PARSE_BAD_FIELD,
	PARSE_OUT_OF_RANGE
} ParseOutcome;

/* 0 at the end. */
static inline char
scanner_peek(const Scanner *scanner)
{
	return scanner->next < scanner->end ? *scanner->next : '\0';
}

static inline bool
scanner_accept(Scanner *scanner, char wanted)
{
	bool found = scanner_peek(scanner) == wanted;

	scanner->next += found;
	return found;
}

static inline bool
scanner_at_digit(const Scanner *scanner)
{
	return (unsigned) (scanner_peek(scanner) - '0') < 10;
}

static inline bool
scanner_at_letter(const Scanner *scanner)
{
	return (unsigned) ((scanner_peek(scanner) | 0x20) - 'a') < 26;
}

/* Skips spaces and commas, and returns whether anything follows them. */
static inline bool
scanner_has_more(Scanner *scanner)
{
	for (; scanner->next < scanner->end; scanner->next++)
		if (*scanner->next != ' ' && *scanner->next != ',' &&
			(unsigned) (*scanner->next - '\t') > '\r' - '\t')
			return true;
	return false;
}

/* Returns the number of digits.  A value too large for 64 bits becomes the largest. */
static inline int
scanner_number(Scanner *scanner, int64_t *value)
{
	const char *start = scanner->next;

	for (*value = 0; scanner_at_digit(scanner); scanner->next++)
		if (__builtin_mul_overflow(*value, 10, value) ||
			__builtin_add_overflow(*value, *scanner->next - '0', value))
			*value = INT64_MAX;
	return (int) (scanner->next - start);
}

/* A point and the digits after it, or 0 if there is no point. */
static inline double
scanner_fraction(Scanner *scanner)
{
	double digits = 0;
	double scale = 1;

	if (!scanner_accept(scanner, '.'))
		return 0;

	/* Both stay exact, so the quotient is rounded once, as strtod's result is. */
	for (; scanner_at_digit(scanner); scanner->next++)
		if (scale < 1e15)
		{
			digits = digits * 10 + (*scanner->next - '0');
			scale *= 10;
		}
	return digits / scale;
}

static inline Span
scanner_word(Scanner *scanner)
{
	const char *start = scanner->next;

	while (scanner_at_letter(scanner))
		scanner->next++;
	return (Span){start, (uint32_t) (scanner->next - start)};
}

static inline bool
word_is(Span word, const char *name)
{
	return strlen(name) == word.length && strncasecmp(word.bytes, name, word.length) == 0;
}

ParseOutcome interval_scan(Scanner scanner, IntervalValue *out);

#endif
