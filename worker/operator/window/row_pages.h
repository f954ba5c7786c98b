/*
 * row_pages.h
 *		Sorted rows and their breaks on disk, where they can still be reached by position.
 *
 * Memory holds one page of each column.  That is enough because whoever reads
 * asks for many positions at once, most of them close together.
 */
#ifndef DRILL_WINDOW_ROW_PAGES_H
#define DRILL_WINDOW_ROW_PAGES_H

#include "operator/sort/row_sort.h"

typedef struct RowPages RowPages;

RowPages *row_pages_create(const Operator *owner, const DataType *types, uint32_t width);

/* Accepts null. */
void row_pages_destroy(RowPages *pages);

MUST_CHECK bool row_pages_append(RowPages *pages, const Batch *batch, const uint8_t *breaks,
								 Error *err);

/* After the last of those, and before any reading. */
MUST_CHECK bool row_pages_finish(RowPages *pages, Error *err);

uint32_t row_pages_count(const RowPages *pages);

/* What a row's values take on average. */
size_t row_pages_row_bytes(const RowPages *pages);

/* A column at up to BATCH_ROWS positions: flat, canonical, and wholly in the arena. */
MUST_CHECK bool row_pages_gather(RowPages *pages, uint32_t column, const uint32_t *positions,
								 uint32_t count, Arena *arena, Vector *out, Error *err);

/* The breaks from a position to the end of its page, which last until the next call. */
MUST_CHECK const uint8_t *row_pages_breaks(RowPages *pages, uint32_t position, uint32_t *count,
										   Error *err);

#endif
