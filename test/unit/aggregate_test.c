/*
 * aggregate_test.c
 *		The Aggregate operator on random rows, against arrays indexed by key.
 *
 * The test stands in for the operators below and above it, so that it chooses
 * the form of each vector.  Tables are made tiny, so that a few rows reach
 * partitions, the bypass and compaction.
 */
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/budget.h"
#include "base/cpu.h"
#include "base/pool.h"
#include "base/spill.h"
#include "operator/aggregate/intake.h"
#include "operator/aggregate/selection.h"

#define LANES 3
#define MOST_KEYS 4
#define KEY_TEXT_SIZE 48

/* The input's columns.  Each key column is a one-to-one function of ID, and NULL for one ID. */
enum
{
	DENSE_KEY,
	SPARSE_KEY,
	TEXT_KEY,
	FLOAT_KEY,
	ID,
	VALUE,
	SMALL,
	INPUT_WIDTH
};

enum
{
	COUNT_ROWS,
	COUNT_VALUES,
	SUM_VALUES,
	WIDE_SUM,
	LEAST_ID,
	GREATEST_ID,
	DISTINCT_SMALLS,
	GREATEST_VALUE,
	GREATEST_TEXT, /* not where keys ascend, as a string would keep them from their shortcut */
	CALLS
};

typedef struct Totals
{
	int64_t rows;
	int64_t values;
	Int128 sum;
	int64_t greatest;
	unsigned smalls; /* a bit for each */
	atomic_int outputs;
} Totals;

typedef struct Scenario
{
	uint32_t keys[MOST_KEYS];
	size_t key_count;
	uint32_t ids;
	uint32_t rows;
	uint32_t run_length;
	uint32_t batch_rows;
	bool dictionaries;
	int value_bits;
	uint32_t smalls; /* how many values that column has */
	bool ascending;	 /* but for one row, and starting over when the IDs run out */
	uint32_t stray_row;
} Scenario;

static struct
{
	Scenario scenario;
	DataType types[INPUT_WIDTH];
	Vector dictionaries[MOST_KEYS];
	Totals *expected;
	Arena arenas[LANES];
	atomic_uint next_row;
	atomic_int mistakes;
	size_t budget; /* if not 0, the query spills to keep within it */
	size_t peak_memory;
	size_t spilled;
	sem_t finished;
	Error error;
} run;

static uint32_t
row_id(uint32_t row)
{
	uint32_t turn = row / run.scenario.run_length;

	if (run.scenario.ascending && row != run.scenario.stray_row)
		return turn % run.scenario.ids;
	return hash_word(turn) % run.scenario.ids;
}

static int64_t
row_value(uint32_t row)
{
	return (int64_t) hash_word(~(uint64_t) row) >> (64 - run.scenario.value_bits);
}

static bool
row_has_value(uint32_t row)
{
	return row % 9000 < 8000 || row % 3 > 0;
}

static bool
key_is_null(uint32_t column, uint32_t id)
{
	return id == column + 1;
}

static Cell
key_value(uint32_t column, uint32_t id, char *text)
{
	switch (column)
	{
		case DENSE_KEY:
			return (Cell){.int32 = (int32_t) id - 5};
		case SPARSE_KEY:
			return (Cell){.int64 = (int64_t) (id * UINT64_C(0x9e3779b97f4a7c15))};
		case TEXT_KEY:
			return (Cell){.string = string_view(text, snprintf(text, KEY_TEXT_SIZE, "%*u",
															   (int) ((id + 20) % 30), id))};
		default:
			return (Cell){.float64 = id / 4.0};
	}
}

static void
set_cell(Vector *vector, uint32_t row, Cell cell)
{
	size_t width = layout_width(vector->layout);

	memcpy((char *) vector->values + row * width, &cell, width);
}

static void
make_dictionaries(Arena *arena)
{
	for (uint32_t column = 0; column < MOST_KEYS; column++)
	{
		Vector *dictionary = &run.dictionaries[column];

		*dictionary = vector_create(run.types[column], run.scenario.ids, arena);
		dictionary->form = VECTOR_DICTIONARY;
		dictionary->dictionary_size = run.scenario.ids;
		for (uint32_t id = 0; id < run.scenario.ids; id++)
			set_cell(dictionary, id, key_value(column, id, arena_take(arena, KEY_TEXT_SIZE)));
	}
}

