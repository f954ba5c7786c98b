/*
 * window.c
 *		The Window operator.
 *
 * The input is dealt into buckets by its PARTITION BY.  Lanes then take one
 * bucket at a time, and sort and evaluate it, a stretch at a time.
 */
#include "operator/store/batch_cutter.h"
#include "operator/store/lane_budget.h"
#include "operator/window/buckets.h"
#include "operator/window/frame_aggregate.h"
#include "operator/window/function.h"

/* Where results are as large as their frames, stretches start short and follow what they take. */
#define FIRST_STRETCH_ROWS 4
#define STRETCH_SHARE 4
#define LEAST_STRETCH_BYTES ((size_t) 2 << 20)

/* What one call keeps while a lane is in a run. */
typedef struct CallState
{
	FunctionCarry carry;
	LeafCache cache;
} CallState;

typedef struct WindowLane
{
	Arena scratch;
	Run run;
	Stretch stretch;
	uint32_t stretch_rows;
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
	bool has_aggregates;
	bool has_large_results;
	Accumulator *accumulators; /* for each call that is an aggregate */

	BatchCutter cutter;
	Buckets *buckets;
	WindowLane *lanes;
} Window;

static bool
keep_rows(Operator *self, int lane, const Batch *batch, Error *err)
{
	return buckets_add(((Window *) self->state)->buckets, lane, batch, err);
}

static bool
window_consume(Operator *self, int lane, const Batch *batch, Error *err)
{
	return batch_cutter_feed(&((Window *) self->state)->cutter, self, lane, batch, keep_rows, err);
}

static Progress
settle(Operator *self, int lane, Error *err)
{
	TRY(buckets_settle(((Window *) self->state)->buckets, lane, err));
	return PROGRESS_DONE;
}

static Progress
open_next_run(Operator *self, int number, Error *err)
{
	Window *window = self->state;
	WindowLane *lane = &window->lanes[number];
	Progress progress;

	run_close(&lane->run);
	for (size_t i = 0; i < window->plan->n_calls; i++)
	{
		lane->calls[i].carry = (FunctionCarry){0};
		leaf_cache_clear(&lane->calls[i].cache);
	}
	lane->stretch = (Stretch){.run = &lane->run, .arena = &lane->scratch};
	lane->cursor = (FrameCursor){0};
	TRY(frame_check_offsets(&window->frame, err));
	progress = buckets_next_run(window->buckets, number, &lane->run, err);
	if (lane->run.pages)
		operator_count(self, "Buckets Paged", 1);
	return progress;
}

static bool
evaluate_calls(const Operator *self, WindowLane *lane, Vector *results, Error *err)
{
	const Window *window = self->state;
	FrameLeaves leaves;

	if (window->reads_frame)
		TRY(frame_find(&window->frame, &lane->cursor, &lane->stretch, err));
	if (window->has_aggregates)
		leaves = frame_leaves_cut(&window->frame, &lane->stretch);
	for (size_t i = 0; i < window->plan->n_calls; i++)
	{
		const Drill__AggregateCall *call = window->plan->calls[i];

		if (window_function_exists(call->function))
			TRY(window_function_run(call, self->types[window->input_width + i], &window->frame,
									&lane->calls[i].carry, &lane->stretch, &results[i], err));
		else
			TRY(frame_aggregate_run(&window->accumulators[i], &window->frame, &lane->stretch,
									&leaves, &lane->calls[i].cache, &results[i], err));
	}
	return true;
}

static uint32_t
choose_stretch_rows(const Operator *self, const WindowLane *lane)
{
	size_t room = MAX(lane_budget(self, self->lanes) / STRETCH_SHARE, LEAST_STRETCH_BYTES);
	size_t rows = room / (1 + arena_used(&lane->scratch) / lane->stretch.count);

	return MAX(MIN(rows, MIN(2 * lane->stretch_rows, BATCH_ROWS)), 1);
}

static Progress
window_next(Operator *self, int number, Batch *out, Error *err)
{
	const Window *window = self->state;
	WindowLane *lane = &window->lanes[number];
	Stretch *stretch = &lane->stretch;

	*out = (Batch){0};
	if (!stretch->run || stretch_is_last(stretch))
		return open_next_run(self, number, err);

	arena_reset(&lane->scratch);
	TRY(stretch_advance(stretch, lane->stretch_rows, err));
	*out = (Batch){stretch->count, ARENA_NEW(&lane->scratch, Vector, self->width)};
	for (uint32_t i = 0; i < window->input_width; i++)
		out->columns[i] = stretch_view(stretch, i);
	TRY(evaluate_calls(self, lane, out->columns + window->input_width, err));
	if (window->has_large_results)
		lane->stretch_rows = choose_stretch_rows(self, lane);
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
	window->reads_frame = window->has_aggregates = true;
	TRY(accumulator_bind(accumulator, call, self, window->input_types, window->input_width, err));
	window->has_large_results |= leaf_states_grow(accumulator);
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

	window->cutter = batch_cutter_create(self, true);
	window->buckets =
		buckets_create(self, (RowOrder){window->input_types, window->input_width, window->keys,
										plan->n_partition + plan->n_order});
	window->lanes = MEMORY_NEW(self->memory, WindowLane, self->lanes);
	for (int i = 0; i < self->lanes; i++)
		window->lanes[i] = (WindowLane){
			.scratch = {.memory = self->memory},
			.stretch_rows = window->has_large_results ? FIRST_STRETCH_ROWS : BATCH_ROWS,
			.calls = MEMORY_NEW(self->memory, CallState, plan->n_calls)};
	self->next = window_next;
	fragment_add_drain(self, self->inputs[0], window_consume);
	fragment_add_phase(self, settle);
	return true;
}
