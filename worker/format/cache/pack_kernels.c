/*
 * pack_kernels.c
 *		Integers of 4 or 8 bytes, kept as their distances from a base in 1, 2 or 4.
 */
#include "format/cache/pack_kernels.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "base/error.h"

#define CACHE_LINE 64
#define FEWEST_PREFETCHED_PICKS 32

/* Calls a body with both widths as constants. */
#define WITH_CONSTANT_WIDTHS(body, packing, ...)                                                   \
	((packing).width == 4 ? WITH_PACKED_WIDTH(body, 4, packing, __VA_ARGS__)                       \
						  : WITH_PACKED_WIDTH(body, 8, packing, __VA_ARGS__))
#define WITH_PACKED_WIDTH(body, width, packing, ...)                                               \
	((packing).packed_width == 1   ? body(width, 1, (packing).base, __VA_ARGS__)                   \
	 : (packing).packed_width == 2 ? body(width, 2, (packing).base, __VA_ARGS__)                   \
	 : (packing).packed_width == 4 ? body(width, 4, (packing).base, __VA_ARGS__)                   \
								   : body(width, 8, (packing).base, __VA_ARGS__))

static ALWAYS_INLINE int64_t
load_signed(const void *values, size_t width, size_t i)
{
	return width == 4 ? ((const int32_t *) values)[i] : ((const int64_t *) values)[i];
}

static ALWAYS_INLINE uint32_t
load_distance(const void *packed, size_t width, size_t i)
{
	if (width == 1)
		return ((const uint8_t *) packed)[i];
	return width == 2 ? ((const uint16_t *) packed)[i] : ((const uint32_t *) packed)[i];
}

static ALWAYS_INLINE void
store(void *out, size_t width, size_t i, uint64_t value)
{
	if (width == 1)
		((uint8_t *) out)[i] = (uint8_t) value;
	else if (width == 2)
		((uint16_t *) out)[i] = (uint16_t) value;
	else if (width == 4)
		((uint32_t *) out)[i] = (uint32_t) value;
	else
		((uint64_t *) out)[i] = value;
}

static ALWAYS_INLINE IntegerRange
range_width(size_t width, const void *values, const uint8_t *nulls, size_t count)
{
	int64_t least = INT64_MAX;
	int64_t greatest = INT64_MIN;

	for (size_t i = 0; i < count; i++)
	{
		int64_t value = load_signed(values, width, i);
		bool is_null = nulls && nulls[i];
		int64_t low = is_null ? INT64_MAX : value;
		int64_t high = is_null ? INT64_MIN : value;

		least = MIN(least, low);
		greatest = MAX(greatest, high);
	}
	return (IntegerRange){least, greatest};
}

static IntegerRange
range(const void *values, size_t width, const uint8_t *nulls, uint32_t count)
{
	return width == 4 ? range_width(4, values, nulls, count) : range_width(8, values, nulls, count);
}

static ALWAYS_INLINE void
pack_widths(size_t width, size_t packed_width, uint64_t base, const void *restrict values,
			const uint8_t *restrict nulls, size_t count, void *restrict out)
{
	for (size_t i = 0; i < count; i++)
	{
		uint64_t distance = (uint64_t) load_signed(values, width, i) - base;

		store(out, packed_width, i, nulls && nulls[i] ? 0 : distance);
	}
}

static void
pack(const void *values, const uint8_t *nulls, uint32_t count, Packing packing, void *out)
{
	WITH_CONSTANT_WIDTHS(pack_widths, packing, values, nulls, count, out);
}

#ifdef __AVX2__
/* Fills one register.  The compiler would widen in several steps, at twice the cost. */
static ALWAYS_INLINE __m256i
widen(size_t width, size_t packed_width, const char *packed)
{
	__m128i bytes = _mm_loadu_si128((const __m128i *) packed);

	if (width == 4)
		return packed_width == 1 ? _mm256_cvtepu8_epi32(bytes) : _mm256_cvtepu16_epi32(bytes);
	if (packed_width == 1)
		return _mm256_cvtepu8_epi64(bytes);
	return packed_width == 2 ? _mm256_cvtepu16_epi64(bytes) : _mm256_cvtepu32_epi64(bytes);
}
#endif

static ALWAYS_INLINE void
unpack_line(size_t width, size_t packed_width, uint64_t base, const char *restrict packed,
			char *restrict out)
{
	size_t count = CACHE_LINE / packed_width;

#ifdef __AVX2__
	size_t step = sizeof(__m256i) / width;
	__m256i bases = width == 4 ? _mm256_set1_epi32((int) base) : _mm256_set1_epi64x((int64_t) base);

#pragma GCC unroll 16
	for (size_t i = 0; i < count; i += step)
	{
		__m256i distances = widen(width, packed_width, packed + i * packed_width);

		_mm256_storeu_si256((__m256i *) (out + i * width),
							width == 4 ? _mm256_add_epi32(distances, bases)
									   : _mm256_add_epi64(distances, bases));
	}
#else
	for (size_t i = 0; i < count; i++)
		store(out, width, i, base + load_distance(packed, packed_width, i));
#endif
}

