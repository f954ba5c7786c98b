/*
 * memory.h
 *		Accounted memory, freed by lifetime.
 *
 * Accounts form a tree: worker, query, fragment, operator.  A block is
 * charged to its account and all above it.  Destroying an account frees its
 * blocks and the accounts below it, so error paths need no clean-up.  Large
 * blocks are kept for reuse, because page faults cost more than kernels do.
 *
 * Any thread may use an account.  Blocks are aligned to 64 bytes, and
 * MEMORY_SLACK bytes past their end may be read and overwritten.
 */
#ifndef DRILL_MEMORY_H
#define DRILL_MEMORY_H

#include "base/error.h"

#define MEMORY_SLACK 64
#define MEMORY_UNLIMITED SIZE_MAX

typedef struct Memory Memory;
typedef struct SpillSpace SpillSpace;

/* parent may be null.  name must outlive the account; "out of memory" errors quote it. */
Memory *memory_create(Memory *parent, const char *name, size_t limit);
void memory_destroy(Memory *memory);

/* Calls release(argument) when the account is destroyed, newest first, before any block is freed. */
void memory_on_destroy(Memory *memory, void (*release)(void *), void *argument);

/* For sizes that data decides.  Not zeroed; null if a limit would be passed. */
MUST_CHECK void *memory_alloc(Memory *memory, size_t size, Error *err);
MUST_CHECK void *memory_alloc_zeroed(Memory *memory, size_t size, Error *err);

/* For sizes that the plan or BATCH_ROWS bounds.  Zeroed; may pass a limit, or use the reserve. */
void *memory_take(Memory *memory, size_t size) __attribute__((returns_nonnull));
void *memory_take_unzeroed(Memory *memory, size_t size) __attribute__((returns_nonnull));
#define MEMORY_NEW(memory, type, count) ((type *) memory_take(memory, sizeof(type) * (count)))
char *memory_strdup(Memory *memory, const char *text);

/* Frees one block early.  Accepts null. */
void memory_free(void *block);

/* Fails if memory_take has overdrawn this account or one above it, or needed the reserve. */
MUST_CHECK bool memory_check(const Memory *memory, Error *err);

size_t memory_used(const Memory *memory);
size_t memory_peak(const Memory *memory);

/* The tightest limit of this account and those above it. */
size_t memory_limit(const Memory *memory);

/* For an account with no parent, it also bounds what the process holds beside its blocks. */
void memory_set_limit(Memory *memory, size_t limit);

/*
 * Lets a cache give way: when the account would pass its limit, reclaim is
 * asked to free so many bytes below it, and returns whether it freed any.  It
 * runs inside memory_alloc and memory_check, on any thread.
 */
void memory_set_reclaimer(Memory *memory, bool (*reclaim)(size_t bytes));

/* How much the reclaimer could free now. */
void memory_set_reclaimable(Memory *memory, size_t bytes);

/* What budget.c and spill.c keep in accounts. */

typedef struct MemoryLoad
{
	size_t committed; /* used or promised, and not reclaimable */
	size_t limit;	  /* the account's own */
	size_t target;	  /* at most that */
} MemoryLoad;

MemoryLoad memory_load(const Memory *memory);
Memory *memory_parent(const Memory *memory);
void memory_set_target(Memory *memory, size_t target);

/* Says that the account will soon need so much more.  It replaces its last promise. */
void memory_promise(Memory *memory, size_t bytes);

/* That of the nearest account that has one, or a null pointer. */
SpillSpace *memory_spill_space(const Memory *memory);
void memory_set_spill_space(Memory *memory, SpillSpace *space);

/* The bytes that this account and those below it have ever spilled. */
size_t memory_spilled(const Memory *memory);
void memory_count_spilled(Memory *memory, size_t bytes);

/* Returns free memory to the system; for when the worker is idle. */
void memory_trim(void);

/* A block that grows.  Start it as {.memory = account}. */
typedef struct Buffer
{
	Memory *memory;
	char *data;
	size_t size;
	size_t capacity;
} Buffer;

/* Makes capacity at least so large, keeping the first size bytes.  data may move. */
MUST_CHECK bool buffer_reserve(Buffer *buffer, size_t capacity, Error *err);
MUST_CHECK bool buffer_append(Buffer *buffer, const void *bytes, size_t size, Error *err);
void buffer_free(Buffer *buffer);

#endif
