/*
 * json_print.h
 *		Spells JSON as PostgreSQL spells a jsonb.
 */
#ifndef DRILL_JSON_PRINT_H
#define DRILL_JSON_PRINT_H

#include "expr/nested/json_text.h"

typedef struct JsonMember
{
	StringView key;
	Json value;
} JsonMember;

/* An object's members in jsonb's order, shorter keys first, each key once. */
MUST_CHECK bool json_members(Json object, Arena *arena, JsonMember **members, size_t *count,
							 Error *err);

/* jsonb's output. */
MUST_CHECK bool json_print(Json json, Arena *arena, StringView *out, Error *err);

/* The same, but a string gives its own text, as with ->>.  The caller deals with null. */
MUST_CHECK bool json_as_text(Json json, Arena *arena, StringView *out, Error *err);

/* Appends text as a JSON string. */
MUST_CHECK bool json_quote(const char *text, size_t length, Buffer *out, Error *err);

#endif
