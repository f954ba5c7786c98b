/*
 * sort.c
 *		The Sort operator, with or without a limit.
 */
#include "operator/fragment.h"
#include "operator/sort/row_sorter.h"
#include "operator/sort/top_rows.h"
#include "operator/store/batch_cutter.h"
#include "operator/store/lane_budget.h"

/* A top-N up to this copies few rows of any batch, and would lose more by spilling than it frees. */
#define SMALL_LIMIT 256

typedef struct SortLane
{
	Arena scratch;
	TopRows top;
	LaneNeed need;
} LANE_ALIGNED SortLane;

typedef struct Sort
{
	SortKey *keys;
	size_t key_count;
	uint64_t limit;
	RowSorter *sorter;
	BatchCutter cutter;
	SortLane *lanes;
	atomic_size_t need;
} Sort;

static bool
spill_lane(Operator *self, int number, Error *err)
{
	Sort *sort = self->state;

	top_rows_forget_bound(&sort->lanes[number].top);
	TRY(row_sorter_spill(sort->sorter, number, lane_budget(self, 1), err));
	lane_need_set(&sort->lanes[number].need, self, 0);
	return true;
}

static bool
keep_rows(Operator *self, int number, const Batch *batch, Error *err)
{
	Sort *sort = self->state;
	SortLane *lane = &sort->lanes[number];
	RowStore *store = &sort->sorter->stores[number];
	size_t held;
	size_t extra;

	arena_reset(&lane->scratch);
	if (sort->limit > TABLE_MOST_ROWS)
		TRY(row_store_append(store, batch->columns, NULL, batch->rows, &lane->scratch, err));
	else if (sort->limit > 0)
		TRY(top_rows_add(&lane->top, batch, &lane->scratch, err));

	held = row_sorter_held(sort->sorter, number);
	if (sort->limit <= SMALL_LIMIT && held < LEAST_WORKING_BYTES)
		return true;

	/* A top-N that cuts its rows back copies half of them. */
	extra = row_sorter_extra(sort->sorter, number) + (store->rows >= sort->limit ? held / 2 : 0);
	if (!lane_should_spill(&lane->need, self, held, extra) &&
		store->rows < (size_t) (TABLE_MOST_ROWS / self->lanes - BATCH_ROWS))
		return true;
	return spill_lane(self, number, err);
}

static bool
sort_consume(Operator *self, int lane, const Batch *batch, Error *err)
{
	return batch_cutter_feed(&((Sort *) self->state)->cutter, self, lane, batch, keep_rows, err);
}

static Progress
sort_kept_rows(Operator *self, int lane, Error *err)
{
	Sort *sort = self->state;

	memory_promise(self->memory, 0);
	TRY(row_sorter_finish(sort->sorter, lane_budget(self, 1), err));
	return PROGRESS_DONE;
}

static Progress
sort_next(Operator *self, int lane, Batch *out, Error *err)
{
	Sort *sort = self->state;
	Progress progress;

	if (lane != 0)
		return PROGRESS_DONE;
	progress = row_sorter_next(sort->sorter, lane_budget(self, 1), out, err);
	if (progress == PROGRESS_DONE && row_sorter_has_spilled(sort->sorter))
		operator_count(self, "Sorted Runs", sorted_runs_count(sort->sorter->runs));
	return progress;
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
	sort->sorter =
		row_sorter_create(self, (RowOrder){self->types, self->width, sort->keys, sort->key_count},
						  sort->limit, self->lanes);
	sort->lanes = MEMORY_NEW(self->memory, SortLane, self->lanes);
	for (int lane = 0; lane < self->lanes; lane++)
		sort->lanes[lane] = (SortLane){.scratch = {.memory = self->memory},
									   .need = {&sort->need},
									   .top = {.owner = self,
											   .keys = sort->keys,
											   .key_count = sort->key_count,
											   .limit = sort->limit,
											   .store = &sort->sorter->stores[lane],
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
	sort->cutter = batch_cutter_create(self, sort->limit > SMALL_LIMIT);
	self->state = sort;
	self->next = sort_next;
	TRY(create_lanes(self, err));

	fragment_add_drain(self, self->inputs[0], sort_consume);
	fragment_add_serial_phase(self, sort_kept_rows);
	return true;
}
