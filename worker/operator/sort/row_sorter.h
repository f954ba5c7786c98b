/*
 * row_sorter.h
 *		Sorts any number of rows: in memory if they fit, and else through sorted runs.
 *
 * Each lane fills a store of its own, and spills it when it sees fit.  Then one
 * thread finishes the sort and reads the rows.
 */
#ifndef DRILL_ROW_SORTER_H
#define DRILL_ROW_SORTER_H

#include "operator/sort/sorted_runs.h"
#include "operator/store/row_table.h"

/* Some stores' rows, which are read in order. */
typedef struct SortedTable
{
	RowTable table;
	uint32_t *order;
	uint32_t position;
	Arena scratch;
} SortedTable;

typedef struct RowSorter
{
	const Operator *owner;
	Memory *memory;
	RowOrder order;
	uint64_t limit; /* only so many first rows are wanted */
	RowStore *stores;
	int store_count;
	SortedRuns *runs;
	SortedTable sorted; /* if there are no runs */
} RowSorter;

/* What the order points to must last. */
RowSorter *row_sorter_create(const Operator *owner, RowOrder order, uint64_t limit, int stores);

/* For ending it before its owner.  Accepts null. */
void row_sorter_destroy(RowSorter *sorter);

/* What a store has, and about how much more it takes to sort that. */
size_t row_sorter_held(const RowSorter *sorter, int store);
size_t row_sorter_extra(const RowSorter *sorter, int store);

/* Empties a store into a run.  The runs will be merged in about budget bytes. */
MUST_CHECK bool row_sorter_spill(RowSorter *sorter, int store, size_t budget, Error *err);

/* For a sorter with one store: adds rows, and spills so as to keep within the budget. */
MUST_CHECK bool row_sorter_add(RowSorter *sorter, const Batch *batch, size_t budget, Arena *scratch,
							   Error *err);

static inline bool
row_sorter_has_spilled(const RowSorter *sorter)
{
	return sorted_runs_count(sorter->runs) > 0;
}

/* After the last row. */
MUST_CHECK bool row_sorter_finish(RowSorter *sorter, size_t budget, Error *err);

/* A flat batch, perhaps of no rows, which lasts until the next call. */
MUST_CHECK Progress row_sorter_next(RowSorter *sorter, size_t budget, Batch *out, Error *err);

#endif
