/*
 * frame.h
 *		Finds the rows in each row's window frame.
 */
#ifndef DRILL_WINDOW_FRAME_H
#define DRILL_WINDOW_FRAME_H

#include "operator/window/run.h"

#define ERROR_BAD_FRAME_OFFSET "22013"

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

/* Where an edge in RANGE or GROUPS has got to; it only moves on. */
typedef struct EdgeCursor
{
	uint32_t position;

	/* For GROUPS: how many groups of the partition come before that, and before the current row. */
	uint32_t groups;
	uint32_t row_groups;
} EdgeCursor;

/* Zero for each new run. */
typedef struct FrameCursor
{
	EdgeCursor edges[2];
} FrameCursor;

/* order is the window's decoded ORDER BY. */
MUST_CHECK bool frame_decode(const Operator *owner, const SortKey *order, Frame *out, Error *err);

/* Raises what PostgreSQL does when a window starts, even with no rows. */
MUST_CHECK bool frame_check_offsets(const Frame *frame, Error *err);

/* Whether no frame can have more than so many rows. */
bool frame_is_at_most(const Frame *frame, int64_t rows);

/* How many of a stretch's frames are in use. */
int frame_part_count(const Frame *frame);

/* Sets the stretch's frames.  Call it for every stretch of a run, or for none. */
MUST_CHECK bool frame_find(const Frame *frame, FrameCursor *cursor, Stretch *stretch, Error *err);

#endif
