/*
 * frame_aggregate.h
 *		Evaluates any aggregate over any frame, in a few merges per row.
 */
#ifndef DRILL_FRAME_AGGREGATE_H
#define DRILL_FRAME_AGGREGATE_H

#include "operator/window/leaf_states.h"

MUST_CHECK bool frame_aggregate_run(const Accumulator *accumulator, const Frame *frame,
									const Stretch *stretch, const FrameLeaves *leaves,
									LeafCache *cache, Vector *out, Error *err);

#endif
