/*
 * json_text.h
 *		Reads valid JSON text in place, with jsonb's meaning: of two equal keys
 *		the last counts, and numbers keep all their digits.
 */
#ifndef DRILL_JSON_TEXT_H
#define DRILL_JSON_TEXT_H

#include "vector/vector.h"

/* Exactly one value, with no space around it. */
typedef struct Json
{
	const char *start;
	const char *end;
} Json;

typedef enum JsonKind
{
	JSON_NULL,
	JSON_BOOLEAN,
	JSON_NUMBER,
	JSON_STRING,
	JSON_ARRAY,
	JSON_OBJECT
} JsonKind;

static inline bool
json_is_space(char byte)
{
	return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

static inline bool
json_ends_scalar(char byte)
{
	return byte == ',' || byte == '}' || byte == ']' || byte == '\0' || json_is_space(byte);
}

static inline JsonKind
json_kind(Json json)
{
	switch (*json.start)
	{
		case '"':
			return JSON_STRING;
		case '{':
			return JSON_OBJECT;
		case '[':
			return JSON_ARRAY;
		case 'n':
			return JSON_NULL;
		case 't':
		case 'f':
			return JSON_BOOLEAN;
		default:
			return JSON_NUMBER;
	}
}

/* As jsonb_typeof names it. */
const char *json_kind_name(JsonKind kind);

/* Of a jsonb value, which must outlive the result. */
Json json_of(const StringView *view);

static inline StringView
json_view(Json json)
{
	return string_view(json.start, json.end - json.start);
}

/* Steps through an array or object.  Start it as json_cursor(container). */
typedef Json JsonCursor;

static inline JsonCursor
json_cursor(Json container)
{
	return (JsonCursor){container.start + 1, container.end - 1};
}

/* Gives an array's next element, or an object's next key and value in turn. */
bool json_next(JsonCursor *cursor, Json *out);

/* The text that a string stands for.  It borrows from the string where it can. */
MUST_CHECK bool json_unescape(Json string, Arena *arena, StringView *out, Error *err);

/* A position counts from the end if negative.  out->start is null if there is no such element. */
void json_element(Json array, int64_t position, Json *out);
MUST_CHECK bool json_member(Json object, const char *key, size_t length, Arena *arena, Json *out,
							Error *err);

/* Whether a step of a path can be an array's position. */
bool json_step_is_position(const char *step, int64_t *position);

/* Follows keys and positions as #> does.  json->start becomes null where they lead nowhere. */
MUST_CHECK bool json_follow(Json *json, char *const *steps, size_t count, Arena *arena, Error *err);

#endif
