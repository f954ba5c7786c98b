/*
 * leaf_states.c
 *		Reads short leaves, and puts long ones together from states that are kept.
 *
 * A frame whose start stays put extends the state that it had in the stretch
 * before.  One whose start moves merges the states of the blocks that it covers;
 * there are about as many blocks in a run as rows in a block.
 */
#include "operator/window/leaf_states.h"

#include <math.h>

#define LEAST_BLOCK_ROWS 256

/* Aggregates total runs of a group first if they are so long on average. */
#define LEAST_RUN_ROWS 4

/* Gathers rows that go to some states into batches. */
typedef struct Filler
{
	const Accumulator *accumulator;
	Run *run;
	States states;
	Arena *keep;

	uint32_t *positions;
	uint32_t *groups;
	uint32_t count;
	uint32_t *run_starts;
	uint32_t *run_groups;
	uint32_t run_count;
} Filler;

bool
leaf_states_grow(const Accumulator *accumulator)
{
	return accumulator->call->function == AGG_STRING_AGG ||
		   accumulator->call->function == AGG_ARRAY_AGG;
}

static bool
gather_column(const Filler *filler, uint32_t column, Batch *batch, Error *err)
{
	return run_gather(filler->run, column, filler->positions, batch->rows, &filler->run->scratch,
					  &batch->columns[column], err);
}

static bool
flush(Filler *filler, Error *err)
{
	const Drill__AggregateCall *call = filler->accumulator->call;
	Arena *scratch = &filler->run->scratch;
	Grouping grouping = {.groups = filler->groups};
	Batch batch = {.rows = filler->count};

	if (filler->run_count > 0 && filler->run_count * LEAST_RUN_ROWS <= batch.rows)
		grouping.runs = (GroupRuns){filler->run_starts, filler->run_groups, filler->run_count};
	filler->run_starts[filler->run_count] = batch.rows;
	filler->count = filler->run_count = 0;
	if (batch.rows == 0)
		return true;

	TRY(fragment_check(filler->accumulator->fragment, err));
	arena_reset(scratch);
	batch.columns = ARENA_NEW(scratch, Vector, filler->run->width);
	for (size_t i = 0; i < call->n_args; i++)
		TRY(gather_column(filler, call->args[i], &batch, err));
	if (call->has_filter)
		TRY(gather_column(filler, call->filter, &batch, err));
	return accumulator_update(filler->accumulator, filler->states, &batch, &grouping,
							  (StateArenas){filler->keep, scratch}, err);
}

static ALWAYS_INLINE bool
queue_rows(Filler *filler, uint32_t group, uint32_t start, uint32_t end, Error *err)
{
	while (start < end)
	{
		uint32_t count = MIN(end - start, filler->run->batch_rows - filler->count);
		uint32_t *restrict positions = filler->positions + filler->count;
		uint32_t *restrict groups = filler->groups + filler->count;

		filler->run_starts[filler->run_count] = filler->count;
		filler->run_groups[filler->run_count++] = group;
		for (uint32_t i = 0; i < count; i++)
		{
			positions[i] = start + i;
			groups[i] = group;
		}
		start += count;
		filler->count += count;
		if (filler->count == filler->run->batch_rows)
			TRY(flush(filler, err));
	}
	return true;
}

/* Adds rows to any one state at once.  The filler has nothing queued. */
static bool
add_rows(Filler filler, void *state, Arena *keep, uint32_t start, uint32_t end, Error *err)
{
	filler.states.base = state;
	filler.keep = keep;
	return queue_rows(&filler, 0, start, end, err) && flush(&filler, err);
}

/* With a stride of 0, every target is the one state. */
static bool
add_states(const Filler *filler, void *state, Arena *keep, States from, const uint32_t *sources,
		   uint32_t count, Error *err)
{
	return accumulator_merge(filler->accumulator, (States){state, 0}, sources, from, sources, count,
							 (StateArenas){keep, &filler->run->scratch}, err);
}

static bool
create_blocks(LeafCache *cache, Run *run, size_t state_size, Error *err)
{
	size_t count = run->rows / cache->block_rows;
	char *room = arena_alloc(&run->arena, count * (state_size + 1), err);

	TRY(room);
	cache->blocks = (States){memset(room, 0, count * (state_size + 1)), state_size};
	cache->has_block = (uint8_t *) room + count * state_size;
	return true;
}

