/*
 * regex_class.h
 *		The classes of characters whose members depend on the collation.
 *
 * Workers get regular expressions in PCRE2's syntax, but with PostgreSQL's
 * meaning for [:name:] and [:^name:] inside brackets, which they spell out.
 * Square brackets occur nowhere else: as characters, they are written in hex.
 */
#ifndef DRILL_REGEX_CLASS_H
#define DRILL_REGEX_CLASS_H

#include <locale.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum RegexClass
{
	CLASS_ALNUM,
	CLASS_ALPHA,
	CLASS_DIGIT,
	CLASS_GRAPH,
	CLASS_LOWER,
	CLASS_PRINT,
	CLASS_PUNCT,
	CLASS_SPACE,
	CLASS_UPPER,
	CLASS_WORD,
	CLASS_COUNT
} RegexClass;

const char *regex_class_name(RegexClass class);

/* CLASS_COUNT if there is none. */
RegexClass regex_class_named(const char *name, size_t length);

/* By ICU, by a locale of libc, or with neither, as the C collation has it. */
bool regex_class_holds(RegexClass class, uint32_t code, bool icu, locale_t libc);

#endif