static Vector
key_column(uint32_t column, uint32_t *ids, uint32_t first, uint32_t rows, Arena *arena)
{
	Vector keys = run.dictionaries[column];
	uint8_t *nulls = arena_take(arena, rows);

	for (uint32_t i = 0; i < rows; i++)
		nulls[i] = key_is_null(column, ids[i]);
	keys.codes = ids;
	keys.nulls = memchr(nulls, 1, rows) ? nulls : NULL;
	keys.dictionary_id = 1 + column + MOST_KEYS * (first / 10000);
	return run.scenario.dictionaries ? keys : vector_flatten(&keys, rows, arena);
}

static Progress
generate(Operator *self, int lane, Batch *out, Error *err)
{
	Arena *arena = &run.arenas[lane];
	uint32_t first = atomic_fetch_add(&run.next_row, run.scenario.batch_rows);
	Vector *columns;
	uint32_t rows;

	if (first >= run.scenario.rows)
		return PROGRESS_DONE;
	rows = MIN(run.scenario.rows - first, run.scenario.batch_rows);
	arena_reset(arena);
	columns = ARENA_NEW(arena, Vector, INPUT_WIDTH);
	for (int column = ID; column < INPUT_WIDTH; column++)
		columns[column] = vector_create(run.types[column], rows, arena);
	for (uint32_t i = 0; i < rows; i++)
	{
		set_cell(&columns[ID], i, (Cell){.int32 = (int32_t) row_id(first + i)});
		set_cell(&columns[VALUE], i, (Cell){.int64 = row_value(first + i)});
		set_cell(&columns[SMALL], i,
				 (Cell){.int32 = (int32_t) ((first + i) % run.scenario.smalls)});
		if (!row_has_value(first + i))
			vector_set_null(&columns[VALUE], i, rows, arena);
	}
	for (uint32_t column = 0; column < MOST_KEYS; column++)
		columns[column] = key_column(column, columns[ID].values, first, rows, arena);
	*out = (Batch){rows, columns};
	return PROGRESS_MORE;
}

bool
values_create(Operator *self, Error *err)
{
	self->next = generate;
	return true;
}

static bool
sum_is(const Vector *sums, uint32_t row, const Totals *expected)
{
	Cell sum = vector_cell(sums, row);

	if (expected->values == 0 || vector_is_null(sums, row))
		return expected->values == 0 && vector_is_null(sums, row);
	return expected->sum == (sums->layout == LAYOUT_INT64 ? sum.int64 : sum.int128);
}

static bool
key_is(const Vector *keys, uint32_t row, uint32_t column, uint32_t id)
{
	char text[KEY_TEXT_SIZE];
	Cell expected = key_value(column, id, text);
	Cell key = vector_cell(keys, row);

	if (vector_is_null(keys, row) || key_is_null(column, id))
		return vector_is_null(keys, row) && key_is_null(column, id);
	if (keys->layout == LAYOUT_STRING)
		return string_equal(&key.string, &expected.string);
	return memcmp(&key, &expected, layout_width(keys->layout)) == 0;
}

static bool
group_is_right(const Batch *batch, uint32_t row)
{
	const Vector *calls = batch->columns + run.scenario.key_count;
	int32_t id = VECTOR_AT(int32_t, &calls[LEAST_ID], row);
	Totals *expected = &run.expected[id];

	expected->outputs++;
	for (size_t i = 0; i < run.scenario.key_count; i++)
		if (!key_is(&batch->columns[i], row, run.scenario.keys[i], id))
			return false;
	if (!run.scenario.ascending && !key_is(&calls[GREATEST_TEXT], row, TEXT_KEY, id))
		return false;
	return VECTOR_AT(int32_t, &calls[GREATEST_ID], row) == id &&
		   VECTOR_AT(int64_t, &calls[COUNT_ROWS], row) == expected->rows &&
		   VECTOR_AT(int64_t, &calls[COUNT_VALUES], row) == expected->values &&
		   sum_is(&calls[SUM_VALUES], row, expected) && sum_is(&calls[WIDE_SUM], row, expected) &&
		   VECTOR_AT(int64_t, &calls[DISTINCT_SMALLS], row) ==
			   __builtin_popcount(expected->smalls) &&
		   (expected->values == 0 ||
			VECTOR_AT(int64_t, &calls[GREATEST_VALUE], row) == expected->greatest);
}

