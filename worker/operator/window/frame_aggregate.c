/*
 * frame_aggregate.c
 *		Puts each frame's state together from states of smaller parts.
 *
 * A leaf is the state of one row, or of one group of peers where frames never
 * part those.  A frame that equals the last row's shares its result, and one
 * that only grows starts from it.  Short frames add up their leaves in order,
 * which rounds as PostgreSQL does.  Long ones use a tree, whose nodes are made
 * on demand: a node that no frame holds could overflow where no frame does.
 */
#include "operator/window/frame_aggregate.h"

#define FAN_OUT 8
#define SHORT_FRAME_LEAVES 32

/* State 0 carries the last result of the stretch before. */
#define RESULT_STATES (BATCH_ROWS + 1)

/* Merges are queued, since the accumulator takes many at once and does them in order. */
typedef struct Combiner
{
	const Accumulator *accumulator;
	FrameStates *tree;
	StateArenas arenas;
	uint32_t count;
	uint32_t targets[BATCH_ROWS];
	uint32_t sources[BATCH_ROWS];
} Combiner;

static bool
flush_merges(Combiner *combiner, Error *err)
{
	States states = combiner->tree->states;
	uint32_t count = combiner->count;

	combiner->count = 0;
	TRY(fragment_check(combiner->accumulator->fragment, err));
	return count == 0 || accumulator_merge(combiner->accumulator, states, combiner->targets, states,
										   combiner->sources, count, combiner->arenas, err);
}

static inline bool
queue_merge(Combiner *combiner, uint32_t target, uint32_t source, Error *err)
{
	combiner->targets[combiner->count] = target;
	combiner->sources[combiner->count++] = source;
	return combiner->count < BATCH_ROWS || flush_merges(combiner, err);
}

/* Adds some nodes of one level to a state. */
static bool
add_nodes(Combiner *combiner, uint32_t target, int level, uint32_t start, uint32_t end, Error *err)
{
	const FrameStates *tree = combiner->tree;

	for (uint32_t node = start; node < end; node++)
	{
		uint32_t state = tree->level_starts[level] + node;

		if (level > 0 && !tree->built[state - tree->level_starts[1]])
		{
			tree->built[state - tree->level_starts[1]] = true;
			TRY(add_nodes(combiner, state, level - 1, node * FAN_OUT, (node + 1) * FAN_OUT, err));
		}
		TRY(queue_merge(combiner, target, state, err));
	}
	return true;
}

static bool
add_range(Combiner *combiner, uint32_t target, int level, uint32_t start, uint32_t end, Error *err)
{
	uint32_t upper_start = (start + FAN_OUT - 1) / FAN_OUT;
	uint32_t upper_end = end / FAN_OUT;

	if (upper_start >= upper_end || (level == 0 && end - start <= SHORT_FRAME_LEAVES))
		return add_nodes(combiner, target, level, start, end, err);
	TRY(add_nodes(combiner, target, level, start, upper_start * FAN_OUT, err));
	TRY(add_range(combiner, target, level + 1, upper_start, upper_end, err));
	return add_nodes(combiner, target, level, upper_end * FAN_OUT, end, err);
}

static bool
allocate_states(FrameStates *tree, size_t state_size, uint32_t leaves, Run *run, Error *err)
{
	size_t count = MIN(RESULT_STATES, run->table.rows + 1);
	size_t upper;

	for (int level = 0; level < TREE_MOST_LEVELS; level++, leaves /= FAN_OUT)
	{
		tree->level_starts[level] = count;
		count += leaves;
	}
	upper = count - tree->level_starts[1];
	tree->states.stride = state_size;
	TRY(tree->states.base = arena_alloc(&run->arena, count * state_size + upper, err));
	memset(tree->states.base, 0, count * state_size + upper);
	tree->built = (uint8_t *) tree->states.base + count * state_size;
	return true;
}

static inline uint32_t
leaf_at(const FrameStates *tree, uint32_t position)
{
	return tree->leaf_numbers ? tree->leaf_numbers[position] : position;
}

