/*
 * reserve.c
 *		A first-fit allocator over one static array.
 */
#include "base/reserve.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
#define ASAN_UNPOISON_MEMORY_REGION(start, size)
#endif

/* Queries that have borrowed are failing meanwhile, and free what they hold. */
#define MOST_WAITS 5000
#define WAIT_MICROSECONDS 1000

/* Heads a block that is in use.  Sizes are counted in these. */
typedef struct __attribute__((aligned(64))) Unit
{
	struct Unit *next; /* by address */
	size_t units;	   /* with this one */
} Unit;

#define RESERVE_UNITS (RESERVE_BYTES / sizeof(Unit))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Unit reserve[RESERVE_UNITS];
static Unit *in_use;

static size_t
units_for(size_t size)
{
	return size / sizeof(Unit) + 1;
}

static void *
take(size_t size)
{
	size_t units = 1 + units_for(size);
	Unit *gap = reserve;
	Unit **link = &in_use;

	pthread_mutex_lock(&lock);
	for (; *link && (size_t) (*link - gap) < units; link = &(*link)->next)
		gap = *link + (*link)->units;
	if ((size_t) (reserve + RESERVE_UNITS - gap) < units)
		gap = NULL;
	else
	{
		ASAN_UNPOISON_MEMORY_REGION(gap, units * sizeof(Unit));
		*gap = (Unit){*link, units};
		*link = gap;
	}
	pthread_mutex_unlock(&lock);
	return gap ? gap + 1 : NULL;
}

static void
give_back(Unit *head)
{
	Unit **link = &in_use;

	pthread_mutex_lock(&lock);
	while (*link != head)
		link = &(*link)->next;
	*link = head->next;
	ASAN_POISON_MEMORY_REGION(head, head->units * sizeof(Unit));
	pthread_mutex_unlock(&lock);
}

void *
reserve_try_alloc(size_t size)
{
	void *block = malloc(size);

	return block ? block : take(size);
}

void *
reserve_alloc(size_t size)
{
	void *block = malloc(size);

	return block ? block : reserve_borrow(size);
}

void *
reserve_borrow(size_t size)
{
	for (int i = 0; i < MOST_WAITS; i++)
	{
		void *block = take(size);

		if (block || (block = aligned_alloc(sizeof(Unit), units_for(size) * sizeof(Unit))))
			return block;
		usleep(WAIT_MICROSECONDS);
	}
	fputs("drill-worker: the system is out of memory, and the reserve is used up\n", stderr);
	abort();
}

void
reserve_free(void *block)
{
	if ((uintptr_t) block - (uintptr_t) reserve < RESERVE_BYTES)
		give_back((Unit *) block - 1);
	else
		free(block);
}