/* The rows must cover at least one block. */
static bool
add_blocks(const Filler *filler, LeafCache *cache, void *state, Arena *keep, uint32_t start,
		   uint32_t end, Error *err)
{
	uint32_t size = cache->block_rows;
	uint32_t first = (start + size - 1) / size;
	uint32_t last = end / size;

	if (!cache->has_block)
		TRY(create_blocks(cache, filler->run, filler->states.stride, err));
	for (uint32_t block = first; block < last; block++)
		if (!cache->has_block[block])
		{
			TRY(add_rows(*filler, STATE_AT(char, cache->blocks, block), &filler->run->arena,
						 block * size, (block + 1) * size, err));
			cache->has_block[block] = true;
		}

	TRY(add_rows(*filler, state, keep, start, first * size, err));
	for (uint32_t block = first, count; block < last; block += count)
	{
		count = MIN(last - block, BATCH_ROWS);
		for (uint32_t i = 0; i < count; i++)
			filler->positions[i] = block + i;
		TRY(add_states(filler, state, keep, cache->blocks, filler->positions, count, err));
	}
	return add_rows(*filler, state, keep, last * size, end, err);
}

/* With no cache, it uses no blocks. */
static bool
add_range(const Filler *filler, LeafCache *cache, void *state, Arena *keep, uint32_t start,
		  uint32_t end, Error *err)
{
	if (cache && end - start >= 2 * cache->block_rows)
		return add_blocks(filler, cache, state, keep, start, end, err);
	return add_rows(*filler, state, keep, start, end, err);
}

static void
restart_kept_leaf(KeptLeaf *kept, const Filler *filler, uint32_t start)
{
	Arena *arena = &kept->arenas[kept->turn ^= 1];
	size_t size = filler->states.stride;

	arena->memory = filler->run->owner->memory;
	arena_reset(arena);
	kept->state = memset(arena_take(arena, size), 0, size);
	kept->start = kept->end = start;
}

static bool
fill_long_leaf(Filler *filler, const Leaves *leaves, uint32_t leaf, KeptLeaf *kept,
			   LeafCache *blocks, Error *err)
{
	void *state = STATE_AT(char, filler->states, leaf);
	uint32_t start = leaves->cuts[leaf];
	uint32_t end = leaves->cuts[leaf + 1];
	bool is_kept = kept->state && kept->start == start && kept->end <= end;

	TRY(flush(filler, err));
	if (!is_kept && leaf != leaves->spans.starts[leaves->frame_count - 1])
		return add_range(filler, blocks, state, filler->keep, start, end, err);
	if (!is_kept)
		restart_kept_leaf(kept, filler, start);
	TRY(add_range(filler, blocks, kept->state, &kept->arenas[kept->turn], kept->end, end, err));
	kept->end = end;
	return add_states(filler, state, filler->keep, (States){kept->state, 0}, &(uint32_t){0}, 1,
					  err);
}

static bool
fill_rows(Filler *filler, const Leaves *leaves, Error *err)
{
	for (uint32_t first = 0, count; first < leaves->count; first += count)
	{
		uint32_t *restrict positions = filler->positions;
		uint32_t *restrict groups = filler->groups;
		uint32_t position = leaves->first_position + first;

		filler->count = count = MIN(leaves->count - first, filler->run->batch_rows);
		for (uint32_t i = 0; i < count; i++)
		{
			positions[i] = position + i;
			groups[i] = first + i;
		}
		TRY(flush(filler, err));
	}
	return true;
}

bool
leaf_states_fill(const Accumulator *accumulator, const Frame *frame, const Stretch *stretch,
				 const FrameLeaves *all, int part, LeafCache *cache, States out, Error *err)
{
	const Leaves *leaves = &all->parts[part];
	Run *run = stretch->run;
	size_t room = MIN(run->rows, BATCH_ROWS) + 1;
	uint32_t *lists = ARENA_NEW(stretch->arena, uint32_t, 4 * room);
	Filler filler = {accumulator,
					 run,
					 out,
					 stretch->arena,
					 .positions = lists,
					 .groups = lists + room,
					 .run_starts = lists + 2 * room,
					 .run_groups = lists + 3 * room};

	/* A running sum of floats adds its rows in order, and so rounds as PostgreSQL's does. */
	bool start_stays = part == 0 && frame->edges[0].kind == DRILL__FRAME_EDGE_KIND__UNBOUNDED;
	LeafCache *blocks = start_stays || leaf_states_grow(accumulator) ? NULL : cache;

	if (!leaves->cuts)
		return fill_rows(&filler, leaves, err);
	cache->block_rows = MAX((uint32_t) sqrt(run->rows), LEAST_BLOCK_ROWS);
	for (uint32_t leaf = 0; leaf < leaves->count; leaf++)
	{
		const uint32_t *cut = &leaves->cuts[leaf];

		if (!leaves->is_needed[leaf])
			continue;
		if (cut[1] - cut[0] >= LEAST_BLOCK_ROWS)
			TRY(fill_long_leaf(&filler, leaves, leaf, &cache->kept[part], blocks, err));
		else
			TRY(queue_rows(&filler, leaf, cut[0], cut[1], err));
	}
	return flush(&filler, err);
}

void
leaf_cache_clear(LeafCache *cache)
{
	for (int part = 0; part < FRAME_PARTS; part++)
	{
		arena_free(&cache->kept[part].arenas[0]);
		arena_free(&cache->kept[part].arenas[1]);
	}
	*cache = (LeafCache){0};
}
