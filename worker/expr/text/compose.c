/*
 * compose.c
 *		Functions that put strings together from pieces.
 */
#include "expr/text/result.h"

#define error_too_large(err) error_set(err, ERROR_LIMIT_EXCEEDED, "requested length too large")

/* Joins the arguments from first on that are not NULL. */
static ALWAYS_INLINE bool
join_arguments(Call *call, uint32_t row, uint32_t first, Span separator, StringView *out,
			   Error *err)
{
	uint64_t size = 0;
	bool is_first = true;
	char *start;
	char *end;

	for (uint32_t i = first; i < call->arg_count; i++)
		if (!vector_is_null(&call->args[i], row))
			size += (uint64_t) text_argument(call, i, row).length + separator.length;
	TRY(end = start = text_allocate(call->arena, size - MIN(size, separator.length), err));

	for (uint32_t i = first; i < call->arg_count; i++)
	{
		Span piece = text_argument(call, i, row);

		if (vector_is_null(&call->args[i], row))
			continue;
		if (!is_first)
			end = mempcpy(end, separator.bytes, separator.length);
		end = mempcpy(end, piece.bytes, piece.length);
		is_first = false;
	}
	*out = text_written(start, end);
	return true;
}

bool
function_concat(Call *call, Vector *result, Error *err)
{
	StringView *out = text_results(call, result);

	for_each_live_row (row, call, result)
	{
		TRY(join_arguments(call, row, 0, (Span){"", 0}, &out[row], err));
	}
	return true;
}

bool
function_concat_ws(Call *call, Vector *result, Error *err)
{
	StringView *out = text_results(call, result);

	for (uint32_t row = 0; row < call->rows; row++)
	{
		if (vector_is_null(&call->args[0], row))
			call_set_null(call, result, row);
		else
			TRY(join_arguments(call, row, 1, text_argument(call, 0, row), &out[row], err));
	}
	return true;
}

/* Writes size bytes of the piece over and over. */
static char *
write_cycle(char *out, Span piece, uint64_t size)
{
	uint64_t done = MIN(piece.length, size);

	memcpy(out, piece.bytes, done);
	for (; done < size; done *= 2)
		memcpy(out + done, out, MIN(done, size - done));
	return out + size;
}

static bool
pad_row(Call *call, uint32_t row, bool on_left, StringView *out, Error *err)
{
	Span text = text_argument(call, 0, row);
	int64_t width = MAX(CALL_ARG(int32_t, call, 1, row), 0);
	Span fill = text_argument(call, 2, row);
	int64_t missing = width - utf8_count(text);
	uint32_t fill_count = utf8_count(fill);
	uint64_t size;
	char *start;

	if (missing <= 0 || fill_count == 0)
	{
		*out = text_slice(text, 0, utf8_skip(text, width));
		return true;
	}
	if (width * UTF8_MOST_BYTES > STRING_MOST_BYTES)
		return error_too_large(err);

	size = missing / fill_count * fill.length + utf8_skip(fill, missing % fill_count);
	TRY(start = text_allocate(call->arena, size + text.length, err));
	write_cycle(on_left ? start : start + text.length, fill, size);
	memcpy(on_left ? start + size : start, text.bytes, text.length);
	*out = text_written(start, start + size + text.length);
	return true;
}

static bool
lpad_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	return pad_row(call, row, true, out, err);
}

static bool
rpad_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	return pad_row(call, row, false, out, err);
}

bool
function_lpad(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, lpad_row, err);
}

bool
function_rpad(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, rpad_row, err);
}

static bool
repeat_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	Span text = text_argument(call, 0, row);
	uint64_t size = (uint64_t) MAX(CALL_ARG(int32_t, call, 1, row), 0) * text.length;
	char *start;

	if (size > STRING_MOST_BYTES)
		return error_too_large(err);
	TRY(start = text_allocate(call->arena, size, err));
	*out = text_written(start, write_cycle(start, text, size));
	return true;
}

bool
function_repeat(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, repeat_row, err);
}

static bool
reverse_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	Span text = text_argument(call, 0, row);
	char *start;

	TRY(start = text_allocate(call->arena, text.length, err));
	for (uint32_t at = 0; at < text.length;)
	{
		uint32_t next = utf8_next(text, at);

		for (char *place = start + text.length - next; at < next; at++)
			*place++ = text.bytes[at];
	}
	*out = text_written(start, start + text.length);
	return true;
}

bool
function_reverse(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, reverse_row, err);
}

/* What one character becomes: itself, another, or nothing. */
static Span
translate_character(Span character, Span from, Span to)
{
	const char *found = memmem(from.bytes, from.length, character.bytes, character.length);

	if (!found)
		return character;
	to = span_from(to, utf8_skip(to, utf8_count((Span){from.bytes, found - from.bytes})));
	return (Span){to.bytes, to.length > 0 ? utf8_next(to, 0) : 0};
}

static bool
translate_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	Span text = text_argument(call, 0, row);
	Span from = text_argument(call, 1, row);
	Span to = text_argument(call, 2, row);
	uint64_t growth = utf8_is_ascii(to) ? 1 : UTF8_MOST_BYTES;
	char *start;
	char *end;

	if (growth * text.length > STRING_MOST_BYTES)
		return error_too_large(err);
	TRY(end = start = text_allocate(call->arena, growth * text.length, err));
	for (uint32_t at = 0; at < text.length;)
	{
		uint32_t next = utf8_next(text, at);
		Span piece = translate_character((Span){text.bytes + at, next - at}, from, to);

		end = mempcpy(end, piece.bytes, MIN(piece.length, growth * (next - at)));
		at = next;
	}
	*out = text_written(start, end);
	return true;
}

bool
function_translate_characters(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, translate_row, err);
}

static bool
overlay_row(Call *call, uint32_t row, StringView *out, Error *err)
{
	Span text = text_argument(call, 0, row);
	Span inserted = text_argument(call, 1, row);
	int64_t position = CALL_ARG(int32_t, call, 2, row);
	int64_t resume = position + (call->arg_count > 3 ? CALL_ARG(int32_t, call, 3, row)
													 : (int32_t) text_count(call, inserted));
	uint32_t head = text_skip(call, text, position - 1);
	Span tail = span_from(text, text_skip(call, text, resume - 1));
	char *start;
	char *end;

	if (position <= 0)
		return error_negative_length(err);
	if (resume > INT32_MAX)
		return error_set(err, ERROR_OUT_OF_RANGE, "integer out of range");
	TRY(start = text_allocate(call->arena, (uint64_t) head + inserted.length + tail.length, err));
	end = mempcpy(mempcpy(start, text.bytes, head), inserted.bytes, inserted.length);
	*out = text_written(start, mempcpy(end, tail.bytes, tail.length));
	return true;
}

bool
function_overlay(Call *call, Vector *result, Error *err)
{
	return text_map(call, result, overlay_row, err);
}
