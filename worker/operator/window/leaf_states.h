/*
 * leaf_states.h
 *		Adds the rows of each leaf to its state, in time that a leaf's length barely affects.
 */
#ifndef DRILL_WINDOW_LEAF_STATES_H
#define DRILL_WINDOW_LEAF_STATES_H

#include "operator/aggregate/function.h"
#include "operator/window/frame_leaves.h"

/* The state of a long leaf, with which the next stretch's frames are likely to start. */
typedef struct KeptLeaf
{
	uint32_t start;
	uint32_t end;
	void *state;

	/* For what it points to.  Results may borrow from the last one, so the two take turns. */
	Arena arenas[2];
	int turn;
} KeptLeaf;

/* What one call keeps from stretch to stretch.  Zero for each new run. */
typedef struct LeafCache
{
	KeptLeaf kept[FRAME_PARTS];

	/* The states of whole blocks of rows, each made when a frame first covers it. */
	uint32_t block_rows;
	States blocks;
	uint8_t *has_block;
} LeafCache;

/* out has an empty state for each of the part's leaves.  They may point into the stretch's arena. */
MUST_CHECK bool leaf_states_fill(const Accumulator *accumulator, const Frame *frame,
								 const Stretch *stretch, const FrameLeaves *leaves, int part,
								 LeafCache *cache, States out, Error *err);

/* Leaves it zero. */
void leaf_cache_clear(LeafCache *cache);

/* Whether a state is as large as all its rows. */
bool leaf_states_grow(const Accumulator *accumulator);

#endif
