/*
 * bloom.c
 *		Looks values up in a Bloom filter, reading one block for each.
 */
#include "format/parquet/bloom.h"

#include <xxhash.h>

#include "format/parquet/convert.h"

#define BLOCK_WORDS 8
#define BLOCK_BYTES 32

/* The header's four fields take less than half of this. */
#define HEADER_MOST_BYTES 64

/* The one integer that reads as this value.  False if there are several, or it is not plain. */
static bool
stored_integer(const Declared *declared, const Cell *value, int64_t *out)
{
	const Leaf *leaf = &declared->leaf;
	Layout layout = type_layout(declared->type);

	TRY(layout == LAYOUT_INT32 || layout == LAYOUT_INT64);
	*out = layout == LAYOUT_INT32 ? value->int32 : value->int64;
	if (type_is_integer(leaf->type) && type_is_integer(declared->type))
		return true;
	TRY(declared->recast == RECAST_NONE);
	if (leaf->meaning == MEANING_DATE)
	{
		*out += EPOCH_SHIFT_DAYS;
		return value->int32 != INT32_MIN && value->int32 != INT32_MAX;
	}
	if (leaf->meaning == MEANING_TIMESTAMP)
		return leaf->unit == UNIT_MICROSECONDS && *out != INT64_MIN &&
			   !__builtin_add_overflow(*out, EPOCH_SHIFT_MICROSECONDS, out);
	return leaf->meaning == MEANING_DECIMAL;
}

/* Filters hold the hashes of values as PLAIN stores them, less the lengths of strings. */
static bool
hash_value(const Declared *declared, const Cell *value, uint64_t *out)
{
	const Leaf *leaf = &declared->leaf;
	int64_t integer;

	if (leaf->meaning == MEANING_TEXT || leaf->meaning == MEANING_BYTES)
	{
		TRY(declared->recast == RECAST_NONE);
		*out = XXH64(string_bytes(&value->string), value->string.length, 0);
		return true;
	}
	TRY((leaf->physical == PHYSICAL_INT32 || leaf->physical == PHYSICAL_INT64) &&
		stored_integer(declared, value, &integer));
	*out = XXH64(&integer, leaf->width, 0);
	return true;
}

/* Leaves *out empty for a filter of an unknown kind. */
static bool
find_blocks(const BoundedChunk *bounded, Extent *out, Error *err)
{
	Extent header = {.offset = bounded->chunk->bloom_filter.offset};
	int64_t file_size = (int64_t) bounded->file->entry.size;
	Thrift thrift = {0};
	int known_choices = 0;

	header.size = MIN(HEADER_MOST_BYTES, file_size - header.offset);
	TRY(bounded_read(bounded, header, &thrift.input, err));
	*out = (Extent){0};
	for (ThriftField field = {0}; thrift_next_field(&thrift, &field);)
	{
		if (field.id == 1)
			out->size = thrift_integer(&thrift, field);
		else if (field.id >= 2 && field.id <= 4) /* the algorithm, hash and compression */
			known_choices += thrift_union_member(&thrift, field) == 1;
		else
			thrift_skip(&thrift, field);
	}
	out->offset = header.offset + header.size - (int64_t) bytes_size(thrift.input);
	if (thrift.failed || known_choices != 3 || out->size < 0 || out->size % BLOCK_BYTES != 0 ||
		out->size > MIN(file_size - out->offset, INT32_MAX))
		out->size = 0;
	return true;
}

static bool
block_has(const uint8_t *block, uint32_t key)
{
	static const uint32_t salts[BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
												0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};

	for (size_t i = 0; i < BLOCK_WORDS; i++)
		TRY(load_uint32(block + i * sizeof key) >> (key * salts[i] >> 27) & 1);
	return true;
}

bool
bloom_lacks_all(const BoundedChunk *bounded, const Cell *values, uint32_t count, bool *lacks_all,
				Error *err)
{
	Extent blocks;

	*lacks_all = false;
	if (bounded->chunk->bloom_filter.offset <= 0)
		return true;
	TRY(find_blocks(bounded, &blocks, err));
	for (uint32_t i = 0; i < count; i++)
	{
		uint64_t hash;
		int64_t number;
		Bytes block;

		if (blocks.size == 0 || !hash_value(bounded->declared, &values[i], &hash))
			return true;
		number = (int64_t) ((hash >> 32) * (blocks.size / BLOCK_BYTES) >> 32);
		TRY(bounded_read(bounded, (Extent){blocks.offset + number * BLOCK_BYTES, BLOCK_BYTES},
						 &block, err));
		if (block_has(block.next, (uint32_t) hash))
			return true;
	}
	*lacks_all = true;
	return true;
}
