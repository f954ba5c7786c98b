/*
 * json_syntax.h
 *		Checks that text is JSON, as RFC 8259 defines it.
 */
#ifndef DRILL_JSON_SYNTAX_H
#define DRILL_JSON_SYNTAX_H

#include "base/arena.h"
#include "expr/nested/json_tokenizer.h"

#define JSON_MOST_DEPTH 1000

static inline bool
json_too_deep(Error *err)
{
	return error_set(err, ERROR_LIMIT_EXCEEDED, "JSON is nested more than %d levels deep",
					 JSON_MOST_DEPTH);
}

/* Start one as {0}, and release it with json_tokens_free. */
typedef struct JsonTokens
{
	const char *text;

	/* From end on, JSON_TOKEN_SLACK offsets point at a NUL, which stops any walk. */
	const uint32_t *first;
	const uint32_t *end;

	JsonTokenizer *tokenizer;
	size_t capacity;
	void *reservation;
} JsonTokens;

MUST_CHECK bool json_tokens_reserve(JsonTokens *tokens, size_t size, Memory *memory, Error *err);
void json_tokens_free(void *argument);

/* Finds the tokens of size bytes.  text[nul] is a NUL, at or after their end. */
JsonFault json_tokens_find(JsonTokens *tokens, const char *text, size_t size, size_t nul,
						   bool check_escapes);

const char *json_fault_text(JsonFault fault);

/*
 * Moves *token past one value and returns null, or else stops it at the
 * offending token and says what is wrong.  That token is at or past end if
 * the text ran out.
 */
const char *json_check_value(const JsonTokens *tokens, const uint32_t **token);

/* Checks a whole text, with the error of jsonb's input function. */
MUST_CHECK bool json_check(const char *text, uint32_t length, Arena *arena, Error *err);

#endif
