/*
 * json_match.c
 *		jsonb's tests of existence, containment and equality.
 */
#include "expr/call.h"
#include "expr/nested/json_print.h"
#include "expr/nested/json_syntax.h"
#include "expr/number/numeric.h"
#include "proto/array.h"

/* The tests below return their answer.  After a failure that means nothing. */
typedef struct Matcher
{
	Arena arena; /* lasts for one row */
	Error *err;
	bool failed;
	int depth;
} Matcher;

static void
matcher_free(Matcher *matcher)
{
	arena_free(&matcher->arena);
}

static bool
succeeds(Matcher *matcher, bool success)
{
	matcher->failed |= !success;
	return !matcher->failed;
}

static bool
is_string(Matcher *matcher, Json json, const StringView *wanted)
{
	StringView text;

	return json_kind(json) == JSON_STRING &&
		   succeeds(matcher, json_unescape(json, &matcher->arena, &text, matcher->err)) &&
		   string_equal(&text, wanted);
}

static bool
has_key(Matcher *matcher, Json json, const StringView *key)
{
	JsonCursor cursor = json_cursor(json);

	if (json_kind(json) < JSON_ARRAY)
		return is_string(matcher, json, key);
	for (Json item; json_next(&cursor, &item);)
	{
		if (is_string(matcher, item, key))
			return true;
		if (json_kind(json) == JSON_OBJECT)
			json_next(&cursor, &item);
	}
	return false;
}

/* Whether has_key gives this answer for some key that is not NULL. */
static bool
some_key_gives(Matcher *matcher, Json json, const StringView *keys, bool answer)
{
	ArrayCursor cursor = array_cursor(keys, LAYOUT_STRING);
	Cell key;

	for (bool is_null; array_cursor_next(&cursor, &key, &is_null);)
		if (!is_null && has_key(matcher, json, &key.string) == answer)
			return true;
	return false;
}

static bool
has_any_key(Matcher *matcher, Json json, const StringView *keys)
{
	return some_key_gives(matcher, json, keys, true);
}

static bool
has_all_keys(Matcher *matcher, Json json, const StringView *keys)
{
	return !some_key_gives(matcher, json, keys, false);
}

static bool
read_number(Matcher *matcher, Json json, Numeric *out)
{
	return succeeds(matcher, numeric_parse(json.start, json.end - json.start, &matcher->arena, out,
										   matcher->err));
}

/* Both are of one kind. */
static bool
scalars_equal(Matcher *matcher, Json a, Json b)
{
	StringView text;
	Numeric first;
	Numeric second;

	if (json_kind(a) == JSON_STRING)
		return succeeds(matcher, json_unescape(b, &matcher->arena, &text, matcher->err)) &&
			   is_string(matcher, a, &text);
	if (json_kind(a) != JSON_NUMBER)
		return *a.start == *b.start;
	return read_number(matcher, a, &first) && read_number(matcher, b, &second) &&
		   numeric_compare(&first, &second) == 0;
}

/* Whether whole contains part or, if exact, equals it. */
static bool matches(Matcher *matcher, Json whole, Json part, bool exact);

static bool
objects_match(Matcher *matcher, Json whole, Json part, bool exact)
{
	JsonMember *held;
	JsonMember *wanted;
	size_t held_count;
	size_t wanted_count;
	size_t next = 0;

	TRY(succeeds(matcher, json_members(whole, &matcher->arena, &held, &held_count, matcher->err)));
	TRY(succeeds(matcher,
				 json_members(part, &matcher->arena, &wanted, &wanted_count, matcher->err)));
	if (exact && held_count != wanted_count)
		return false;
	for (size_t i = 0; i < wanted_count; i++)
	{
		while (next < held_count && !string_equal(&held[next].key, &wanted[i].key))
			next++;
		if (next == held_count || !matches(matcher, held[next].value, wanted[i].value, exact))
			return false;
	}
	return true;
}

static bool
some_element_contains(Matcher *matcher, Json array, Json part)
{
	JsonCursor cursor = json_cursor(array);

	for (Json element; json_next(&cursor, &element);)
		if (matches(matcher, element, part, false))
			return true;
	return false;
}

static bool
arrays_match(Matcher *matcher, Json whole, Json part, bool exact)
{
	JsonCursor held = json_cursor(whole);
	JsonCursor wanted = json_cursor(part);
	Json peer;

	for (Json element; json_next(&wanted, &element);)
		if (exact ? !json_next(&held, &peer) || !matches(matcher, peer, element, true)
				  : !some_element_contains(matcher, whole, element))
			return false;
	return !exact || !json_next(&held, &peer);
}

static bool
matches(Matcher *matcher, Json whole, Json part, bool exact)
{
	bool answer;

	if (json_kind(whole) != json_kind(part) || matcher->failed)
		return false;
	if (json_kind(whole) < JSON_ARRAY)
		return scalars_equal(matcher, whole, part);
	if (matcher->depth > JSON_MOST_DEPTH)
		return succeeds(matcher, json_too_deep(matcher->err));
	matcher->depth++;
	answer = json_kind(whole) == JSON_ARRAY ? arrays_match(matcher, whole, part, exact)
											: objects_match(matcher, whole, part, exact);
	matcher->depth--;
	return answer;
}

/* Only at the top does an array contain a bare scalar. */
static bool
contains(Matcher *matcher, Json whole, const StringView *other)
{
	Json part = json_of(other);

	if (json_kind(whole) == JSON_ARRAY && json_kind(part) < JSON_ARRAY)
		return some_element_contains(matcher, whole, part);
	return matches(matcher, whole, part, false);
}

static bool
equals(Matcher *matcher, Json json, const StringView *other)
{
	return matches(matcher, json, json_of(other), true);
}

static ALWAYS_INLINE bool
test_rows(Call *call, Vector *result, bool (*test)(Matcher *, Json, const StringView *), Error *err)
{
	SCOPED(matcher_free) Matcher matcher = {.arena.memory = call->arena->memory, .err = err};
	uint8_t *out = memset(result->values, 0, call->rows);

	for_each_live_row (row, call, result)
	{
		out[row] = test(&matcher, json_of(&CALL_ARG(StringView, call, 0, row)),
						&CALL_ARG(StringView, call, 1, row));
		TRY(!matcher.failed);
		arena_reset(&matcher.arena);
	}
	return true;
}

bool
function_json_has(Call *call, Vector *result, Error *err)
{
	return test_rows(call, result, has_key, err);
}

bool
function_json_has_any(Call *call, Vector *result, Error *err)
{
	return test_rows(call, result, has_any_key, err);
}

bool
function_json_has_all(Call *call, Vector *result, Error *err)
{
	return test_rows(call, result, has_all_keys, err);
}

bool
function_json_contains(Call *call, Vector *result, Error *err)
{
	return test_rows(call, result, contains, err);
}

bool
function_json_equal(Call *call, Vector *result, Error *err)
{
	return test_rows(call, result, equals, err);
}
