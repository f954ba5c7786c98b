/*
 * row_table.h
 *		Kept rows that can be reached by number, by any thread.
 */
#ifndef DRILL_ROW_TABLE_H
#define DRILL_ROW_TABLE_H

#include "operator/store/row_store.h"

/* Leaves room in 32 bits for sums of two row numbers. */
#define TABLE_MOST_ROWS INT32_MAX

typedef struct RowTable
{
	uint32_t rows;
	uint32_t width;
	Vector *columns; /* flat, with all the rows */
	DataType *types; /* narrowed, so that each column is in its canonical layout */

	RowChunk *chunk;
	Arena arena;
} RowTable;

/*
 * Moves one partition out of several stores.  Long strings stay in the stores.
 * Different threads may take different partitions at once.
 */
MUST_CHECK bool row_table_take(RowTable *table, const Operator *owner, RowStore *stores,
							   int store_count, uint32_t partition, Error *err);

/* Accepts a table that is all zeros. */
void row_table_free(RowTable *table);

/*
 * A column at up to BATCH_ROWS rows, as a dictionary with no id that borrows
 * them as its codes.  Values that nobody reads are then never fetched.
 */
Vector row_table_view(const RowTable *table, uint32_t column, const uint32_t *rows, uint32_t count,
					  Arena *arena);

#endif
