/*
 * json_syntax.c
 *		Checks that text is JSON, as RFC 8259 defines it.
 */
#include "expr/nested/json_syntax.h"

#include <ctype.h>
#include <string.h>

#include "expr/nested/json_text.h"
#include "expr/number/numeric.h"

#define TEXT_OF(number) #number
#define SPELLED(number) TEXT_OF(number)

bool
json_tokens_reserve(JsonTokens *tokens, size_t size, Memory *memory, Error *err)
{
	if (tokens->tokenizer && size <= tokens->capacity)
		return true;
	json_tokens_free(tokens);

	/* simdjson allocates for itself, so an untouched block stands for that in the account. */
	TRY(tokens->reservation = memory_alloc(memory, size * sizeof(uint32_t), err));
	tokens->tokenizer = json_tokenizer_create(MAX(size, 1));
	tokens->capacity = size;
	return tokens->tokenizer || error_set(err, ERROR_OUT_OF_MEMORY, "out of memory on a worker");
}

void
json_tokens_free(void *argument)
{
	JsonTokens *tokens = argument;

	json_tokenizer_destroy(tokens->tokenizer);
	memory_free(tokens->reservation);
	*tokens = (JsonTokens){0};
}

/* A backslash outside a string is wrong anyway, so strings need not be found first. */
static bool
escapes_are_valid(const char *next, const char *end)
{
	while ((next = memchr(next, '\\', end - next)))
	{
		if (end - next < 2 || !next[1] || !strchr("\"\\/bfnrtu", next[1]))
			return false;
		for (int digit = 2; next[1] == 'u' && digit < 6; digit++)
			if (next + digit >= end || !isxdigit((unsigned char) next[digit]))
				return false;
		next += 2;
	}
	return true;
}

JsonFault
json_tokens_find(JsonTokens *tokens, const char *text, size_t size, size_t nul, bool check_escapes)
{
	uint32_t *offsets;
	uint32_t count;
	JsonFault fault = json_tokenize(tokens->tokenizer, text, size, &offsets, &count);

	for (int i = 0; i < JSON_TOKEN_SLACK; i++)
		offsets[count + i] = nul;
	tokens->text = text;
	tokens->first = offsets;
	tokens->end = offsets + count;
	if (fault == JSON_SOUND && check_escapes && !escapes_are_valid(text, text + size))
		return JSON_BAD_ESCAPE;
	return fault;
}

const char *
json_fault_text(JsonFault fault)
{
	static const char *const texts[] = {
		[JSON_OPEN_STRING] = "a string does not end on its line",
		[JSON_CONTROL_CHARACTER] = "a string has a control character that is not escaped",
		[JSON_NOT_UTF8] = "the text is not UTF-8",
		[JSON_BAD_ESCAPE] = "a backslash starts no valid escape",
	};

	return texts[fault];
}

static ALWAYS_INLINE bool
is_digit(char byte)
{
	return (unsigned char) (byte - '0') < 10;
}

/* Null unless there is at least one. */
static ALWAYS_INLINE const char *
after_digits(const char *next)
{
	if (!is_digit(*next))
		return NULL;
	while (is_digit(*++next))
		;
	return next;
}

static const char *
after_number(const char *next)
{
	next += *next == '-';
	next = *next == '0' ? next + 1 : after_digits(next);
	if (next && *next == '.')
		next = after_digits(next + 1);
	if (next && (*next | 0x20) == 'e')
		next = after_digits(next + 1 + (next[1] == '+' || next[1] == '-'));
	return next;
}

static ALWAYS_INLINE bool
is_scalar(const char *start)
{
	const char *end;

	if (*start == '"')
		return true;
	if (memcmp(start, "true", 4) == 0 || memcmp(start, "null", 4) == 0)
		end = start + 4;
	else
		end = memcmp(start, "false", 5) == 0 ? start + 5 : after_number(start);
	return end && json_ends_scalar(*end);
}

/* Moves past a key and its colon. */
static ALWAYS_INLINE const char *
check_key(const char *text, const uint32_t **token)
{
	if (text[**token] != '"')
		return "expected a key in double quotes";
	if (text[*++*token] != ':')
		return "expected a colon after the key";
	++*token;
	return NULL;
}

static ALWAYS_INLINE const char *
check_tokens(const char *text, const uint32_t **token)
{
	char closers[JSON_MOST_DEPTH];
	int depth = 0;

	for (const char *problem;;)
	{
		char first = text[**token];

		if (first == '{' || first == '[')
		{
			if (depth == JSON_MOST_DEPTH)
				return "values are nested more than " SPELLED(JSON_MOST_DEPTH) " levels deep";
			closers[depth++] = first == '{' ? '}' : ']';
			if (text[*++*token] != closers[depth - 1])
			{
				if (first == '{' && (problem = check_key(text, token)))
					return problem;
				continue;
			}
		}
		else if (is_scalar(text + **token))
			++*token;
		else
			return "expected a value";

		for (; depth > 0 && text[**token] == closers[depth - 1]; depth--)
			++*token;
		if (depth == 0)
			return NULL;
		if (text[**token] != ',')
			return closers[depth - 1] == '}' ? "expected a comma or \"}\""
											 : "expected a comma or \"]\"";
		++*token;
		if (closers[depth - 1] == '}' && (problem = check_key(text, token)))
			return problem;
	}
}

const char *
json_check_value(const JsonTokens *tokens, const uint32_t **token)
{
	/* A local copy can stay in a register. */
	const uint32_t *next = *token;
	const char *problem = check_tokens(tokens->text, &next);

	*token = next;
	return problem;
}

/* JSON allows strings and numbers that text and numeric cannot hold. */
static bool
check_scalars(const JsonTokens *tokens, const char *end, Arena *arena, Error *err)
{
	for (const uint32_t *token = tokens->first; token < tokens->end; token++)
	{
		JsonCursor rest = {tokens->text + *token, end};
		char first = *rest.start;
		StringView text;
		Numeric number;
		Json json;

		if (first == '"' && json_next(&rest, &json))
			TRY(json_unescape(json, arena, &text, err));
		else if ((first == '-' || is_digit(first)) && json_next(&rest, &json))
			TRY(numeric_parse(json.start, json.end - json.start, arena, &number, err));
	}
	return true;
}

bool
json_check(const char *text, uint32_t length, Arena *arena, Error *err)
{
	SCOPED(json_tokens_free) JsonTokens tokens = {0};
	const char *problem;
	const uint32_t *token;
	char *copy;

	TRY(copy = arena_alloc_bytes(arena, length + 1, err));
	memcpy(copy, text, length);
	copy[length] = '\0';
	TRY(json_tokens_reserve(&tokens, length, arena->memory, err));

	problem = json_fault_text(json_tokens_find(&tokens, copy, length, length, true));
	token = tokens.first;
	if (!problem)
		problem = json_check_value(&tokens, &token);
	if (!problem && (token != tokens.end || strlen(copy) != length))
		problem = "more follows the value";
	if (!problem)
		return check_scalars(&tokens, copy + length, arena, err);
	error_write(err, ERROR_INVALID_TEXT, "invalid input syntax for type json");
	return error_detail(err, "The cause: %s.", problem);
}
