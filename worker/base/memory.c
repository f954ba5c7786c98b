/*
 * memory.c
 *		Accounted memory, freed by lifetime.
 */
#include "base/memory.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/pages.h"
#include "base/reserve.h"

/* Far above any machine, and far below where sums of sizes wrap. */
#define MOST_BLOCK_SIZE ((size_t) 1 << 46)

#define PROMISE_UNIT ((size_t) 256 << 10)

typedef struct Link
{
	struct Link *previous;
	struct Link *next;
} Link;

typedef struct __attribute__((aligned(64))) Block
{
	Link link;
	Memory *owner;
	size_t charged;
	Pages pages;
} Block;

_Static_assert(sizeof(Block) == 64, "a block's header is one cache line");

typedef struct Release
{
	void (*release)(void *);
	void *argument;
	struct Release *next;
} Release;

struct Memory
{
	Link link; /* among its parent's children */
	Memory *parent;
	const char *name;
	bool (*reclaim)(size_t bytes);
	atomic_size_t limit;
	atomic_size_t used;
	atomic_size_t peak;
	atomic_bool has_borrowed; /* from the reserve, for it or one below it; never the topmost */

	atomic_size_t target;
	atomic_size_t reclaimable;
	atomic_size_t own_promise;
	atomic_size_t promised; /* by it and those below it */
	atomic_size_t spilled;
	SpillSpace *spill_space;

	pthread_mutex_t lock; /* guards these lists */
	Link children;
	Link blocks;
	Release *releases;
};

static void
link_add(Memory *owner, Link *list, Link *link)
{
	pthread_mutex_lock(&owner->lock);
	*link = (Link){list, list->next};
	list->next->previous = link;
	list->next = link;
	pthread_mutex_unlock(&owner->lock);
}

static void
link_remove(Memory *owner, Link *link)
{
	pthread_mutex_lock(&owner->lock);
	link->previous->next = link->next;
	link->next->previous = link->previous;
	pthread_mutex_unlock(&owner->lock);
}

static void
charge(Memory *memory, size_t size)
{
	for (; memory; memory = memory->parent)
	{
		size_t used = atomic_fetch_add_explicit(&memory->used, size, memory_order_relaxed) + size;

		if (used > atomic_load_explicit(&memory->peak, memory_order_relaxed))
			atomic_store_explicit(&memory->peak, used, memory_order_relaxed);
	}
}

static void
refund(Memory *memory, size_t size)
{
	for (; memory; memory = memory->parent)
		atomic_fetch_sub_explicit(&memory->used, size, memory_order_relaxed);
}

/* A change below 0 wraps around. */
static void
add_promised(Memory *memory, size_t change)
{
	for (; memory && change != 0; memory = memory->parent)
		atomic_fetch_add_explicit(&memory->promised, change, memory_order_relaxed);
}

/*
 * An account that can reclaim is shared by many.  It keeps its last eighth for
 * the small ones, so that those who have filled it are the ones who fail.
 */
static size_t
limit_for(const Memory *memory, const Memory *child, size_t size)
{
	size_t limit = memory->limit;
	bool is_large = memory->reclaim && child && child->used + size > limit / 16;

	return is_large ? limit - limit / 8 : limit;
}

/* Threads that race here can pass a limit by one block each, which the next check catches. */
static bool
has_room(const Memory *memory, size_t size, Error *err)
{
	for (const Memory *child = NULL; memory; child = memory, memory = memory->parent)
	{
		size_t limit = limit_for(memory, child, size);

		for (size_t wanted; (wanted = memory->used + size) > limit;)
			if (!memory->reclaim || !memory->reclaim(wanted - limit))
			{
				error_write(err, ERROR_OUT_OF_MEMORY, "out of memory on a worker");
				return error_detail(err, "The %s needs more than its limit of %zu kB.",
									memory->name, memory->limit >> 10);
			}
	}
	return true;
}

static size_t
whole_size(size_t size)
{
	return sizeof(Block) + size + MEMORY_SLACK;
}

