/*
 * page_index.h
 *		The rows and statistics of each page of a column chunk.
 */
#ifndef DRILL_PARQUET_PAGE_INDEX_H
#define DRILL_PARQUET_PAGE_INDEX_H

#include "format/parquet/bounded.h"

typedef struct IndexedPage
{
	RowSpan rows;
	Statistics statistics;
} IndexedPage;

/* Gives no pages if the chunk has no index, or one that is at odds with itself. */
MUST_CHECK bool page_index_read(const BoundedChunk *bounded, IndexedPage **out, uint32_t *count,
								Error *err);

#endif
