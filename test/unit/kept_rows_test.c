/*
 * kept_rows_test.c
 *		Stores, sorts, join indexes and runtime filters on random rows, against
 *		the plain comparators, with each instruction set.
 */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/pool.h"
#include "expr/compare.h"
#include "operator/join/join_index.h"
#include "operator/sort/row_sort.h"
#include "operator/sort/top_rows.h"
#include "proto/decimal.h"
#include "vector/hash.h"
#include "vector/vector_kernels.h"

#define MOST_KEYS 3
#define TEXT_ROOM 256
#define STORES 2

static const DataType types[] = {
	{.id = TYPE_BOOL},
	{.id = TYPE_INT4},
	{.id = TYPE_INT8},
	{.id = TYPE_INT8},
	{.id = TYPE_FLOAT8},
	{.id = TYPE_INTERVAL},
	{.id = TYPE_TEXT},
	{.id = TYPE_BPCHAR},
	{.id = TYPE_NUMERIC, .precision = 30},
	{.id = TYPE_NUMERIC, .scale = SCALE_VARIES},
};

static Operator owner;
static Arena arena;
static Error err;
static uint64_t seed;

/* These stand in for a running fragment, so that fragment.c is not linked. */
bool
fragment_check(const Fragment *fragment, Error *error)
{
	return true;
}

const FragmentSetup *
fragment_setup(const Fragment *fragment)
{
	return NULL;
}

RuntimeFilter *_Atomic *
fragment_runtime_filter(Fragment *fragment, uint32_t number)
{
	return NULL;
}

static uint32_t
random_below(uint32_t bound)
{
	return (hash_word(++seed) >> 32) % bound;
}

static void
start_round(uint32_t round)
{
	memory_destroy(owner.memory);
	owner.memory = memory_create(NULL, "test", MEMORY_UNLIMITED);
	arena = (Arena){.memory = owner.memory};
	cpu_isa = round % (cpu_best_isa() + 1);
}

static StringView
text_for(TypeId type, int64_t number)
{
	char text[TEXT_ROOM];
	int length;
	StringView view;

	if (type == TYPE_NUMERIC)
		length = number % 50 == 1 ? sprintf(text, "NaN")
								  : (int) decimal_format(number, llabs(number) % 20, text);
	else
		length = sprintf(text, "%0*" PRIx64 "%*s", (int) (llabs(number) % 8 * 30),
						 number / 4 & 0xfffff, (int) (llabs(number) % 3), "");
	view = string_view(text, length);
	assert_true(string_keep(&view, &arena, &err));
	return view;
}

static Cell
cell_for(DataType type, int64_t number)
{
	static const double odd_floats[] = {0.0, -0.0, NAN, -NAN, INFINITY, -INFINITY};

	switch (type_layout(type))
	{
		case LAYOUT_BOOL:
			return (Cell){.boolean = number & 1};
		case LAYOUT_INT32:
			return (Cell){.int32 = (int32_t) number};
		case LAYOUT_INT64:
			return (Cell){.int64 = number};
		case LAYOUT_INT128:
			return (Cell){.int128 = (Int128) number * 1000000007};
		case LAYOUT_FLOAT64:
			return (Cell){.float64 =
							  (number & 15) < 6 ? odd_floats[number & 15] : (double) number / 8};
		case LAYOUT_INTERVAL:
			return (Cell){
				.interval = {number / 16, (number & 3) * 30, (int32_t) (number >> 2 & 3)}};
		default:
			return (Cell){.string = text_for(type.id, number)};
	}
}

/* A stride of 0 scatters the values over all 64 bits. */
static Vector
random_column(DataType type, uint32_t rows, uint32_t distinct, int64_t stride, bool nullable)
{
	Vector column = vector_create(type, rows, &arena);
	size_t width = layout_width(column.layout);

	for (uint32_t row = 0; row < rows; row++)
	{
		int64_t number = (int64_t) random_below(distinct) - distinct / 2;
		Cell cell = cell_for(type, stride ? number * stride : (int64_t) hash_word(number));

		memcpy((char *) column.values + row * width, &cell, width);
		if (nullable && random_below(9) == 0)
			vector_set_null(&column, row, rows, &arena);
	}
	return column;
}

typedef struct Sample
{
	uint32_t width;
	uint32_t rows;
	DataType types[MOST_KEYS];
	SortKey keys[MOST_KEYS];
	Vector columns[MOST_KEYS];
} Sample;

static Sample
random_sample(uint32_t rows)
{
	static const uint32_t distincts[] = {1, 3, 40, 3000, 1000000};
	static const int64_t strides[] = {0, 1, 1, 50};
	Sample sample = {.width = 1 + random_below(MOST_KEYS), .rows = rows};

	for (uint32_t i = 0; i < sample.width; i++)
	{
		sample.types[i] =
			types[random_below(2) ? 1 + random_below(2) : random_below(LENGTH_OF(types))];
		sample.keys[i] =
			(SortKey){i, .descending = random_below(2), .nulls_first = random_below(2)};
		sample.columns[i] =
			random_column(sample.types[i], rows, distincts[random_below(LENGTH_OF(distincts))],
						  strides[random_below(LENGTH_OF(strides))], random_below(2));
	}
	return sample;
}

