/*
 * json_text.c
 *		Reads valid JSON text in place.
 *
 * No function reads past a value's end, even if the text is not valid.
 */
#include "expr/nested/json_text.h"

#include <emmintrin.h>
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

#define BLOCK_BYTES ((ptrdiff_t) sizeof(__m128i))

/* For a block of text, a bit for each byte of these kinds. */
typedef struct Marks
{
	uint32_t quotes;
	uint32_t escapes;
	uint32_t brackets;
} Marks;

static ALWAYS_INLINE uint32_t
bytes_equal(__m128i block, char byte)
{
	return _mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_set1_epi8(byte)));
}

/* Near the end it loads the text's last block, so there must be one. */
static ALWAYS_INLINE Marks
marks_at(const char *next, const char *end)
{
	const char *start = MIN(next, end - BLOCK_BYTES);
	__m128i block = _mm_loadu_si128((const __m128i *) start);

	/* Square and curly brackets differ in one bit. */
	__m128i curly = _mm_or_si128(block, _mm_set1_epi8(0x20));

	return (Marks){bytes_equal(block, '"') >> (next - start),
				   bytes_equal(block, '\\') >> (next - start),
				   (bytes_equal(curly, '{') | bytes_equal(curly, '}')) >> (next - start)};
}

/* Here and below, bytes from first on can be read. */
static ALWAYS_INLINE const char *
next_quote_or_escape(const char *first, const char *next, const char *end)
{
	for (; end - first >= BLOCK_BYTES && next < end; next += BLOCK_BYTES)
	{
		Marks marks = marks_at(next, end);

		if (marks.quotes | marks.escapes)
			return next + __builtin_ctz(marks.quotes | marks.escapes);
	}
	while (next < end && *next != '"' && *next != '\\')
		next++;
	return next;
}

static ALWAYS_INLINE const char *
after_string(const char *first, const char *next, const char *end, bool *has_escape)
{
	for (next++; (next = next_quote_or_escape(first, next, end)) < end; next += 2)
	{
		if (*next == '"')
			return next + 1;
		*has_escape = true;
	}
	return end;
}

/* With no escape, a byte is in a string if an odd number of quotes precede it.  Null at an escape. */
static const char *
after_plain_container(const char *next, const char *end)
{
	uint32_t in_string = 0;
	int depth = 0;

	for (; next < end; next += BLOCK_BYTES)
	{
		Marks marks = marks_at(next, end);

		if (marks.escapes)
			return NULL;
		in_string = (in_string >> (BLOCK_BYTES - 1) & 1) ^ marks.quotes;
		in_string ^= in_string << 1;
		in_string ^= in_string << 2;
		in_string ^= in_string << 4;
		in_string ^= in_string << 8;
		for (uint32_t left = marks.brackets & ~in_string; left; left &= left - 1)
		{
			const char *bracket = next + __builtin_ctz(left);

			depth += (*bracket | 0x20) == '{' ? 1 : -1;
			if (depth == 0)
				return bracket + 1;
		}
	}
	return end;
}

static const char *
after_container(const char *first, const char *next, const char *end)
{
	const char *after = end - first >= BLOCK_BYTES ? after_plain_container(next, end) : NULL;
	bool has_escape;
	int depth = 0;

	if (after)
		return after;
	do
	{
		depth += ((*next | 0x20) == '{') - ((*next | 0x20) == '}');
		next = *next == '"' ? after_string(first, next, end, &has_escape) : next + 1;
	} while (depth > 0 && next < end);
	return next;
}

/* has_escape is meaningful for a string. */
static ALWAYS_INLINE bool
take_value(const char *first, JsonCursor *cursor, Json *out, bool *has_escape)
{
	const char *next = cursor->start;
	const char *end = cursor->end;

	while (next < end && (*next == ',' || *next == ':' || (unsigned char) *next <= ' '))
		next++;
	if (next >= end)
		return false;
	*has_escape = false;
	out->start = next;
	if (*next == '"')
		next = after_string(first, next, end, has_escape);
	else if ((*next | 0x20) == '{')
		next = after_container(first, next, end);
	else
		while (++next < end && !json_ends_scalar(*next))
			;
	out->end = cursor->start = next;
	return true;
}

bool
json_next(JsonCursor *cursor, Json *out)
{
	bool has_escape;

	return take_value(cursor->start, cursor, out, &has_escape);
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
	bool has_escape;

	out->start = NULL;
	while (take_value(object.start, &cursor, &name, &has_escape))
	{
		StringView unescaped;
		const char *text = name.start + 1;
		size_t text_length = name.end - name.start - 2;

		if (has_escape)
		{
			TRY(json_unescape(name, arena, &unescaped, err));
			text = string_bytes(&unescaped);
			text_length = unescaped.length;
		}
		if (take_value(object.start, &cursor, &value, &has_escape) && text_length == length &&
			memcmp(text, key, length) == 0)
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
