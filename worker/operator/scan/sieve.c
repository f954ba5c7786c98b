/*
 * sieve.c
 *		Applies a scan's conditions and runtime filters to windows.
 *
 * A step is a runtime filter, a condition that can fail, or all the other
 * conditions on one set of columns.  Each lane orders the steps by their cost
 * for each row that they remove.  Cost is timed now and then with the step
 * moved to the front: behind others it sees few rows, yet decompresses as
 * many pages, and would always look dear.
 */
#include "operator/scan/sieve.h"

#include "base/clock.h"
#include "operator/runtime_filter.h"
#include "vector/vector_kernels.h"

/* Each step is timed so often at the start, and then one step in so many windows. */
#define FIRST_TRIALS 3
#define TRIAL_INTERVAL 64

/* Nanoseconds per row, until measured. */
#define GUESSED_COST 1.0f
#define GUESSED_HIGH_COST 20.0f

/* Counts of rows are halved when they pass this, so that they follow the data. */
#define REMEMBERED_ROWS (64 * BATCH_ROWS)

/* A runtime filter that passes more than this share of so many rows rests for some windows. */
#define USELESS_SHARE 0.8f
#define JUDGED_ROWS (2 * BATCH_ROWS)
#define SHORTEST_REST 8
#define LONGEST_REST 128

typedef struct Step
{
	ConditionUse use;
	Drill__Expr **conditions;
	size_t condition_count;
	Program *program;
	RuntimeFilter *_Atomic *filter; /* in place of a program */
} Step;

/* What one lane has seen of a step. */
typedef struct StepRecord
{
	float cost;
	bool is_timed;
	bool is_placed;
	uint32_t rows_in;
	uint32_t rows_out;
	uint32_t rest; /* windows to go before it runs again */
	uint32_t last_rest;
} StepRecord;

typedef struct LANE_ALIGNED SieveLane
{
	StepRecord *records;
	uint32_t *order;
	uint32_t trials;
	uint32_t until_trial;
} SieveLane;

struct Sieve
{
	Step *steps; /* in the order of their first conditions, and then the runtime filters */
	uint32_t step_count;
	SieveLane *lanes;
};

#define NO_STEP UINT32_MAX

static Step *
step_for(Sieve *sieve, const ConditionUse *use)
{
	for (uint32_t i = 0; !use->can_fail && i < sieve->step_count; i++)
	{
		Step *step = &sieve->steps[i];

		if (!step->use.can_fail && step->use.is_costly == use->is_costly &&
			step->use.column_count == use->column_count &&
			memcmp(step->use.columns, use->columns, use->column_count * sizeof(uint32_t)) == 0)
			return step;
	}
	sieve->steps[sieve->step_count].use = *use;
	return &sieve->steps[sieve->step_count++];
}

static bool
add_conditions(Sieve *sieve, Operator *scan, const Table *table, Error *err)
{
	const Drill__Scan *message = table->message;
	ProgramScope scope = {table->types, table->width, scan->lanes, table->request.environment,
						  scan->memory};
	Arena arena = {.memory = scan->memory};

	for (size_t i = 0; i < message->n_conditions; i++)
	{
		ConditionUse use;
		Step *step;

		TRY(table_condition_use(table, message->conditions[i], &arena, &use, err));
		step = step_for(sieve, &use);
		if (!step->conditions)
			step->conditions =
				ARENA_NEW(&arena, Drill__Expr *, use.can_fail ? 1 : message->n_conditions - i);
		step->conditions[step->condition_count++] = message->conditions[i];
	}
	for (Step *step = sieve->steps; step < sieve->steps + sieve->step_count; step++)
		TRY(program_compile(step->conditions, step->condition_count, &scope, &step->program, err));
	return true;
}

/* Lower is better. */
static float
rank(const StepRecord *record)
{
	float removed =
		(float) (record->rows_in - record->rows_out + 1) / (float) (record->rows_in + 2);

	return record->cost / removed;
}

/* Puts one step as early as it may go, if one is named, and the others by rank. */
static void
order_steps(const Sieve *sieve, SieveLane *lane, uint32_t favourite)
{
	for (uint32_t i = 0; i < sieve->step_count; i++)
		lane->records[i].is_placed = false;
	for (uint32_t position = 0; position < sieve->step_count; position++)
	{
		uint32_t best = NO_STEP;

		for (uint32_t i = 0; i < sieve->step_count; i++)
		{
			/* One that can fail must wait until it is the first that is left. */
			if (lane->records[i].is_placed || (sieve->steps[i].use.can_fail && best != NO_STEP))
				continue;
			if (best == NO_STEP || i == favourite ||
				(best != favourite && rank(&lane->records[i]) < rank(&lane->records[best])))
				best = i;
		}
		lane->order[position] = best;
		lane->records[best].is_placed = true;
	}
}

