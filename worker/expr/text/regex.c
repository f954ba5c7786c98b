/*
 * regex.c
 *		The functions that take a regular expression.
 */
#include "expr/text/matcher.h"
#include "expr/text/result.h"
#include "proto/array.h"

typedef struct RegexState
{
	Matcher *matcher;
	Buffer joined;
} RegexState;

/* A result in the making.  While it is a single piece, that is only borrowed. */
typedef struct Pieces
{
	Span only;
	Buffer *joined;
} Pieces;

static Matcher *
start_row(Call *call, uint32_t row, Error *err)
{
	RegexState *state = call->state;

	if (UNLIKELY(!state))
	{
		call->state = state = MEMORY_NEW(call->memory, RegexState, 1);
		state->matcher = matcher_create(text_argument(call, 1, row), call->collation, call->memory);
		state->joined.memory = call->memory;
	}
	TRY(cancel_check(err));
	TRY(matcher_start(state->matcher, text_argument(call, 0, row), err));
	return state->matcher;
}

bool
function_regex_matches(Call *call, Vector *result, Error *err)
{
	uint8_t *out = memset(result->values, 0, call->rows);

	for_each_live_row (row, call, result)
	{
		Matcher *matcher;
		bool found;

		TRY(matcher = start_row(call, row, err));
		TRY(matcher_test(matcher, &found, err));
		out[row] = found;
	}
	return true;
}

bool
function_regex_count(Call *call, Vector *result, Error *err)
{
	int32_t *out = memset(result->values, 0, call->rows * sizeof *out);

	for_each_live_row (row, call, result)
	{
		Matcher *matcher;

		TRY(matcher = start_row(call, row, err));
		for (bool found = true; found; out[row] += found)
			TRY(matcher_next(matcher, &found, err));
	}
	return true;
}

bool
function_regex_substring(Call *call, Vector *result, Error *err)
{
	StringView *out = text_results(call, result);

	for_each_live_row (row, call, result)
	{
		Matcher *matcher;
		bool found;
		Span part;

		TRY(matcher = start_row(call, row, err));
		TRY(matcher_next(matcher, &found, err));
		part = matcher_group(matcher, matcher_group_count(matcher) > 0);
		if (found && part.bytes)
			out[row] = string_view(part.bytes, part.length);
		else
			call_set_null(call, result, row);
	}
	return true;
}

/* Null if the group took no part in the match. */
static const Cell *
group_cell(const Matcher *matcher, uint32_t group, Cell *cell)
{
	Span part = matcher_group(matcher, group);

	if (!part.bytes)
		return NULL;
	cell->string = string_view(part.bytes, part.length);
	return cell;
}

static bool
groups_as_array(const Matcher *matcher, Arena *arena, StringView *out, Error *err)
{
	uint32_t last = matcher_group_count(matcher);
	uint64_t size = 0;
	char *start;
	char *end;
	Cell cell;

	for (uint32_t group = last > 0; group <= last; group++)
		size += array_element_size(group_cell(matcher, group, &cell), LAYOUT_STRING);
	TRY(end = start = text_allocate(arena, size, err));
	for (uint32_t group = last > 0; group <= last; group++)
		end = array_element_write(end, group_cell(matcher, group, &cell), LAYOUT_STRING);
	*out = text_written(start, end);
	return true;
}

bool
function_regex_groups(Call *call, Vector *result, Error *err)
{
	StringView *out = text_results(call, result);

	for_each_live_row (row, call, result)
	{
		Matcher *matcher;
		bool found;

		TRY(matcher = start_row(call, row, err));
		TRY(matcher_next(matcher, &found, err));
		if (found)
			TRY(groups_as_array(matcher, call->arena, &out[row], err));
		else
			call_set_null(call, result, row);
	}
	return true;
}

static ALWAYS_INLINE bool
add_piece(Pieces *pieces, Span piece, Error *err)
{
	if (piece.length == 0)
		return true;
	if (pieces->only.length == 0)
	{
		pieces->only.bytes = piece.bytes;
		pieces->only.length = piece.length;
		return true;
	}
	if (pieces->joined->size == 0)
		TRY(buffer_append(pieces->joined, pieces->only.bytes, pieces->only.length, err));
	if (pieces->joined->size + piece.length > STRING_MOST_BYTES)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "out of memory");
	return buffer_append(pieces->joined, piece.bytes, piece.length, err);
}

/* \1 to \9 are groups, \& is the match and \\ a backslash.  Any other backslash is itself. */
static bool
add_replacement(Pieces *pieces, const Matcher *matcher, Span replacement, Error *err)
{
	uint32_t done = 0;

	for (uint32_t at = 0; at + 1 < replacement.length; at++)
	{
		char code = replacement.bytes[at + 1];
		Span part = {"\\", 1};

		if (replacement.bytes[at] != '\\' ||
			(code != '\\' && code != '&' && (code < '1' || code > '9')))
			continue;
		TRY(add_piece(pieces, (Span){replacement.bytes + done, at - done}, err));
		if (code != '\\')
			part = matcher_group(matcher, code == '&' ? 0 : code - '0');
		TRY(add_piece(pieces, part, err));
		done = ++at + 1;
	}
	return add_piece(pieces, span_from(replacement, done), err);
}

static bool
replace_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	Span rest = text_argument(call, 0, row);
	Span replacement = text_argument(call, 2, row);
	bool is_global = CALL_ARG(uint8_t, call, 3, row);
	Pieces pieces = {.only = {"", 0}};
	Matcher *matcher;

	TRY(matcher = start_row(call, row, err));
	pieces.joined = &((RegexState *) call->state)->joined;
	pieces.joined->size = 0;
	do
	{
		bool found;
		Span match;
		uint32_t kept;

		TRY(matcher_next(matcher, &found, err));
		match = matcher_group(matcher, 0);
		if (!found || !match.bytes || match.bytes < rest.bytes)
			break;
		kept = (uint32_t) (match.bytes - rest.bytes);
		TRY(add_piece(&pieces, (Span){rest.bytes, kept}, err));
		TRY(add_replacement(&pieces, matcher, replacement, err));
		rest = span_from(rest, kept + match.length);
	} while (is_global);
	TRY(add_piece(&pieces, rest, err));

	if (pieces.joined->size == 0)
	{
		*out = string_view(pieces.only.bytes, pieces.only.length);
		return true;
	}
	*out = string_view_padded(pieces.joined->data, (uint32_t) pieces.joined->size);
	return string_keep(out, call->arena, err);
}

bool
function_regex_replace(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, replace_row, err);
}
