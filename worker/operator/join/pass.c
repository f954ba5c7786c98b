/*
 * pass.c
 *		Joins one task's rows on one lane, with a copy of the join that has a table of its own.
 *
 * Right rows that do not fit are taken in blocks, and the left rows pass by each.
 * What they have matched so far goes to disk, a batch of flags for each of their batches.
 */
#include "base/budget.h"
#include "operator/join/spill.h"

/* More than a batch of flags, which must come back whole. */
#define FLAG_FRAME_BYTES ((size_t) 16 << 10)

typedef enum Flag
{
	FLAG_MATCHED,
	FLAG_UNKNOWN,
	FLAG_COUNT
} Flag;

struct JoinPass
{
	Operator *self;
	Memory *memory;
	JoinTask task;
	JoinLane *lane;
	SpillReader right;

	/* These are new for each block. */
	Operator block; /* its state is the next field */
	Join join;
	RowStore store;
	bool is_loaded;
	SpillReader left;

	DataType flag_types[FLAG_COUNT];
	SpillReader old_flags; /* each has a file only if there is such a block */
	SpillWriter new_flags;
	Batch flags; /* of the left batch; no rows in the first block */
};

size_t
join_pass_room(const Operator *self)
{
	return budget_room(self->memory) / self->lanes;
}

static void
start_block(JoinPass *pass)
{
	const Operator *self = pass->self;
	Memory *memory = memory_create(pass->memory, "join's block", MEMORY_UNLIMITED);
	Join *join = &pass->join;

	pass->block = (Operator){.fragment = self->fragment,
							 .plan = self->plan,
							 .memory = memory,
							 .lanes = self->lanes,
							 .inputs = self->inputs,
							 .state = join};
	*join = *(const Join *) self->state;
	join->pass = pass;
	join->probing_lanes = 1;
	row_store_init(&pass->store, join->table_types, join->table_width, 1, memory);
	pass->is_loaded = false;
	pass->lane->stage = STAGE_FETCH;
}

JoinPass *
join_pass_create(Operator *self, const JoinTask *task, int lane)
{
	const Join *join = self->state;
	Memory *memory = memory_create(self->memory, "join's part", MEMORY_UNLIMITED);
	JoinPass *pass = MEMORY_NEW(memory, JoinPass, 1);

	pass->self = self;
	pass->memory = memory;
	pass->task = *task;
	pass->lane = &join->lanes[lane];
	pass->right = join_task_reader(task, join, JOIN_RIGHT, memory);
	pass->flag_types[FLAG_MATCHED] = pass->flag_types[FLAG_UNKNOWN] = type_plain(TYPE_BOOL);
	start_block(pass);
	return pass;
}

static bool
finish_loading(JoinPass *pass, Error *err)
{
	Join *join = &pass->join;
	bool is_last = spill_reader_is_done(&pass->right);

	join->is_block = join->rules.left != LEFTOVERS_NONE && (!is_last || pass->old_flags.file);
	if (join->is_block && !is_last)
		pass->new_flags = spill_writer(spill_file_create(pass->memory), FLAG_COUNT,
									   FLAG_FRAME_BYTES, pass->memory);
	operator_count(pass->self, is_last ? "Parts" : "Extra Passes", 1);
	pass->left = join_task_reader(&pass->task, join, JOIN_LEFT, pass->block.memory);
	pass->is_loaded = true;
	return join_build_table(&pass->block, &pass->store, 1, err);
}

static bool
load_batch(JoinPass *pass, Error *err)
{
	Arena *scratch = &pass->lane->batch_arena;
	size_t extra;
	Batch batch;

	arena_reset(scratch);
	TRY(spill_reader_next(&pass->right, &batch, err));
	TRY(row_store_append(&pass->store, batch.columns, NULL, batch.rows, scratch, err));
	extra = join_index_bytes(&pass->join, pass->store.rows);
	memory_promise(pass->block.memory, extra);
	if (spill_reader_is_done(&pass->right) || pass->store.rows > JOIN_MOST_ROWS ||
		memory_used(pass->block.memory) + extra > join_pass_room(pass->self))
		return finish_loading(pass, err);
	return true;
}

