/*
 * row_breaks.h
 *		Finds where keys change in a stream of sorted batches.
 */
#ifndef DRILL_ROW_BREAKS_H
#define DRILL_ROW_BREAKS_H

#include "operator/sort/row_sort.h"

typedef struct BreakFinder
{
	/* Set by the caller, who leaves the rest zero. */
	RowOrder order;
	size_t group_keys; /* how many first keys give a BREAK_GROUP */
	Arena arena;

	Vector *last; /* the keys of the row before */
} BreakFinder;

/* A RowBreak for each row of the next batch, which has at least one. */
MUST_CHECK uint8_t *break_finder_next(BreakFinder *finder, const Batch *batch, Arena *scratch,
									  Error *err);

#endif
