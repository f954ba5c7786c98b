/*
 * spool.c
 *		Writes an inbox's frames to a spill file, and reads them back.
 */
#include "operator/exchange/spool.h"
#include "base/budget.h"
#include "base/spill.h"

struct Spool
{
	Task task;
	Inbox *inbox;
	Memory *memory;
	SpillFile *file; /* null until it is needed, and once it is not */

	size_t written; /* blocks */
	size_t claimed;
	bool is_writing;
	bool is_closed;
};

static void spool_write_next(Task *task);

static Spool *
spool_of(Inbox *inbox)
{
	if (!inbox->spool)
	{
		Memory *memory =
			memory_create(inbox->owner->board->setup.memory, "spool", MEMORY_UNLIMITED);

		inbox->spool = MEMORY_NEW(memory, Spool, 1);
		*inbox->spool = (Spool){{.run = spool_write_next}, inbox, memory, .file = NULL};
	}
	return inbox->spool;
}

bool
spool_add(Inbox *inbox)
{
	const SwitchboardSetup *setup = &inbox->owner->board->setup;
	Spool *spool = spool_of(inbox);

	/* Frames that wait are of no use, unlike the tables that the other half is left for. */
	if (!spool->is_writing && inbox->queued_bytes > budget_room(spool->memory) / 2)
	{
		if (!spool->file)
			spool->file = spill_file_create(spool->memory);
		spool->is_writing = true;
		setup->retain(setup->argument);
		pool_submit(&spool->task);
	}
	return !spool->is_writing;
}

static void
spool_drop_file(Spool *spool)
{
	if (spool->is_closed && !spool->is_writing)
	{
		spill_file_destroy(spool->file);
		spool->file = NULL;
	}
}

/* Takes a frame out of the queues.  If there is none, the writing ends. */
static Frame *
spool_next_frame(Spool *spool)
{
	Switchboard *board = spool->inbox->owner->board;
	Frame *frame;

	pthread_mutex_lock(&board->lock);
	frame = board->cancelled ? NULL : inbox_pop_any(spool->inbox);
	if (!frame)
	{
		spool->is_writing = false;
		spool_drop_file(spool);
		inbox_resume(spool->inbox);
	}
	pthread_mutex_unlock(&board->lock);
	return frame;
}

static void
spool_write_next(Task *task)
{
	Spool *spool = (Spool *) task;
	Exchanges *owner = spool->inbox->owner;
	const SwitchboardSetup *setup = &owner->board->setup;
	Frame *frame = spool_next_frame(spool);
	Error err;
	bool is_written = frame && spill_write(spool->file, frame->bytes, frame->size, NULL, &err);
	bool has_failed = frame && !is_written;

	frame_release(frame);
	if (!is_written)
	{
		setup->release(setup->argument, has_failed ? &err : NULL);
		return;
	}
	pthread_mutex_lock(&owner->board->lock);
	spool->written++;
	exchanges_wake(owner);
	pthread_mutex_unlock(&owner->board->lock);
	pool_submit(task);
}

Progress
spool_claim(Inbox *inbox, size_t *block)
{
	Spool *spool = inbox->spool;

	if (!spool || spool->is_closed)
		return PROGRESS_DONE;
	if (spool->claimed == spool->written)
		return spool->is_writing ? PROGRESS_WAIT : PROGRESS_DONE;
	*block = spool->claimed++;
	return PROGRESS_MORE;
}

void
spool_close(Inbox *inbox)
{
	if (!inbox->spool)
		return;
	inbox->spool->is_closed = true;
	spool_drop_file(inbox->spool);
}

Frame *
spool_load(Inbox *inbox, size_t block, Error *err)
{
	SpillFile *file = inbox->spool->file;
	Frame *frame;

	TRY(frame = frame_allocate(inbox->owner->board, spill_block_size(file, block), err));
	if (!spill_read(file, block, frame->bytes, err))
	{
		frame_release(frame);
		return NULL;
	}
	spill_discard(file, block);
	return frame;
}
