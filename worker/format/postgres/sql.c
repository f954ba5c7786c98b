/*
 * sql.c
 *		Puts SQL for the source together.
 */
#include "format/postgres/sql.h"
#include "base/print.h"

#include <stdio.h>
#include <string.h>

char *
sql_join(Arena *arena, const char *const *parts, size_t count, const char *separator)
{
	size_t size = 1;
	char *text;
	char *end;

	for (size_t i = 0; i < count; i++)
		size += strlen(separator) + strlen(parts[i]);
	text = end = arena_take(arena, size);
	*end = '\0';
	for (size_t i = 0; i < count; i++)
		end = stpcpy(stpcpy(end, i > 0 ? separator : ""), parts[i]);
	return text;
}

static char *
quote(Arena *arena, const char *bytes, size_t length, char mark)
{
	char *text = arena_take(arena, 2 * length + 3);
	char *end = text;

	*end++ = mark;
	for (size_t i = 0; i < length; i++)
	{
		if (bytes[i] == mark)
			*end++ = mark;
		*end++ = bytes[i];
	}
	*end++ = mark;
	*end = '\0';
	return text;
}

char *
sql_identifier(Arena *arena, const char *name)
{
	return quote(arena, name, strlen(name), '"');
}

char *
sql_qualified(Arena *arena, const Drill__RemoteName *name)
{
	return arena_printf(arena, "%s.%s", sql_identifier(arena, name->schema),
						sql_identifier(arena, name->name));
}

char *
sql_bytes_literal(Arena *arena, const char *bytes, size_t length)
{
	return quote(arena, bytes, length, '\'');
}

char *
sql_literal(Arena *arena, const char *text)
{
	return sql_bytes_literal(arena, text, strlen(text));
}

char *
sql_bytea_literal(Arena *arena, const char *text)
{
	size_t length = strlen(text);
	char *digits = arena_take(arena, 2 * length + 1);

	*digits = '\0';
	for (size_t i = 0; i < length; i++)
		snprintf(digits + 2 * i, 3, "%02x", (unsigned char) text[i]);
	return arena_printf(arena, "'\\x%s'::bytea", digits);
}

bool
sql_is_ascii(const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if ((unsigned char) bytes[i] >= 0x80)
			return false;
	return true;
}