static bool
check_groups(Operator *self, int lane, const Batch *batch, Error *err)
{
	for (uint32_t row = 0; row < batch->rows; row++)
		run.mistakes += !group_is_right(batch, row);
	return true;
}

bool
sender_create(Operator *self, Error *err)
{
	TRY(operator_build_input(self, 0, err));
	fragment_add_drain(self, self->inputs[0], check_groups);
	return true;
}

static Drill__Type *
type_message(DataType type, Arena *arena)
{
	Drill__Type *message = ARENA_NEW(arena, Drill__Type, 1);

	type_encode(type, message);
	return message;
}

static Drill__Operator *
operator_message(Drill__Operator__KindCase kind, Drill__Operator *input, Arena *arena)
{
	Drill__Operator *message = ARENA_NEW(arena, Drill__Operator, 1);

	drill__operator__init(message);
	message->kind_case = kind;
	message->types = ARENA_NEW(arena, Drill__Type *, MOST_KEYS + CALLS);
	message->inputs = ARENA_NEW(arena, Drill__Operator *, 1);
	message->inputs[0] = input;
	message->n_inputs = input != NULL;
	return message;
}

/* column is INPUT_WIDTH for no argument. */
static Drill__AggregateCall *
add_call(Drill__Operator *plan, AggregateId function, uint32_t column, DataType type, Arena *arena)
{
	Drill__AggregateCall *call = ARENA_NEW(arena, Drill__AggregateCall, 1);

	drill__aggregate_call__init(call);
	call->function = function;
	call->type = plan->types[plan->n_types++] = type_message(type, arena);
	call->args = ARENA_NEW(arena, uint32_t, 1);
	call->args[0] = column;
	call->n_args = column < INPUT_WIDTH;
	return plan->aggregate->calls[plan->aggregate->n_calls++] = call;
}

static Drill__Operator *
make_plan(Arena *arena)
{
	Drill__Operator *input = operator_message(DRILL__OPERATOR__KIND_VALUES, NULL, arena);
	Drill__Operator *plan = operator_message(DRILL__OPERATOR__KIND_AGGREGATE, input, arena);
	DataType bigint = type_plain(TYPE_INT8);

	for (int column = 0; column < INPUT_WIDTH; column++)
		input->types[input->n_types++] = type_message(run.types[column], arena);
	plan->aggregate = ARENA_NEW(arena, Drill__Aggregate, 1);
	drill__aggregate__init(plan->aggregate);
	plan->aggregate->keys = run.scenario.keys;
	plan->aggregate->n_keys = run.scenario.key_count;
	plan->aggregate->calls = ARENA_NEW(arena, Drill__AggregateCall *, CALLS);
	for (size_t i = 0; i < run.scenario.key_count; i++)
		plan->types[plan->n_types++] = input->types[run.scenario.keys[i]];
	add_call(plan, AGG_COUNT, INPUT_WIDTH, bigint, arena);
	add_call(plan, AGG_COUNT, VALUE, bigint, arena);
	add_call(plan, AGG_SUM, VALUE, type_numeric(32, 0), arena);
	add_call(plan, AGG_SUM, VALUE, type_numeric(50, 0), arena);
	add_call(plan, AGG_MIN, ID, run.types[ID], arena);
	add_call(plan, AGG_MAX, ID, run.types[ID], arena);
	add_call(plan, AGG_COUNT, SMALL, bigint, arena)->distinct = true;
	add_call(plan, AGG_MAX, VALUE, bigint, arena);
	if (!run.scenario.ascending)
		add_call(plan, AGG_MAX, TEXT_KEY, run.types[TEXT_KEY], arena);
	return operator_message(DRILL__OPERATOR__KIND_SENDER, plan, arena);
}

static void
work_out_totals(void)
{
	for (uint32_t row = 0; row < run.scenario.rows; row++)
	{
		Totals *totals = &run.expected[row_id(row)];

		totals->rows++;
		totals->smalls |= 1u << row % run.scenario.smalls;
		if (!row_has_value(row))
			continue;
		totals->greatest =
			totals->values++ ? MAX(totals->greatest, row_value(row)) : row_value(row);
		totals->sum += row_value(row);
	}
}

