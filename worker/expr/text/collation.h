/*
 * collation.h
 *		A collation's order, case and classes of characters, from libc or ICU.
 *
 * Everywhere, a null pointer is the C collation, which knows only ASCII letters.
 */
#ifndef DRILL_COLLATION_H
#define DRILL_COLLATION_H

#include <locale.h>

#include "expr/environment.h"

/* Opened once per process, and never closed. */
typedef struct Locale
{
	struct Locale *next;
	char *collate;
	char *ctype;
	char version[32];
	locale_t libc;
	struct UCollator *icu;
	bool is_bytewise;
	bool ctype_is_c;
	bool ascii_case_is_plain; /* false in Turkish, where i and I are not a pair */
} Locale;

struct Collation
{
	const Locale *locale;
	Memory *memory;
};

MUST_CHECK bool collation_open(const Drill__Collation *message, Memory *memory, Collation *out,
							   Error *err);

/* The locale that says what letters there are, or null for ASCII alone. */
static inline const Locale *
collation_letters(const Collation *collation)
{
	return collation && !collation->locale->ctype_is_c ? collation->locale : NULL;
}

#endif
