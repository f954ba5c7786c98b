/*
 * memory_test.c
 *		Accounts, arenas and the pool.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/pool.h"

#define MEGABYTE ((size_t) 1 << 20)

static void
count_call(void *counter)
{
	++*(int *) counter;
}

static void
destroying_an_account_refunds_all_below_it(void **state)
{
	Memory *worker = memory_create(NULL, "worker", MEMORY_UNLIMITED);
	Memory *query = memory_create(worker, "query", MEMORY_UNLIMITED);
	Memory *fragment = memory_create(query, "fragment", MEMORY_UNLIMITED);
	int released = 0;
	Error err;

	assert_non_null(memory_alloc(fragment, MEGABYTE, &err));
	memory_free(memory_take(query, 100));
	memory_on_destroy(fragment, count_call, &released);
	assert_in_range(memory_used(worker), MEGABYTE, MEGABYTE + 1024);

	memory_destroy(query);
	assert_int_equal(released, 1);
	assert_int_equal(memory_used(worker), 0);
	assert_true(memory_peak(worker) >= MEGABYTE);
	memory_destroy(worker);
}

static void
limits_hold_at_every_level(void **state)
{
	Memory *worker = memory_create(NULL, "worker", MEGABYTE);
	Memory *query = memory_create(worker, "query", MEMORY_UNLIMITED);
	Error err;

	assert_null(memory_alloc(query, 2 * MEGABYTE, &err));
	assert_string_equal(err.sqlstate, ERROR_OUT_OF_MEMORY);
	assert_non_null(strstr(err.detail, "worker"));
	assert_null(memory_alloc(query, SIZE_MAX - 8, &err));
	assert_true(memory_check(query, &err));

	memory_take(query, 2 * MEGABYTE);
	assert_false(memory_check(query, &err));
	assert_int_equal(memory_limit(query), MEGABYTE);
	memory_destroy(worker);
}

static void *cached;

static bool
drop_cached(size_t bytes)
{
	bool had = cached != NULL;

	memory_free(cached);
	cached = NULL;
	return had;
}

static void
a_cache_gives_way(void **state)
{
	Memory *worker = memory_create(NULL, "worker", 3 * MEGABYTE);
	Error err;

	memory_set_reclaimer(worker, drop_cached);
	cached = memory_take(worker, 2 * MEGABYTE);
	assert_non_null(memory_alloc(worker, 2 * MEGABYTE, &err));
	assert_null(cached);
	assert_null(memory_alloc(worker, 2 * MEGABYTE, &err));
	memory_destroy(worker);
}

static void
large_queries_leave_room_for_small_ones(void **state)
{
	Memory *worker = memory_create(NULL, "worker", 32 * MEGABYTE);
	Memory *large = memory_create(worker, "query", MEMORY_UNLIMITED);
	Memory *small = memory_create(worker, "query", MEMORY_UNLIMITED);
	Error err;

	cached = NULL;
	memory_set_reclaimer(worker, drop_cached);
	while (memory_alloc(large, MEGABYTE / 4, &err))
		continue;
	assert_in_range(memory_used(large), 27 * MEGABYTE, 28 * MEGABYTE);
	assert_non_null(memory_alloc(small, MEGABYTE, &err));
	assert_true(memory_check(small, &err));
	assert_false(memory_check(large, &err));
	memory_destroy(worker);
}

static void
an_arena_reuses_its_chunks(void **state)
{
	Arena arena = {.memory = memory_create(NULL, "worker", MEMORY_UNLIMITED)};
	size_t after_first_round = 0;
	Error err;

	for (int round = 0; round < 20; round++)
	{
		for (size_t size = 1; size < 300000; size = size * 3 + 1)
		{
			char *aligned;

			memset(arena_alloc_bytes(&arena, size, &err), 1, size);
			aligned = memset(arena_take(&arena, size), 2, size);
			assert_int_equal((uintptr_t) aligned % 16, 0);
		}
		arena_reset(&arena);
		after_first_round = round == 0 ? memory_used(arena.memory) : after_first_round;
		assert_int_equal(memory_used(arena.memory), after_first_round);
	}
	arena_free(&arena);
	assert_int_equal(memory_used(arena.memory), 0);
	memory_destroy(arena.memory);
}

static bool
add_index(void *sum, size_t i, Error *err)
{
	*(atomic_size_t *) sum += i;
	return i != 5000 || error_set(err, ERROR_INTERNAL, "item %zu", i);
}

static bool
add_in_a_loop(void *sum, size_t i, Error *err)
{
	return pool_for_each(100, add_index, sum, err);
}

static void
loops_nest_and_report_errors(void **state)
{
	atomic_size_t sum = 0;
	Error err;

	assert_true(pool_resize(3, &err));
	assert_true(pool_for_each(50, add_in_a_loop, &sum, &err));
	assert_int_equal(sum, 50 * 4950);
	assert_false(pool_for_each(10000, add_index, &sum, &err));
	assert_string_equal(err.message, "item 5000");
	pool_stop();
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(destroying_an_account_refunds_all_below_it),
		cmocka_unit_test(limits_hold_at_every_level),
		cmocka_unit_test(a_cache_gives_way),
		cmocka_unit_test(large_queries_leave_room_for_small_ones),
		cmocka_unit_test(an_arena_reuses_its_chunks),
		cmocka_unit_test(loops_nest_and_report_errors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