/* The flags that this block has written are the next one's to read. */
static bool
turn_flags(JoinPass *pass, Error *err)
{
	SpillFile *file = pass->new_flags.file;

	if (!file)
		return true;
	TRY(spill_writer_finish(&pass->new_flags, err));
	pass->new_flags.file = NULL;
	spill_file_destroy(pass->old_flags.file);
	spill_reader_free(&pass->old_flags);
	pass->old_flags = spill_reader(file, pass->flag_types, FLAG_COUNT, pass->memory);
	pass->old_flags.discards = true;
	return true;
}

Progress
join_pass_next(JoinPass *pass, Batch *out, Error *err)
{
	Progress progress;

	if (!pass->is_loaded)
		return load_batch(pass, err) ? PROGRESS_MORE : PROGRESS_FAILED;
	progress = join_next(&pass->block, pass->lane->number, out, err);
	if (progress != PROGRESS_DONE)
		return progress;

	if (spill_reader_is_done(&pass->right))
	{
		join_task_release(&pass->task);
		memory_destroy(pass->memory);
		return PROGRESS_DONE;
	}
	memory_destroy(pass->block.memory);
	TRY(turn_flags(pass, err));
	start_block(pass);
	return PROGRESS_MORE;
}

Progress
join_pass_read_left(JoinPass *pass, Batch *out, Error *err)
{
	TRY(spill_reader_next(&pass->left, out, err));
	if (pass->old_flags.file)
	{
		TRY(spill_reader_next(&pass->old_flags, &pass->flags, err));
		if (pass->flags.rows != out->rows)
			return error_set(err, ERROR_CORRUPT, "a spill file on a worker is damaged");
	}
	return out->rows > 0 ? PROGRESS_MORE : PROGRESS_DONE;
}

static bool
was_flagged(const JoinPass *pass, Flag flag, uint32_t row)
{
	return pass->flags.rows > 0 && ((const uint8_t *) pass->flags.columns[flag].values)[row];
}

void
join_pass_recall(const JoinPass *pass)
{
	JoinLane *lane = pass->lane;

	if (pass->flags.rows == 0 || pass->join.rules.left == LEFTOVERS_PARTNERED)
		return;
	memcpy(lane->matched, pass->flags.columns[FLAG_MATCHED].values, lane->input.rows);
	if (join_stops_at_first_match(&pass->join))
		join_drop_matched_walkers(lane);
}

/* A row comes out with the block that has its partner, or with the last if none has. */
static bool
settle_partners(const JoinPass *pass, Pairs *pairs, Error *err)
{
	JoinLane *lane = pass->lane;
	uint32_t *picks = ARENA_NEW(&lane->step_arena, uint32_t, pairs->count);
	uint8_t *unmatched = ARENA_NEW(&lane->step_arena, uint8_t, pairs->count);
	uint32_t count = 0;

	for (uint32_t row = 0; row < pairs->count; row++)
	{
		bool earlier = was_flagged(pass, FLAG_MATCHED, row);

		if (earlier && lane->matched[row])
			return join_fail_on_second_partner(err);
		picks[count] = row;
		unmatched[count] = !lane->matched[row];
		count += lane->matched[row] || (!earlier && !pass->new_flags.file);
		lane->matched[row] |= earlier;
	}
	join_pairs_narrow(pairs, picks, count, &lane->step_arena);
	pairs->unmatched = unmatched;
	return true;
}

bool
join_pass_settle(JoinPass *pass, Pairs *pairs, Error *err)
{
	JoinLane *lane = pass->lane;
	uint32_t rows = lane->input.rows;
	uint8_t *unknown = ARENA_NEW(&lane->batch_arena, uint8_t, rows);
	Vector flags[FLAG_COUNT] = {{.layout = LAYOUT_BOOL, .values = lane->matched},
								{.layout = LAYOUT_BOOL, .values = unknown}};

	if (pass->join.rules.left == LEFTOVERS_PARTNERED)
		TRY(settle_partners(pass, pairs, err));
	else if (pass->new_flags.file)
		pairs->count = 0;

	for (uint32_t row = 0; row < rows; row++)
		unknown[row] = !lane->matched[row] && ((lane->unknown && lane->unknown[row]) ||
											   was_flagged(pass, FLAG_UNKNOWN, row));
	lane->unknown = unknown;
	return !pass->new_flags.file || spill_writer_add(&pass->new_flags, &(Batch){rows, flags}, err);
}
