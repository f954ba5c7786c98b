/*
 * decode.h
 *		Makes vectors of the fields of a binary COPY.
 *
 * The source is trusted no more than a file is.
 */
#ifndef DRILL_POSTGRES_DECODE_H
#define DRILL_POSTGRES_DECODE_H

#include "expr/environment.h"
#include "format/postgres/binding.h"
#include "vector/vector.h"

/* In place of a field's length. */
#define FIELD_NULL UINT32_MAX

static inline uint16_t
decode_uint16(const char *bytes)
{
	uint16_t value;

	memcpy(&value, bytes, sizeof value);
	return __builtin_bswap16(value);
}

static inline uint32_t
decode_uint32(const char *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof value);
	return __builtin_bswap32(value);
}

/* Some fields of one column.  Each starts with its length, which has been checked. */
typedef struct CopiedFields
{
	const char *bytes; /* in a block of accounted memory */
	const uint32_t *offsets;
	uint32_t count;
} CopiedFields;

/* The vector is in the arena, and borrows the bytes. */
MUST_CHECK bool decode_column(const RemoteBinding *binding, CopiedFields fields,
							  const Environment *environment, Arena *arena, Vector *out,
							  Error *err);

/* Whether every version of PostgreSQL can hold a date, time or interval.  True of any other type. */
bool decode_is_in_range(const Cell *value, TypeId id);

#endif
