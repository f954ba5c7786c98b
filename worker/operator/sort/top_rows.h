/*
 * top_rows.h
 *		One lane's share of a top-N: it keeps only the rows that may be among the first.
 */
#ifndef DRILL_TOP_ROWS_H
#define DRILL_TOP_ROWS_H

#include "operator/runtime_filter.h"
#include "operator/sort/sort_key.h"
#include "operator/store/row_store.h"

typedef struct TopRows
{
	/* Set by the caller, who leaves the rest zero. */
	const Operator *owner;
	const SortKey *keys;
	size_t key_count;
	uint64_t limit; /* at least 1 */
	RowStore *store;
	RuntimeFilter *filter; /* may be a null pointer */

	Vector *bounds; /* once there are limit rows, the last one's keys, in the store */
} TopRows;

MUST_CHECK bool top_rows_add(TopRows *top, const Batch *batch, Arena *scratch, Error *err);

/* For when the store is emptied. */
void top_rows_forget_bound(TopRows *top);

#endif