static Batch
sample_batch(const Sample *sample, uint32_t first)
{
	Batch batch = {MIN(sample->rows - first, BATCH_ROWS), ARENA_NEW(&arena, Vector, sample->width)};

	for (uint32_t i = 0; i < sample->width; i++)
		batch.columns[i] = vector_slice(&sample->columns[i], first);
	return batch;
}

static int
compare_key(const Sample *sample, uint32_t i, const Vector *a, uint32_t a_row, const Vector *b,
			uint32_t b_row)
{
	int nulls = vector_is_null(&a[i], a_row) - vector_is_null(&b[i], b_row);
	Cell left = vector_cell(&a[i], a_row);
	Cell right = vector_cell(&b[i], b_row);
	int order;

	if (nulls || vector_is_null(&a[i], a_row))
		return sample->keys[i].nulls_first ? -nulls : nulls;
	order = comparator_for(sample->types[i])(&left, &right, NULL);
	return sample->keys[i].descending ? -order : order;
}

static int
compare_rows(const Sample *sample, const Vector *a, uint32_t a_row, const Vector *b, uint32_t b_row)
{
	int order = 0;

	for (uint32_t i = 0; i < sample->width && order == 0; i++)
		order = compare_key(sample, i, a, a_row, b, b_row);
	return order;
}

static RowTable
keep_sample(const Sample *sample)
{
	RowStore *stores = row_store_per_lane(&owner, sample->types, sample->width, 1);
	RowTable table;

	for (uint32_t first = 0; first < sample->rows; first += BATCH_ROWS)
	{
		Batch batch = sample_batch(sample, first);

		assert_true(row_store_append(&stores[first > sample->rows / 2], batch.columns, NULL,
									 batch.rows, &arena, &err));
	}
	assert_true(row_table_take(&table, &owner, stores, STORES, 0, &err));
	assert_int_equal(table.rows, sample->rows);
	return table;
}

static void
sorted_rows_rise_and_break_where_they_differ(void **state)
{
	for (uint32_t round = 0; round < 150; round++)
	{
		Sample sample;
		RowTable table;
		uint32_t *order;
		uint8_t *breaks;
		uint8_t *seen;

		start_round(round);
		sample = random_sample(round % 40 == 0 ? 150000 : random_below(round % 2 ? 60 : 5000));
		table = keep_sample(&sample);
		assert_true(row_sort(&owner, &table, sample.keys, sample.width, &order, &breaks, &err));
		seen = memory_take(owner.memory, sample.rows);
		for (uint32_t i = 0; i < sample.rows; i++)
		{
			int step =
				i ? compare_rows(&sample, sample.columns, order[i - 1], table.columns, order[i])
				  : -1;

			assert_false(seen[order[i]]++);
			assert_true(step <= 0);
			assert_int_equal(breaks[i] != BREAK_NONE, step != 0);
		}
	}
}

static void
top_rows_are_the_first_of_a_full_sort(void **state)
{
	for (uint32_t round = 0; round < 90; round++)
	{
		Sample sample;
		RowTable all;
		RowTable kept;
		uint32_t *order;
		uint32_t *kept_order;
		TopRows top = {&owner, sample.keys, .limit = 1 + random_below(round % 2 ? 20 : 5000)};

		start_round(round);
		sample = random_sample(1 + random_below(12000));
		top.key_count = sample.width;
		top.store = row_store_per_lane(&owner, sample.types, sample.width, 1);
		top.filter = runtime_filter_for_top(sample.keys, sample.types[0], owner.memory);
		for (uint32_t first = 0; first < sample.rows; first += BATCH_ROWS)
		{
			Batch batch = sample_batch(&sample, first);

			assert_true(top_rows_add(&top, &batch, &arena, &err));
		}
		all = keep_sample(&sample);
		assert_true(row_table_take(&kept, &owner, top.store, 1, 0, &err));
		assert_true(row_sort(&owner, &all, sample.keys, sample.width, &order, NULL, &err));
		assert_true(row_sort(&owner, &kept, sample.keys, sample.width, &kept_order, NULL, &err));
		assert_true(kept.rows < 2 * top.limit);
		for (uint32_t i = 0; i < MIN(top.limit, sample.rows); i++)
		{
			Vector value = vector_slice(&all.columns[0], order[i]);
			uint32_t passed[1 + SELECT_SLACK];

			assert_int_equal(
				compare_rows(&sample, all.columns, order[i], kept.columns, kept_order[i]), 0);
			assert_int_equal(runtime_filter_select(top.filter, &value, 1, &arena, passed), 1);
		}
	}
}

static bool
rows_match(const Sample *sample, const bool *nulls_match, uint32_t a, uint32_t b)
{
	for (uint32_t i = 0; i < sample->width; i++)
		if (!nulls_match[i] && vector_is_null(&sample->columns[i], a))
			return false;
	return compare_rows(sample, sample->columns, a, sample->columns, b) == 0;
}

