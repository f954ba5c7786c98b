/*
 * search.c
 *		Functions that look for one string in another.
 *
 * In UTF-8, a match of bytes is always a match of whole characters.
 */
#include "expr/text/result.h"
#include "expr/text/text_kernels.h"

/* Where the needle next starts, or the text's length if nowhere.  The needle is not empty. */
static inline uint32_t
find_from(Span text, uint32_t from, Span needle)
{
	const char *found = text_kernels()->find(text.bytes + from, text.bytes + text.length, needle);

	return found ? (uint32_t) (found - text.bytes) : text.length;
}

static uint32_t
count_matches(Span text, Span needle)
{
	uint32_t count = 0;

	if (needle.length == 0)
		return 0;
	for (uint32_t at = 0; (at = find_from(text, at, needle)) < text.length; at += needle.length)
		count++;
	return count;
}

bool
function_starts_with(Call *call, Vector *result, Error *err)
{
	uint8_t *out = result->values;

	for (uint32_t row = 0; row < call->rows; row++)
	{
		Span text = text_argument(call, 0, row);
		Span prefix = text_argument(call, 1, row);

		out[row] = span_equal((Span){text.bytes, MIN(text.length, prefix.length)}, prefix);
	}
	return true;
}

bool
function_strpos(Call *call, Vector *result, Error *err)
{
	int32_t *out = result->values;

	for_each_live_row (row, call, result)
	{
		Span text = text_argument(call, 0, row);
		Span needle = text_argument(call, 1, row);
		uint32_t at = needle.length > 0 ? find_from(text, 0, needle) : 0;

		TRY(cancel_check(err));
		if (needle.length > 0 && at == text.length)
			out[row] = 0;
		else
			out[row] = (int32_t) text_count(call, (Span){text.bytes, at}) + 1;
	}
	return true;
}

static bool
replace_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	Span text = text_argument(call, 0, row);
	Span old = text_argument(call, 1, row);
	Span new = text_argument(call, 2, row);
	uint64_t count = count_matches(text, old);
	uint32_t done = 0;
	char *start;
	char *end;

	*out = CALL_ARG(StringView, call, 0, row);
	if (count == 0)
		return true;
	TRY(end = start =
			text_allocate(call->arena, text.length - count * old.length + count * new.length, err));
	for (; count > 0; count--)
	{
		uint32_t at = find_from(text, done, old);

		end = mempcpy(mempcpy(end, text.bytes + done, at - done), new.bytes, new.length);
		done = at + old.length;
	}
	*out = text_written(start, mempcpy(end, text.bytes + done, text.length - done));
	return true;
}

bool
function_replace(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, replace_row, err);
}

static bool
split_part_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	Span text = text_argument(call, 0, row);
	Span separator = text_argument(call, 1, row);
	int64_t field = CALL_ARG(int32_t, call, 2, row);
	uint32_t start = 0;

	if (field == 0)
		return error_set(err, ERROR_INVALID_PARAMETER, "field position must not be zero");
	if (field < 0)
		field += (int64_t) count_matches(text, separator) + 2;

	for (; field > 0; field--)
	{
		uint32_t end = separator.length > 0 ? find_from(text, start, separator) : text.length;

		if (field == 1)
			*out = text_slice(text, start, end);
		if (end == text.length)
			break;
		start = end + separator.length;
	}
	return true;
}

bool
function_split_part(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, split_part_row, err);
}