static void *
block_adopt(Memory *memory, Pages pages, size_t whole)
{
	Block *block = pages.start;

	if (!block)
		return NULL;
	*block = (Block){.owner = memory, .charged = whole, .pages = pages};
	charge(memory, whole);
	link_add(memory, &memory->blocks, &block->link);
	return block + 1;
}

static void *
block_create_checked(Memory *memory, size_t size, bool zeroed, Error *err)
{
	void *block = NULL;

	if (size <= MOST_BLOCK_SIZE)
	{
		TRY(has_room(memory, size, err));
		block = block_adopt(memory, pages_get(whole_size(size), zeroed), whole_size(size));
	}
	if (!block)
	{
		error_write(err, ERROR_OUT_OF_MEMORY, "out of memory on a worker");
		(void) error_detail(err, "The system refused a request for %zu bytes.", size);
	}
	return block;
}

/* A refused block comes from the reserve, and memory_check then ends the query that took it. */
static void *
block_create_surely(Memory *memory, size_t size, bool zeroed)
{
	size_t whole = whole_size(size);
	Pages pages = pages_get(whole, zeroed);

	if (UNLIKELY(!pages.start))
	{
		pages = (Pages){.start = memset(reserve_borrow(whole), 0, whole)};
		for (Memory *debtor = memory; debtor->parent; debtor = debtor->parent)
			debtor->has_borrowed = true;
	}
	return block_adopt(memory, pages, whole);
}

Memory *
memory_create(Memory *parent, const char *name, size_t limit)
{
	Memory *memory = memset(reserve_alloc(sizeof *memory), 0, sizeof *memory);

	memory->parent = parent;
	memory->name = name;
	memory->limit = limit;
	memory->target = MEMORY_UNLIMITED;
	memory->children = (Link){&memory->children, &memory->children};
	memory->blocks = (Link){&memory->blocks, &memory->blocks};
	pthread_mutex_init(&memory->lock, NULL);
	if (parent)
		link_add(parent, &parent->children, &memory->link);
	return memory;
}

/* Callbacks may use any block of the tree, so all of them run before anything is freed. */
static void
run_releases(Memory *memory)
{
	while (memory->releases)
	{
		Release *release = memory->releases;

		memory->releases = release->next;
		release->release(release->argument);
	}
	for (Link *child = memory->children.next; child != &memory->children; child = child->next)
		run_releases((Memory *) child);
}

/* Returns how much the tree was charged. */
static size_t
free_tree(Memory *memory)
{
	size_t used = memory->used;

	for (Link *child = memory->children.next, *next; child != &memory->children; child = next)
	{
		next = child->next;
		free_tree((Memory *) child);
	}
	for (Link *block = memory->blocks.next, *next; block != &memory->blocks; block = next)
	{
		next = block->next;
		pages_put(((Block *) block)->pages);
	}
	pthread_mutex_destroy(&memory->lock);
	reserve_free(memory);
	return used;
}

void
memory_destroy(Memory *memory)
{
	Memory *parent;

	if (!memory)
		return;
	parent = memory->parent;
	run_releases(memory);
	if (parent)
		link_remove(parent, &memory->link);
	add_promised(parent, -memory->promised);
	refund(parent, free_tree(memory));
}

void
memory_on_destroy(Memory *memory, void (*release)(void *), void *argument)
{
	Release *entry = MEMORY_NEW(memory, Release, 1);

	pthread_mutex_lock(&memory->lock);
	*entry = (Release){release, argument, memory->releases};
	memory->releases = entry;
	pthread_mutex_unlock(&memory->lock);
}

void *
memory_alloc(Memory *memory, size_t size, Error *err)
{
	return block_create_checked(memory, size, false, err);
}

void *
memory_alloc_zeroed(Memory *memory, size_t size, Error *err)
{
	return block_create_checked(memory, size, true, err);
}

void *
memory_take(Memory *memory, size_t size)
{
	return block_create_surely(memory, size, true);
}

void *
memory_take_unzeroed(Memory *memory, size_t size)
{
	return block_create_surely(memory, size, false);
}

char *
memory_strdup(Memory *memory, const char *text)
{
	return memcpy(memory_take(memory, strlen(text) + 1), text, strlen(text) + 1);
}

