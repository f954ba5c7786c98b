/*
 * frame_aggregate.c
 *		Puts each frame's state together from a suffix and a prefix.
 *
 * A leaf is the state of one row, or of one group of peers where frames never
 * part those.  A frame's edges only move on, so a pivot can stay inside it for
 * a while.  Each leaf before the pivot has been merged with all up to the
 * pivot, and one more state collects the leaves after it.  When the frame's
 * start passes the pivot, the pivot jumps to the frame's end.  No aggregate
 * needs an inverse, and no state holds rows that share no frame.
 */
#include "operator/window/frame_aggregate.h"

/* Floats in frames up to this long are added in order, which rounds as PostgreSQL does. */
#define SHORT_FRAME_ROWS 32

#define FIRST_RESULT FRAME_PARTS

/* Merges are queued, since the accumulator takes many at once and does them in order. */
typedef struct Combiner
{
	const Accumulator *accumulator;
	States states;
	StateArenas arenas;
	bool adds_in_order;
	uint32_t next_prefix;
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
		slider->prefix = combiner->next_prefix++;
		for (uint32_t leaf = slider->pivot; leaf > start + 1; leaf--)
			TRY(queue_merge(combiner, leaves + leaf - 2, leaves + leaf - 1, err));
	}
	for (; slider->end < end; slider->end++)
		TRY(queue_merge(combiner, slider->prefix, leaves + slider->end, err));
	if (start < slider->pivot)
		TRY(queue_merge(combiner, result, leaves + start, err));
	return queue_merge(combiner, result, slider->prefix, err);
}

static inline uint32_t
leaf_at(const FrameStates *kept, uint32_t position)
{
	return kept->leaf_numbers ? kept->leaf_numbers[position] : position;
}

/* Adds one part of the frames of the listed rows to their results. */
static bool
add_part(Combiner combiner, FrameStates *kept, int part, const Spans *spans, const uint32_t *rows,
		 uint32_t count, Error *err)
{
	Slider slider = kept->sliders[part];
	size_t size = kept->states.stride;
	uint32_t first_prefix = combiner.next_prefix;

	for (uint32_t i = 0; i < count; i++)
	{
		uint32_t start = leaf_at(kept, spans->starts[rows[i]]);
		uint32_t end = leaf_at(kept, spans->ends[rows[i]]);

		if (start < end)
			TRY(slide(&combiner, &slider, start, end, FIRST_RESULT + i, err));
	}
	TRY(flush_merges(combiner, err));

	memmove(STATE_AT(char, kept->states, part), STATE_AT(char, kept->states, slider.prefix), size);
	memset(STATE_AT(char, kept->states, first_prefix), 0,
		   (combiner.next_prefix - first_prefix) * size);
	slider.prefix = part;
	kept->sliders[part] = slider;
	return true;
}

static bool
fill_leaves(const Accumulator *accumulator, const FrameStates *kept, int parts,
			const Stretch *stretch, Error *err)
{
	const Drill__AggregateCall *call = accumulator->call;
	Batch batch = {stretch->count, ARENA_NEW(stretch->arena, Vector, stretch->run->table.width)};
	uint32_t *groups = ARENA_NEW(stretch->arena, uint32_t, stretch->count);
	uint32_t first = leaf_at(kept, stretch->first);
	Grouping grouping = {.groups = groups};

	for (size_t i = 0; i < call->n_args; i++)
		batch.columns[call->args[i]] = stretch_column(stretch, call->args[i]);
	if (call->has_filter)
		batch.columns[call->filter] = stretch_column(stretch, call->filter);
	for (uint32_t i = 0, count = stretch->count; i < count; i++)
		groups[i] = leaf_at(kept, stretch->first + i) - first;
	grouping.bound = groups[stretch->count - 1] + 1;

	for (int part = 0; part < parts; part++)
	{
		States leaves = {STATE_AT(char, kept->states, kept->sliders[part].first_leaf + first),
						 kept->states.stride};

		TRY(accumulator_update(accumulator, leaves, &batch, &grouping,
							   (StateArenas){&stretch->run->arena, stretch->arena}, err));
	}
	return true;
}

