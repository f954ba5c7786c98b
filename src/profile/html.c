/*
 * html.c
 *		Writes text and figures into a profile's page.
 */
#include "postgres.h"

#include <limits.h>

#include "mb/pg_wchar.h"

#include "profile/html.h"

#define REPLACEMENT_CHARACTER 0xfffd

/* Moves past one character.  A SQL_ASCII database may hold bytes that are none. */
static pg_wchar
next_character(const char **at, const char *end)
{
	const char *start = *at;
	int length = pg_encoding_verifymbchar(PG_UTF8, start, (int) (end - start));

	*at += Max(length, 1);
	return length > 0 ? utf8_to_unicode((const unsigned char *) start) : REPLACEMENT_CHARACTER;
}

char *
html_short_text(const char *text, int characters)
{
	const char *at = GetDatabaseEncoding() == PG_SQL_ASCII
						 ? text
						 : pg_server_to_any(text, (int) strlen(text), PG_UTF8);
	const char *end = at + strlen(at);
	StringInfoData out;

	initStringInfo(&out);
	for (; at < end && characters > 0; characters--)
	{
		pg_wchar character = next_character(&at, end);

		if (character == '\n' ||
			(character >= ' ' && character <= '~' && !strchr("<>&\"'\\", (int) character)))
			appendStringInfoChar(&out, (char) character);
		else
			appendStringInfo(&out, "&#%u;", character);
	}
	if (at < end)
		appendStringInfoString(&out, "&hellip;");
	return out.data;
}

char *
html_text(const char *text)
{
	return html_short_text(text, INT_MAX);
}

/* The last unit is followed by a null pointer. */
static char *
in_units(double value, double factor, const char *const *units)
{
	bool is_whole = true;

	for (; value >= 999.5 && units[1]; units++, is_whole = false)
		value /= factor;
	return psprintf("%.*f%s",
					is_whole || value >= 99.95 ? 0
					: value >= 9.995		   ? 1
											   : 2,
					value, *units);
}

char *
html_count(double count)
{
	return in_units(count, 1000, (const char *[]){"", "k", "M", "G", "T", NULL});
}

char *
html_bytes(double bytes)
{
	return in_units(bytes, 1024, (const char *[]){" B", " kB", " MB", " GB", " TB", NULL});
}

char *
html_duration(double nanoseconds)
{
	return in_units(nanoseconds / 1000, 1000, (const char *[]){" &micro;s", " ms", " s", NULL});
}