static void
finished(Fragment *fragment, const Error *err, void *argument)
{
	run.error = err ? *err : (Error){0};
	sem_post(&run.finished);
}

static void
run_scenario(Scenario scenario, size_t memory_limit)
{
	static const TypeId types[INPUT_WIDTH] = {TYPE_INT4, TYPE_INT8, TYPE_TEXT, TYPE_FLOAT8,
											  TYPE_INT4, TYPE_INT8, TYPE_INT4};
	Memory *memory = memory_create(NULL, "test", MEMORY_UNLIMITED);
	Arena arena = {.memory = memory};
	FragmentSetup setup = {.memory = memory_create(memory, "query", memory_limit),
						   .lanes = LANES,
						   .finished = finished};
	Fragment *fragment;
	size_t before;

	if (run.budget > 0)
	{
		budget_set(setup.memory, run.budget);
		spill_allow(setup.memory, SPILL_DEFAULT_LIMIT);
	}
	run.scenario = scenario;
	run.next_row = 0;
	run.mistakes = 0;
	for (int column = 0; column < INPUT_WIDTH; column++)
		run.types[column] = type_plain(types[column]);
	for (int lane = 0; lane < LANES; lane++)
		run.arenas[lane] = (Arena){.memory = memory};
	run.expected = MEMORY_NEW(memory, Totals, scenario.ids);
	work_out_totals();
	make_dictionaries(&arena);
	setup.plan = make_plan(&arena);

	before = memory_used(setup.memory);
	assert_true(environment_create(NULL, memory, &setup.environment, &run.error));
	assert_true(fragment_create(&setup, &fragment, &run.error));
	fragment_start(fragment);
	sem_wait(&run.finished);
	fragment_destroy(fragment);

	for (uint32_t id = 0; id < scenario.ids && !run.error.sqlstate[0]; id++)
		run.mistakes += run.expected[id].outputs != (run.expected[id].rows > 0);
	run.peak_memory = memory_peak(setup.memory);
	run.spilled = memory_spilled(setup.memory);
	assert_int_equal(spill_bytes_in_use(), 0);
	assert_int_equal(memory_used(setup.memory), before);
	memory_destroy(memory);
}

static uint32_t
pick(uint64_t *seed, uint32_t bound)
{
	*seed = hash_word(*seed);
	return (*seed >> 20) % bound;
}

static Scenario
random_scenario(uint64_t seed)
{
	static const uint32_t ids[] = {1, 4, 7, 40, 300, 5000, 40000};
	static const uint32_t rows[] = {1, 50, 5000, 40000, 40000};
	static const uint32_t batch_rows[] = {61, 1000, BATCH_ROWS};
	Scenario scenario = {.smalls = 7};

	scenario.ids = ids[pick(&seed, LENGTH_OF(ids))];
	scenario.rows = rows[pick(&seed, LENGTH_OF(rows))];
	scenario.run_length = pick(&seed, 3) == 0 ? 4 : 1;
	scenario.batch_rows = batch_rows[pick(&seed, LENGTH_OF(batch_rows))];
	scenario.ascending = pick(&seed, 3) == 0;
	scenario.stray_row = pick(&seed, 2 * scenario.rows);
	scenario.dictionaries = pick(&seed, 2);
	scenario.value_bits = pick(&seed, 2) ? 64 : 51;
	scenario.key_count = pick(&seed, 2) ? 1 : scenario.ids == 1 ? 0 : 2 + pick(&seed, 3);
	for (size_t i = 0; i < scenario.key_count; i++)
		scenario.keys[i] = pick(&seed, MOST_KEYS);
	return scenario;
}

static void
test_random_groupings(void **state)
{
	size_t usual_bytes = intake_table_bytes;

	for (uint64_t seed = 0; seed < 150; seed++)
	{
		cpu_isa = seed % (cpu_best_isa() + 1);
		intake_table_bytes = seed % 2 ? usual_bytes : 65536;
		run_scenario(random_scenario(seed), MEMORY_UNLIMITED);
		if (run.error.sqlstate[0] || run.mistakes > 0)
			fail_msg("seed %" PRIu64 ": %d mistakes; %s", seed, run.mistakes, run.error.message);
	}
	intake_table_bytes = usual_bytes;
}

