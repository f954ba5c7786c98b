/*
 * json_print.c
 *		Spells JSON as PostgreSQL spells a jsonb.
 */
#include "expr/nested/json_print.h"

#include <stdio.h>
#include <stdlib.h>

#include "expr/nested/json_syntax.h"
#include "expr/number/numeric.h"

/* Of equal keys, the one that came last sorts first. */
static int
compare_members(const void *first, const void *second)
{
	const JsonMember *a = first;
	const JsonMember *b = second;
	int order = (a->key.length > b->key.length) - (a->key.length < b->key.length);

	if (order == 0)
		order = string_compare(&a->key, &b->key);
	return order != 0 ? order
					  : (a->value.start < b->value.start) - (a->value.start > b->value.start);
}

bool
json_members(Json object, Arena *arena, JsonMember **members, size_t *count, Error *err)
{
	JsonCursor cursor = json_cursor(object);
	size_t capacity = 0;
	size_t found = 0;
	JsonMember *list = NULL;
	Json key;
	Json value;

	for (; json_next(&cursor, &key) && json_next(&cursor, &value); found++)
	{
		if (found == capacity)
		{
			JsonMember *larger;

			capacity = capacity * 2 + 8;
			TRY(larger = arena_alloc(arena, sizeof *list * capacity, err));
			list = found > 0 ? memcpy(larger, list, sizeof *list * found) : larger;
		}
		list[found].value = value;
		TRY(json_unescape(key, arena, &list[found].key, err));
	}
	if (found > 1)
		qsort(list, found, sizeof *list, compare_members);

	*members = list;
	*count = 0;
	for (size_t i = 0; i < found; i++)
		if (*count == 0 || !string_equal(&list[i].key, &list[*count - 1].key))
			list[(*count)++] = list[i];
	return true;
}

bool
json_quote(const char *text, size_t length, Buffer *out, Error *err)
{
	static const char special[] = "\"\\\b\f\n\r\t";
	size_t plain = 0;

	TRY(buffer_append(out, "\"", 1, err));
	for (size_t i = 0; i < length; i++)
	{
		const char *found;
		char escape[8];

		if ((unsigned char) text[i] >= ' ' && text[i] != '"' && text[i] != '\\')
			continue;
		found = memchr(special, text[i], sizeof special - 1);
		if (found)
			snprintf(escape, sizeof escape, "\\%c", "\"\\bfnrt"[found - special]);
		else
			snprintf(escape, sizeof escape, "\\u%04x", (unsigned char) text[i]);
		TRY(buffer_append(out, text + plain, i - plain, err));
		TRY(buffer_append(out, escape, strlen(escape), err));
		plain = i + 1;
	}
	return buffer_append(out, text + plain, length - plain, err) &&
		   buffer_append(out, "\"", 1, err);
}

/* Only an exponent or a negative zero makes numeric's spelling differ from JSON's. */
static bool
print_number(Json number, Arena *arena, StringView *out, Error *err)
{
	bool is_plain = number.start[0] != '-' || number.start[1] != '0';
	Numeric value;

	for (const char *next = number.start; next < number.end; next++)
		is_plain &= (*next | 0x20) != 'e';
	*out = json_view(number);
	return is_plain || (numeric_parse(number.start, out->length, arena, &value, err) &&
						numeric_to_text(&value, arena, out, err));
}

static bool print_value(Json json, int depth, Arena *arena, Buffer *out, Error *err);

static bool
print_array(Json array, int depth, Arena *arena, Buffer *out, Error *err)
{
	JsonCursor cursor = json_cursor(array);
	Json element;

	TRY(buffer_append(out, "[", 1, err));
	for (size_t i = 0; json_next(&cursor, &element); i++)
	{
		TRY(buffer_append(out, ", ", i > 0 ? 2 : 0, err));
		TRY(print_value(element, depth + 1, arena, out, err));
	}
	return buffer_append(out, "]", 1, err);
}

static bool
print_object(Json object, int depth, Arena *arena, Buffer *out, Error *err)
{
	JsonMember *members;
	size_t count;

	TRY(json_members(object, arena, &members, &count, err));
	TRY(buffer_append(out, "{", 1, err));
	for (size_t i = 0; i < count; i++)
	{
		TRY(buffer_append(out, ", ", i > 0 ? 2 : 0, err));
		TRY(json_quote(string_bytes(&members[i].key), members[i].key.length, out, err));
		TRY(buffer_append(out, ": ", 2, err));
		TRY(print_value(members[i].value, depth + 1, arena, out, err));
	}
	return buffer_append(out, "}", 1, err);
}

static bool
print_value(Json json, int depth, Arena *arena, Buffer *out, Error *err)
{
	StringView text;

	if (depth > JSON_MOST_DEPTH)
		return json_too_deep(err);
	if (json_kind(json) == JSON_ARRAY)
		return print_array(json, depth, arena, out, err);
	if (json_kind(json) == JSON_OBJECT)
		return print_object(json, depth, arena, out, err);
	TRY(json_as_text(json, arena, &text, err));
	if (json_kind(json) == JSON_STRING)
		return json_quote(string_bytes(&text), text.length, out, err);
	return buffer_append(out, string_bytes(&text), text.length, err);
}

bool
json_print(Json json, Arena *arena, StringView *out, Error *err)
{
	SCOPED(buffer_free) Buffer text = {.memory = arena->memory};

	TRY(buffer_reserve(&text, (json.end - json.start) * 3 / 2, err));
	TRY(print_value(json, 0, arena, &text, err));
	if (text.size > STRING_MOST_BYTES)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "a JSON value is too long to be text");
	*out = string_view(text.data, text.size);
	return string_keep(out, arena, err);
}

bool
json_as_text(Json json, Arena *arena, StringView *out, Error *err)
{
	switch (json_kind(json))
	{
		case JSON_STRING:
			return json_unescape(json, arena, out, err);
		case JSON_NUMBER:
			return print_number(json, arena, out, err);
		case JSON_ARRAY:
		case JSON_OBJECT:
			return json_print(json, arena, out, err);
		default:
			*out = json_view(json);
			return true;
	}
}
