/*
 * window.c
 *		The Window operator.
 *
 * A large input is dealt into buckets by the hash of its PARTITION BY.  Lanes
 * then take one bucket at a time, and sort and evaluate it while it is in the
 * cache.  A small input, or one with no such keys, stays in one piece.
 */
#include <stdatomic.h>

#include "operator/window/frame_aggregate.h"
#include "operator/window/function.h"
#include "vector/hash.h"

/* The stores' partition 0 has the rows that are not dealt, and the buckets follow. */
#define BUCKET_BITS 8
#define BUCKETS (1 << BUCKET_BITS)
#define MOST_UNDEALT_ROWS (8 * BATCH_ROWS)

/* What one call keeps while a lane is in a run. */
typedef struct CallState
{
	FunctionCarry carry;
	FrameStates states;
} CallState;

typedef struct WindowLane
{
	Arena scratch;
	Run run;
	Stretch stretch;
	FrameCursor cursor;
	CallState *calls;
} LANE_ALIGNED WindowLane;

typedef struct Window
{
	const Drill__Window *plan;
	const DataType *input_types;
	uint32_t input_width;
	SortKey *keys; /* PARTITION BY, then ORDER BY */
	Frame frame;
	bool reads_frame;
	Accumulator *accumulators; /* for each call that is an aggregate */

	RowStore *stores;
	atomic_bool dealing;
	atomic_uint next_partition;
	WindowLane *lanes;
} Window;

static bool
deal_rows(const Window *window, RowStore *store, const Vector *columns, uint32_t rows,
		  Arena *scratch, Error *err)
{
	const Drill__Window *plan = window->plan;
	Vector *keys = ARENA_NEW(scratch, Vector, plan->n_partition);
	uint64_t *hashes = ARENA_NEW(scratch, uint64_t, rows);
	uint32_t *buckets = ARENA_NEW(scratch, uint32_t, rows);

	for (size_t i = 0; i < plan->n_partition; i++)
		keys[i] = vector_as_key(&columns[plan->partition[i]],
								window->input_types[plan->partition[i]], rows, scratch);
	hash_keys(keys, plan->n_partition, rows, hashes);
	for (uint32_t row = 0; row < rows; row++)
		buckets[row] = 1 + (hashes[row] >> (64 - BUCKET_BITS));
	return row_store_scatter(store, columns, buckets, rows, scratch, err);
}

static bool
window_consume(Operator *self, int lane, const Batch *batch, Error *err)
{
	Window *window = self->state;
	RowStore *store = &window->stores[lane];
	Arena *scratch = &window->lanes[lane].scratch;

	arena_reset(scratch);
	if (!window->dealing && window->plan->n_partition > 0 && store->rows >= MOST_UNDEALT_ROWS)
		window->dealing = true;
	if (window->dealing)
		return deal_rows(window, store, batch->columns, batch->rows, scratch, err);
	return row_store_append(store, batch->columns, NULL, batch->rows, scratch, err);
}

/* Deals the rows that came before the input proved large. */
static Progress
deal_first_rows(Operator *self, int lane, Error *err)
{
	Window *window = self->state;
	Arena *scratch = &window->lanes[lane].scratch;
	SCOPED(row_table_free) RowTable table = {0};

	if (!window->dealing)
		return PROGRESS_DONE;
	TRY(row_table_take(&table, self, &window->stores[lane], 1, 0, err));
	for (uint32_t first = 0; first < table.rows; first += BATCH_ROWS)
	{
		Vector *slices;

		arena_reset(scratch);
		slices = ARENA_NEW(scratch, Vector, table.width);
		for (uint32_t i = 0; i < table.width; i++)
			slices[i] = vector_slice(&table.columns[i], first);
		TRY(deal_rows(window, &window->stores[lane], slices, MIN(table.rows - first, BATCH_ROWS),
					  scratch, err));
	}
	return PROGRESS_DONE;
}

static Progress
open_next_run(Operator *self, WindowLane *lane, Error *err)
{
	Window *window = self->state;
	const Drill__Window *plan = window->plan;
	uint32_t partition = window->next_partition++;

	run_close(&lane->run);
	if (partition > (window->dealing ? BUCKETS : 0))
		return PROGRESS_DONE;
	TRY(frame_check_offsets(&window->frame, err));
	TRY(run_open(&lane->run, self, window->stores, partition, window->keys,
				 plan->n_partition + plan->n_order, err));
	lane->stretch = (Stretch){.run = &lane->run, .arena = &lane->scratch};
	lane->cursor = (FrameCursor){0};
	memset(lane->calls, 0, plan->n_calls * sizeof *lane->calls);
	return PROGRESS_MORE;
}