void
memory_free(void *block)
{
	Block *header;

	if (!block)
		return;
	header = (Block *) block - 1;
	link_remove(header->owner, &header->link);
	refund(header->owner, header->charged);
	pages_put(header->pages);
}

bool
memory_check(const Memory *memory, Error *err)
{
	for (const Memory *debtor = memory; debtor; debtor = debtor->parent)
		if (UNLIKELY(debtor->has_borrowed))
		{
			error_write(err, ERROR_OUT_OF_MEMORY, "out of memory on a worker");
			return error_detail(err, "The system refused a request.");
		}
	return has_room(memory, 0, err);
}

size_t
memory_used(const Memory *memory)
{
	return memory->used;
}

size_t
memory_peak(const Memory *memory)
{
	return memory->peak;
}

size_t
memory_limit(const Memory *memory)
{
	size_t limit = MEMORY_UNLIMITED;

	for (; memory; memory = memory->parent)
		limit = MIN(limit, memory->limit);
	return limit;
}

void
memory_set_limit(Memory *memory, size_t limit)
{
	memory->limit = limit;
	if (!memory->parent)
		pages_set_limit(limit);
}

void
memory_set_reclaimer(Memory *memory, bool (*reclaim)(size_t bytes))
{
	memory->reclaim = reclaim;
}

void
memory_set_reclaimable(Memory *memory, size_t bytes)
{
	atomic_store_explicit(&memory->reclaimable, bytes, memory_order_relaxed);
}

MemoryLoad
memory_load(const Memory *memory)
{
	size_t promised = memory->promised;
	size_t reclaimable = memory->reclaimable;
	size_t limit = memory->limit;
	size_t target = memory->target;

	/* Two lanes' changes of one promise may arrive in either order. */
	size_t committed = memory->used + (promised > MOST_BLOCK_SIZE ? 0 : promised);

	return (MemoryLoad){committed - MIN(committed, reclaimable), limit, MIN(limit, target)};
}

Memory *
memory_parent(const Memory *memory)
{
	return memory->parent;
}

void
memory_set_target(Memory *memory, size_t target)
{
	memory->target = target;
}

void
memory_promise(Memory *memory, size_t bytes)
{
	/* Coarse, so that most calls write nothing that other threads read. */
	bytes -= bytes % PROMISE_UNIT;
	if (bytes != memory->own_promise)
		add_promised(memory, bytes - atomic_exchange(&memory->own_promise, bytes));
}

SpillSpace *
memory_spill_space(const Memory *memory)
{
	while (memory && !memory->spill_space)
		memory = memory->parent;
	return memory ? memory->spill_space : NULL;
}

void
memory_set_spill_space(Memory *memory, SpillSpace *space)
{
	memory->spill_space = space;
}

size_t
memory_spilled(const Memory *memory)
{
	return memory->spilled;
}

void
memory_count_spilled(Memory *memory, size_t bytes)
{
	for (; memory; memory = memory->parent)
		atomic_fetch_add_explicit(&memory->spilled, bytes, memory_order_relaxed);
}

void
memory_trim(void)
{
	pages_trim();
}

bool
buffer_reserve(Buffer *buffer, size_t capacity, Error *err)
{
	char *data;

	if (capacity <= buffer->capacity && buffer->data)
		return true;
	capacity = MAX(capacity, buffer->capacity + buffer->capacity / 2);
	TRY(data = memory_alloc(buffer->memory, capacity, err));
	if (buffer->data)
		memcpy(data, buffer->data, MIN(buffer->size, buffer->capacity));
	memory_free(buffer->data);
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

bool
buffer_append(Buffer *buffer, const void *bytes, size_t size, Error *err)
{
	TRY(buffer_reserve(buffer, buffer->size + size, err));
	if (size > 0)
		memcpy(buffer->data + buffer->size, bytes, size);
	buffer->size += size;
	return true;
}

void
buffer_free(Buffer *buffer)
{
	memory_free(buffer->data);
	*buffer = (Buffer){.memory = buffer->memory};
}
