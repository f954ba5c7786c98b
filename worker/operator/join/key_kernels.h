/*
 * key_kernels.h
 *		Loops over the integer keys of joins and their runtime filters.
 *
 * Integers are a flat vector in LAYOUT_INT32 or LAYOUT_INT64.  A keep array
 * holds 1 or 0 for each row.
 */
#ifndef DRILL_KEY_KERNELS_H
#define DRILL_KEY_KERNELS_H

#include "base/cpu.h"
#include "proto/vector.h"

/* A Bloom filter that keeps all of a key's bits in one word. */
typedef struct Bloom
{
	uint32_t *words;
	int shift; /* 32 less the bits of a word's number */
} Bloom;

typedef struct KeyKernels
{
	/* Widens [*least, *greatest] over the integers that are not NULL. */
	void (*range)(const Vector *integers, uint32_t count, int64_t *least, int64_t *greatest);

	/* Each integer less least, or size for one that is NULL or not below size by that. */
	void (*offsets)(const Vector *integers, uint32_t count, int64_t least, uint32_t size,
					uint32_t *offsets);

	/* keep[i] = the bit at offsets[i], which is at most size.  Reads into the block's slack. */
	void (*test_bits)(const uint32_t *bits, uint32_t size, const uint32_t *offsets, uint32_t count,
					  uint8_t *keep);

	/* keep[i] = offsets[i] < size. */
	void (*test_below)(const uint32_t *offsets, uint32_t count, uint32_t size, uint8_t *keep);

	/*
	 * words[i] = words[i] * factor + the integer's distance from least, or
	 * null_code for NULL.  Sets drop[i] where the distance is over span, and
	 * for NULL if null_code is 0.
	 */
	void (*pack)(const Vector *integers, uint32_t count, int64_t least, uint64_t span,
				 uint64_t null_code, uint64_t factor, uint64_t *words, uint8_t *drop);

	/* For each integer, its word in a Bloom filter and its bits there. */
	void (*bloom_places)(const Vector *integers, uint32_t count, int shift, uint32_t *places,
						 uint32_t *masks);

	/* keep[i] = whether words[places[i]] has all of masks[i]. */
	void (*test_masks)(const uint32_t *words, const uint32_t *places, const uint32_t *masks,
					   uint32_t count, uint8_t *keep);

	/* keep[i] = value wherever nulls[i] is set. */
	void (*set_nulls)(const uint8_t *nulls, uint32_t count, uint8_t value, uint8_t *keep);

	/* ranks[i] = how many bits are set before bits[i].  Returns how many are in all. */
	uint32_t (*count_bits)(const uint32_t *bits, size_t words, uint32_t *ranks);

	/* Replaces each offset by the number of set bits before it. */
	void (*rank)(const uint32_t *bits, const uint32_t *ranks, uint32_t *offsets, uint32_t count);
} KeyKernels;

KERNELS_DECLARE(KeyKernels, key_kernels)

#endif
