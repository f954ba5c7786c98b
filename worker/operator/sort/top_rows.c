/*
 * top_rows.c
 *		Rejects rows against a bound before copying them.
 *
 * Survivors pile up to about twice the limit, are sorted and cut back, and
 * the last that remains is the new bound.
 */
#include "operator/sort/top_rows.h"

#include "operator/sort/row_sort.h"
#include "vector/vector_kernels.h"

/* The fewest rows past the limit that are worth a sort. */
#define LEAST_SURPLUS 32

/* Lists the rows that come strictly before the bound. */
static uint32_t
select_candidates(const TopRows *top, const Vector *keys, uint32_t rows, Arena *scratch,
				  uint32_t *picks)
{
	const DataType *types = top->store->types;
	const SortKey *key = top->keys;
	uint8_t *standings =
		sort_key_compare(key, types[key->column], keys, rows, top->bounds, scratch);

	for (size_t i = 1; i < top->key_count; i++)
	{
		uint32_t ties = standings_select(standings, rows, STANDING_TIED, scratch, picks);
		const uint8_t *decided;
		Vector values;

		if (ties == 0)
			break;
		key = &top->keys[i];
		values = vector_gather(&keys[i], picks, ties, scratch);
		decided =
			sort_key_compare(key, types[key->column], &values, ties, &top->bounds[i], scratch);
		for (uint32_t tie = 0; tie < ties; tie++)
			standings[picks[tie]] = decided[tie];
	}
	return standings_select(standings, rows, STANDING_BEFORE, scratch, picks);
}

/* Takes the bound from the last row of the store. */
static bool
set_bounds(TopRows *top, Error *err)
{
	const RowChunk *chunk = top->store->partitions[0].last;

	if (!top->bounds)
		top->bounds = MEMORY_NEW(top->owner->memory, Vector, top->key_count);
	for (size_t i = 0; i < top->key_count; i++)
	{
		top->bounds[i] = vector_slice(&chunk->columns[top->keys[i].column], chunk->rows - 1);
		top->bounds[i].form = VECTOR_CONSTANT;
	}
	return !top->filter || runtime_filter_tighten(top->filter, top->bounds, err);
}

static bool
cut_back(TopRows *top, Error *err)
{
	RowStore *store = top->store;
	SCOPED(row_table_free) RowTable table = {0};
	SCOPED(arena_free) Arena scratch = {.memory = store->memory};
	SCOPED(arena_free) Arena old_strings = store->strings;
	uint32_t *order;

	store->strings = (Arena){.memory = store->memory};
	TRY(row_table_take(&table, top->owner, store, 1, 0, err));
	TRY(row_sort(top->owner, &table, top->keys, top->key_count, &order, NULL, err));
	row_store_clear(store);
	for (uint64_t first = 0; first < top->limit; first += BATCH_ROWS)
	{
		arena_reset(&scratch);
		TRY(row_store_append(store, table.columns, order + first,
							 MIN(top->limit - first, BATCH_ROWS), &scratch, err));
	}
	memory_free(order);
	return set_bounds(top, err);
}

/* Lists the candidates among the rows from first to end, as rows of the batch. */
static uint32_t
list_candidates(const TopRows *top, const Batch *batch, uint32_t first, uint32_t end,
				Arena *scratch, uint32_t *picks)
{
	uint32_t count = end - first;

	if (top->bounds)
	{
		Vector *slices = ARENA_NEW(scratch, Vector, top->key_count);

		for (size_t i = 0; i < top->key_count; i++)
			slices[i] = vector_slice(&batch->columns[top->keys[i].column], first);
		count = select_candidates(top, slices, count, scratch, picks);
	}
	for (uint32_t i = 0; i < count; i++)
		picks[i] = first + (top->bounds ? picks[i] : i);
	return count;
}

static bool
keep_rows(TopRows *top, const Batch *batch, const uint32_t *picks, uint32_t count, Arena *scratch,
		  Error *err)
{
	size_t kept = top->store->rows + count;

	TRY(row_store_append(top->store, batch->columns, picks, count, scratch, err));

	/* A scan that heeds the filter gains by each tightening, however small. */
	if (kept / 2 >= top->limit && (top->filter || kept - top->limit >= LEAST_SURPLUS))
		return cut_back(top, err);
	return true;
}

bool
top_rows_add(TopRows *top, const Batch *batch, Arena *scratch, Error *err)
{
	uint32_t *picks = ARENA_NEW(scratch, uint32_t, batch->rows + SELECT_SLACK);
	uint32_t count = list_candidates(top, batch, 0, batch->rows, scratch, picks);

	/*
	 * Where many pass, a few from both ends go first, and their bound spares
	 * most of the others: all of them, if the rows come in either order.
	 */
	for (size_t few = MAX(top->limit, LEAST_SURPLUS); count > 4 * few; few *= 4)
	{
		uint32_t first = picks[few];
		uint32_t end = picks[count - few];

		memcpy(picks + few, picks + count - few, few * sizeof *picks);
		TRY(keep_rows(top, batch, picks, 2 * few, scratch, err));
		count = list_candidates(top, batch, first, end, scratch, picks);
	}
	return keep_rows(top, batch, picks, count, scratch, err);
}

void
top_rows_forget_bound(TopRows *top)
{
	memory_free(top->bounds);
	top->bounds = NULL;
}
