/*
 * time_pattern.c
 *		Cuts a to_char pattern into keywords and plain bytes, where PostgreSQL does.
 */
#include "proto/time_pattern.h"

#include <string.h>

typedef struct Keyword
{
	const char *name;
	PatternKind kind;
	int width;
} Keyword;

/* Each comes before any that is a prefix of it. */
static const Keyword keywords[] = {
	{"A.D.", PATTERN_ERA, 4},
	{"A.M.", PATTERN_MERIDIEM, 4},
	{"AD", PATTERN_ERA, 2},
	{"AM", PATTERN_MERIDIEM, 2},
	{"B.C.", PATTERN_ERA, 4},
	{"BC", PATTERN_ERA, 2},
	{"CC", PATTERN_CENTURY, 2},
	{"DAY", PATTERN_WEEKDAY_NAME, 9},
	{"DDD", PATTERN_DAY_OF_YEAR, 3},
	{"DD", PATTERN_DAY, 2},
	{"DY", PATTERN_WEEKDAY_NAME, 3},
	{"D", PATTERN_WEEKDAY, 1},
	{"FF1", PATTERN_FRACTION, 1},
	{"FF2", PATTERN_FRACTION, 2},
	{"FF3", PATTERN_FRACTION, 3},
	{"FF4", PATTERN_FRACTION, 4},
	{"FF5", PATTERN_FRACTION, 5},
	{"FF6", PATTERN_FRACTION, 6},
	{"FX", PATTERN_UNSUPPORTED, 0},
	{"HH24", PATTERN_HOUR_24, 2},
	{"HH12", PATTERN_HOUR_12, 2},
	{"HH", PATTERN_HOUR_12, 2},
	{"IDDD", PATTERN_ISO_DAY_OF_YEAR, 3},
	{"ID", PATTERN_ISO_WEEKDAY, 1},
	{"IW", PATTERN_ISO_WEEK, 2},
	{"IYYY", PATTERN_ISO_YEAR, 4},
	{"IYY", PATTERN_ISO_YEAR, 3},
	{"IY", PATTERN_ISO_YEAR, 2},
	{"I", PATTERN_ISO_YEAR, 1},
	{"J", PATTERN_JULIAN, 1},
	{"MI", PATTERN_MINUTE, 2},
	{"MM", PATTERN_MONTH, 2},
	{"MONTH", PATTERN_MONTH_NAME, 9},
	{"MON", PATTERN_MONTH_NAME, 3},
	{"MS", PATTERN_FRACTION, 3},
	{"OF", PATTERN_OFFSET, 2},
	{"P.M.", PATTERN_MERIDIEM, 4},
	{"PM", PATTERN_MERIDIEM, 2},
	{"Q", PATTERN_QUARTER, 1},
	{"RM", PATTERN_UNSUPPORTED, 0},
	{"SSSSS", PATTERN_SECOND_OF_DAY, 1},
	{"SSSS", PATTERN_SECOND_OF_DAY, 1},
	{"SS", PATTERN_SECOND, 2},
	{"TM", PATTERN_UNSUPPORTED, 0},
	{"TZH", PATTERN_OFFSET_HOURS, 2},
	{"TZM", PATTERN_OFFSET_MINUTES, 2},
	{"TZ", PATTERN_UNSUPPORTED, 0},
	{"US", PATTERN_FRACTION, 6},
	{"WW", PATTERN_WEEK, 2},
	{"W", PATTERN_WEEK_OF_MONTH, 1},
	{"Y,YYY", PATTERN_UNSUPPORTED, 0},
	{"YYYY", PATTERN_YEAR, 4},
	{"YYY", PATTERN_YEAR, 3},
	{"YY", PATTERN_YEAR, 2},
	{"Y", PATTERN_YEAR, 1},
};

typedef struct Reader
{
	const char *next;
	const char *end;
} Reader;

static bool
accept(Reader *reader, const char *word, LetterCase letters)
{
	size_t length = strlen(word);

	if ((size_t) (reader->end - reader->next) < length)
		return false;
	for (size_t i = 0; i < length; i++)
	{
		bool is_lower = letters == LETTERS_LOWER || (letters == LETTERS_CAPITALIZED && i > 0);

		/* Digits, points and commas have this bit set already. */
		if (reader->next[i] != (word[i] | (is_lower ? 0x20 : 0)))
			return false;
	}
	reader->next += length;
	return true;
}

static bool
accept_keyword(Reader *reader, PatternItem *item)
{
	for (size_t i = 0; i < sizeof keywords / sizeof keywords[0]; i++)
	{
		PatternKind kind = keywords[i].kind;
		bool is_name = kind == PATTERN_MONTH_NAME || kind == PATTERN_WEEKDAY_NAME;
		LetterCase last = is_name ? LETTERS_CAPITALIZED : LETTERS_LOWER;

		for (LetterCase letters = LETTERS_UPPER; letters <= last; letters++)
			if (accept(reader, keywords[i].name, letters))
			{
				*item = (PatternItem){.kind = kind, .width = keywords[i].width, .letters = letters};
				return true;
			}
	}
	return false;
}

static void
accept_suffix(Reader *reader, PatternItem *item)
{
	if (accept(reader, "TH", LETTERS_UPPER))
		item->ordinal = 'T';
	else if (accept(reader, "TH", LETTERS_LOWER))
		item->ordinal = 't';
	else
		accept(reader, "SP", LETTERS_UPPER);
}

static PatternItem
take_byte(Reader *reader)
{
	return (PatternItem){.kind = PATTERN_BYTE, .width = (uint8_t) *reader->next++};
}

static PatternItem *
read_quoted(Reader *reader, PatternItem *out)
{
	while (reader->next < reader->end && !accept(reader, "\"", LETTERS_UPPER))
	{
		reader->next += *reader->next == '\\' && reader->next + 1 < reader->end;
		*out++ = take_byte(reader);
	}
	return out;
}

bool
time_pattern_read(const char *pattern, size_t length, PatternItem *items, size_t *count)
{
	Reader reader = {pattern, pattern + length};
	PatternItem *out = items;

	while (reader.next < reader.end)
	{
		bool is_unpadded =
			accept(&reader, "FM", LETTERS_UPPER) || accept(&reader, "FM", LETTERS_LOWER);

		if (accept_keyword(&reader, out))
		{
			if (out->kind == PATTERN_UNSUPPORTED)
				return false;
			out->is_unpadded = is_unpadded;
			accept_suffix(&reader, out++);
		}
		else if (accept(&reader, "\"", LETTERS_UPPER))
			out = read_quoted(&reader, out);
		else if (accept(&reader, "\\\"", LETTERS_UPPER))
			*out++ = (PatternItem){.kind = PATTERN_BYTE, .width = '"'};
		else if (reader.next < reader.end)
			*out++ = take_byte(&reader);
	}
	*count = out - items;
	return true;
}
