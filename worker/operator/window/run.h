/*
 * run.h
 *		Some whole window partitions, sorted, and the stretch of them being output.
 *
 * A position counts rows in sorted order.  Every end is exclusive.
 */
#ifndef DRILL_WINDOW_RUN_H
#define DRILL_WINDOW_RUN_H

#include "operator/window/row_pages.h"

typedef struct Run
{
	const Operator *owner;
	uint32_t rows;
	uint32_t width;
	uint32_t batch_rows; /* the most that are gathered at once */

	/* The rows are either in memory or in pages. */
	RowTable table;
	uint32_t *order; /* the table's row at each position */
	uint8_t *breaks; /* a RowBreak for each */
	RowPages *pages;

	Arena arena;   /* lasts as long as the run */
	Arena scratch; /* for whoever reads on through many rows, and resets it */
} Run;

/* An exclusion cuts a frame in two, and may leave the row itself between. */
#define FRAME_PARTS 3

/* For each row of a stretch, a range of positions. */
typedef struct Spans
{
	uint32_t *starts;
	uint32_t *ends;
} Spans;

/* At most a batch of positions.  They are visited in order. */
typedef struct Stretch
{
	Run *run;
	uint32_t first;
	uint32_t count;
	Arena *arena; /* lasts as long as the stretch */
	const uint8_t *breaks;
	Vector *columns; /* of a run in pages */

	/* Each is filled in when it is first asked for. */
	Spans partitions;
	Spans peers;

	/* The parts of each frame, in order.  An empty one may end before it starts. */
	Spans frames[FRAME_PARTS];

	/* The last row's, so that a long span is searched once. */
	uint32_t carried[BREAK_GROUP + 1][2];
} Stretch;

/* Takes one partition of the stores, and sorts it. */
MUST_CHECK bool run_open(Run *run, const Operator *owner, RowStore *stores, int store_count,
						 uint32_t partition, RowOrder order, Error *err);

/* The pages stay the caller's. */
void run_open_pages(Run *run, const Operator *owner, RowPages *pages, uint32_t width,
					size_t budget);

/* Accepts a run that is all zeros, and leaves it so. */
void run_close(Run *run);

/* One of the input's columns, flat, at up to batch_rows positions. */
MUST_CHECK bool run_gather(const Run *run, uint32_t column, const uint32_t *positions,
						   uint32_t count, Arena *arena, Vector *out, Error *err);

/* The same at consecutive ones. */
MUST_CHECK bool run_slice(const Run *run, uint32_t column, uint32_t first, uint32_t count,
						  Arena *arena, Vector *out, Error *err);

/* Moves *position on to the first break of at least this level from there, or to the run's end. */
MUST_CHECK bool run_find_break(const Run *run, RowBreak level, uint32_t *position, Error *err);

static inline bool
stretch_is_last(const Stretch *stretch)
{
	return stretch->first + stretch->count == stretch->run->rows;
}

/* Moves to at most so many next positions. */
MUST_CHECK bool stretch_advance(Stretch *stretch, uint32_t most, Error *err);

/* Whoever asks for one of these must do so in every stretch of the run. */
const Spans *stretch_partitions(Stretch *stretch);
const Spans *stretch_peers(Stretch *stretch);

/* One of the input's columns at the stretch's positions. */
Vector stretch_column(const Stretch *stretch, uint32_t column);

/* The same, in whichever form costs least until it is read. */
Vector stretch_view(const Stretch *stretch, uint32_t column);

#endif
