/*
 * sort.c
 *		The Sort operator, with or without a limit.
 */
#include "operator/fragment.h"
#include "operator/sort/row_sort.h"
#include "operator/sort/top_rows.h"

typedef struct SortLane
{
	Arena scratch;
	TopRows top;
} LANE_ALIGNED SortLane;

typedef struct Sort
{
	SortKey *keys;
	size_t key_count;
	uint64_t limit;
	RowStore *stores;
	SortLane *lanes;

	RowTable table;
	uint32_t *order;
	uint32_t position;
	Vector *output;
} Sort;

static bool
sort_consume(Operator *self, int number, const Batch *batch, Error *err)
{
	Sort *sort = self->state;
	SortLane *lane = &sort->lanes[number];

	arena_reset(&lane->scratch);
	if (sort->limit > TABLE_MOST_ROWS)
		return row_store_append(&sort->stores[number], batch->columns, NULL, batch->rows,
								&lane->scratch, err);
	return sort->limit == 0 || top_rows_add(&lane->top, batch, &lane->scratch, err);
}

static Progress
sort_kept_rows(Operator *self, int lane, Error *err)
{
	Sort *sort = self->state;

	TRY(row_table_take(&sort->table, self, sort->stores, self->lanes, 0, err));
	TRY(row_sort(self, &sort->table, sort->keys, sort->key_count, &sort->order, NULL, err));
	return PROGRESS_DONE;
}

static Progress
sort_next(Operator *self, int lane, Batch *out, Error *err)
{
	Sort *sort = self->state;
	Arena *scratch = &sort->lanes[0].scratch;
	uint32_t end = MIN(sort->table.rows, sort->limit);

	if (lane != 0 || sort->position == end)
		return PROGRESS_DONE;
	*out = (Batch){MIN(end - sort->position, BATCH_ROWS), sort->output};
	arena_reset(scratch);
	for (uint32_t i = 0; i < self->width; i++)
		sort->output[i] = vector_gather(&sort->table.columns[i], sort->order + sort->position,
										out->rows, scratch);
	sort->position += out->rows;
	return PROGRESS_MORE;
}

static bool
create_lanes(Operator *self, Error *err)
{
	const Drill__Sort *plan = self->plan->sort;
	Sort *sort = self->state;
	RuntimeFilter *filter = NULL;

	if (plan->has_runtime_filter && plan->has_limit)
	{
		filter = runtime_filter_for_top(sort->keys, self->types[sort->keys->column], self->memory);
		TRY(runtime_filter_publish(filter, self, plan->runtime_filter, err));
	}
	sort->stores = row_store_per_lane(self, self->types, self->width, 1);
	sort->lanes = MEMORY_NEW(self->memory, SortLane, self->lanes);
	for (int lane = 0; lane < self->lanes; lane++)
		sort->lanes[lane] = (SortLane){.scratch = {.memory = self->memory},
									   .top = {.owner = self,
											   .keys = sort->keys,
											   .key_count = sort->key_count,
											   .limit = sort->limit,
											   .store = &sort->stores[lane],
											   .filter = filter}};
	return true;
}

bool
sort_create(Operator *self, Error *err)
{
	const Drill__Sort *plan = self->plan->sort;
	Sort *sort = MEMORY_NEW(self->memory, Sort, 1);

	if (plan->n_keys == 0)
		return error_bad_plan(err, "a sort has no key");
	TRY(operator_build_input(self, 0, err));
	TRY(operator_check_output(self, self->inputs[0], NULL, self->inputs[0]->width, err));

	sort->key_count = plan->n_keys;
	sort->keys = MEMORY_NEW(self->memory, SortKey, plan->n_keys);
	TRY(sort_keys_decode(self, plan->keys, plan->n_keys, sort->keys, err));
	sort->limit = plan->has_limit ? plan->limit : UINT64_MAX;
	sort->output = MEMORY_NEW(self->memory, Vector, self->width);
	self->state = sort;
	self->next = sort_next;
	TRY(create_lanes(self, err));

	fragment_add_drain(self, self->inputs[0], sort_consume);
	fragment_add_serial_phase(self, sort_kept_rows);
	return true;
}