bool
sieve_create(Operator *scan, const Table *table, Sieve **out, Error *err)
{
	const Drill__Scan *message = table->message;
	Sieve *sieve = *out = MEMORY_NEW(scan->memory, Sieve, 1);

	sieve->steps =
		MEMORY_NEW(scan->memory, Step, message->n_conditions + message->n_runtime_filters);
	TRY(add_conditions(sieve, scan, table, err));
	for (size_t i = 0; i < message->n_runtime_filters; i++)
		sieve->steps[sieve->step_count++] = (Step){
			.use = {.columns = &message->runtime_filters[i]->column, .column_count = 1},
			.filter = fragment_runtime_filter(scan->fragment, message->runtime_filters[i]->filter),
		};

	sieve->lanes = MEMORY_NEW(scan->memory, SieveLane, scan->lanes);
	for (SieveLane *lane = sieve->lanes; lane < sieve->lanes + scan->lanes; lane++)
	{
		lane->records = MEMORY_NEW(scan->memory, StepRecord, sieve->step_count);
		lane->order = MEMORY_NEW(scan->memory, uint32_t, sieve->step_count);
		for (uint32_t i = 0; i < sieve->step_count; i++)
			lane->records[i].cost =
				sieve->steps[i].use.is_costly ? GUESSED_HIGH_COST : GUESSED_COST;
	}
	return true;
}

size_t
sieve_step_count(const Sieve *sieve)
{
	return sieve->step_count;
}

/* A filter can tighten, and the data change, so it rests ever longer but is never dropped. */
static void
judge_filter(StepRecord *record)
{
	if (record->rows_in < JUDGED_ROWS)
		return;
	if ((float) record->rows_out <= USELESS_SHARE * (float) record->rows_in)
	{
		record->last_rest = 0;
		return;
	}
	record->rest = record->last_rest = MIN(MAX(2 * record->last_rest, SHORTEST_REST), LONGEST_REST);
	record->rows_in /= 4;
	record->rows_out /= 4;
}

static bool
run_step(const Step *step, StepRecord *record, RuntimeFilter *filter, int lane, Window *window,
		 Error *err)
{
	const uint32_t *survivors;
	uint32_t count;

	TRY(window_fetch(window, step->use.columns, step->use.column_count, err));
	if (filter)
	{
		uint32_t *rows = ARENA_NEW(&window->arena, uint32_t, window->rows + SELECT_SLACK);

		count = runtime_filter_select(filter, &window->columns[step->use.columns[0]], window->rows,
									  &window->arena, rows);
		survivors = rows;
	}
	else
		TRY(program_select(step->program, lane, &(Batch){window->rows, window->columns}, &survivors,
						   &count, err));

	record->rows_in += window->rows;
	record->rows_out += count;
	if (record->rows_in > REMEMBERED_ROWS)
	{
		record->rows_in /= 2;
		record->rows_out /= 2;
	}
	if (filter)
		judge_filter(record);
	window_narrow(window, survivors, count);
	return true;
}

/* A slow trial has mostly met a new page or lost its processor, so it counts for little. */
static void
record_cost(StepRecord *record, uint64_t nanoseconds, uint32_t rows)
{
	float cost = (float) (nanoseconds + 1) / (float) rows;

	record->cost = record->is_timed ? MIN(cost, record->cost * 1.5f) : cost;
	record->is_timed = true;
}

/* Orders the steps if it is time to, and says which one to time in this window. */
static uint32_t
start_window(const Sieve *sieve, SieveLane *lane)
{
	uint32_t timed;

	if (lane->until_trial > 0 || sieve->step_count < 2)
	{
		lane->until_trial--;
		return NO_STEP;
	}
	timed = lane->trials++ % sieve->step_count;
	lane->until_trial = lane->trials < FIRST_TRIALS * sieve->step_count ? 0 : TRIAL_INTERVAL;
	order_steps(sieve, lane, timed);
	return timed;
}

bool
sieve_apply(Sieve *sieve, int lane_number, Window *window, Error *err)
{
	SieveLane *lane = &sieve->lanes[lane_number];
	uint32_t timed = start_window(sieve, lane);

	for (uint32_t position = 0; position < sieve->step_count && window->rows > 0; position++)
	{
		uint32_t i = lane->order[position];
		const Step *step = &sieve->steps[i];
		StepRecord *record = &lane->records[i];
		RuntimeFilter *filter = step->filter ? *step->filter : NULL;
		uint32_t rows = window->rows;
		uint64_t start;

		if (step->filter && (!filter || record->rest > 0))
		{
			record->rest -= record->rest > 0;
			continue;
		}
		start = i == timed ? clock_nanoseconds() : 0;
		TRY(run_step(step, record, filter, lane_number, window, err));
		if (i == timed)
			record_cost(record, clock_nanoseconds() - start, rows);
	}
	if (timed != NO_STEP && lane->until_trial > 0)
		order_steps(sieve, lane, NO_STEP);
	return true;
}
