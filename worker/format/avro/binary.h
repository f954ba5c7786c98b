/*
 * binary.h
 *		Steps through Avro's binary encoding.
 *
 * avro_skip checks all of a value's structure.  The avro_take functions check
 * nothing, and are for bytes that it has passed.
 */
#ifndef DRILL_AVRO_BINARY_H
#define DRILL_AVRO_BINARY_H

#include "format/avro/schema.h"

#define AVRO_MOST_DEPTH 1000

/* Of values that take no bytes, so that no size bounds their number: in a block, and in a record. */
#define AVRO_MOST_EMPTY_VALUES (1 << 24)

typedef struct AvroCursor
{
	const uint8_t *next;
	const uint8_t *end;
	int64_t empty_values; /* passed so far */
} AvroCursor;

static ALWAYS_INLINE bool
avro_read_long(AvroCursor *cursor, int64_t *out)
{
	uint64_t bits = 0;

	for (int shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7)
	{
		uint8_t byte = *cursor->next++;

		bits |= (uint64_t) (byte & 0x7f) << shift;
		if (byte < 0x80)
		{
			*out = (int64_t) (bits >> 1) ^ -(int64_t) (bits & 1);
			return shift < 63 || byte <= 1;
		}
	}
	return false;
}

static ALWAYS_INLINE bool
avro_read_bytes(AvroCursor *cursor, ProtobufCBinaryData *out)
{
	int64_t size;

	TRY(avro_read_long(cursor, &size) &&
		(uint64_t) size <= (uint64_t) (cursor->end - cursor->next));
	*out = (ProtobufCBinaryData){size, (uint8_t *) cursor->next};
	cursor->next += size;
	return true;
}

/* The number of items in the next block of an array or map; 0 at its end. */
static inline bool
avro_read_count(AvroCursor *cursor, int64_t *out)
{
	int64_t size;

	TRY(avro_read_long(cursor, out) && *out != INT64_MIN);
	if (*out >= 0)
		return true;
	*out = -*out;
	return avro_read_long(cursor, &size);
}

MUST_CHECK bool avro_skip(AvroCursor *cursor, const AvroNode *node, int depth, Error *err);

static ALWAYS_INLINE int64_t
avro_take_long(AvroCursor *cursor)
{
	int64_t value = 0;

	avro_read_long(cursor, &value);
	return value;
}

/* Of a fixed, bytes or a string, or with no node, of a map's key. */
static ALWAYS_INLINE ProtobufCBinaryData
avro_take_bytes(AvroCursor *cursor, const AvroNode *node)
{
	size_t size = node && node->kind == AVRO_FIXED ? node->count : (size_t) avro_take_long(cursor);

	cursor->next += size;
	return (ProtobufCBinaryData){size, (uint8_t *) cursor->next - size};
}

/* The branch that a union's value has, or else the node itself. */
static ALWAYS_INLINE const AvroNode *
avro_take_branch(AvroCursor *cursor, const AvroNode *node)
{
	return node->kind == AVRO_UNION ? node->children[avro_take_long(cursor)] : node;
}

/* Whether an array or map has another item.  Start *left as 0. */
static inline bool
avro_take_item(AvroCursor *cursor, int64_t *left)
{
	return (*left > 0 || avro_read_count(cursor, left)) && (*left)-- > 0;
}

/* Checks a record's fields, and stores where each starts in offsets[field][row], if that is there. */
MUST_CHECK bool avro_mark_fields(AvroCursor *cursor, const AvroNode *record, const uint8_t *base,
								 uint32_t *const *offsets, uint32_t row, Error *err);

#endif
