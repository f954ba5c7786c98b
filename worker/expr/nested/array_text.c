/*
 * array_text.c
 *		Reads and spells PostgreSQL's array literals, such as {1,NULL,"a b"}.
 */
#include <strings.h>

#include "expr/cast.h"
#include "expr/nested/array_build.h"
#include "expr/nested/cast.h"
#include "expr/number/spelling.h"

#define MOST_QUOTED_BYTES 200

static bool
is_special(char byte)
{
	return byte == '"' || byte == '{' || byte == '}' || byte == ',';
}

static bool
spells_null(const char *text, size_t length)
{
	return length == 4 && strncasecmp(text, "null", length) == 0;
}

typedef struct Literal
{
	const char *next;
	const char *end; /* at the closing brace */
	char *room;		 /* for the next element, without its quotes and backslashes */
} Literal;

static void
skip_space(Literal *literal)
{
	while (literal->next < literal->end && spelling_is_space(*literal->next))
		literal->next++;
}

/* Takes an element and the space around it.  False if it is malformed. */
static bool
take_element(Literal *literal, StringView *out, bool *is_null)
{
	size_t length = 0;
	size_t significant = 0;
	bool has_escape = false;
	bool quoted;

	skip_space(literal);
	quoted = *literal->next == '"';
	literal->next += quoted;
	while (literal->next < literal->end &&
		   (quoted ? *literal->next != '"' : !is_special(*literal->next)))
	{
		bool escaped = *literal->next == '\\';

		literal->next += escaped;
		TRY(literal->next < literal->end);
		has_escape |= escaped;
		literal->room[length++] = *literal->next++;
		if (quoted || escaped || !spelling_is_space(literal->next[-1]))
			significant = length;
	}
	TRY(quoted ? literal->next++ < literal->end : significant > 0);
	skip_space(literal);

	*is_null = !quoted && !has_escape && spells_null(literal->room, significant);
	*out = string_view(literal->room, significant);
	literal->room += significant;
	return true;
}

static bool
malformed(const char *text, uint32_t length, Error *err)
{
	return error_set(err, ERROR_INVALID_TEXT, "malformed array literal: \"%.*s\"",
					 (int) MIN(length, MOST_QUOTED_BYTES), text);
}

static bool
unsupported(const char *what, Error *err)
{
	error_write(err, ERROR_UNSUPPORTED, "cannot read an array with %s", what);
	return error_hint(err, "Declare the column as text, and cast it in the query.");
}

bool
array_parse(const char *text, uint32_t length, DataType type, const Environment *environment,
			Arena *arena, Cell *out, Error *err)
{
	SCOPED(buffer_free) Buffer array = {.memory = arena->memory};
	Literal literal = {text, text + length, NULL};

	spelling_trim(&literal.next, &literal.end);
	if (literal.end - literal.next < 2 || *--literal.end != '}')
		return malformed(text, length, err);
	if (*literal.next == '[')
		return unsupported("explicit bounds", err);
	if (*literal.next++ != '{')
		return malformed(text, length, err);
	skip_space(&literal);
	if (*literal.next == '{')
		return unsupported("several dimensions", err);

	TRY(literal.room = arena_alloc_bytes(arena, length, err));
	for (bool more = literal.next < literal.end; more;)
	{
		StringView spelled;
		bool is_null;
		Cell element;

		if (!take_element(&literal, &spelled, &is_null))
			return malformed(text, length, err);
		more = literal.next < literal.end;
		if (more && *literal.next++ != ',')
			return malformed(text, length, err);
		if (!is_null)
			TRY(cast_parse(string_bytes(&spelled), spelled.length, type_element(type), environment,
						   arena, &element, err));
		TRY(array_append(&array, is_null ? NULL : &element, type_layout(type_element(type)), err));
	}
	return array_finish(&array, arena, &out->string, err);
}

static bool
append_spelled(Buffer *out, const char *text, size_t length, Error *err)
{
	bool quoted = length == 0 || spells_null(text, length);

	for (size_t i = 0; i < length; i++)
		quoted |= is_special(text[i]) || text[i] == '\\' || spelling_is_space(text[i]);
	if (!quoted)
		return buffer_append(out, text, length, err);

	TRY(buffer_reserve(out, out->size + length * 2 + 2, err));
	out->data[out->size++] = '"';
	for (size_t i = 0; i < length; i++)
	{
		if (text[i] == '"' || text[i] == '\\')
			out->data[out->size++] = '\\';
		out->data[out->size++] = text[i];
	}
	out->data[out->size++] = '"';
	return true;
}

bool
array_format(const StringView *array, DataType type, const Environment *environment, Arena *arena,
			 StringView *out, Error *err)
{
	SCOPED(buffer_free) Buffer text = {.memory = arena->memory};
	ArrayCursor cursor = array_cursor(array, type_layout(type_element(type)));
	Cell element;

	TRY(buffer_append(&text, "{", 1, err));
	for (bool is_null; array_cursor_next(&cursor, &element, &is_null);)
	{
		StringView spelled;

		TRY(buffer_append(&text, ",", text.size > 1, err));
		if (is_null)
			TRY(buffer_append(&text, "NULL", 4, err));
		else
			TRY(cast_format(&element, type_element(type), environment, arena, &spelled, err) &&
				append_spelled(&text, string_bytes(&spelled), spelled.length, err));
	}
	return buffer_append(&text, "}", 1, err) && array_finish(&text, arena, out, err);
}
