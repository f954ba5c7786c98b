/*
 * selection.h
 *		Finds integers by their rank, in linear time whatever the input.
 */
#ifndef DRILL_AGGREGATE_SELECTION_H
#define DRILL_AGGREGATE_SELECTION_H

#include "operator/aggregate/records.h"

/*
 * Of a list of int64_t: the value at a rank counted from 0, and the next in
 * order, which is meaningless after the last.  room is for its own use.
 */
MUST_CHECK bool selection_find(const RecordList *values, size_t rank, Buffer *room, int64_t out[2],
							   Error *err);

/* All of them in order, in room.  There are at most UINT32_MAX. */
MUST_CHECK const int64_t *selection_sort_all(const Operator *owner, const RecordList *values,
											 Buffer *room, Error *err);

#endif
