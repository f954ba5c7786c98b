/*
 * row_sort.h
 *		Finds the order of a table's rows, on idle threads too if there are many.
 */
#ifndef DRILL_ROW_SORT_H
#define DRILL_ROW_SORT_H

#include "operator/sort/sort_key.h"
#include "operator/store/row_table.h"

/* How a sorted row differs from the one before it. */
typedef enum RowBreak
{
	BREAK_NONE,
	BREAK_ORDER, /* in an ordering key */
	BREAK_GROUP	 /* in a groups_only key; those come first */
} RowBreak;

/*
 * Lists the table's rows in order.  Unless breaks is a null pointer, it gets a
 * RowBreak for each; the first row's is BREAK_GROUP.  The caller frees both
 * blocks, which are in the owner's memory.
 */
MUST_CHECK bool row_sort(const Operator *owner, const RowTable *table, const SortKey *keys,
						 size_t key_count, uint32_t **rows, uint8_t **breaks, Error *err);

/* About the most that it takes, besides a store, to make a table of its rows and sort that. */
size_t row_sort_bytes_per_row(RowOrder order);

#endif
