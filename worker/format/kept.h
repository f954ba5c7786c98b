/*
 * kept.h
 *		What the worker keeps from query to query: facts about files, and columns.
 *
 * Entries take at most three quarters of the worker's memory.  The least recently used
 * make room for new ones, and for any query that needs the memory.
 */
#ifndef DRILL_KEPT_H
#define DRILL_KEPT_H

#include "base/memory.h"

typedef struct KeptKey
{
	uint64_t version; /* of the file */
	uint64_t kind;
	uint64_t part;
} KeptKey;

typedef struct Kept Kept;

/* Charges entries to the worker's account.  Call it again when that account's limit changes. */
void kept_configure(Memory *worker, size_t worker_limit);

/* The entry, held until kept_release, or a null pointer. */
Kept *kept_find(KeptKey key);

/* An account in which to make a new entry's value. */
Memory *kept_create_account(void);

/* Takes over the account.  If another thread was first, the entry returned is that thread's. */
Kept *kept_add(KeptKey key, Memory *account, void *value);

void *kept_value(const Kept *entry);

/* Takes a Kept, and is typed for memory_on_destroy. */
void kept_release(void *held);

/* Whether more could be added without dropping anything used since a clock_nanoseconds(). */
bool kept_has_room(uint64_t since);

/* Drops entries that nobody holds, until so many bytes are free.  False if it freed none. */
bool kept_reclaim(size_t bytes);

size_t kept_bytes(void);
size_t kept_limit(void);

#endif
