/*
 * row_merge.h
 *		Makes one ordered stream of batches out of several.
 */
#ifndef DRILL_ROW_MERGE_H
#define DRILL_ROW_MERGE_H

#include "operator/sort/sort_key.h"

/* Gives a source's next batch, of at least one row, which lasts until it is asked again. */
typedef Progress (*MergeRead)(void *argument, size_t source, Batch *out, Error *err);

typedef struct RowMerge RowMerge;

/* It ends with the account.  What the order points to must last as long. */
RowMerge *row_merge_create(RowOrder order, size_t sources, MergeRead read, void *argument,
						   Memory *memory);

/* The batch is flat and canonical.  It waits whenever a source does. */
MUST_CHECK Progress row_merge_next(RowMerge *merge, Batch *out, Error *err);

#endif
