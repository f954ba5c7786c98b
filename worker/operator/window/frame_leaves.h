/*
 * frame_leaves.h
 *		Cuts the rows under a stretch's frames into leaves, of which each frame has whole ones.
 *
 * A frame's edges only move on, so however wide the frames are, there are at
 * most about two leaves for each.  All of a window's aggregates share them.
 */
#ifndef DRILL_WINDOW_FRAME_LEAVES_H
#define DRILL_WINDOW_FRAME_LEAVES_H

#include "operator/window/frame.h"

/* Frames up to this long have a leaf for each row. */
#define SHORT_FRAME_ROWS 32

/* For one part of the frames. */
typedef struct Leaves
{
	uint32_t count;
	uint32_t first_position;

	/* Null pointers if each leaf is one row. */
	uint32_t *cuts;		/* where each starts, and where the last ends */
	uint8_t *is_needed; /* by some frame */

	/* The frames that have rows in this part: their numbers, and their leaves. */
	uint32_t frame_count;
	uint32_t *frames;
	Spans spans;
} Leaves;

typedef struct FrameLeaves
{
	uint32_t frame_count; /* a run of rows with the same frame counting once */
	uint32_t *frames;	  /* the number of each row's */
	Leaves parts[FRAME_PARTS];
} FrameLeaves;

/* The stretch's frames must have been found.  The result is in its arena. */
FrameLeaves frame_leaves_cut(const Frame *frame, const Stretch *stretch);

#endif
