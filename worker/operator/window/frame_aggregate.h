/*
 * frame_aggregate.h
 *		Evaluates any aggregate over any frame, in a few merges per row.
 */
#ifndef DRILL_FRAME_AGGREGATE_H
#define DRILL_FRAME_AGGREGATE_H

#include "operator/aggregate/function.h"
#include "operator/window/frame.h"

/* Follows one part of the frame as it moves on.  pivot and end count leaves. */
typedef struct Slider
{
	uint32_t first_leaf; /* the state where its own leaves start */
	uint32_t pivot;
	uint32_t end;
	uint32_t prefix; /* the state of the leaves from pivot to end */
} Slider;

/* One call's states for one run, in the run's arena.  Zero for each new run. */
typedef struct FrameStates
{
	States states;				  /* carried prefixes, results, new prefixes, leaves */
	const uint32_t *leaf_numbers; /* of each position; a null pointer if each is a leaf */
	Slider sliders[FRAME_PARTS];
} FrameStates;

/* The stretch's frames must have been found. */
MUST_CHECK bool frame_aggregate_run(const Accumulator *accumulator, const Frame *frame,
									FrameStates *states, Stretch *stretch, Vector *out, Error *err);

#endif
