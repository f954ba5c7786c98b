/*
 * frame.h
 *		Evaluates nodes over a set of rows.
 *
 * A frame is the rows at hand: a batch, some entries of a dictionary, or the
 * rows of another frame that a condition has left undecided.  It remembers
 * each node's value until it is closed, and takes from the frames around it
 * what they already know.
 */
#ifndef DRILL_FRAME_H
#define DRILL_FRAME_H

#include "expr/evaluate/node.h"

/* What one lane keeps for one node. */
typedef struct NodeState
{
	struct Known *known; /* in the innermost frame that has a value */
	Vector *args;
	uint32_t changing_args; /* those from this one on are literals */
	void *call_state;
	Vector folded; /* the value of a node with no column, once it has been needed */
	struct DictionaryResults *dictionary;
} NodeState;

typedef struct Lane
{
	const Environment *environment;
	Memory *memory;
	NodeState *nodes;
	uint64_t calls;
	Arena batch;   /* lasts until the lane's next call */
	Arena entries; /* while part of a dictionary is evaluated */
	Arena kept;	   /* lasts as long as the program */

	size_t row_bytes; /* that the last run built for each row; 0 if that is not measured */

	/* For conditions that are tested on a batch in parts. */
	Vector *slices;
	uint32_t *selected;
} Lane;

typedef struct Frame
{
	Lane *lane;
	Arena *arena;
	uint32_t rows; /* never 0 */

	/* Where columns come from: a batch, or the one column of a dictionary's frame. */
	const Vector *columns;
	const Vector *entries;

	struct Frame *parent;
	const uint32_t *picks; /* the parent's row for each of these */
	struct Known *known;
} Frame;

/* Only the innermost open frame may be evaluated. */
Frame frame_narrow(Frame *parent, const uint32_t *picks, uint32_t count);
void frame_close(Frame *frame);

/* The result lasts as long as the frame's arena. */
MUST_CHECK bool frame_evaluate(Frame *frame, const Node *node, Vector *out, Error *err);

/* The same, but never a dictionary vector. */
MUST_CHECK bool frame_evaluate_plain(Frame *frame, const Node *node, Vector *out, Error *err);

/* A column of the input, in the frame's rows. */
Vector frame_column(Frame *frame, uint32_t column);

#endif
