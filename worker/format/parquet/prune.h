/*
 * prune.h
 *		Finds the rows of a row group that cannot satisfy a bound.
 */
#ifndef DRILL_PARQUET_PRUNE_H
#define DRILL_PARQUET_PRUNE_H

#include "format/parquet/bounded.h"
#include "format/parquet/cursor.h"

/* Whether statistics show that none of so many rows, of the chunk or of a page, will do. */
bool prune_by_statistics(const BoundedChunk *bounded, const Statistics *statistics, int64_t rows);

/* For bounds that list a few values.  The cursor has just started on the chunk. */
MUST_CHECK bool prune_by_membership(const BoundedChunk *bounded, Cursor *cursor, bool *is_useless,
									Error *err);

/* Appends a RowSpan for each page that the page index rules out. */
MUST_CHECK bool prune_pages(const BoundedChunk *bounded, Buffer *useless, Error *err);

#endif
