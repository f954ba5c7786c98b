/*
 * spill.c
 *		Takes a join's inputs to disk, and then has each lane work through tasks.
 */
#include "operator/join/spill.h"

#include "operator/build.h"
#include "operator/store/pieces.h"

/* How much faster rows leave a store than new ones come. */
#define BACKLOG_BATCHES_PER_STEP 16

typedef struct SpillLane
{
	RowDealer *dealer;	  /* of the input that is being read, once it has given this lane rows */
	uint32_t backlog_row; /* the next to deal, in the first chunk of the lane's store */
	bool left_is_read;

	/* What it is doing with a task, if it has one. */
	JoinSplit *split;
	JoinPass *pass;
} LANE_ALIGNED SpillLane;

struct JoinSpill
{
	Deal deal;
	JoinFilters *filters;
	Agenda *agenda;
	SpillLane *lanes;
	atomic_int unfinished_lanes; /* with the input that is being read */
	bool right_is_dealt;
};

void
join_start_spilling(Operator *self)
{
	Join *join = self->state;
	JoinSpill *spill;

	/* Other lanes keep a batch more in memory, until they see the result. */
	if (atomic_exchange(&join->is_spilling, true))
		return;
	spill = MEMORY_NEW(self->memory, JoinSpill, 1);
	join_deal_init(&spill->deal, self, 0, join_can_hash(join) ? row_dealer_most_parts(self) : 1);
	spill->filters = join_filters_create(self, &spill->deal);
	spill->agenda = join_agenda_create(self);
	spill->lanes = MEMORY_NEW(self->memory, SpillLane, self->lanes);
	spill->unfinished_lanes = self->lanes;
	join->spill = spill;
}

static bool
deal_batch(Operator *self, int number, JoinSide side, const Batch *batch, Error *err)
{
	const Join *join = self->state;
	JoinSpill *spill = join->spill;
	SpillLane *lane = &spill->lanes[number];
	Arena *scratch = &join->lanes[number].step_arena;

	arena_reset(scratch);
	if (!lane->dealer)
		lane->dealer = join_deal_open(&spill->deal, self, side);
	if (side == JOIN_RIGHT)
		join_filters_survey(spill->filters, number, batch);
	return join_deal_batch(&spill->deal, join, side, batch, lane->dealer, scratch, err);
}

static bool
finish_dealing(SpillLane *lane, Error *err)
{
	RowDealer *dealer = lane->dealer;

	lane->dealer = NULL;
	return !dealer || row_dealer_finish(dealer, err);
}

/* Deals some of the rows that the lane kept before the join began to spill. */
static bool
deal_backlog(Operator *self, int number, Error *err)
{
	const Join *join = self->state;
	RowStore *store = &join->stores[number];
	uint32_t *row = &join->spill->lanes[number].backlog_row;

	for (int i = 0; i < BACKLOG_BATCHES_PER_STEP && store->rows > 0; i++)
	{
		const RowChunk *chunk = store->partitions->first;
		Batch batch =
			row_slice(chunk->columns, store->width, *row, MIN(chunk->rows - *row, BATCH_ROWS),
					  &join->lanes[number].batch_arena);

		TRY(deal_batch(self, number, JOIN_RIGHT, &batch, err));
		*row += batch.rows;
		if (*row == chunk->rows)
		{
			row_store_drop_first_chunk(store);
			*row = 0;
		}
	}
	return true;
}

bool
join_spill_right_rows(Operator *self, int number, const Batch *batch, Error *err)
{
	memory_promise(self->memory, 0);
	TRY(deal_backlog(self, number, err));
	return deal_batch(self, number, JOIN_RIGHT, batch, err);
}

static bool
deal_last_right_rows(void *argument, size_t number, Error *err)
{
	Operator *self = argument;
	const Join *join = self->state;

	arena_reset(&join->lanes[number].batch_arena);
	TRY(deal_backlog(self, (int) number, err));
	return join->stores[number].rows > 0 || finish_dealing(&join->spill->lanes[number], err);
}

