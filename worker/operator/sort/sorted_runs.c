/*
 * sorted_runs.c
 *		Merges runs, in several passes if memory cannot hold a frame of each.
 */
#include "operator/sort/sorted_runs.h"

#include <pthread.h>

#include "operator/sort/row_merge.h"

#define LEAST_FRAME_BYTES ((size_t) 16 << 10)
#define MOST_FRAME_BYTES ((size_t) 128 << 10)
#define FRAMES_PER_BUDGET 256

/* A reader has a frame, its values decoded and widened, and the words of their keys. */
#define FRAMES_PER_READER 4

typedef struct SortedRun
{
	SpillFile *file;
	size_t largest_frame;
	struct SortedRun *next;
} SortedRun;

/* A merge of the oldest runs. */
typedef struct Pass
{
	Memory *memory; /* null between passes */
	SpillReader *readers;
	size_t reader_count;
	RowMerge *merge;
	SpillWriter writer; /* has no file in the last pass */
	uint64_t rows;
} Pass;

struct SortedRuns
{
	RowOrder order;
	uint64_t limit;
	Memory *memory;

	pthread_mutex_t lock; /* guards these while runs are added */
	SortedRun *oldest;
	SortedRun *newest;
	size_t waiting;
	size_t count;

	Pass pass;
};

SortedRuns *
sorted_runs_create(RowOrder order, uint64_t limit, Memory *memory)
{
	SortedRuns *runs = MEMORY_NEW(memory, SortedRuns, 1);

	*runs = (SortedRuns){order, limit, memory, .lock = PTHREAD_MUTEX_INITIALIZER};
	return runs;
}

size_t
sorted_runs_count(const SortedRuns *runs)
{
	return runs->count;
}

SpillWriter
sorted_runs_begin(SortedRuns *runs, size_t budget)
{
	size_t frame_bytes = MIN(MAX(budget / FRAMES_PER_BUDGET, LEAST_FRAME_BYTES), MOST_FRAME_BYTES);

	return spill_writer(spill_file_create(runs->memory), runs->order.width, frame_bytes,
						runs->memory);
}

bool
sorted_runs_end(SortedRuns *runs, SpillWriter *writer, Error *err)
{
	SortedRun *run = MEMORY_NEW(runs->memory, SortedRun, 1);

	TRY(spill_writer_finish(writer, err));
	*run = (SortedRun){.file = writer->file, .largest_frame = LEAST_FRAME_BYTES};
	for (size_t i = 0, count = spill_block_count(run->file); i < count; i++)
		run->largest_frame = MAX(run->largest_frame, spill_block_size(run->file, i));

	pthread_mutex_lock(&runs->lock);
	*(runs->oldest ? &runs->newest->next : &runs->oldest) = run;
	runs->newest = run;
	runs->waiting++;
	runs->count++;
	pthread_mutex_unlock(&runs->lock);
	return true;
}

/* No more are merged ahead of the last pass than it takes to make that one fit. */
static size_t
choose_run_count(const SortedRuns *runs, size_t budget)
{
	size_t count = 0;
	size_t bytes = 0;

	for (const SortedRun *run = runs->oldest; run; run = run->next, count++)
	{
		bytes += run->largest_frame * FRAMES_PER_READER;
		if (bytes > budget && count >= 2)
			return MIN(count, runs->waiting - count + 1);
	}
	return count;
}

static Progress
read_run(void *readers, size_t source, Batch *out, Error *err)
{
	TRY(spill_reader_next((SpillReader *) readers + source, out, err));
	return out->rows > 0 ? PROGRESS_MORE : PROGRESS_DONE;
}

static void
start_pass(SortedRuns *runs, size_t budget)
{
	Memory *memory = memory_create(runs->memory, "merge", MEMORY_UNLIMITED);
	size_t count = choose_run_count(runs, budget);
	SpillReader *readers = MEMORY_NEW(memory, SpillReader, count);

	for (size_t i = 0; i < count; i++)
	{
		SortedRun *run = runs->oldest;

		readers[i] = spill_reader(run->file, runs->order.types, runs->order.width, memory);
		readers[i].discards = true;
		runs->oldest = run->next;
		memory_free(run);
	}
	runs->waiting -= count;
	runs->pass = (Pass){memory, readers, count,
						.merge = row_merge_create(runs->order, count, read_run, readers, memory)};
	if (runs->waiting > 0)
		runs->pass.writer = sorted_runs_begin(runs, budget);
}

static Progress
end_pass(SortedRuns *runs, Error *err)
{
	Pass pass = runs->pass;

	for (size_t i = 0; i < pass.reader_count; i++)
		spill_file_destroy(pass.readers[i].file);
	memory_destroy(pass.memory);
	runs->pass = (Pass){0};
	if (!pass.writer.file)
		return PROGRESS_DONE;
	TRY(sorted_runs_end(runs, &pass.writer, err));
	return PROGRESS_MORE;
}

Progress
sorted_runs_next(SortedRuns *runs, size_t budget, Batch *out, Error *err)
{
	Pass *pass = &runs->pass;
	Progress progress = PROGRESS_DONE;
	Batch batch;

	*out = (Batch){0};
	if (!pass->memory)
		start_pass(runs, budget);
	if (pass->rows < runs->limit)
		TRY(progress = row_merge_next(pass->merge, &batch, err));
	if (progress == PROGRESS_DONE)
		return end_pass(runs, err);

	batch.rows = MIN(batch.rows, runs->limit - pass->rows);
	pass->rows += batch.rows;
	if (pass->writer.file)
		TRY(spill_writer_add(&pass->writer, &batch, err));
	else
		*out = batch;
	return PROGRESS_MORE;
}
