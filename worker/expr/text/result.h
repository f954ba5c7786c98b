/*
 * result.h
 *		What the bodies of text functions share: their arguments, and room for results.
 */
#ifndef DRILL_TEXT_RESULT_H
#define DRILL_TEXT_RESULT_H

#include "base/cancel.h"
#include "expr/call.h"
#include "expr/text/utf8.h"

static inline Span
text_argument(const Call *call, uint32_t position, uint32_t row)
{
	return span_of(&CALL_ARG(StringView, call, position, row));
}

/* Whether positions in the first argument count bytes, not characters. */
static inline bool
text_is_binary(const Call *call)
{
	return call->arg_types[0].id == TYPE_BYTEA;
}

/* The values of a string result, all empty so that rows under a NULL can be skipped. */
static inline StringView *
text_results(const Call *call, Vector *result)
{
	return memset(result->values, 0, call->rows * sizeof(StringView));
}

/* Room for one value, with PostgreSQL's error if it is too long. */
MUST_CHECK static inline char *
text_allocate(Arena *arena, uint64_t size, Error *err)
{
	if (UNLIKELY(size > STRING_MOST_BYTES))
	{
		error_write(err, ERROR_INTERNAL, "invalid memory alloc request size %" PRIu64,
					size + sizeof(uint32_t));
		return NULL;
	}
	return arena_alloc_bytes(arena, size, err);
}

/* The bytes that were written to room from text_allocate, which has slack after it. */
static inline StringView
text_written(const char *start, const char *end)
{
	return string_view_padded(start, (uint32_t) (end - start));
}

/* A part of a string, which it borrows if the part is long. */
static inline StringView
text_slice(Span whole, uint32_t start, uint32_t end)
{
	if (start + STRING_INLINE <= whole.length)
		return string_view_padded(whole.bytes + start, end - start);
	return string_view(whole.bytes + start, end - start);
}

typedef bool (*TextRowFunction)(Call *call, uint32_t row, StringView *out, Error *err);

/* The body of a function that gives a string.  Inlining it makes the calls direct. */
MUST_CHECK static ALWAYS_INLINE bool
text_map(Call *call, Vector *result, TextRowFunction function, Error *err)
{
	StringView *out = text_results(call, result);

	for_each_live_row (row, call, result)
	{
		TRY(cancel_check(err) && function(call, row, &out[row], err));
	}
	return true;
}

/* These count in the unit of the call's first argument: bytes or characters. */
static inline uint32_t
text_count(const Call *call, Span text)
{
	return text_is_binary(call) ? text.length : utf8_count(text);
}

static inline uint32_t
text_skip(const Call *call, Span text, int64_t count)
{
	return text_is_binary(call) ? (uint32_t) MIN(MAX(count, 0), text.length)
								: utf8_skip(text, count);
}

#define ERROR_SUBSTRING "22011"
#define error_negative_length(err)                                                                 \
	error_set(err, ERROR_SUBSTRING, "negative substring length not allowed")

#endif
