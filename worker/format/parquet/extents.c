/*
 * extents.c
 *		Which bytes reading a column chunk takes.
 */
#include "format/parquet/extents.h"

#include "format/parquet/page.h"

/* The indexes of all row groups lie together, so one request brings those of many. */
#define INDEX_BLOCK ((uint64_t) 256 << 10)

static bool
add_range(uint64_t offset, uint64_t size, Buffer *ranges, Error *err)
{
	return buffer_append(ranges, &(ByteRange){offset, size}, sizeof(ByteRange), err);
}

static bool
add_start(const Chunk *chunk, uint64_t most, Buffer *ranges, Error *err)
{
	return chunk->is_encrypted || chunk->is_elsewhere ||
		   add_range(chunk->pages.offset,
					 MIN((uint64_t) chunk->pages.size + PAGE_HEADER_GUESS, most), ranges, err);
}

bool
extents_add_pages(const Chunk *chunk, Buffer *ranges, Error *err)
{
	return add_start(chunk, UINT64_MAX, ranges, err);
}

bool
extents_add_first_header(const Chunk *chunk, Buffer *ranges, Error *err)
{
	return add_start(chunk, PAGE_LEAST_READ, ranges, err);
}

static bool
add_blocks(Extent extent, Buffer *ranges, Error *err)
{
	uint64_t first = (uint64_t) extent.offset / INDEX_BLOCK;
	uint64_t last = ((uint64_t) extent.offset + (uint64_t) extent.size) / INDEX_BLOCK;

	return add_range(first * INDEX_BLOCK, (last + 1 - first) * INDEX_BLOCK, ranges, err);
}

bool
extents_add_page_index(const Chunk *chunk, Buffer *ranges, Error *err)
{
	return chunk->offset_index.offset <= 0 || chunk->column_index.offset <= 0 ||
		   (add_blocks(chunk->offset_index, ranges, err) &&
			add_blocks(chunk->column_index, ranges, err));
}