static ALWAYS_INLINE void
unpack_widths(size_t width, size_t packed_width, uint64_t base, const char *restrict packed,
			  size_t count, const char *upcoming, char *restrict out)
{
	size_t line = CACHE_LINE / packed_width;
	size_t i = 0;

	for (; i + line <= count; i += line)
	{
		__builtin_prefetch(upcoming + i * packed_width, 0, 2);
		unpack_line(width, packed_width, base, packed + i * packed_width, out + i * width);
	}
	for (; i < count; i++)
		store(out, width, i, base + load_distance(packed, packed_width, i));
}

static void
unpack(const void *packed, uint32_t count, Packing packing, const void *upcoming, void *out)
{
	WITH_CONSTANT_WIDTHS(unpack_widths, packing, packed, count, upcoming, out);
}

#ifdef __AVX2__
/* Eight picks that lie among sixteen neighbours, by shuffling those. */
static ALWAYS_INLINE void
pick_close(size_t width, size_t packed_width, uint64_t base, const char *packed,
		   const uint32_t *picks, __m256i *out)
{
	const char *low = packed + picks[0] * packed_width;
	const char *high = low + 8 * packed_width;
	__m256i places = _mm256_sub_epi32(_mm256_loadu_si256((const __m256i *) picks),
									  _mm256_set1_epi32((int) picks[0]));
	__m256i lows =
		packed_width == 4 ? _mm256_loadu_si256((const __m256i *) low) : widen(4, packed_width, low);
	__m256i highs = packed_width == 4 ? _mm256_loadu_si256((const __m256i *) high)
									  : widen(4, packed_width, high);
	__m256i picked = _mm256_blendv_epi8(_mm256_permutevar8x32_epi32(lows, places),
										_mm256_permutevar8x32_epi32(highs, places),
										_mm256_cmpgt_epi32(places, _mm256_set1_epi32(7)));
	__m256i bases = width == 4 ? _mm256_set1_epi32((int) base) : _mm256_set1_epi64x((int64_t) base);

	if (width == 4)
	{
		_mm256_storeu_si256(out, _mm256_add_epi32(picked, bases));
		return;
	}
	_mm256_storeu_si256(
		out, _mm256_add_epi64(_mm256_cvtepu32_epi64(_mm256_castsi256_si128(picked)), bases));
	_mm256_storeu_si256(
		out + 1,
		_mm256_add_epi64(_mm256_cvtepu32_epi64(_mm256_extracti128_si256(picked, 1)), bases));
}
#endif

/* For picks of most rows.  Returns how many it has done. */
static ALWAYS_INLINE size_t
pick_dense(size_t width, size_t packed_width, uint64_t base, const char *restrict packed,
		   const uint32_t *restrict picks, size_t count, const char *upcoming, char *restrict out)
{
	size_t i = 0;

	for (; i + 8 <= count; i += 8)
	{
		__builtin_prefetch(upcoming + picks[i] * packed_width, 0, 2);
#ifdef __AVX2__
		if (LIKELY(picks[i + 7] - picks[i] < 16))
		{
			pick_close(width, packed_width, base, packed, picks + i, (__m256i *) (out + i * width));
			continue;
		}
#endif
		for (size_t j = i; j < i + 8; j++)
			store(out, width, j, base + load_distance(packed, packed_width, picks[j]));
	}
	return i;
}

static ALWAYS_INLINE void
pick_widths(size_t width, size_t packed_width, uint64_t base, const void *restrict packed,
			const uint32_t *restrict picks, size_t count, const char *upcoming, void *restrict out)
{
	size_t span = count > 0 ? picks[count - 1] + 1 : 0;
	size_t done = count * 8 >= span * 5
					  ? pick_dense(width, packed_width, base, packed, picks, count, upcoming, out)
					  : 0;

#pragma GCC unroll 4
	for (size_t i = done; i < count; i++)
		store(out, width, i, base + load_distance(packed, packed_width, picks[i]));

	/* The next picks are unknown, so this pays only if they are likely to be in most lines. */
	if (done > 0 || count < FEWEST_PREFETCHED_PICKS || count * CACHE_LINE < span * packed_width)
		return;
	for (size_t at = 0; at < span * packed_width; at += CACHE_LINE)
		__builtin_prefetch(upcoming + at, 0, 2);
}

static void
pick(const void *packed, const uint32_t *picks, uint32_t count, Packing packing,
	 const void *upcoming, void *out)
{
	WITH_CONSTANT_WIDTHS(pick_widths, packing, packed, picks, count, upcoming, out);
}

const PackKernels KERNELS_DEFINE(pack_kernels) = {
	.range = range, .pack = pack, .unpack = unpack, .pick = pick};