static bool
evaluate_calls(const Operator *self, WindowLane *lane, Vector *results, Error *err)
{
	const Window *window = self->state;

	if (window->reads_frame)
		TRY(frame_find(&window->frame, &lane->cursor, &lane->stretch, err));
	for (size_t i = 0; i < window->plan->n_calls; i++)
	{
		const Drill__AggregateCall *call = window->plan->calls[i];

		if (window_function_exists(call->function))
			TRY(window_function_run(call, self->types[window->input_width + i], &window->frame,
									&lane->calls[i].carry, &lane->stretch, &results[i], err));
		else
			TRY(frame_aggregate_run(&window->accumulators[i], &window->frame,
									&lane->calls[i].states, &lane->stretch, &results[i], err));
	}
	return true;
}

static Progress
window_next(Operator *self, int number, Batch *out, Error *err)
{
	const Window *window = self->state;
	WindowLane *lane = &window->lanes[number];
	Stretch *stretch = &lane->stretch;

	*out = (Batch){0};
	if (!stretch->run || !stretch_advance(stretch))
		return open_next_run(self, lane, err);

	arena_reset(&lane->scratch);
	*out = (Batch){stretch->count, ARENA_NEW(&lane->scratch, Vector, self->width)};
	for (uint32_t i = 0; i < window->input_width; i++)
		out->columns[i] = row_table_view(&lane->run.table, i, lane->run.order + stretch->first,
										 stretch->count, &lane->scratch);
	TRY(evaluate_calls(self, lane, out->columns + window->input_width, err));
	return PROGRESS_MORE;
}

static bool
decode_keys(Operator *self, Error *err)
{
	Window *window = self->state;
	const Drill__Window *plan = window->plan;
	SortKey *order;

	window->keys = MEMORY_NEW(self->memory, SortKey, plan->n_partition + plan->n_order);
	TRY(operator_check_columns(plan->partition, plan->n_partition, window->input_width, err));
	for (size_t i = 0; i < plan->n_partition; i++)
		window->keys[i] = (SortKey){.column = plan->partition[i], .groups_only = true};
	order = window->keys + plan->n_partition;
	TRY(sort_keys_decode(self, plan->order, plan->n_order, order, err));
	return frame_decode(self, order, &window->frame, err);
}

static bool
bind_call(Operator *self, size_t number, Error *err)
{
	Window *window = self->state;
	const Drill__AggregateCall *call = window->plan->calls[number];
	Accumulator *accumulator = &window->accumulators[number];
	DataType type = self->types[window->input_width + number];

	if (call->distinct || call->n_order > 0)
		return error_bad_plan(err, "a window's call has DISTINCT or an order");
	if (window_function_exists(call->function))
	{
		window->reads_frame |= window_function_reads_frame(call->function);
		return window_function_check(call, type, self->inputs[0], err);
	}
	window->reads_frame = true;
	TRY(accumulator_bind(accumulator, call, self, window->input_types, window->input_width, err));
	return type_equal(accumulator->type, type) || error_bad_plan(err, "a column changes its type");
}

static bool
check_output(const Operator *self, Error *err)
{
	const Operator *input = self->inputs[0];
	Operator passed = {.types = self->types, .width = input->width};

	if (self->width != input->width + self->plan->window->n_calls)
		return error_bad_plan(err, "wrong number of columns");
	return operator_check_output(&passed, input, NULL, input->width, err);
}

bool
window_create(Operator *self, Error *err)
{
	const Drill__Window *plan = self->plan->window;
	Window *window = self->state = MEMORY_NEW(self->memory, Window, 1);

	TRY(operator_build_input(self, 0, err));
	TRY(check_output(self, err));
	window->plan = plan;
	window->input_types = self->inputs[0]->types;
	window->input_width = self->inputs[0]->width;
	TRY(decode_keys(self, err));
	window->accumulators = MEMORY_NEW(self->memory, Accumulator, plan->n_calls);
	for (size_t i = 0; i < plan->n_calls; i++)
		TRY(bind_call(self, i, err));

	window->stores =
		row_store_per_lane(self, window->input_types, window->input_width, BUCKETS + 1);
	window->lanes = MEMORY_NEW(self->memory, WindowLane, self->lanes);
	for (int i = 0; i < self->lanes; i++)
		window->lanes[i] =
			(WindowLane){.scratch = {.memory = self->memory},
						 .calls = MEMORY_NEW(self->memory, CallState, plan->n_calls)};
	self->next = window_next;
	fragment_add_drain(self, self->inputs[0], window_consume);
	if (plan->n_partition > 0)
		fragment_add_phase(self, deal_first_rows);
	return true;
}
