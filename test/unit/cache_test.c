/*
 * cache_test.c
 *		Cached columns give back what went in, and entries stay within their limit.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>

#include "base/clock.h"
#include "format/cache/column.h"
#include "format/kept.h"
#include "vector/hash.h"

#define SEGMENTS 3
#define ENTRY_BYTES ((size_t) 100 << 10)

static uint64_t seed;
static Error err;

static uint64_t
next_random(void)
{
	return hash_word(++seed);
}

static Cell
make_cell(Layout layout, uint64_t number, Arena *arena)
{
	Cell cell = {.int128 = (int64_t) number};
	char *text;

	if (layout == LAYOUT_BOOL)
		cell.boolean = number & 1;
	if (layout != LAYOUT_STRING)
		return cell;
	text = arena_take(arena, 48);
	cell.string = string_view(text, snprintf(text, 48, "%0*" PRIu64, (int) (number % 30), number));
	return cell;
}

/* Its values differ from a random base in their last bits alone. */
static Vector
make_vector(DataType type, VectorForm form, int bits, uint32_t rows, Arena *arena)
{
	uint32_t count = form == VECTOR_DICTIONARY ? 1 + next_random() % 700 : rows;
	Vector vector = vector_create(type, count, arena);
	uint64_t base = bits < 4 ? 0 : next_random();
	size_t width = layout_width(vector.layout);

	for (uint32_t i = 0; i < count; i++)
	{
		Cell cell = make_cell(vector.layout, base + (next_random() >> (64 - bits)), arena);

		memcpy((char *) vector.values + i * width, &cell, width);
	}
	vector.form = form;
	vector.codes = form == VECTOR_DICTIONARY ? ARENA_NEW(arena, uint32_t, rows) : NULL;
	vector.dictionary_size = vector.codes ? count : 0;
	vector.dictionary_id = vector.codes && bits % 2 ? vector_new_dictionary_id() : 0;
	vector.nulls = next_random() % 2 ? arena_take(arena, rows) : NULL;
	for (uint32_t row = 0; row < rows; row++)
	{
		if (vector.codes)
			vector.codes[row] = next_random() % count;
		if (vector.nulls)
			vector.nulls[row] = next_random() % 4 == 0;
	}
	return vector;
}

static void
check_row(const Vector *given, uint32_t given_row, const Vector *read, uint32_t row)
{
	Cell expected = vector_cell(given, given_row);
	Cell actual = vector_cell(read, row);
	int64_t integer = read->layout == LAYOUT_INT32 ? actual.int32 : actual.int64;

	assert_int_equal(vector_is_null(read, row), vector_is_null(given, given_row));
	if (read->form == VECTOR_DICTIONARY)
		assert_true(read->codes[row] < read->dictionary_size);
	if (read->magnitude_bits > 0 && read->magnitude_bits < 63)
		assert_true(integer >> read->magnitude_bits == 0 || integer >> read->magnitude_bits == -1);
	if (vector_is_null(read, row))
		return;
	assert_true(read->layout == LAYOUT_STRING ? string_equal(&expected.string, &actual.string)
											  : expected.int128 == actual.int128);
}

static void
check_segment(const Segment *segment, const Vector *given, Arena *arena)
{
	uint32_t first = next_random() % segment->rows;
	uint32_t picks[BATCH_ROWS];
	uint32_t count = 0;
	uint32_t eighths = 1 + next_random() % 8;
	Vector read = segment_read(segment, first, NULL, segment->rows - first, arena);

	for (uint32_t row = 0; first + row < segment->rows; row++)
	{
		check_row(given, first + row, &read, row);
		picks[count] = row;
		count += next_random() % 8 < eighths;
	}
	read = segment_read(segment, first, picks, count, arena);
	for (uint32_t i = 0; i < count; i++)
		check_row(given, first + picks[i], &read, i);
}

