/*
 * row_sorter.c
 *		Sorts stores, and either gives their rows out or writes them as runs.
 */
#include "operator/sort/row_sorter.h"

#include "operator/fragment.h"
#include "operator/sort/row_sort.h"
#include "operator/store/pieces.h"

RowSorter *
row_sorter_create(const Operator *owner, RowOrder order, uint64_t limit, int stores)
{
	Memory *memory = memory_create(owner->memory, "sort", MEMORY_UNLIMITED);
	RowSorter *sorter = MEMORY_NEW(memory, RowSorter, 1);

	*sorter = (RowSorter){.owner = owner,
						  .memory = memory,
						  .order = order,
						  .limit = limit,
						  .stores = MEMORY_NEW(memory, RowStore, stores),
						  .store_count = stores,
						  .runs = sorted_runs_create(order, limit, memory)};
	for (int i = 0; i < stores; i++)
		row_store_init(&sorter->stores[i], order.types, order.width, 1,
					   memory_create(memory, "rows", MEMORY_UNLIMITED));
	return sorter;
}

static void
sorted_table_free(SortedTable *sorted)
{
	row_table_free(&sorted->table);
	memory_free(sorted->order);
	arena_free(&sorted->scratch);
}

void
row_sorter_destroy(RowSorter *sorter)
{
	if (!sorter)
		return;
	sorted_table_free(&sorter->sorted);
	memory_destroy(sorter->memory);
}

size_t
row_sorter_held(const RowSorter *sorter, int store)
{
	return sorter->stores[store].rows > 0 ? memory_used(sorter->stores[store].memory) : 0;
}

size_t
row_sorter_extra(const RowSorter *sorter, int store)
{
	return sorter->stores[store].rows * row_sort_bytes_per_row(sorter->order);
}

static bool
sort_stores(const RowSorter *sorter, RowStore *stores, int count, SortedTable *out, Error *err)
{
	out->scratch.memory = sorter->memory;
	TRY(row_table_take(&out->table, sorter->owner, stores, count, 0, err));
	return row_sort(sorter->owner, &out->table, sorter->order.keys, sorter->order.key_count,
					&out->order, NULL, err);
}

/* False at the end. */
static bool
sorted_table_next(SortedTable *sorted, uint64_t limit, Batch *out)
{
	const RowTable *table = &sorted->table;
	uint32_t rows = MIN(MIN(table->rows, limit) - sorted->position, BATCH_ROWS);

	if (rows == 0)
		return false;
	arena_reset(&sorted->scratch);
	*out = (Batch){rows, ARENA_NEW(&sorted->scratch, Vector, table->width)};
	for (uint32_t i = 0; i < table->width; i++)
		out->columns[i] = vector_gather(&table->columns[i], sorted->order + sorted->position, rows,
										&sorted->scratch);
	sorted->position += rows;
	return true;
}

bool
row_sorter_spill(RowSorter *sorter, int store, size_t budget, Error *err)
{
	SCOPED(sorted_table_free) SortedTable sorted = {0};
	SpillWriter writer;
	Batch batch;

	if (sorter->stores[store].rows == 0)
		return true;
	TRY(sort_stores(sorter, &sorter->stores[store], 1, &sorted, err));
	writer = sorted_runs_begin(sorter->runs, budget);
	while (sorted_table_next(&sorted, sorter->limit, &batch))
	{
		TRY(fragment_check(sorter->owner->fragment, err));
		TRY(spill_writer_add(&writer, &batch, err));
	}
	row_store_clear(&sorter->stores[store]);
	return sorted_runs_end(sorter->runs, &writer, err);
}

bool
row_sorter_add(RowSorter *sorter, const Batch *batch, size_t budget, Arena *scratch, Error *err)
{
	TRY(row_store_append(sorter->stores, batch->columns, NULL, batch->rows, scratch, err));
	if (row_sorter_held(sorter, 0) + row_sorter_extra(sorter, 0) <= budget &&
		sorter->stores->rows <= TABLE_MOST_ROWS - BATCH_ROWS)
		return true;
	return row_sorter_spill(sorter, 0, budget, err);
}

typedef struct LastSpill
{
	RowSorter *sorter;
	size_t budget;
} LastSpill;

static bool
spill_last_rows(void *argument, size_t store, Error *err)
{
	const LastSpill *last = argument;

	return row_sorter_spill(last->sorter, (int) store, last->budget, err);
}

bool
row_sorter_finish(RowSorter *sorter, size_t budget, Error *err)
{
	if (!row_sorter_has_spilled(sorter))
		return sort_stores(sorter, sorter->stores, sorter->store_count, &sorter->sorted, err);
	return pieces_run(sorter->owner, sorter->store_count, spill_last_rows,
					  &(LastSpill){sorter, budget}, err);
}

Progress
row_sorter_next(RowSorter *sorter, size_t budget, Batch *out, Error *err)
{
	if (row_sorter_has_spilled(sorter))
		return sorted_runs_next(sorter->runs, budget, out, err);
	return sorted_table_next(&sorter->sorted, sorter->limit, out) ? PROGRESS_MORE : PROGRESS_DONE;
}
