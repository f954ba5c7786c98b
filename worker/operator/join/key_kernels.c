/*
 * key_kernels.c
 *		Compiled once per instruction set.
 */
#include "operator/join/key_kernels.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "base/error.h"

/* The compiler hoists both tests out of the loop, which leaves a version for each case. */
#define INTEGER_AT(i) (narrow ? ((const int32_t *) values)[i] : ((const int64_t *) values)[i])
#define UNPACK(integers)                                                                           \
	const bool narrow = (integers)->layout == LAYOUT_INT32;                                        \
	const void *values = (integers)->values

#ifdef __AVX2__
static ALWAYS_INLINE __m256i
load_8(const void *values)
{
	return _mm256_loadu_si256((const __m256i *) values);
}

/* Works on halves, because AVX2 has no minimum of 64 bits. */
static ALWAYS_INLINE void
find_8_offsets(const uint64_t *values, __m256i least, __m256i size, uint32_t *out)
{
	__m256 first = _mm256_castsi256_ps(_mm256_sub_epi64(load_8(values), least));
	__m256 second = _mm256_castsi256_ps(_mm256_sub_epi64(load_8(values + 4), least));
	__m256i low = _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0x88));
	__m256i high = _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0xdd));
	__m256i near = _mm256_cmpeq_epi32(high, _mm256_setzero_si256());
	__m256i clamped = _mm256_blendv_epi8(size, _mm256_min_epu32(low, size), near);

	_mm256_storeu_si256((__m256i *) out, _mm256_permute4x64_epi64(clamped, 0xd8));
}

/* Stores the lowest bit of each of 32 numbers as a byte. */
static ALWAYS_INLINE void
store_32_flags(const __m256i numbers[4], uint8_t *keep)
{
	const __m256i one = _mm256_set1_epi32(1);
	__m256i bytes = _mm256_packs_epi16(
		_mm256_packs_epi32(_mm256_and_si256(numbers[0], one), _mm256_and_si256(numbers[1], one)),
		_mm256_packs_epi32(_mm256_and_si256(numbers[2], one), _mm256_and_si256(numbers[3], one)));

	_mm256_storeu_si256((__m256i *) keep, _mm256_permutevar8x32_epi32(
											  bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

/*
 * Keys that rise slowly, and all keys of a small bitmap, fall within eight
 * words.  Those are one load, where a gather is eight.
 */
static ALWAYS_INLINE void
test_32_bits(const uint32_t *bits, uint32_t size, const uint32_t *places, uint8_t *keep)
{
	uint32_t base = size < 256 ? 0 : places[0] / 32;
	__m256i spread = _mm256_setzero_si256();
	__m256i numbers[4];
	__m256i words[4];

	for (int i = 0; i < 4; i++)
	{
		numbers[i] = _mm256_sub_epi32(_mm256_srli_epi32(load_8(places + i * 8), 5),
									  _mm256_set1_epi32((int) base));
		spread = _mm256_or_si256(spread, numbers[i]);
	}
	if (_mm256_testz_si256(spread, _mm256_set1_epi32(~7)))
		for (int i = 0; i < 4; i++)
			words[i] = _mm256_permutevar8x32_epi32(load_8(bits + base), numbers[i]);
	else
		for (int i = 0; i < 4; i++)
			words[i] = _mm256_i32gather_epi32((const int *) bits + base, numbers[i], 4);
	for (int i = 0; i < 4; i++)
		words[i] = _mm256_srlv_epi32(
			words[i], _mm256_and_si256(load_8(places + i * 8), _mm256_set1_epi32(31)));
	store_32_flags(words, keep);
}

static ALWAYS_INLINE void
test_32_masks(const uint32_t *words, const uint32_t *places, const uint32_t *masks, uint8_t *keep)
{
	__m256i present[4];

	for (int i = 0; i < 4; i++)
	{
		__m256i found = _mm256_i32gather_epi32((const int *) words, load_8(places + i * 8), 4);

		present[i] = _mm256_cmpeq_epi32(_mm256_andnot_si256(found, load_8(masks + i * 8)),
										_mm256_setzero_si256());
	}
	store_32_flags(present, keep);
}
#endif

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
		size_t i = 0;

#ifdef __AVX2__
		for (; i + 8 <= count; i += 8)
			find_8_offsets(values + i, _mm256_set1_epi64x(least), _mm256_set1_epi32((int) size),
						   out + i);
#endif
		for (; i < count; i++)
			out[i] = MIN(values[i] - (uint64_t) least, (uint64_t) size);
	}
	if (nulls)
		for (size_t i = 0; i < count; i++)
			out[i] = nulls[i] ? size : out[i];
}

static void
test_bits(const uint32_t *bits, uint32_t size, const uint32_t *places, uint32_t count,
		  uint8_t *restrict keep)
{
	size_t i = 0;

#ifdef __AVX2__
	for (; i + 32 <= count; i += 32)
		test_32_bits(bits, size, places + i, keep + i);
#endif
	for (; i < count; i++)
		keep[i] = bits[places[i] / 32] >> places[i] % 32 & 1;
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
	size_t i = 0;

#ifdef __AVX2__
	for (; i + 32 <= count; i += 32)
		test_32_masks(words, places + i, masks + i, keep + i);
#endif
	for (; i < count; i++)
		keep[i] = (words[places[i]] & masks[i]) == masks[i];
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
