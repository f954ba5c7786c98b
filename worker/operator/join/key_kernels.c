/*
 * key_kernels.c
 *		Compiled once per instruction set.
 */
#include "operator/join/key_kernels.h"

#include "base/error.h"

/* The compiler hoists both tests out of the loop, which leaves a version for each case. */
#define INTEGER_AT(i) (narrow ? ((const int32_t *) values)[i] : ((const int64_t *) values)[i])
#define UNPACK(integers)                                                                           \
	const bool narrow = (integers)->layout == LAYOUT_INT32;                                        \
	const void *values = (integers)->values

static void
range(const Vector *integers, uint32_t count, int64_t *least, int64_t *greatest)
{
	UNPACK(integers);
	const uint8_t *nulls = integers->nulls;
	int64_t low = *least;
	int64_t high = *greatest;

	for (size_t i = 0; i < count; i++)
	{
		int64_t hidden = nulls ? -(int64_t) nulls[i] : 0;
		int64_t shown = INTEGER_AT(i) & ~hidden;
		int64_t for_low = shown | (INT64_MAX & hidden);
		int64_t for_high = shown | (INT64_MIN & hidden);

		low = MIN(low, for_low);
		high = MAX(high, for_high);
	}
	*least = low;
	*greatest = high;
}

static void
offsets(const Vector *integers, uint32_t count, int64_t least, uint32_t size,
		uint32_t *restrict out)
{
	const uint8_t *nulls = integers->nulls;

	if (integers->layout == LAYOUT_INT32)
	{
		const uint32_t *values = integers->values;

		for (size_t i = 0; i < count; i++)
			out[i] = MIN(values[i] - (uint32_t) least, size);
	}
	else
	{
		const uint64_t *values = integers->values;

		for (size_t i = 0; i < count; i++)
			out[i] = MIN(values[i] - (uint64_t) least, (uint64_t) size);
	}
	if (nulls)
		for (size_t i = 0; i < count; i++)
			out[i] = nulls[i] ? size : out[i];
}

static void
test_bits(const uint32_t *bits, const uint32_t *places, uint32_t count, uint8_t *restrict keep)
{
	for (size_t i = 0; i < count; i++)
		keep[i] = bits[(int32_t) (places[i] / 32)] >> places[i] % 32 & 1;
}

static void
test_below(const uint32_t *places, uint32_t count, uint32_t size, uint8_t *restrict keep)
{
	for (size_t i = 0; i < count; i++)
		keep[i] = places[i] < size;
}

static void
pack(const Vector *integers, uint32_t count, int64_t least, uint64_t span, uint64_t null_code,
	 uint64_t factor, uint64_t *restrict words, uint8_t *restrict drop)
{
	UNPACK(integers);
	const uint8_t *nulls = integers->nulls;

	for (size_t i = 0; i < count; i++)
	{
		uint64_t distance = (uint64_t) INTEGER_AT(i) - least;
		uint8_t is_null = nulls ? nulls[i] : 0;

		drop[i] |= is_null ? null_code == 0 : distance > span;
		words[i] = words[i] * factor + (is_null ? null_code : distance);
	}
}

static void
bloom_places(const Vector *integers, uint32_t count, int shift, uint32_t *restrict places,
			 uint32_t *restrict masks)
{
	UNPACK(integers);

	/* All in 32 bits, because AVX2 multiplies nothing wider. */
	for (size_t i = 0; i < count; i++)
	{
		uint64_t key = INTEGER_AT(i);
		uint32_t hash = ((uint32_t) key + (uint32_t) (key >> 32) * 0x85ebca6bu) * 0x9e3779b1u;
		uint32_t again = (hash ^ hash >> 15) * 0xc2b2ae35u;

		places[i] = hash >> shift;
		masks[i] = 1u << (again >> 27) | 1u << (again >> 22 & 31) | 1u << (again >> 17 & 31) |
				   1u << (again >> 12 & 31);
	}
}

static void
test_masks(const uint32_t *words, const uint32_t *places, const uint32_t *masks, uint32_t count,
		   uint8_t *restrict keep)
{
	for (size_t i = 0; i < count; i++)
		keep[i] = (words[(int32_t) places[i]] & masks[i]) == masks[i];
}

static void
set_nulls(const uint8_t *nulls, uint32_t count, uint8_t value, uint8_t *restrict keep)
{
	for (size_t i = 0; i < count; i++)
		keep[i] = nulls[i] ? value : keep[i];
}

static uint32_t
count_bits(const uint32_t *bits, size_t words, uint32_t *restrict ranks)
{
	uint32_t total = 0;

	for (size_t i = 0; i < words; i++)
	{
		if (ranks)
			ranks[i] = total;
		total += __builtin_popcount(bits[i]);
	}
	return total;
}

static void
rank(const uint32_t *bits, const uint32_t *ranks, uint32_t *restrict places, uint32_t count)
{
	for (size_t i = 0; i < count; i++)
	{
		uint32_t word = places[i] / 32;

		places[i] = ranks[word] + __builtin_popcount(bits[word] & ((1u << places[i] % 32) - 1));
	}
}

const KeyKernels KERNELS_DEFINE(key_kernels) = {range,		offsets,	  test_bits,  test_below,
												pack,		bloom_places, test_masks, set_nulls,
												count_bits, rank};
