/*
 * extents.h
 *		Which bytes reading a column chunk takes, for fetching them ahead of time.
 *
 * Each function appends ByteRanges.  They come from an untrusted footer, and
 * may lie anywhere.
 */
#ifndef DRILL_PARQUET_EXTENTS_H
#define DRILL_PARQUET_EXTENTS_H

#include "format/parquet/footer.h"

MUST_CHECK bool extents_add_pages(const Chunk *chunk, Buffer *ranges, Error *err);
MUST_CHECK bool extents_add_first_header(const Chunk *chunk, Buffer *ranges, Error *err);
MUST_CHECK bool extents_add_page_index(const Chunk *chunk, Buffer *ranges, Error *err);

#endif
