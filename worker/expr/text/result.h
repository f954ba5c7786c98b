/*
 * result.h
 *		What the bodies of text functions share: their arguments, and room for results.
 */
#ifndef DRILL_TEXT_RESULT_H
#define DRILL_TEXT_RESULT_H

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

#endif
