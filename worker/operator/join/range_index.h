/*
 * range_index.h
 *		Narrows a join with no keys by its inequalities, such as a BETWEEN.
 *
 * The table is sorted by a value that must be at most some value of the left
 * row, so the candidates end where that is passed.  They start where the
 * running maximum of a value that must be at least another is first enough.
 * That is exact for a point in a left range, and nearly so for a left point
 * in ranges of like length.  The join still tests all its conditions.
 */
#ifndef DRILL_RANGE_INDEX_H
#define DRILL_RANGE_INDEX_H

#include "operator/store/row_table.h"

typedef struct RangeIndex RangeIndex;

/* For each left row, the candidates are rows[starts[row]] up to rows[ends[row]], exclusive. */
typedef struct RangeMatches
{
	const uint32_t *rows;
	uint32_t *starts;
	uint32_t *ends;
	uint64_t total;
} RangeMatches;

/*
 * The conditions have been compiled in this scope, whose first columns are the
 * left input's.  places gives the table's column for each of the others.  *out
 * stays as it is if no condition helps.
 */
MUST_CHECK bool range_index_build(const Operator *owner, const ProgramScope *scope,
								  const RowTable *table, const uint32_t *places, RangeIndex **out,
								  Error *err);

/* False if it cannot tell, so that all rows are candidates. */
bool range_index_find(const RangeIndex *index, int lane, const Batch *left, Arena *arena,
					  RangeMatches *out);

#endif
