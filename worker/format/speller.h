/*
 * speller.h
 *		Writes single values as JSON, the way to_jsonb does in the time zone UTC.
 */
#ifndef DRILL_SPELLER_H
#define DRILL_SPELLER_H

#include "base/arena.h"
#include "expr/environment.h"

typedef struct Speller
{
	const Environment *environment; /* the default one */
	Arena *arena;
	Buffer *out;
} Speller;

/* Makes room for so many more bytes. */
MUST_CHECK static inline bool
speller_reserve(Speller *speller, size_t size, Error *err)
{
	Buffer *out = speller->out;

	return LIKELY(out->size + size < out->capacity) ||
		   buffer_reserve(out, out->size + size + 1, err);
}

/* The bytes as they are. */
MUST_CHECK static inline bool
speller_write(Speller *speller, const void *bytes, size_t size, Error *err)
{
	TRY(speller_reserve(speller, size, err));
	memcpy(speller->out->data + speller->out->size, bytes, size);
	speller->out->size += size;
	return true;
}

#define speller_literal(speller, text, err) speller_write(speller, text, sizeof(text) - 1, err)

/* Valid UTF-8, as a JSON string. */
MUST_CHECK bool speller_string(Speller *speller, const char *text, size_t size, Error *err);

MUST_CHECK bool speller_decimal(Speller *speller, Int128 value, int scale, Error *err);

/* A value in the type's canonical layout. */
MUST_CHECK bool speller_value(Speller *speller, const void *value, DataType type, Error *err);

/* The text that ->> would give for the value, without writing anything. */
MUST_CHECK bool speller_text(Speller *speller, const void *value, DataType type, StringView *out,
							 Error *err);

#endif