static Progress
read_left_batch(Operator *self, int number, Error *err)
{
	JoinSpill *spill = ((Join *) self->state)->spill;
	Batch batch;
	Progress progress = operator_next(self->inputs[0], number, &batch, err);

	if (progress == PROGRESS_MORE && batch.rows > 0)
		TRY(deal_batch(self, number, JOIN_LEFT, &batch, err));
	if (progress != PROGRESS_DONE)
		return progress;

	spill->lanes[number].left_is_read = true;
	TRY(finish_dealing(&spill->lanes[number], err));
	if (--spill->unfinished_lanes == 0)
	{
		/* The tables of joins below make room for this one's. */
		operator_close(self->inputs[0]);
		join_agenda_add_deal(spill->agenda, &spill->deal, SIZE_MAX);
		join_agenda_settle(spill->agenda);
	}
	return PROGRESS_MORE;
}

/* About what a table of the part's rows would take. */
static size_t
table_bytes(const Join *join, SpilledPart *part)
{
	size_t bytes = join_index_bytes(join, part->rows);
	bool has_strings = false;

	for (uint32_t i = 0; i < join->table_width; i++)
	{
		bytes += part->rows * layout_width(type_layout(join->table_types[i]));
		has_strings |= type_layout(join->table_types[i]) == LAYOUT_STRING;
	}
	return bytes + bytes / 8 + (has_strings ? spill_file_bytes(part->file) : 0);
}

static void
start_task(Operator *self, int number, const JoinTask *task)
{
	const Join *join = self->state;
	JoinSpill *spill = join->spill;
	size_t blocks = table_bytes(join, task->inputs[JOIN_RIGHT].part) / join_pass_room(self) + 1;

	if (blocks > 1 && task->can_split)
	{
		size_t most = row_dealer_most_parts(self);

		spill->lanes[number].split = join_split_create(self, task, MIN(blocks * 2, most));
		operator_count(self, "Splits", 1);
		return;
	}
	if (blocks == 1 || !join_agenda_share(spill->agenda, task))
		spill->lanes[number].pass = join_pass_create(self, task, number);
	join_agenda_settle(spill->agenda);
}

static Progress
spilled_join_next(Operator *self, int number, Batch *out, Error *err)
{
	JoinSpill *spill = ((Join *) self->state)->spill;
	SpillLane *lane = &spill->lanes[number];
	Progress progress;
	JoinTask task;

	*out = (Batch){0};
	if (!lane->left_is_read)
		return read_left_batch(self, number, err);
	if (!lane->pass && !lane->split)
	{
		progress = join_agenda_take(spill->agenda, &task);
		if (progress == PROGRESS_MORE)
			start_task(self, number, &task);
		return progress;
	}

	progress = lane->pass ? join_pass_next(lane->pass, out, err)
						  : join_split_step(lane->split, spill->agenda, err);
	if (progress != PROGRESS_DONE)
		return progress;
	if (lane->split)
		join_agenda_settle(spill->agenda);
	lane->pass = NULL;
	lane->split = NULL;
	return PROGRESS_MORE;
}

Progress
join_finish_spilled_right(Operator *self, Error *err)
{
	Join *join = self->state;
	JoinSpill *spill = join->spill;

	if (spill->right_is_dealt)
		return join_filters_step(spill->filters, err);

	memory_promise(self->memory, 0);
	TRY(pieces_run(self, self->lanes, deal_last_right_rows, self, err));
	for (int i = 0; i < self->lanes; i++)
		if (join->stores[i].rows > 0)
			return PROGRESS_MORE;
	spill->right_is_dealt = true;
	join->right_has_null = join->plan->n_keys > 0 && join_filters_saw_null(spill->filters, 0);
	self->next = spilled_join_next;
	return PROGRESS_MORE;
}
