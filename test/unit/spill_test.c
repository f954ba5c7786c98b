/*
 * spill_test.c
 *		Spill files, and the budget that says when to use them.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/budget.h"
#include "base/spill.h"

#define MEGABYTE ((size_t) 1 << 20)

static char block[MEGABYTE];

static Memory *
create_query(Memory *worker, size_t memory, size_t disk)
{
	Memory *query = memory_create(worker, "query", MEMORY_UNLIMITED);

	budget_set(query, memory);
	spill_allow(query, disk);
	return query;
}

static Memory *
create_operator(Memory *query)
{
	return memory_create(query, "operator", MEMORY_UNLIMITED);
}

/* Returns how many megabytes it took. */
static size_t
grow_until_told(Memory *memory)
{
	size_t taken = 0;
	Error err;

	for (; !budget_should_spill(memory, MEGABYTE); taken++)
		assert_non_null(memory_alloc(memory, MEGABYTE, &err));
	return taken;
}

static size_t
write_until_refused(SpillFile *file)
{
	size_t written = 0;
	Error err;

	while (spill_write(file, block, sizeof block, NULL, &err))
		written++;
	assert_string_equal(err.sqlstate, ERROR_SPILL_LIMIT);
	return written;
}

static void
blocks_come_back_and_their_room_is_used_again(void **state)
{
	Memory *query = create_query(NULL, MEMORY_UNLIMITED, SPILL_DEFAULT_LIMIT);
	SpillFile *files[] = {spill_file_create(query), spill_file_create(query)};
	Buffer read = {.memory = query};
	size_t in_use;
	Error err;

	for (size_t i = 0; i < 100; i++)
		assert_true(spill_write(files[i % 2], memset(block, (int) i, i * 99), i * 99, NULL, &err));
	in_use = spill_bytes_in_use();
	spill_discard(files[0], 49);
	assert_true(spill_write(files[0], memset(block, 0xff, 9000), 9000, NULL, &err));
	assert_int_equal(spill_bytes_in_use(), in_use);

	for (size_t i = 1; i < 100; i += i == 97 ? 2 : 1)
	{
		assert_true(spill_read_buffer(files[i % 2], i / 2, &read, &err));
		assert_int_equal(read.size, i * 99);
		assert_memory_equal(read.data, memset(block, (int) i, read.size), read.size);
	}
	memory_destroy(query);
	assert_int_equal(spill_bytes_in_use(), 0);
}

static void
those_who_fill_the_disk_leave_room_for_small_queries(void **state)
{
	Memory *worker = memory_create(NULL, "worker", MEMORY_UNLIMITED);
	size_t expected[] = {25, 3, 2};

	spill_set_limit(32 * MEGABYTE);
	for (size_t i = 0; i < LENGTH_OF(expected); i++)
	{
		Memory *query = create_query(worker, MEMORY_UNLIMITED, SPILL_DEFAULT_LIMIT);

		assert_int_equal(write_until_refused(spill_file_create(query)), expected[i]);
	}
	memory_destroy(worker);
	assert_int_equal(spill_bytes_in_use(), 0);
	spill_set_limit(0);
}

static void
an_operator_leaves_room_for_the_next(void **state)
{
	Memory *worker = memory_create(NULL, "worker", MEMORY_UNLIMITED);
	Memory *query = create_query(worker, 100 * MEGABYTE, SPILL_DEFAULT_LIMIT);

	assert_in_range(grow_until_told(create_operator(query)), 55, 60);
	assert_in_range(grow_until_told(create_operator(query)), 12, 18);
	for (int i = 0; i < 8; i++)
		assert_true(grow_until_told(create_operator(query)) >= 1);
	assert_true(memory_used(query) < 90 * MEGABYTE);
	memory_destroy(worker);
}

static void
what_others_hold_or_are_promised_counts_and_a_cache_does_not(void **state)
{
	Memory *worker = memory_create(NULL, "worker", 100 * MEGABYTE);
	Memory *first = create_operator(create_query(worker, 1000 * MEGABYTE, SPILL_DEFAULT_LIMIT));
	Memory *second = create_operator(create_query(worker, 1000 * MEGABYTE, SPILL_DEFAULT_LIMIT));
	Error err;

	assert_false(budget_should_spill(first, 50 * MEGABYTE));
	assert_true(budget_should_spill(second, 50 * MEGABYTE));
	memory_destroy(first);
	assert_false(budget_should_spill(second, 50 * MEGABYTE));

	assert_non_null(memory_alloc(worker, 70 * MEGABYTE, &err));
	assert_true(budget_should_spill(second, 50 * MEGABYTE));
	memory_set_reclaimable(worker, 70 * MEGABYTE);
	assert_false(budget_should_spill(second, 50 * MEGABYTE));
	memory_destroy(worker);
}

static void
a_query_that_may_not_spill_is_never_told_to(void **state)
{
	Memory *query = create_query(NULL, MEGABYTE, 0);

	assert_false(budget_should_spill(create_operator(query), 1000 * MEGABYTE));
	memory_destroy(query);
}

static void
a_small_limit_allows_few_lanes(void **state)
{
	Memory *worker = memory_create(NULL, "worker", 256 * MEGABYTE);

	assert_int_equal(budget_lanes(create_query(worker, MEGABYTE, 0), 64), 2);
	assert_int_equal(budget_lanes(create_query(worker, MEGABYTE, 0), 1), 1);
	assert_int_equal(budget_lanes(create_query(worker, 128 * MEGABYTE, 0), 64), 4);
	assert_int_equal(budget_lanes(create_query(worker, MEMORY_UNLIMITED, 0), 64), 8);
	memory_destroy(worker);
}

static void
buffers_get_half_of_what_tables_leave(void **state)
{
	Memory *query = create_query(NULL, 100 * MEGABYTE, 0);
	Memory *scan = create_operator(query);

	memory_promise(scan, 10 * MEGABYTE);
	assert_int_equal(budget_buffer_room(scan), 50 * MEGABYTE);
	memory_promise(create_operator(query), 60 * MEGABYTE);
	assert_int_equal(budget_buffer_room(scan), 20 * MEGABYTE);
	memory_destroy(query);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocks_come_back_and_their_room_is_used_again),
		cmocka_unit_test(those_who_fill_the_disk_leave_room_for_small_queries),
		cmocka_unit_test(an_operator_leaves_room_for_the_next),
		cmocka_unit_test(what_others_hold_or_are_promised_counts_and_a_cache_does_not),
		cmocka_unit_test(a_query_that_may_not_spill_is_never_told_to),
		cmocka_unit_test(a_small_limit_allows_few_lanes),
		cmocka_unit_test(buffers_get_half_of_what_tables_leave),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
