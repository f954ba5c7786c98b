/*
 * frame_aggregate.c
 *		Puts each frame's state together from a suffix and a prefix.
 *
 * A frame's edges only move on, so a pivot can stay inside it for a while.  Each
 * leaf before the pivot has been merged with all up to the pivot, and one more
 * state collects the leaves after it.  When the frame's start passes the pivot,
 * the pivot jumps to the frame's end.  No aggregate needs an inverse, and no
 * state holds rows that share no frame.
 *
 * A stretch's states are its results, then its leaves, then its prefixes.
 */
#include "operator/window/frame_aggregate.h"

/* Follows one part of the frame as it moves on.  pivot and end count leaves. */
typedef struct Slider
{
	uint32_t first_leaf; /* the state where the leaves start */
	uint32_t pivot;
	uint32_t end;
	uint32_t prefix; /* the state of the leaves from pivot to end */
} Slider;

/* Merges are queued, since the accumulator takes many at once and does them in order. */
typedef struct Combiner
{
	const Accumulator *accumulator;
	States states;
	StateArenas arenas;
	bool adds_in_order; /* which for floats rounds as PostgreSQL does */
	uint32_t count;
	uint32_t *targets;
	uint32_t *sources;
} Combiner;

static bool
flush_merges(const Combiner combiner, Error *err)
{
	TRY(fragment_check(combiner.accumulator->fragment, err));
	return combiner.count == 0 ||
		   accumulator_merge(combiner.accumulator, combiner.states, combiner.targets,
							 combiner.states, combiner.sources, combiner.count, combiner.arenas,
							 err);
}

static ALWAYS_INLINE bool
queue_merge(Combiner *combiner, uint32_t target, uint32_t source, Error *err)
{
	combiner->targets[combiner->count] = target;
	combiner->sources[combiner->count] = source;
	if (UNLIKELY(++combiner->count == BATCH_ROWS))
	{
		TRY(flush_merges(*combiner, err));
		combiner->count = 0;
	}
	return true;
}

/* Adds some leaves, at least one, to a result. */
static ALWAYS_INLINE bool
slide(Combiner *combiner, Slider *slider, uint32_t start, uint32_t end, uint32_t result, Error *err)
{
	uint32_t leaves = slider->first_leaf;

	if (combiner->adds_in_order)
	{
		for (uint32_t leaf = start; leaf < end; leaf++)
			TRY(queue_merge(combiner, result, leaves + leaf, err));
		return true;
	}
	if (start > slider->pivot)
	{
		slider->pivot = slider->end = start >= slider->end ? start : end;
		slider->prefix++;
		for (uint32_t leaf = slider->pivot; leaf > start + 1; leaf--)
			TRY(queue_merge(combiner, leaves + leaf - 2, leaves + leaf - 1, err));
	}
	for (; slider->end < end; slider->end++)
		TRY(queue_merge(combiner, slider->prefix, leaves + slider->end, err));
	if (start < slider->pivot)
		TRY(queue_merge(combiner, result, leaves + start, err));
	return queue_merge(combiner, result, slider->prefix, err);
}

/* Adds one part of the frames to their results. */
static bool
add_part(Combiner combiner, Leaves leaves, uint32_t first_leaf, Error *err)
{
	Slider slider = {.first_leaf = first_leaf, .prefix = first_leaf + leaves.count};

	for (uint32_t i = 0; i < leaves.frame_count; i++)
		TRY(slide(&combiner, &slider, leaves.spans.starts[i], leaves.spans.ends[i],
				  leaves.frames[i], err));
	return flush_merges(combiner, err);
}

/* Each frame starts at most one new prefix. */
static size_t
states_for(const Leaves *leaves)
{
	return leaves->count + 1 + leaves->frame_count;
}

bool
frame_aggregate_run(const Accumulator *accumulator, const Frame *frame, const Stretch *stretch,
					const FrameLeaves *leaves, LeafCache *cache, Vector *out, Error *err)
{
	Arena *arena = stretch->arena;
	size_t size = accumulator->state_size;
	uint32_t results = leaves->frame_count;
	size_t most = 0;
	TypeId type = accumulator->type.id;
	Combiner combiner = {.accumulator = accumulator,
						 .arenas = {arena, arena},
						 .adds_in_order = accumulator->call->function == AGG_SUM &&
										  (type == TYPE_FLOAT4 || type == TYPE_FLOAT8) &&
										  frame_is_at_most(frame, SHORT_FRAME_ROWS),
						 .targets = ARENA_NEW(arena, uint32_t, BATCH_ROWS),
						 .sources = ARENA_NEW(arena, uint32_t, BATCH_ROWS)};

	for (int part = 0; part < frame_part_count(frame); part++)
		most = MAX(most, states_for(&leaves->parts[part]));
	combiner.states = (States){arena_take(arena, (results + most) * size), size};
	memset(combiner.states.base, 0, results * size);
	for (int part = 0; part < frame_part_count(frame); part++)
	{
		States of_leaves = {STATE_AT(char, combiner.states, results), size};

		memset(of_leaves.base, 0, states_for(&leaves->parts[part]) * size);
		TRY(leaf_states_fill(accumulator, frame, stretch, leaves, part, cache, of_leaves, err));
		TRY(add_part(combiner, leaves->parts[part], results, err));
	}

	TRY(accumulator_finish(accumulator, combiner.states, results, arena, out, err));
	if (results < stretch->count)
		*out = vector_gather(out, leaves->frames, stretch->count, arena);
	return true;
}
