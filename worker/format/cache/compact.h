/*
 * compact.h
 *		Joins a column's short segments, such as a text format's windows give.
 *
 * Each batch costs every operator a call, and only a long segment shows that
 * its strings are worth a dictionary.
 */
#ifndef DRILL_CACHE_COMPACT_H
#define DRILL_CACHE_COMPACT_H

#include "format/cache/column.h"

bool column_is_worth_compacting(const ColumnBuilder *column);

/* Appends all of a column to a new one.  It resets the arena. */
MUST_CHECK bool column_compact(const ColumnBuilder *column, ColumnBuilder *out, Arena *scratch,
							   Error *err);

#endif
