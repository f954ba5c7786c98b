/*
 * arena.h
 *		Bump allocation for one thread.
 *
 * Start one as {.memory = account}.  Allocations are aligned to 16 bytes, not
 * zeroed, and never move.  MEMORY_SLACK bytes past each can be read.
 */
#ifndef DRILL_ARENA_H
#define DRILL_ARENA_H

#include "base/memory.h"

typedef struct Arena
{
	Memory *memory;
	char *next;
	char *end;
	struct ArenaChunk *used;
	struct ArenaChunk *spare;
} Arena;

/* The slow path of the functions below.  With no err, it cannot fail. */
bool arena_grow(Arena *arena, size_t size, Error *err);

/* For sizes that the plan or BATCH_ROWS bounds. */
void *arena_take(Arena *arena, size_t size) __attribute__((returns_nonnull));
#define ARENA_NEW(arena, type, count) ((type *) arena_take(arena, sizeof(type) * (count)))

/* The same, for decoders that are given an allocator and its argument. */
static inline void *
arena_take_callback(void *arena, size_t size)
{
	return arena_take(arena, size);
}

/* For sizes that data decides; null if a limit would be passed. */
MUST_CHECK void *arena_alloc(Arena *arena, size_t size, Error *err);

/* The same, unaligned, for the bytes of strings. */
MUST_CHECK static inline char *
arena_alloc_bytes(Arena *arena, size_t size, Error *err)
{
	if (UNLIKELY(size >= (size_t) (arena->end - arena->next)))
		TRY(arena_grow(arena, size, err));
	arena->next += size;
	return arena->next - size;
}

/* About how much has been allocated since the last reset. */
size_t arena_used(const Arena *arena);

/* Forgets all allocations, and keeps the memory for the next ones. */
void arena_reset(Arena *arena);
void arena_free(Arena *arena);

#endif
