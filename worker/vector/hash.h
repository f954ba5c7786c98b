/*
 * hash.h
 *		Hashes of keys, the same on every worker.
 *
 * All 64 bits are well mixed.  An exchange deals rows by hash_partition,
 * which leaves both the high and the low bits evenly spread for the tables
 * on the receiving side.
 */
#ifndef DRILL_HASH_H
#define DRILL_HASH_H

#include "base/error.h"
#include "proto/vector.h"

static inline uint64_t
hash_word(uint64_t word)
{
	UInt128 product =
		(UInt128) (word ^ UINT64_C(0x2d358dccaa6c78a5)) * UINT64_C(0x9e3779b97f4a7c15);

	return ((uint64_t) product ^ (uint64_t) (product >> 64)) * UINT64_C(0xd6e8feb86659fd93);
}

/* Adds one more word to a hash. */
static inline uint64_t
hash_combine(uint64_t hash, uint64_t word)
{
	return hash_word(((hash << 23) | (hash >> 41)) ^ word);
}

uint64_t hash_bytes(const void *bytes, size_t length);

static inline uint64_t
hash_string(const StringView *view)
{
	if (view->length <= STRING_INLINE)
		return hash_combine(hash_word(view->words[0]), view->words[1]);
	return hash_bytes(view->pointer, view->length);
}

static inline uint32_t
hash_partition(uint64_t hash, uint32_t partitions)
{
	return (uint32_t) (((hash_word(hash) >> 32) * partitions) >> 32);
}

/* One hash per row, over keys that came from vector_as_key.  NULL hashes as zero does. */
void hash_keys(const Vector *keys, size_t key_count, uint32_t rows, uint64_t *hashes);

#endif
