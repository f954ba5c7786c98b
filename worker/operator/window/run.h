/*
 * run.h
 *		Some whole window partitions, sorted, and the stretch of them being output.
 *
 * A position counts rows in sorted order.  Every end is exclusive.
 */
#ifndef DRILL_WINDOW_RUN_H
#define DRILL_WINDOW_RUN_H

#include "operator/sort/row_sort.h"

typedef struct Run
{
	const Operator *owner;
	RowTable table;
	uint32_t *order; /* the table's row at each position */
	uint8_t *breaks; /* a RowBreak for each */

	/* Once run_number_peers has been called.  Each has one more entry, for the end. */
	uint32_t *peer_numbers; /* of each position */
	uint32_t *peer_starts;	/* of each group of peers */

	Arena arena; /* lasts as long as the run */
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

	/* Each is filled in when it is first asked for. */
	Spans partitions;
	Spans peers;

	/* The parts of each frame, in order.  An empty one may end before it starts. */
	Spans frames[FRAME_PARTS];

	/* The last row's, so that a long span is searched once. */
	uint32_t carried[BREAK_GROUP + 1][2];
} Stretch;

/* Takes one partition of the stores, and sorts it. */
MUST_CHECK bool run_open(Run *run, const Operator *owner, RowStore *stores, uint32_t partition,
						 const SortKey *keys, size_t key_count, Error *err);

/* Accepts a run that is all zeros. */
void run_close(Run *run);

MUST_CHECK bool run_number_peers(Run *run, Error *err);

/* Moves to the next positions.  False at the run's end. */
bool stretch_advance(Stretch *stretch);

/* Whoever asks for one of these must do so in every stretch of the run. */
const Spans *stretch_partitions(Stretch *stretch);
const Spans *stretch_peers(Stretch *stretch);

/* One of the input's columns at the stretch's positions. */
Vector stretch_column(const Stretch *stretch, uint32_t column);

#endif
