/*
 * kept.c
 *		A hash table of entries, and a queue of those that nobody holds.
 *
 * Any allocation may call kept_reclaim, so nothing is allocated from an
 * account while the lock is held.
 */
#include "format/kept.h"

#include <pthread.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "vector/hash.h"

#define BUCKET_BITS 17
#define DEFAULT_LIMIT ((size_t) 256 << 20)

struct Kept
{
	KeptKey key;
	void *value;
	Memory *account;
	size_t size;
	size_t holders;
	uint64_t released;
	LIST_ENTRY(Kept) in_bucket;
	TAILQ_ENTRY(Kept) in_idle;
};

typedef LIST_HEAD(Bucket, Kept) Bucket;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Bucket buckets[1 << BUCKET_BITS];
static TAILQ_HEAD(, Kept) idle = TAILQ_HEAD_INITIALIZER(idle); /* oldest first */
static Memory *_Atomic parent;
static _Atomic size_t limit = DEFAULT_LIMIT;
static _Atomic size_t total;
static size_t idle_bytes;

static void
idle_add(Kept *entry)
{
	TAILQ_INSERT_TAIL(&idle, entry, in_idle);
	idle_bytes += entry->size;
	if (parent)
		memory_set_reclaimable(parent, idle_bytes);
}

static void
idle_remove(Kept *entry)
{
	TAILQ_REMOVE(&idle, entry, in_idle);
	idle_bytes -= entry->size;
	if (parent)
		memory_set_reclaimable(parent, idle_bytes);
}

static void
shrink_to_limit(void)
{
	size_t size = total;

	if (size > limit)
		kept_reclaim(size - limit);
}

void
kept_configure(Memory *worker, size_t worker_limit)
{
	parent = worker;
	limit = worker_limit / 4 * 3;
	if (worker)
		memory_set_reclaimer(worker, kept_reclaim);
	shrink_to_limit();
}

static Bucket *
bucket_of(KeptKey key)
{
	uint64_t hash = hash_combine(hash_combine(key.version, key.kind), key.part);

	return &buckets[hash >> (64 - BUCKET_BITS)];
}

static Kept *
find_and_hold(KeptKey key)
{
	for (Kept *entry = LIST_FIRST(bucket_of(key)); entry; entry = LIST_NEXT(entry, in_bucket))
	{
		if (memcmp(&entry->key, &key, sizeof key) != 0)
			continue;
		if (entry->holders++ == 0)
			idle_remove(entry);
		return entry;
	}
	return NULL;
}

Kept *
kept_find(KeptKey key)
{
	Kept *entry;

	pthread_mutex_lock(&lock);
	entry = find_and_hold(key);
	pthread_mutex_unlock(&lock);
	return entry;
}

Memory *
kept_create_account(void)
{
	return memory_create(parent, "cache", MEMORY_UNLIMITED);
}

Kept *
kept_add(KeptKey key, Memory *account, void *value)
{
	Kept *entry = MEMORY_NEW(account, Kept, 1);
	Kept *earlier;

	*entry = (Kept){key, value, account, memory_used(account), .holders = 1};
	pthread_mutex_lock(&lock);
	earlier = find_and_hold(key);
	if (!earlier)
	{
		LIST_INSERT_HEAD(bucket_of(key), entry, in_bucket);
		total += entry->size;
	}
	pthread_mutex_unlock(&lock);

	if (earlier)
		memory_destroy(account);
	shrink_to_limit();
	return earlier ? earlier : entry;
}

void *
kept_value(const Kept *entry)
{
	return entry->value;
}

void
kept_release(void *held)
{
	Kept *entry = held;

	pthread_mutex_lock(&lock);
	if (--entry->holders == 0)
	{
		entry->released = clock_nanoseconds();
		idle_add(entry);
	}
	pthread_mutex_unlock(&lock);
	shrink_to_limit();
}

bool
kept_has_room(uint64_t since)
{
	bool has_room;

	/* The margin is for what other threads are adding now. */
	if (total < limit - limit / 16)
		return true;
	pthread_mutex_lock(&lock);
	has_room = !TAILQ_EMPTY(&idle) && TAILQ_FIRST(&idle)->released < since;
	pthread_mutex_unlock(&lock);
	return has_room;
}

static Kept *
take_oldest(void)
{
	Kept *entry;

	pthread_mutex_lock(&lock);
	entry = TAILQ_FIRST(&idle);
	if (entry)
	{
		idle_remove(entry);
		LIST_REMOVE(entry, in_bucket);
		total -= entry->size;
	}
	pthread_mutex_unlock(&lock);
	return entry;
}

bool
kept_reclaim(size_t bytes)
{
	size_t freed = 0;

	for (Kept *entry; freed < bytes && (entry = take_oldest());)
	{
		freed += entry->size;
		memory_destroy(entry->account);
	}
	return freed > 0;
}

size_t
kept_bytes(void)
{
	return total;
}

size_t
kept_limit(void)
{
	return limit;
}
