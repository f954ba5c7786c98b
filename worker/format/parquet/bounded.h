/*
 * bounded.h
 *		A column chunk that is being tested against a bound.
 */
#ifndef DRILL_PARQUET_BOUNDED_H
#define DRILL_PARQUET_BOUNDED_H

#include "format/format.h"
#include "format/parquet/declared.h"
#include "format/parquet/footer.h"

/* A bound on a leaf that does not repeat, in one row group. */
typedef struct BoundedChunk
{
	const ColumnBound *bound;
	const File *file;
	const Footer *footer;
	const Chunk *chunk;
	int64_t rows;
	const Declared *declared;
	ReadCounts *counts;
	Arena *arena; /* for scratch */
} BoundedChunk;

typedef struct RowSpan
{
	int64_t first;
	int64_t end;
} RowSpan;

/* Reads a part of the file that the footer points to, into scratch. */
MUST_CHECK static inline bool
bounded_read(const BoundedChunk *bounded, Extent extent, Bytes *out, Error *err)
{
	int64_t file_size = (int64_t) bounded->file->entry.size;

	if (extent.size < 0 || extent.offset > file_size || extent.size > file_size - extent.offset)
		return error_damaged(err, "an index or Bloom filter lies outside the file");
	TRY(out->next = arena_alloc(bounded->arena, extent.size, err));
	out->end = out->next + extent.size;
	bounded->counts->bytes_read += extent.size;
	return file_read(bounded->file, extent.offset, extent.size, out->next, err);
}

#endif
