/*
 * split.c
 *		Deals the rows of a task that is too large into smaller ones, a batch at a time.
 */
#include "operator/join/spill.h"

struct JoinSplit
{
	const Operator *self;
	Memory *memory;
	JoinTask task;
	Deal deal;

	JoinSide side;
	SpillReader reader;
	RowDealer *dealer;
	Arena scratch;
};

static void
start_side(JoinSplit *split, JoinSide side)
{
	split->side = side;
	split->reader = join_task_reader(&split->task, split->self->state, side, split->memory);
	split->reader.discards = true;
	split->dealer = join_deal_open(&split->deal, split->self, side);
}

JoinSplit *
join_split_create(const Operator *self, const JoinTask *task, uint32_t count)
{
	Memory *memory = memory_create(self->memory, "split", MEMORY_UNLIMITED);
	JoinSplit *split = MEMORY_NEW(memory, JoinSplit, 1);

	*split = (JoinSplit){.self = self, .memory = memory, .task = *task, .scratch.memory = memory};
	join_deal_init(&split->deal, self, task->depth + 1, count);
	start_side(split, JOIN_RIGHT);
	return split;
}

Progress
join_split_step(JoinSplit *split, Agenda *agenda, Error *err)
{
	Batch batch;

	arena_reset(&split->scratch);
	TRY(spill_reader_next(&split->reader, &batch, err));
	if (batch.rows > 0)
	{
		TRY(join_deal_batch(&split->deal, split->self->state, split->side, &batch, split->dealer,
							&split->scratch, err));
		return PROGRESS_MORE;
	}

	spill_reader_free(&split->reader);
	TRY(row_dealer_finish(split->dealer, err));
	if (split->side == JOIN_RIGHT)
	{
		start_side(split, JOIN_LEFT);
		return PROGRESS_MORE;
	}
	join_agenda_add_deal(agenda, &split->deal, split->task.inputs[JOIN_RIGHT].part->rows);
	join_task_release(&split->task);
	memory_destroy(split->memory);
	return PROGRESS_DONE;
}