static Vector *
sample_keys(const Sample *sample, uint32_t first, uint32_t rows)
{
	Vector *keys = sample_batch(sample, first).columns;

	for (uint32_t i = 0; i < sample->width; i++)
		keys[i] = vector_as_key(&keys[i], sample->types[i], rows, &arena);
	return keys;
}

/* The sample's first rows are indexed, and its last look them up. */
static void
check_index(uint32_t kept, uint32_t probes)
{
	Sample sample = random_sample(kept + probes);
	bool nulls_match[MOST_KEYS] = {random_below(2), random_below(2), random_below(2)};
	JoinIndex index = {sample_keys(&sample, 0, kept), nulls_match, sample.width, .rows = kept};
	uint32_t *found = ARENA_NEW(&arena, uint32_t, probes + SELECT_SLACK);
	uint32_t *heads = ARENA_NEW(&arena, uint32_t, probes + SELECT_SLACK);
	uint32_t count;

	assert_true(join_index_build(&index, &owner, &err));
	count =
		join_index_find(&index, sample_keys(&sample, kept, probes), probes, &arena, found, heads);
	for (uint32_t probe = 0, hit = 0; probe < probes; probe++)
	{
		uint32_t row = hit < count && found[hit] == probe ? heads[hit++] : NO_ROW;
		uint32_t expected = 0;

		for (uint32_t i = 0; i < kept; i++)
			expected += rows_match(&sample, nulls_match, kept + probe, i);
		for (; row != NO_ROW; row = index.next ? index.next[row] : NO_ROW, expected--)
			assert_true(rows_match(&sample, nulls_match, kept + probe, row));
		assert_int_equal(expected, 0);
	}
}

static void
indexes_find_exactly_the_matching_rows(void **state)
{
	for (uint32_t round = 0; round < 200; round++)
	{
		start_round(round);
		if (round % 20 == 0)
			check_index(70000, 3);
		else
			check_index(1 + random_below(round % 2 ? 10 : 400), 70);
	}
}

static void
filters_pass_every_key_and_few_strangers(void **state)
{
	for (uint32_t round = 0; round < 3 * LENGTH_OF(types) * 3; round++)
	{
		DataType type = types[round / 3 % LENGTH_OF(types)];
		uint32_t passed[BATCH_ROWS + SELECT_SLACK];
		uint32_t rows = round < 3 * LENGTH_OF(types) ? 20 : 1000;
		int64_t stride = round < 6 * LENGTH_OF(types) ? 1 : 0;
		RuntimeFilter *filter;
		Vector values;
		Vector keys;

		start_round(round);
		values = random_column(type, rows, 500000, stride, true);
		keys = vector_as_key(&values, type, rows, &arena);
		assert_true(runtime_filter_for_keys(&owner, type, &keys, rows, true, NULL, &filter, &err));
		assert_int_equal(runtime_filter_select(filter, &values, rows, &arena, passed), rows);

		values = random_column(type, BATCH_ROWS, 500000, stride, false);
		if (type.id != TYPE_BOOL && type.id != TYPE_FLOAT8)
			assert_true(runtime_filter_select(filter, &values, BATCH_ROWS, &arena, passed) <
						BATCH_ROWS / 20);
	}
}

static void
numerics_widen_only_when_they_must(void **state)
{
	DataType declared = type_plain(TYPE_NUMERIC);
	int64_t small = 125;
	Int128 large = (Int128) INT64_MAX * 10;
	Vector given[] = {{.layout = LAYOUT_INT64, .scale = 2, .values = &small},
					  {.layout = LAYOUT_INT128, .scale = 2, .values = &large},
					  {.layout = LAYOUT_INT64, .scale = 1, .values = &small}};
	const Layout expected[] = {LAYOUT_INT64, LAYOUT_INT128, LAYOUT_STRING};
	RowTable table;

	start_round(0);
	for (size_t count = 1; count <= LENGTH_OF(given); count++)
	{
		RowStore *stores = row_store_per_lane(&owner, &declared, 1, 1);

		for (size_t i = 0; i < count; i++)
			assert_true(row_store_append(&stores[i % STORES], &given[i], NULL, 1, &arena, &err));
		assert_true(row_table_take(&table, &owner, stores, STORES, 0, &err));
		assert_int_equal(table.columns->layout, expected[count - 1]);
	}
	assert_string_equal(string_bytes(&VECTOR_AT(StringView, table.columns, 0)), "1.25");
	assert_string_equal(string_bytes(&VECTOR_AT(StringView, table.columns, 1)), "12.5");
}

static int
start_pool(void **state)
{
	owner.lanes = STORES;
	return !pool_resize(3, &err);
}

static int
stop_pool(void **state)
{
	pool_stop();
	memory_destroy(owner.memory);
	return 0;
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorted_rows_rise_and_break_where_they_differ),
		cmocka_unit_test(top_rows_are_the_first_of_a_full_sort),
		cmocka_unit_test(indexes_find_exactly_the_matching_rows),
		cmocka_unit_test(filters_pass_every_key_and_few_strangers),
		cmocka_unit_test(numerics_widen_only_when_they_must),
	};

	return cmocka_run_group_tests(tests, start_pool, stop_pool);
}
