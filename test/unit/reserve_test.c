/*
 * reserve_test.c
 *		The memory that is set aside for when the system has no more.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/reserve.h"

#define SLOTS 200

static void
blocks_do_not_overlap(void **state)
{
	unsigned char *blocks[SLOTS] = {0};
	size_t sizes[SLOTS] = {0};
	unsigned seed = 1;

	for (int i = 0; i < 20 * SLOTS; i++)
	{
		int slot = rand_r(&seed) % SLOTS;

		for (size_t j = 0; j < sizes[slot]; j++)
			assert_int_equal(blocks[slot][j], slot);
		reserve_free(blocks[slot]);
		sizes[slot] = rand_r(&seed) % 700;
		blocks[slot] = memset(reserve_borrow(sizes[slot]), slot, sizes[slot]);
		assert_int_equal((uintptr_t) blocks[slot] % 64, 0);
	}
	for (int slot = 0; slot < SLOTS; slot++)
		reserve_free(blocks[slot]);
}

static void
freed_neighbours_make_one_gap(void **state)
{
	char *first = reserve_borrow(RESERVE_BYTES / 4);
	char *second = reserve_borrow(RESERVE_BYTES / 4);
	char *third = reserve_borrow(RESERVE_BYTES / 4);
	char *both;

	reserve_free(first);
	reserve_free(second);
	both = reserve_borrow(RESERVE_BYTES / 2);
	assert_ptr_equal(both, first);
	reserve_free(both);
	reserve_free(third);
}

static void
the_heap_serves_what_does_not_fit(void **state)
{
	char *held = reserve_borrow(RESERVE_BYTES / 2);
	char *more = reserve_borrow(RESERVE_BYTES / 2);

	assert_true((uintptr_t) more - (uintptr_t) held >= RESERVE_BYTES);
	more[RESERVE_BYTES / 2 - 1] = 1;
	reserve_free(more);
	reserve_free(held);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocks_do_not_overlap),
		cmocka_unit_test(freed_neighbours_make_one_gap),
		cmocka_unit_test(the_heap_serves_what_does_not_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
