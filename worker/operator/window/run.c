/*
 * run.c
 *		Sorts a window's rows, and finds each one's partition and peers.
 */
#include "operator/window/run.h"

bool
run_open(Run *run, const Operator *owner, RowStore *stores, uint32_t partition, const SortKey *keys,
		 size_t key_count, Error *err)
{
	*run = (Run){.owner = owner, .arena = {.memory = owner->memory}};
	TRY(row_table_take(&run->table, owner, stores, owner->lanes, partition, err));
	return row_sort(owner, &run->table, keys, key_count, &run->order, &run->breaks, err);
}

void
run_close(Run *run)
{
	row_table_free(&run->table);
	memory_free(run->order);
	memory_free(run->breaks);
	arena_free(&run->arena);
	*run = (Run){0};
}

bool
run_number_peers(Run *run, Error *err)
{
	uint32_t rows = run->table.rows;
	size_t size = ((size_t) rows + 1) * sizeof(uint32_t);
	uint32_t count = 0;

	if (run->peer_numbers)
		return true;
	TRY(run->peer_starts = arena_alloc(&run->arena, size, err));
	TRY(run->peer_numbers = arena_alloc(&run->arena, size, err));
	for (uint32_t position = 0; position < rows; position++)
	{
		run->peer_starts[count] = position;
		count += run->breaks[position] != BREAK_NONE;
		run->peer_numbers[position] = count - 1;
	}
	run->peer_starts[count] = rows;
	run->peer_numbers[rows] = count;
	return true;
}

bool
stretch_advance(Stretch *stretch)
{
	stretch->first += stretch->count;
	stretch->count = MIN(stretch->run->table.rows - stretch->first, BATCH_ROWS);
	stretch->partitions = stretch->peers = (Spans){0};
	return stretch->count > 0;
}

/* Spans run from one break of at least this level to the next. */
static const Spans *
find_spans(Stretch *stretch, RowBreak level, Spans *spans)
{
	const uint8_t *breaks = stretch->run->breaks;
	uint32_t *carried = stretch->carried[level];
	uint32_t first = stretch->first;
	uint32_t count = stretch->count;
	uint32_t *restrict starts;
	uint32_t *restrict ends;
	uint32_t start = carried[0];
	uint32_t end = MAX(carried[1], first + count);

	if (spans->starts)
		return spans;
	starts = spans->starts = ARENA_NEW(stretch->arena, uint32_t, count);
	ends = spans->ends = ARENA_NEW(stretch->arena, uint32_t, count);
	while (end < stretch->run->table.rows && breaks[end] < level)
		end++;
	carried[1] = end;

	/* Masks, because breaks come too irregularly for a branch. */
	for (uint32_t i = 0, back = count - 1; i < count; i++, back--)
	{
		uint32_t starts_here = -(uint32_t) (breaks[first + i] >= level);
		uint32_t ends_here = -(uint32_t) (breaks[first + back] >= level);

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

	return vector_gather(&run->table.columns[column], run->order + stretch->first, stretch->count,
						 stretch->arena);
}
