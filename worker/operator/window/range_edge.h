/*
 * range_edge.h
 *		The edges of RANGE frames that lie at a distance from the row's own value.
 */
#ifndef DRILL_RANGE_EDGE_H
#define DRILL_RANGE_EDGE_H

#include "operator/window/frame.h"

/* Whether PostgreSQL measures keys of this type in offsets of that one. */
bool range_edge_accepts(DataType key, DataType offset);

/* Gives the edge's position for each row of the stretch, moving *cursor on. */
MUST_CHECK bool range_edge_find(const Frame *frame, const FrameEdge *edge, Stretch *stretch,
								uint32_t *cursor, uint32_t *out, Error *err);

#endif
