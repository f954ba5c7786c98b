/*
 * footer.h
 *		The metadata that ends a Parquet file.
 *
 * Threads and queries share a footer.  Only Chunk.is_text changes once it is parsed.
 */
#ifndef DRILL_PARQUET_FOOTER_H
#define DRILL_PARQUET_FOOTER_H

#include <stdatomic.h>

#include "format/parquet/schema.h"
#include "storage/file.h"

#define FOOTER_MOST_BYTES (512 << 20)

typedef enum Encoding
{
	ENCODING_PLAIN = 0,
	ENCODING_PLAIN_DICTIONARY = 2,
	ENCODING_RLE,
	ENCODING_BIT_PACKED,
	ENCODING_DELTA_BINARY_PACKED,
	ENCODING_DELTA_LENGTH_BYTE_ARRAY,
	ENCODING_DELTA_BYTE_ARRAY,
	ENCODING_RLE_DICTIONARY,
	ENCODING_BYTE_STREAM_SPLIT,
	ENCODING_ALP
} Encoding;

typedef enum PageType
{
	PAGE_DATA,
	PAGE_INDEX,
	PAGE_DICTIONARY,
	PAGE_DATA_V2
} PageType;

/* Of a chunk or a page, as the writer claims.  Counts are negative if unknown. */
typedef struct Statistics
{
	Bytes least; /* null pointers if unknown */
	Bytes greatest;
	bool is_legacy; /* the bounds are the old min and max, which compare as signed */
	int64_t nulls;
	int64_t nans;
	int64_t distinct;
} Statistics;

/* Where something is in the file.  The offset is not positive if it is absent. */
typedef struct Extent
{
	int64_t offset;
	int64_t size;
} Extent;

/* One leaf's part of a row group. */
typedef struct Chunk
{
	Extent pages; /* old writers understate the size */
	int64_t value_count;
	int64_t uncompressed_size;
	int64_t codec;
	int64_t page_count; /* 0 if unknown */
	bool is_encrypted;
	bool is_elsewhere;	 /* in another file */
	bool is_all_coded;	 /* every data page is known to use the dictionary */
	atomic_bool is_text; /* a query has read all its data pages, and found only valid text */
	Statistics statistics;
	Extent column_index;
	Extent offset_index;
	Extent bloom_filter;
} Chunk;

typedef struct RowGroup
{
	int64_t rows;
	Chunk *chunks; /* one per leaf */
} RowGroup;

typedef struct Footer
{
	Schema schema;
	RowGroup *row_groups; /* those that have rows */
	uint32_t row_group_count;
	uint64_t data_end; /* where the footer starts */
	bool misorders_decimals;
	bool has_whole_chunk_pages; /* its writer seldom starts a second page */
} Footer;

/* Finds or reads the footer, and keeps it until user is destroyed. */
MUST_CHECK bool footer_get(const File *file, Memory *user, const Footer **out, Error *err);

static inline bool
encoding_uses_dictionary(int64_t encoding)
{
	return encoding == ENCODING_PLAIN_DICTIONARY || encoding == ENCODING_RLE_DICTIONARY;
}

#endif
