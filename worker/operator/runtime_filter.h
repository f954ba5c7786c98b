/*
 * runtime_filter.h
 *		What a join or a top-N learns while it runs about the rows it has no use for.
 *
 * A filter may let useless rows through, so a scan is free to ignore it.  A
 * join's is complete before its probe side starts.  A top-N's appears and
 * tightens while scans run.  Any thread may use one.
 */
#ifndef DRILL_RUNTIME_FILTER_H
#define DRILL_RUNTIME_FILTER_H

#include "format/format.h"
#include "operator/fragment.h"

/* Fills in all but the column, for skipping whole morsels.  Strings are copied to the arena. */
void runtime_filter_bound(RuntimeFilter *filter, Arena *arena, ColumnBound *out);

/*
 * Lists the rows that may be of use, and returns their number.  values is in
 * any form.  out has room for rows + SELECT_SLACK.
 */
uint32_t runtime_filter_select(RuntimeFilter *filter, const Vector *values, uint32_t rows,
							   Arena *arena, uint32_t *out);

#endif
