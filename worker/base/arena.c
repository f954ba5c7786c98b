/*
 * arena.c
 *		Bump allocation for one thread.
 */
#include "base/arena.h"

#include <stdint.h>

/* Chunks leave room for memory.c's header and slack within a power of two. */
#define CHUNK_OVERHEAD 256
#define FIRST_CHUNK ((size_t) 8 << 10)
#define LARGEST_CHUNK ((size_t) 2 << 20)
#define ALIGNMENT 16

typedef struct __attribute__((aligned(64))) ArenaChunk
{
	struct ArenaChunk *next;
	size_t size;
} ArenaChunk;

/* Spares that are too small go, or a stream of ever larger values would pile them up. */
static ArenaChunk *
take_spare(Arena *arena, size_t size)
{
	while (arena->spare)
	{
		ArenaChunk *chunk = arena->spare;

		arena->spare = chunk->next;
		if (chunk->size > size)
			return chunk;
		memory_free(chunk);
	}
	return NULL;
}

bool
arena_grow(Arena *arena, size_t size, Error *err)
{
	ArenaChunk *chunk = take_spare(arena, size);

	if (!chunk)
	{
		size_t room = FIRST_CHUNK;

		while (room < LARGEST_CHUNK &&
			   (room / 2 < size || (arena->used && room / 2 < arena->used->size)))
			room *= 2;
		room = MAX(room - CHUNK_OVERHEAD, MIN(size, SIZE_MAX / 2) + ALIGNMENT);
		chunk = err ? memory_alloc(arena->memory, sizeof *chunk + room, err)
					: memory_take_unzeroed(arena->memory, sizeof *chunk + room);
		TRY(chunk);
		chunk->size = room & -(size_t) ALIGNMENT;
	}
	chunk->next = arena->used;
	arena->used = chunk;
	arena->next = (char *) (chunk + 1);
	arena->end = arena->next + chunk->size;
	return true;
}

void *
arena_alloc(Arena *arena, size_t size, Error *err)
{
	size_t padding = -(uintptr_t) arena->next % ALIGNMENT;

	if (padding > 0)
		arena->next += padding;
	return arena_alloc_bytes(arena, size, err);
}

void *
arena_take(Arena *arena, size_t size)
{
	void *block = arena_alloc(arena, size, NULL);

	if (!block)
		__builtin_unreachable();
	return block;
}

size_t
arena_used(const Arena *arena)
{
	size_t size = 0;

	for (const ArenaChunk *chunk = arena->used; chunk; chunk = chunk->next)
		size += chunk->size;
	return size - (arena->end - arena->next);
}

void
arena_reset(Arena *arena)
{
	/* Oldest first, so that the next batch touches the same addresses. */
	while (arena->used)
	{
		ArenaChunk *chunk = arena->used;

		arena->used = chunk->next;
		chunk->next = arena->spare;
		arena->spare = chunk;
	}
	arena->next = arena->end = NULL;
}

void
arena_free(Arena *arena)
{
	arena_reset(arena);
	take_spare(arena, SIZE_MAX);
}
