/*
 * frame.h
 *		Finds the rows in each row's window frame.
 */
#ifndef DRILL_WINDOW_FRAME_H
#define DRILL_WINDOW_FRAME_H

#include "operator/window/run.h"

#define ERROR_BAD_FRAME_OFFSET "22013"

/* An exclusion cuts a frame in two, and may leave the row itself between. */
#define FRAME_MOST_PARTS 3

typedef struct FrameEdge
{
	Drill__FrameEdgeKind kind;
	bool is_end;

	/* For PRECEDING and FOLLOWING. */
	DataType offset_type;
	bool offset_is_null;
	Cell offset;
} FrameEdge;

typedef struct Frame
{
	Drill__FrameUnit unit;
	Drill__FrameExclusion exclusion;
	FrameEdge edges[2];
	const SortKey *key; /* what a RANGE's offsets measure */
	DataType key_type;
} Frame;

/* Where a RANGE's edges have got to; they only move on.  Zero for each new run. */
typedef struct FrameCursor
{
	uint32_t positions[2];
} FrameCursor;

typedef struct FramePart
{
	uint32_t start;
	uint32_t end;
} FramePart;

/* order is the window's decoded ORDER BY. */
MUST_CHECK bool frame_decode(const Operator *owner, const SortKey *order, Frame *out, Error *err);

/* Raises what PostgreSQL does when a window starts, even with no rows. */
MUST_CHECK bool frame_check_offsets(const Frame *frame, Error *err);

/* Whether peers always share their frame, and are in or out of any frame together. */
bool frame_keeps_peers_together(const Frame *frame);

/* Sets the stretch's frames, before exclusion.  Call it for every stretch of a run, or none. */
MUST_CHECK bool frame_find(const Frame *frame, FrameCursor *cursor, Stretch *stretch, Error *err);

/* The parts of a row's frame that are not empty, in order.  Returns their number. */
int frame_parts(const Frame *frame, const Stretch *stretch, uint32_t i,
				FramePart parts[FRAME_MOST_PARTS]);

#endif
