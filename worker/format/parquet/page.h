/*
 * page.h
 *		Walks the pages of a column chunk, and reads those that are wanted.
 */
#ifndef DRILL_PARQUET_PAGE_H
#define DRILL_PARQUET_PAGE_H

#include "format/codec.h"
#include "format/format.h"
#include "format/parquet/footer.h"

#define PAGE_HEADER_MOST_BYTES (64 << 20)

/* Enough for a header, unless its statistics hold long strings. */
#define PAGE_HEADER_GUESS 256

/* Copying this much costs about as much as one more system call. */
#define PAGE_LEAST_READ 4096

/* From this size on, saving memory matters more than reusing it. */
#define PAGE_HUGE_BYTES (16 << 20)

typedef struct PageHeader
{
	PageType type;
	uint64_t offset; /* of the body */
	uint32_t stored_size;
	uint32_t size;
	bool has_checksum;
	uint32_t checksum;
	uint32_t value_count; /* NULLs included */
	int64_t encoding;

	/* Version 1 alone. */
	int64_t definition_encoding;
	int64_t repetition_encoding;

	/* Version 2 alone. */
	uint32_t row_count;
	uint32_t definition_size;
	uint32_t repetition_size;
	bool is_compressed;
} PageHeader;

/* Start one with decompressor, counts and input.memory set. */
typedef struct PageStream
{
	Decompressor *decompressor;
	ReadCounts *counts;
	const File *file;
	Codec codec;
	uint64_t next; /* the offset of the next header */
	uint64_t chunk_end;
	uint64_t data_end;
	Buffer input; /* the file's bytes from input_offset on */
	uint64_t input_offset;
} PageStream;

MUST_CHECK bool page_stream_start(PageStream *stream, const File *file, const Footer *footer,
								  const Chunk *chunk, Error *err);

/* The header of the next data or dictionary page. */
MUST_CHECK bool page_next(PageStream *stream, PageHeader *out, Error *err);

/*
 * A page's body, checked and decompressed, for the caller to read once and
 * to change.  A dictionary's is in the buffer.  Another's may instead be in
 * the stream, until the next call on that.
 */
MUST_CHECK bool page_load(PageStream *stream, const PageHeader *header, Buffer *buffer, Bytes *out,
						  Error *err);

#endif