static void
test_random_groupings_that_spill(void **state)
{
	int spills = 0;

	for (uint64_t seed = 200; seed < 240; seed++)
	{
		run.budget = (size_t) 64 << 10 << seed % 8;
		run_scenario(random_scenario(seed), MEMORY_UNLIMITED);
		if (run.error.sqlstate[0] || run.mistakes > 0)
			fail_msg("seed %" PRIu64 ": %d mistakes; %s", seed, run.mistakes, run.error.message);
		spills += run.spilled > 0;
	}
	run.budget = 0;
	assert_true(spills >= 5);
}

static void
test_sorted_keys_with_strays(void **state)
{
	size_t usual_bytes = intake_table_bytes;

	intake_table_bytes = 65536;
	for (uint32_t seed = 0; seed < 24; seed++)
	{
		/* With fewer IDs than runs, the keys start over. */
		run_scenario((Scenario){{seed % 2 ? DENSE_KEY : FLOAT_KEY},
								1,
								9000 + 500 * seed,
								45000,
								3 + seed % 2,
								500,
								false,
								20,
								7,
								true,
								seed * 2000},
					 MEMORY_UNLIMITED);
		if (run.error.sqlstate[0] || run.mistakes > 0)
			fail_msg("seed %u: %d mistakes; %s", seed, run.mistakes, run.error.message);
	}
	intake_table_bytes = usual_bytes;
}

static void
test_memory_follows_groups_and_not_rows(void **state)
{
	Scenario scenario = {{SPARSE_KEY}, 1, 8000, 600000, 1, 200, false, 20, 1, false, 0};
	size_t usual_bytes = intake_table_bytes;

	intake_table_bytes = 65536;
	run_scenario(scenario, MEMORY_UNLIMITED);
	intake_table_bytes = usual_bytes;
	assert_int_equal(run.mistakes, 0);
	assert_string_equal(run.error.sqlstate, "");

	/* A copy of each row would take over 150 bytes. */
	assert_true(run.peak_memory < (size_t) scenario.rows * 80);
}

static void
test_running_out_of_memory_is_an_error(void **state)
{
	for (size_t limit = 1 << 16; limit < 1 << 23; limit *= 2)
	{
		run_scenario((Scenario){{TEXT_KEY}, 1, 60000, 60000, 1, 1000, false, 20, 7, false, 0},
					 limit);
		assert_string_equal(run.error.sqlstate, ERROR_OUT_OF_MEMORY);
	}
}

static int
compare_integers(const void *a, const void *b)
{
	return (*(const int64_t *) a > *(const int64_t *) b) -
		   (*(const int64_t *) a < *(const int64_t *) b);
}

static void
test_selection_agrees_with_sorting(void **state)
{
	for (uint64_t seed = 0; seed < 200; seed++)
	{
		Memory *memory = memory_create(NULL, "test", MEMORY_UNLIMITED);
		Arena arena = {.memory = memory};
		Buffer room = {.memory = memory};
		size_t count = 1 + hash_word(seed) % (seed % 10 ? 20 : 20000);
		int64_t *sorted = ARENA_NEW(&arena, int64_t, count);
		RecordList list = {0};
		Error err;

		for (size_t i = 0; i < count; i++)
		{
			uint64_t bits = hash_combine(seed, i);

			sorted[i] = (int64_t) bits >> (seed % 3 ? seed % 64 : bits % 64);
			*(int64_t *) record_list_add(&list, sizeof(int64_t), &arena, &err) = sorted[i];
		}
		qsort(sorted, count, sizeof *sorted, compare_integers);
		for (size_t rank = 0; rank < count; rank += 1 + count / 20)
		{
			int64_t found[2];

			assert_true(selection_find(&list, rank, &room, found, &err));
			assert_int_equal(found[0], sorted[rank]);
			assert_true(rank + 1 == count || found[1] == sorted[rank + 1]);
		}
		memory_destroy(memory);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_random_groupings),
		cmocka_unit_test(test_random_groupings_that_spill),
		cmocka_unit_test(test_sorted_keys_with_strays),
		cmocka_unit_test(test_memory_follows_groups_and_not_rows),
		cmocka_unit_test(test_running_out_of_memory_is_an_error),
		cmocka_unit_test(test_selection_agrees_with_sorting),
	};
	int failures;

	sem_init(&run.finished, 0, 0);
	if (!pool_resize(LANES, &run.error))
		return EXIT_FAILURE;
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	pool_stop();
	return failures;
}
