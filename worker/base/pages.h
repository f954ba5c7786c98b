/*
 * pages.h
 *		Where memory.c gets its blocks: the heap for small ones, and for large
 *		ones, mappings that are kept for reuse.
 *
 * Accounts know only what was asked for.  This keeps the rest of the resident
 * size within bounds: kept blocks, the spare ends of blocks, and the heap's holes.
 */
#ifndef DRILL_PAGES_H
#define DRILL_PAGES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Pages
{
	void *start;  /* aligned to 64 bytes; null if the system has no more */
	size_t size;  /* at least what was asked for */
	size_t spare; /* how much of the difference may be resident */
	size_t used;  /* what was asked for */
} Pages;

Pages pages_get(size_t size, bool zeroed);

/* Also takes a block of the reserve, as a start with no size. */
void pages_put(Pages pages);

/* The resident size that the process should stay near.  At first there is none. */
void pages_set_limit(size_t bytes);

/* Returns kept blocks, and what the heap has free, to the system. */
void pages_trim(void);

#endif
