/*
 * time_pattern.h
 *		Reads a to_char pattern for timestamps.
 *
 * The translator ships only patterns that this reads in full.  Localized
 * names, Roman months and zone abbreviations are left to PostgreSQL.
 */
#ifndef DRILL_TIME_PATTERN_H
#define DRILL_TIME_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum PatternKind
{
	PATTERN_BYTE,

	/* Numbers. */
	PATTERN_YEAR,
	PATTERN_ISO_YEAR,
	PATTERN_CENTURY,
	PATTERN_QUARTER,
	PATTERN_MONTH,
	PATTERN_WEEK,
	PATTERN_ISO_WEEK,
	PATTERN_WEEK_OF_MONTH,
	PATTERN_JULIAN,
	PATTERN_DAY_OF_YEAR,
	PATTERN_ISO_DAY_OF_YEAR,
	PATTERN_DAY,
	PATTERN_WEEKDAY,
	PATTERN_ISO_WEEKDAY,
	PATTERN_HOUR_24,
	PATTERN_HOUR_12,
	PATTERN_MINUTE,
	PATTERN_SECOND,
	PATTERN_SECOND_OF_DAY,
	PATTERN_FRACTION,

	/* Words, in the case of their keyword. */
	PATTERN_MONTH_NAME,
	PATTERN_WEEKDAY_NAME,
	PATTERN_MERIDIEM,
	PATTERN_ERA,

	PATTERN_OFFSET,
	PATTERN_OFFSET_HOURS,
	PATTERN_OFFSET_MINUTES,
	PATTERN_UNSUPPORTED
} PatternKind;

typedef enum LetterCase
{
	LETTERS_UPPER,
	LETTERS_LOWER,
	LETTERS_CAPITALIZED
} LetterCase;

typedef struct PatternItem
{
	uint8_t kind;  /* a PatternKind */
	uint8_t width; /* in digits or letters; for PATTERN_BYTE, the byte */
	uint8_t letters;
	bool is_unpadded; /* FM */
	char ordinal;	  /* T for TH, t for th, or 0 */
} PatternItem;

/* items has room for one per byte of the pattern.  False if a keyword is not supported. */
bool time_pattern_read(const char *pattern, size_t length, PatternItem *items, size_t *count);

#endif