/* A stretch has at most one result, and one new prefix at a time, for each of its rows. */
static uint32_t
most_results(const Run *run)
{
	return MIN(run->table.rows, BATCH_ROWS);
}

static bool
create_states(const Accumulator *accumulator, const Frame *frame, FrameStates *kept, Run *run,
			  Error *err)
{
	SCOPED(arena_free) Arena scratch = {.memory = run->owner->memory};
	Stretch stretch = {.run = run, .arena = &scratch};
	size_t count = FIRST_RESULT + 2 * most_results(run);
	int parts = frame_part_count(frame);

	if (frame_keeps_peers_together(frame))
	{
		TRY(run_number_peers(run, err));
		kept->leaf_numbers = run->peer_numbers;
	}
	for (int part = 0; part < parts; part++, count += leaf_at(kept, run->table.rows))
		kept->sliders[part] = (Slider){.first_leaf = count, .prefix = part};
	if (count > UINT32_MAX)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "a window's partition has too many rows");
	kept->states.stride = accumulator->state_size;
	TRY(kept->states.base = arena_alloc(&run->arena, count * accumulator->state_size, err));
	memset(kept->states.base, 0, count * accumulator->state_size);

	while (stretch_advance(&stretch))
	{
		arena_reset(&scratch);
		TRY(fragment_check(accumulator->fragment, err));
		TRY(fill_leaves(accumulator, kept, parts, &stretch, err));
	}
	return true;
}

/* Lists the rows whose frame may differ from the one before, and gives each row its place in that list. */
static uint32_t
list_new_frames(const Frame *frame, const Stretch *stretch, uint32_t *restrict rows,
				uint32_t *restrict places)
{
	const Spans spans = stretch->frames[0];
	bool excludes = frame_part_count(frame) > 1;
	uint32_t count = 1;

	rows[0] = places[0] = 0;
	for (uint32_t i = 1, end = stretch->count; i < end; i++)
	{
		rows[count] = i;
		count += excludes | (spans.starts[i] != spans.starts[i - 1]) |
				 (spans.ends[i] != spans.ends[i - 1]);
		places[i] = count - 1;
	}
	return count;
}

bool
frame_aggregate_run(const Accumulator *accumulator, const Frame *frame, FrameStates *kept,
					Stretch *stretch, Vector *out, Error *err)
{
	Arena *arena = stretch->arena;
	uint32_t *rows = ARENA_NEW(arena, uint32_t, stretch->count);
	uint32_t *places = ARENA_NEW(arena, uint32_t, stretch->count);
	uint32_t count = list_new_frames(frame, stretch, rows, places);
	TypeId type = accumulator->type.id;
	Combiner combiner = {.accumulator = accumulator,
						 .arenas = {&stretch->run->arena, arena},
						 .adds_in_order = accumulator->call->function == AGG_SUM &&
										  (type == TYPE_FLOAT4 || type == TYPE_FLOAT8) &&
										  frame_is_at_most(frame, SHORT_FRAME_ROWS),
						 .next_prefix = FIRST_RESULT + most_results(stretch->run),
						 .targets = ARENA_NEW(arena, uint32_t, BATCH_ROWS),
						 .sources = ARENA_NEW(arena, uint32_t, BATCH_ROWS)};
	States results;

	if (!kept->states.base)
		TRY(create_states(accumulator, frame, kept, stretch->run, err));
	combiner.states = kept->states;
	results = (States){STATE_AT(char, kept->states, FIRST_RESULT), kept->states.stride};
	memset(results.base, 0, count * results.stride);
	for (int part = 0; part < frame_part_count(frame); part++)
		TRY(add_part(combiner, kept, part, &stretch->frames[part], rows, count, err));

	TRY(accumulator_finish(accumulator, results, count, arena, out, err));
	if (count < stretch->count)
		*out = vector_gather(out, places, stretch->count, arena);
	return true;
}
