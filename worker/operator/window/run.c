/*
 * run.c
 *		Sorts a window's rows, and finds each one's partition and peers.
 */
#include "operator/window/run.h"

#include "vector/vector_kernels.h"

/* Several batches of rows from pages are in memory at once. */
#define BATCHES_PER_BUDGET 8

static Run
empty_run(const Operator *owner, uint32_t width)
{
	return (Run){.owner = owner,
				 .width = width,
				 .batch_rows = BATCH_ROWS,
				 .arena.memory = owner->memory,
				 .scratch.memory = owner->memory};
}

bool
run_open(Run *run, const Operator *owner, RowStore *stores, int store_count, uint32_t partition,
		 RowOrder order, Error *err)
{
	*run = empty_run(owner, order.width);
	TRY(row_table_take(&run->table, owner, stores, store_count, partition, err));
	run->rows = run->table.rows;
	return row_sort(owner, &run->table, order.keys, order.key_count, &run->order, &run->breaks,
					err);
}

void
run_open_pages(Run *run, const Operator *owner, RowPages *pages, uint32_t width, size_t budget)
{
	*run = empty_run(owner, width);
	run->pages = pages;
	run->rows = row_pages_count(pages);
	run->batch_rows =
		MIN(1 + budget / BATCHES_PER_BUDGET / (1 + row_pages_row_bytes(pages)), BATCH_ROWS);
}

void
run_close(Run *run)
{
	row_table_free(&run->table);
	memory_free(run->order);
	memory_free(run->breaks);
	arena_free(&run->arena);
	arena_free(&run->scratch);
	*run = (Run){0};
}

bool
run_gather(const Run *run, uint32_t column, const uint32_t *positions, uint32_t count, Arena *arena,
		   Vector *out, Error *err)
{
	uint32_t *rows;

	if (run->pages)
		return row_pages_gather(run->pages, column, positions, count, arena, out, err);
	rows = ARENA_NEW(arena, uint32_t, count);
	vector_kernels()->gather(run->order, sizeof *rows, positions, count, rows);
	*out = vector_gather(&run->table.columns[column], rows, count, arena);
	return true;
}

bool
run_slice(const Run *run, uint32_t column, uint32_t first, uint32_t count, Arena *arena,
		  Vector *out, Error *err)
{
	uint32_t *positions;

	if (!run->pages)
	{
		*out = vector_gather(&run->table.columns[column], run->order + first, count, arena);
		return true;
	}
	positions = ARENA_NEW(arena, uint32_t, count);
	for (uint32_t i = 0; i < count; i++)
		positions[i] = first + i;
	return row_pages_gather(run->pages, column, positions, count, arena, out, err);
}

/* The breaks from a position on, or as many as lie together. */
static const uint8_t *
breaks_from(const Run *run, uint32_t position, uint32_t *count, Error *err)
{
	if (run->pages)
		return row_pages_breaks(run->pages, position, count, err);
	*count = run->rows - position;
	return run->breaks + position;
}

bool
run_find_break(const Run *run, RowBreak level, uint32_t *position, Error *err)
{
	while (*position < run->rows)
	{
		uint32_t count;
		uint32_t passed = 0;
		const uint8_t *breaks = breaks_from(run, *position, &count, err);

		TRY(breaks);
		while (passed < count && breaks[passed] < level)
			passed++;
		*position += passed;
		if (passed < count)
			break;
	}
	return true;
}

static bool
load_stretch(Stretch *stretch, Error *err)
{
	const Run *run = stretch->run;
	uint8_t *copy = ARENA_NEW(stretch->arena, uint8_t, stretch->count);

	for (uint32_t done = 0, count; done < stretch->count; done += count)
	{
		const uint8_t *breaks = breaks_from(run, stretch->first + done, &count, err);

		TRY(breaks);
		memcpy(copy + done, breaks, MIN(count, stretch->count - done));
	}
	stretch->breaks = copy;
	stretch->columns = ARENA_NEW(stretch->arena, Vector, run->width);
	for (uint32_t i = 0; i < run->width; i++)
		TRY(run_slice(run, i, stretch->first, stretch->count, stretch->arena, &stretch->columns[i],
					  err));
	return true;
}

bool
stretch_advance(Stretch *stretch, uint32_t most, Error *err)
{
	const Run *run = stretch->run;
	uint32_t end;

	stretch->first += stretch->count;
	stretch->count = MIN(run->rows - stretch->first, MIN(most, run->batch_rows));
	stretch->partitions = stretch->peers = (Spans){0};
	if (run->pages)
		TRY(load_stretch(stretch, err));
	else
		stretch->breaks = run->breaks + stretch->first;

	end = stretch->first + stretch->count;
	for (RowBreak level = BREAK_ORDER; level <= BREAK_GROUP; level++)
	{
		uint32_t *carried = &stretch->carried[level][1];

		if (*carried < end)
		{
			*carried = end;
			TRY(run_find_break(run, level, carried, err));
		}
		end = *carried;
	}
	return true;
}

/* Spans run from one break of at least this level to the next. */
static const Spans *
find_spans(Stretch *stretch, RowBreak level, Spans *spans)
{
	const uint8_t *breaks = stretch->breaks;
	uint32_t *carried = stretch->carried[level];
	uint32_t first = stretch->first;
	uint32_t count = stretch->count;
	uint32_t *restrict starts;
	uint32_t *restrict ends;
	uint32_t start = carried[0];
	uint32_t end = carried[1];

	if (spans->starts)
		return spans;
	starts = spans->starts = ARENA_NEW(stretch->arena, uint32_t, count);
	ends = spans->ends = ARENA_NEW(stretch->arena, uint32_t, count);

	/* Masks, because breaks come too irregularly for a branch. */
	for (uint32_t i = 0, back = count - 1; i < count; i++, back--)
	{
		uint32_t starts_here = -(uint32_t) (breaks[i] >= level);
		uint32_t ends_here = -(uint32_t) (breaks[back] >= level);

		starts[i] = start = (start & ~starts_here) | ((first + i) & starts_here);
		ends[back] = end;
		end = (end & ~ends_here) | ((first + back) & ends_here);
	}
	carried[0] = start;
	return spans;
}

const Spans *
stretch_partitions(Stretch *stretch)
{
	return find_spans(stretch, BREAK_GROUP, &stretch->partitions);
}

const Spans *
stretch_peers(Stretch *stretch)
{
	return find_spans(stretch, BREAK_ORDER, &stretch->peers);
}

Vector
stretch_column(const Stretch *stretch, uint32_t column)
{
	const Run *run = stretch->run;

	if (run->pages)
		return stretch->columns[column];
	return vector_gather(&run->table.columns[column], run->order + stretch->first, stretch->count,
						 stretch->arena);
}

Vector
stretch_view(const Stretch *stretch, uint32_t column)
{
	const Run *run = stretch->run;

	if (run->pages)
		return stretch->columns[column];
	return row_table_view(&run->table, column, run->order + stretch->first, stretch->count,
						  stretch->arena);
}
