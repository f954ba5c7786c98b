/*
 * frame_aggregate.h
 *		Evaluates any aggregate over any frame, in no more than n log n.
 */
#ifndef DRILL_FRAME_AGGREGATE_H
#define DRILL_FRAME_AGGREGATE_H

#include "operator/aggregate/function.h"
#include "operator/window/frame.h"

/* Enough for TABLE_MOST_ROWS leaves. */
#define TREE_MOST_LEVELS 12

/* One call's states for one run, in the run's arena.  Zero for each new run. */
typedef struct FrameStates
{
	States states; /* a stretch's results, then the leaves, then each level above them */
	uint32_t level_starts[TREE_MOST_LEVELS];
	uint8_t *built;				  /* for each state above the leaves */
	const uint32_t *leaf_numbers; /* of each position; a null pointer if each is a leaf */

	/* The last row's frame, in leaves, and the state that holds its result. */
	FramePart last_parts[FRAME_MOST_PARTS];
	int last_part_count;
	uint32_t last_state;
} FrameStates;

/* The stretch's frames must have been found. */
MUST_CHECK bool frame_aggregate_run(const Accumulator *accumulator, const Frame *frame,
									FrameStates *states, Stretch *stretch, Vector *out, Error *err);

#endif
