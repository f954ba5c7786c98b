/*
 * pages.h
 *		Where memory.c gets its blocks: the heap for small ones, and for large
 *		ones, mappings that are kept for reuse.
 */
#ifndef DRILL_PAGES_H
#define DRILL_PAGES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Pages
{
	void *start; /* aligned to 64 bytes; null if the system has no more */
	size_t size; /* at least what was asked for */
	bool zeroed;
} Pages;

Pages pages_get(size_t size);
void pages_put(void *start, size_t size);

/* Unmaps kept blocks until they come to at most so many bytes. */
void pages_trim(size_t keep);

#endif
