/*
 * bucket_reader.c
 *		Feeds a bucket to a sorter, and if that spills, its output to pages.
 */
#include "operator/window/bucket_reader.h"

void
bucket_reader_open(BucketReader *reader, const Operator *owner, RowOrder order, SpilledPart *bucket,
				   size_t budget)
{
	SortKey *keys = MEMORY_NEW(owner->memory, SortKey, order.key_count);
	RowOrder total = {order.types, order.width, keys, order.key_count};

	*reader = (BucketReader){
		.owner = owner,
		.order = order,
		.budget = budget,
		.scratch.memory = owner->memory,
		.bucket = bucket,
		.reader = spill_reader(bucket->file, order.types, order.width, owner->memory),
		.total_keys = keys,
		.sorter = row_sorter_create(owner, total, UINT64_MAX, 1),
		.finder = {.order = order, .arena.memory = owner->memory},
	};
	reader->reader.discards = true;
	for (size_t i = 0; i < order.key_count; i++)
	{
		reader->finder.group_keys += order.keys[i].groups_only;
		keys[i] = order.keys[i];
		keys[i].groups_only = false;
	}
}

static Progress
read_rows(BucketReader *reader, Run *run, Error *err)
{
	RowSorter *sorter = reader->sorter;
	Batch batch;

	TRY(spill_reader_next(&reader->reader, &batch, err));
	if (batch.rows > 0)
	{
		TRY(row_sorter_add(sorter, &batch, reader->budget, &reader->scratch, err));
		return PROGRESS_MORE;
	}
	spill_reader_free(&reader->reader);
	spilled_part_release(reader->bucket);
	reader->bucket = NULL;
	if (!row_sorter_has_spilled(sorter))
	{
		TRY(run_open(run, reader->owner, sorter->stores, 1, 0, reader->order, err));
		return PROGRESS_DONE;
	}
	TRY(row_sorter_finish(sorter, reader->budget, err));
	reader->pages = row_pages_create(reader->owner, reader->order.types, reader->order.width);
	return PROGRESS_MORE;
}

static Progress
write_pages(BucketReader *reader, Run *run, Error *err)
{
	Batch batch;
	Progress progress = row_sorter_next(reader->sorter, reader->budget, &batch, err);
	const uint8_t *breaks;

	if (progress == PROGRESS_DONE)
	{
		TRY(row_pages_finish(reader->pages, err));
		run_open_pages(run, reader->owner, reader->pages, reader->order.width, reader->budget);
	}
	else if (progress == PROGRESS_MORE && batch.rows > 0)
	{
		TRY(breaks = break_finder_next(&reader->finder, &batch, &reader->scratch, err));
		TRY(row_pages_append(reader->pages, &batch, breaks, err));
	}
	return progress;
}

Progress
bucket_reader_step(BucketReader *reader, Run *run, Error *err)
{
	arena_reset(&reader->scratch);
	return reader->bucket ? read_rows(reader, run, err) : write_pages(reader, run, err);
}

void
bucket_reader_close(BucketReader *reader)
{
	row_pages_destroy(reader->pages);
	row_sorter_destroy(reader->sorter);
	memory_free(reader->total_keys);
	arena_free(&reader->finder.arena);
	arena_free(&reader->scratch);
	*reader = (BucketReader){0};
}
