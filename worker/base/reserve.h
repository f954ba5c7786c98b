/*
 * reserve.h
 *		Memory set aside for when the system has no more.
 *
 * It serves the small requests whose callers cannot fail, so that a step can
 * finish and its query can end with an error.  Until then it is not resident.
 */
#ifndef DRILL_RESERVE_H
#define DRILL_RESERVE_H

#include <stddef.h>

#define RESERVE_BYTES ((size_t) 32 << 20)

/* From the heap, or else from the reserve.  Null if neither has room. */
void *reserve_try_alloc(size_t size);

/* The same, but it waits some seconds for room, and then ends the process. */
void *reserve_alloc(size_t size) __attribute__((returns_nonnull));

/* As reserve_alloc, for a caller whom the system has just refused.  Aligned to 64 bytes. */
void *reserve_borrow(size_t size) __attribute__((returns_nonnull));

/* Frees a block of these functions, or of the heap.  Accepts null. */
void reserve_free(void *block);

#endif
