/*
 * json_text.c
 *		Reads valid JSON text in place.
 *
 * No function reads past a value's end, even if the text is not valid.
 */
#include "expr/nested/json_text.h"

#include <errno.h>
#include <stdlib.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>

#define ERROR_UNTRANSLATABLE "22P05"

const char *
json_kind_name(JsonKind kind)
{
	static const char *const names[] = {"null", "boolean", "number", "string", "array", "object"};

	return names[kind];
}

Json
json_of(const StringView *view)
{
	Json json = {string_bytes(view), string_bytes(view) + view->length};

	while (json.start < json.end && json_is_space(*json.start))
		json.start++;
	while (json.start < json.end && json_is_space(json.end[-1]))
		json.end--;
	return json;
}

static const char *
after_string(const char *next, const char *end)
{
	for (next++; next < end; next += *next == '\\' ? 2 : 1)
		if (*next == '"')
			return next + 1;
	return end;
}

static const char *
after_value(const char *next, const char *end)
{
	int depth = 0;

	if (*next != '"' && *next != '{' && *next != '[')
	{
		while (++next < end && !json_ends_scalar(*next))
			;
		return next;
	}
	do
	{
		/* Square and curly brackets differ in one bit. */
		depth += ((*next | 0x20) == '{') - ((*next | 0x20) == '}');
		next = *next == '"' ? after_string(next, end) : next + 1;
	} while (depth > 0 && next < end);
	return next;
}

bool
json_next(JsonCursor *cursor, Json *out)
{
	const char *next = cursor->start;

	while (next < cursor->end && (*next == ',' || *next == ':' || json_is_space(*next)))
		next++;
	if (next >= cursor->end)
		return false;
	*out = (Json){next, after_value(next, cursor->end)};
	cursor->start = out->end;
	return true;
}

/* Reads "\uXXXX" if that is next, and else gives -1. */
static int32_t
take_code_unit(const char **next, const char *end)
{
	char digits[5] = "";

	if (end - *next < 6 || (*next)[0] != '\\' || (*next)[1] != 'u')
		return -1;
	memcpy(digits, *next + 2, 4);
	*next += 6;
	return (int32_t) strtol(digits, NULL, 16);
}

static bool
take_code_point(const char **next, const char *end, int32_t *out, Error *err)
{
	int32_t low;

	*out = take_code_unit(next, end);
	if (*out == 0)
	{
		error_write(err, ERROR_UNTRANSLATABLE, "unsupported Unicode escape sequence");
		return error_detail(err, "\\u0000 cannot be converted to text.");
	}
	if (*out > 0 && !U16_IS_SURROGATE(*out))
		return true;
	if (!U16_IS_LEAD(*out) || (low = take_code_unit(next, end), !U16_IS_TRAIL(low)))
	{
		error_write(err, ERROR_INVALID_TEXT, "invalid input syntax for type json");
		return error_detail(err, "A Unicode surrogate is not part of a pair.");
	}
	*out = U16_GET_SUPPLEMENTARY(*out, low);
	return true;
}

static char
escaped_byte(char letter)
{
	static const char letters[] = "bfnrt";
	const char *found = memchr(letters, letter, sizeof letters - 1);

	return (char) (found ? "\b\f\n\r\t"[found - letters] : letter);
}

bool
json_unescape(Json string, Arena *arena, StringView *out, Error *err)
{
	const char *next = string.start + 1;
	const char *end = MAX(next, string.end - 1);
	const char *escape = memchr(next, '\\', end - next);
	size_t length = 0;
	char *text;

	if (!escape)
	{
		*out = string_view(next, end - next);
		return true;
	}
	TRY(text = arena_alloc_bytes(arena, end - next, err));
	while (next < end)
	{
		int32_t code_point;

		if (*next != '\\')
			text[length++] = *next++;
		else if (next[1] != 'u')
		{
			text[length++] = escaped_byte(next[1]);
			next += 2;
		}
		else
		{
			TRY(take_code_point(&next, end, &code_point, err));
			U8_APPEND_UNSAFE(text, length, code_point);
		}
	}
	*out = string_view(text, length);
	return true;
}

void
json_element(Json array, int64_t position, Json *out)
{
	JsonCursor cursor = json_cursor(array);

	if (position < 0)
		for (JsonCursor counter = cursor; json_next(&counter, out);)
			position++;
	for (; position >= 0 && json_next(&cursor, out); position--)
		if (position == 0)
			return;
	out->start = NULL;
}

bool
json_member(Json object, const char *key, size_t length, Arena *arena, Json *out, Error *err)
{
	JsonCursor cursor = json_cursor(object);
	Json name;
	Json value;

	out->start = NULL;
	while (json_next(&cursor, &name) && json_next(&cursor, &value))
	{
		StringView text;

		if ((size_t) (name.end - name.start) < length + 2)
			continue;
		TRY(json_unescape(name, arena, &text, err));
		if (text.length == length && memcmp(string_bytes(&text), key, length) == 0)
			*out = value;
	}
	return true;
}

bool
json_step_is_position(const char *step, int64_t *position)
{
	char *end;

	errno = 0;
	*position = strtol(step, &end, 10);
	return end != step && *end == '\0' && errno == 0;
}

bool
json_follow(Json *json, char *const *steps, size_t count, Arena *arena, Error *err)
{
	int64_t position;

	for (size_t i = 0; i < count && json->start; i++)
	{
		if (json_kind(*json) == JSON_OBJECT)
			TRY(json_member(*json, steps[i], strlen(steps[i]), arena, json, err));
		else if (json_kind(*json) == JSON_ARRAY && json_step_is_position(steps[i], &position))
			json_element(*json, position, json);
		else
			json->start = NULL;
	}
	return true;
}
