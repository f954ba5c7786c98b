/*
 * hash.c
 *		Hashes of keys, the same on every worker.
 */
#include "vector/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t
hash_bytes(const void *bytes, size_t length)
{
	return XXH3_64bits(bytes, length);
}

static ALWAYS_INLINE uint64_t
word_at(const Vector *key, Layout layout, uint32_t row)
{
	const uint64_t *words = key->values;

	if (layout == LAYOUT_STRING)
		return hash_string((const StringView *) key->values + row);
	if (layout == LAYOUT_INT128)
		return hash_word(words[(size_t) row * 2 + 1]) ^ words[(size_t) row * 2];
	if (layout == LAYOUT_INT64)
		return words[row];
	if (layout == LAYOUT_INT32)
		return ((const int32_t *) key->values)[row];
	return ((const uint8_t *) key->values)[row];
}

static ALWAYS_INLINE void
hash_column(const Vector *key, Layout layout, bool first, uint32_t rows, uint64_t *restrict hashes)
{
	if (!first)
		for (uint32_t row = 0; row < rows; row++)
			hashes[row] = hash_combine(hashes[row], word_at(key, layout, row));
	else if (layout == LAYOUT_STRING)
		for (uint32_t row = 0; row < rows; row++)
			hashes[row] = word_at(key, layout, row);
	else
		for (uint32_t row = 0; row < rows; row++)
			hashes[row] = hash_word(word_at(key, layout, row));
}

void
hash_keys(const Vector *keys, size_t key_count, uint32_t rows, uint64_t *hashes)
{
	if (key_count == 0)
		memset(hashes, 0, sizeof *hashes * rows);
	for (size_t i = 0; i < key_count; i++)
	{
		const Vector key = keys[i];
		size_t width = layout_width(key.layout);

		/* Floats and intervals hash as the integers of their width. */
		if (key.layout == LAYOUT_STRING)
			hash_column(&key, LAYOUT_STRING, i == 0, rows, hashes);
		else if (width == 16)
			hash_column(&key, LAYOUT_INT128, i == 0, rows, hashes);
		else if (width == 8)
			hash_column(&key, LAYOUT_INT64, i == 0, rows, hashes);
		else if (width == 4)
			hash_column(&key, LAYOUT_INT32, i == 0, rows, hashes);
		else
			hash_column(&key, LAYOUT_BOOL, i == 0, rows, hashes);
	}
}