static void
check_column(DataType type, VectorForm form, int bits)
{
	Memory *memory = memory_create(NULL, "test", MEMORY_UNLIMITED);
	Arena arena = {.memory = memory};
	ColumnBuilder builder = {.memory = memory};
	Vector given[SEGMENTS];
	const Segment *segment;

	for (int i = 0; i < SEGMENTS; i++)
	{
		uint32_t rows = i == 0 ? 1100 : 1 + next_random() % 1500;

		given[i] = make_vector(type, form, bits, rows, &arena);
		assert_true(column_append(&builder, &given[i], rows, &arena, &err));
		check_segment(builder.last, &given[i], &arena);
	}
	column_finish(&builder);
	segment = builder.first;
	for (int i = 0; i < SEGMENTS; i++, segment = segment->next)
		check_segment(segment, &given[i], &arena);
	assert_null(segment);
	memory_destroy(memory);
}

static void
columns_give_back_their_values(void **state)
{
	const DataType types[] = {type_plain(TYPE_BOOL), type_plain(TYPE_INT4),
							  type_plain(TYPE_INT8), type_plain(TYPE_FLOAT8),
							  type_numeric(30, 2),	 type_plain(TYPE_TEXT)};
	static const int spreads[] = {1, 3, 8, 9, 16, 17, 32, 33, 64};

	for (int isa = cpu_best_isa(); isa >= ISA_BASELINE; isa--)
	{
		cpu_isa = isa;
		for (size_t type = 0; type < LENGTH_OF(types); type++)
			for (size_t spread = 0; spread < LENGTH_OF(spreads); spread++)
				for (VectorForm form = VECTOR_FLAT; form <= VECTOR_DICTIONARY; form++)
					check_column(types[type], form, spreads[spread]);
	}
}

static void
close_integers_take_one_byte(void **state)
{
	Memory *memory = memory_create(NULL, "test", MEMORY_UNLIMITED);
	Arena arena = {.memory = memory};
	ColumnBuilder builder = {.memory = memory_create(memory, "column", MEMORY_UNLIMITED)};
	Vector vector = make_vector(type_plain(TYPE_INT8), VECTOR_FLAT, 8, BATCH_ROWS, &arena);

	vector.nulls = NULL;
	assert_true(column_append(&builder, &vector, BATCH_ROWS, &arena, &err));
	assert_in_range(memory_used(builder.memory), BATCH_ROWS, BATCH_ROWS * 5 / 4);
	memory_destroy(memory);
}

static Kept *
add_entry(uint64_t number)
{
	Memory *account = kept_create_account();

	return kept_add((KeptKey){.part = number}, account, memory_take(account, ENTRY_BYTES));
}

static bool
is_kept(uint64_t number)
{
	Kept *entry = kept_find((KeptKey){.part = number});

	if (entry)
		kept_release(entry);
	return entry != NULL;
}

static void
entries_make_room_unless_they_are_held(void **state)
{
	size_t limit = 16 * ENTRY_BYTES;
	Memory *worker = memory_create(NULL, "worker", limit);
	Kept *held;

	kept_configure(worker, limit);
	held = add_entry(0);
	for (uint64_t number = 1; number < 50; number++)
	{
		kept_release(add_entry(number));
		assert_true(is_kept(1));
		assert_true(kept_bytes() <= kept_limit());
	}
	assert_false(is_kept(2));
	assert_true(is_kept(49));
	assert_true(kept_has_room(clock_nanoseconds() + 1));

	assert_non_null(memory_alloc(worker, limit - 2 * ENTRY_BYTES, &err));
	assert_false(is_kept(1));
	assert_true(is_kept(0));
	assert_null(memory_alloc(worker, ENTRY_BYTES * 3 / 2, &err));

	kept_release(held);
	assert_true(kept_reclaim(SIZE_MAX));
	assert_int_equal(kept_bytes(), 0);
	memory_destroy(worker);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(columns_give_back_their_values),
		cmocka_unit_test(close_integers_take_one_byte),
		cmocka_unit_test(entries_make_room_unless_they_are_held),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
