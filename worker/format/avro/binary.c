/*
 * binary.c
 *		Checks the structure of Avro values, and passes over them.
 */
#include "format/avro/binary.h"

static bool
damaged(const char *what, Error *err)
{
	return error_set(err, ERROR_CORRUPT, "%s is invalid, or runs past the end of its block", what);
}

static ALWAYS_INLINE bool
skip_fixed(AvroCursor *cursor, size_t size, Error *err)
{
	if (UNLIKELY(size > (size_t) (cursor->end - cursor->next)))
		return damaged("a value", err);
	cursor->next += size;
	return true;
}

static ALWAYS_INLINE bool
read_index(AvroCursor *cursor, const AvroNode *node, int64_t *out)
{
	return avro_read_long(cursor, out) && (uint64_t) *out < node->count;
}

static bool skip_container(AvroCursor *cursor, const AvroNode *node, int depth, Error *err);

static ALWAYS_INLINE bool
skip_value(AvroCursor *cursor, const AvroNode *node, int depth, Error *err)
{
	ProtobufCBinaryData bytes;
	int64_t number;

	if (node->kind == AVRO_UNION)
	{
		if (UNLIKELY(!read_index(cursor, node, &number)))
			return damaged("a union's branch", err);
		node = node->children[number];
	}
	switch (node->kind)
	{
		case AVRO_NULL:
			return true;
		case AVRO_BOOLEAN:
			return skip_fixed(cursor, 1, err) &&
				   (cursor->next[-1] <= 1 || damaged("a boolean", err));
		case AVRO_INT:
			return (avro_read_long(cursor, &number) && number == (int32_t) number) ||
				   damaged("an int", err);
		case AVRO_LONG:
			return avro_read_long(cursor, &number) || damaged("a long", err);
		case AVRO_FLOAT:
			return skip_fixed(cursor, sizeof(float), err);
		case AVRO_DOUBLE:
			return skip_fixed(cursor, sizeof(double), err);
		case AVRO_BYTES:
		case AVRO_STRING:
			return avro_read_bytes(cursor, &bytes) || damaged("a length", err);
		case AVRO_FIXED:
			return skip_fixed(cursor, node->count, err);
		case AVRO_ENUM:
			return read_index(cursor, node, &number) || damaged("an enum's symbol", err);
		default:
			return skip_container(cursor, node, depth + 1, err);
	}
}

static bool
skip_items(AvroCursor *cursor, const AvroNode *node, int64_t count, int depth, Error *err)
{
	ProtobufCBinaryData key;

	if (node->kind == AVRO_ARRAY && node->children[0]->is_empty)
	{
		cursor->empty_values += MIN(count, AVRO_MOST_EMPTY_VALUES + 1);
		return cursor->empty_values <= AVRO_MOST_EMPTY_VALUES ||
			   error_set(err, ERROR_LIMIT_EXCEEDED,
						 "arrays have more than %d items that take no bytes",
						 AVRO_MOST_EMPTY_VALUES);
	}
	for (; count > 0; count--)
	{
		if (node->kind == AVRO_MAP && !avro_read_bytes(cursor, &key))
			return damaged("a map's key", err);
		TRY(skip_value(cursor, node->children[0], depth, err));
	}
	return true;
}

static bool
skip_container(AvroCursor *cursor, const AvroNode *node, int depth, Error *err)
{
	if (depth > AVRO_MOST_DEPTH)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "a value is nested more than %d deep",
						 AVRO_MOST_DEPTH);
	if (node->kind == AVRO_RECORD)
	{
		for (uint32_t i = 0; i < node->count && !node->is_empty; i++)
			TRY(skip_value(cursor, node->children[i], depth, err));
		return true;
	}
	for (int64_t count = 1; count > 0;)
	{
		if (!avro_read_count(cursor, &count))
			return damaged("a count of items", err);
		TRY(skip_items(cursor, node, count, depth, err));
	}
	return true;
}

bool
avro_skip(AvroCursor *cursor, const AvroNode *node, int depth, Error *err)
{
	return skip_value(cursor, node, depth, err);
}

bool
avro_mark_fields(AvroCursor *cursor, const AvroNode *record, const uint8_t *base,
				 uint32_t *const *offsets, uint32_t row, Error *err)
{
	cursor->empty_values = 0;
	for (uint32_t i = 0; i < record->count; i++)
	{
		if (offsets[i])
			offsets[i][row] = cursor->next - base;
		TRY(skip_value(cursor, record->children[i], 1, err));
	}
	return true;
}
