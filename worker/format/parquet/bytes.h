/*
 * bytes.h
 *		A range of a file's bytes, consumed from the front with its end checked.
 *
 * Every range lies in a block with MEMORY_SLACK, so a word can be loaded at
 * any place up to its end.  Parquet and the processors we run on are both
 * little-endian.
 */
#ifndef DRILL_PARQUET_BYTES_H
#define DRILL_PARQUET_BYTES_H

#include <stdint.h>
#include <string.h>

#include "base/error.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are used as files store them");

/* The reader adds the names of the file and the column. */
#define error_damaged(err, ...) error_set(err, ERROR_CORRUPT, __VA_ARGS__)

typedef struct Bytes
{
	uint8_t *next;
	uint8_t *end;
} Bytes;

static inline uint16_t
load_uint16(const uint8_t *at)
{
	uint16_t word;

	memcpy(&word, at, sizeof word);
	return word;
}

static inline uint32_t
load_uint32(const uint8_t *at)
{
	uint32_t word;

	memcpy(&word, at, sizeof word);
	return word;
}

static inline uint64_t
load_uint64(const uint8_t *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof word);
	return word;
}

/* Number index of those packed from the low bits up, width bits each. */
static inline uint64_t
load_packed(const uint8_t *packed, uint64_t index, uint32_t width)
{
	uint64_t bit = index * width;
	unsigned __int128 word;

	memcpy(&word, packed + bit / 8, sizeof word);
	return (uint64_t) (word >> bit % 8) & (width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX);
}

static inline size_t
bytes_size(Bytes bytes)
{
	return bytes.end - bytes.next;
}

MUST_CHECK static inline bool
bytes_take(Bytes *bytes, uint64_t size, Bytes *out)
{
	TRY(size <= bytes_size(*bytes));
	*out = (Bytes){bytes->next, bytes->next + size};
	bytes->next += size;
	return true;
}

/* Takes a 32-bit length, and then so many bytes. */
MUST_CHECK static inline bool
bytes_take_prefixed(Bytes *bytes, Bytes *out)
{
	return bytes_take(bytes, sizeof(uint32_t), out) &&
		   bytes_take(bytes, load_uint32(out->next), out);
}

MUST_CHECK static inline bool
bytes_take_varint(Bytes *bytes, uint64_t *out)
{
	*out = 0;
	for (int shift = 0; shift < 64 && bytes->next < bytes->end; shift += 7)
	{
		uint8_t byte = *bytes->next++;

		*out |= (uint64_t) (byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

static inline int64_t
zigzag_decode(uint64_t word)
{
	return (int64_t) ((word >> 1) ^ -(word & 1));
}

#endif