static bool
fill_leaves(const Accumulator *accumulator, const FrameStates *tree, const Stretch *stretch,
			Error *err)
{
	const Drill__AggregateCall *call = accumulator->call;
	Batch batch = {stretch->count, ARENA_NEW(stretch->arena, Vector, stretch->run->table.width)};
	uint32_t *groups = ARENA_NEW(stretch->arena, uint32_t, stretch->count);
	uint32_t first_leaf = leaf_at(tree, stretch->first);
	States leaves = {STATE_AT(char, tree->states, tree->level_starts[0] + first_leaf),
					 tree->states.stride};
	Grouping grouping = {.groups = groups};

	for (size_t i = 0; i < call->n_args; i++)
		batch.columns[call->args[i]] = stretch_column(stretch, call->args[i]);
	if (call->has_filter)
		batch.columns[call->filter] = stretch_column(stretch, call->filter);
	for (uint32_t i = 0; i < stretch->count; i++)
		groups[i] = leaf_at(tree, stretch->first + i) - first_leaf;
	grouping.bound = groups[stretch->count - 1] + 1;
	return accumulator_update(accumulator, leaves, &batch, &grouping,
							  (StateArenas){&stretch->run->arena, stretch->arena}, err);
}

static bool
plant_tree(const Accumulator *accumulator, const Frame *frame, FrameStates *tree, Run *run,
		   Error *err)
{
	SCOPED(arena_free) Arena scratch = {.memory = run->owner->memory};
	Stretch stretch = {.run = run, .arena = &scratch};

	if (frame_keeps_peers_together(frame))
	{
		TRY(run_number_peers(run, err));
		tree->leaf_numbers = run->peer_numbers;
	}
	TRY(allocate_states(tree, accumulator->state_size, leaf_at(tree, run->table.rows), run, err));
	while (stretch_advance(&stretch))
	{
		arena_reset(&scratch);
		TRY(fragment_check(accumulator->fragment, err));
		TRY(fill_leaves(accumulator, tree, &stretch, err));
	}
	return true;
}

/* Makes last_state hold the result of a frame, given in leaves. */
static bool
combine_frame(Combiner *combiner, const FramePart *parts, int count, Error *err)
{
	FrameStates *tree = combiner->tree;
	const FramePart *last = tree->last_parts;
	bool alike = count == tree->last_part_count;

	for (int i = 0; alike && i < count; i++)
		alike = parts[i].start == last[i].start &&
				(parts[i].end == last[i].end || (i == count - 1 && parts[i].end > last[i].end));
	if (alike && (count == 0 || parts[count - 1].end == last[count - 1].end))
		return true;

	tree->last_state++;
	if (alike)
	{
		TRY(queue_merge(combiner, tree->last_state, tree->last_state - 1, err));
		TRY(add_range(combiner, tree->last_state, 0, last[count - 1].end, parts[count - 1].end,
					  err));
	}
	for (int i = 0; i < count; i++)
	{
		if (!alike)
			TRY(add_range(combiner, tree->last_state, 0, parts[i].start, parts[i].end, err));
		tree->last_parts[i] = parts[i];
	}
	tree->last_part_count = count;
	return true;
}

static void
carry_last_result(FrameStates *tree)
{
	size_t size = tree->states.stride;

	memmove(tree->states.base, STATE_AT(char, tree->states, tree->last_state), size);
	memset(STATE_AT(char, tree->states, 1), 0, tree->last_state * size);
	tree->last_state = 0;
}

bool
frame_aggregate_run(const Accumulator *accumulator, const Frame *frame, FrameStates *tree,
					Stretch *stretch, Vector *out, Error *err)
{
	Combiner *combiner = ARENA_NEW(stretch->arena, Combiner, 1);
	uint32_t *picks = ARENA_NEW(stretch->arena, uint32_t, stretch->count);
	uint32_t first_state = 0;
	States results;

	if (!tree->states.base)
		TRY(plant_tree(accumulator, frame, tree, stretch->run, err));
	carry_last_result(tree);
	combiner->accumulator = accumulator;
	combiner->tree = tree;
	combiner->arenas = (StateArenas){&stretch->run->arena, stretch->arena};
	combiner->count = 0;

	for (uint32_t i = 0; i < stretch->count; i++)
	{
		FramePart parts[FRAME_MOST_PARTS];
		int count = frame_parts(frame, stretch, i, parts);

		for (int part = 0; part < count; part++)
			parts[part] =
				(FramePart){leaf_at(tree, parts[part].start), leaf_at(tree, parts[part].end)};
		TRY(combine_frame(combiner, parts, count, err));
		if (i == 0)
			first_state = tree->last_state;
		picks[i] = tree->last_state - first_state;
	}
	TRY(flush_merges(combiner, err));

	results = (States){STATE_AT(char, tree->states, first_state), tree->states.stride};
	TRY(accumulator_finish(accumulator, results, tree->last_state - first_state + 1, stretch->arena,
						   out, err));
	if (picks[stretch->count - 1] + 1 < stretch->count)
		*out = vector_gather(out, picks, stretch->count, stretch->arena);
	return true;
}
