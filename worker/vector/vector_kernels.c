/*
 * vector_kernels.c
 *		Loops that move values, whatever their type.
 */
#include "vector/vector_kernels.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "base/error.h"

/* Calls a body with the width as a constant, so that each copy is one move. */
#define WITH_CONSTANT_WIDTH(body, width, ...)                                                      \
	((width) == 4	? body(4, __VA_ARGS__)                                                         \
	 : (width) == 8 ? body(8, __VA_ARGS__)                                                         \
	 : (width) == 1 ? body(1, __VA_ARGS__)                                                         \
					: body(16, __VA_ARGS__))

static ALWAYS_INLINE void
gather_width(size_t width, const char *restrict values, const uint32_t *restrict picks,
			 size_t count, char *restrict out)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		memcpy(out + i * width, values + picks[i] * width, width);
}

static void
gather(const void *values, size_t width, const uint32_t *picks, uint32_t count, void *out)
{
	WITH_CONSTANT_WIDTH(gather_width, width, values, picks, count, out);
}

static ALWAYS_INLINE void
fill_width(size_t width, const char *restrict value, size_t count, char *restrict out)
{
	for (size_t i = 0; i < count; i++)
		memcpy(out + i * width, value, width);
}

static void
fill(const void *value, size_t width, uint32_t count, void *out)
{
	WITH_CONSTANT_WIDTH(fill_width, width, value, count, out);
}

#ifdef __AVX2__
/* For each byte, the positions of its set bits. */
static uint8_t bit_positions[256][8];

/* It runs on every processor, so it must not use this file's instruction set. */
__attribute__((constructor, target("arch=x86-64"))) static void
list_bit_positions(void)
{
	for (int byte = 0; byte < 256; byte++)
		for (int bit = 0, found = 0; bit < 8; bit++)
			if (byte >> bit & 1)
				bit_positions[byte][found++] = (uint8_t) bit;
}

static ALWAYS_INLINE uint32_t
mask_of_32(const uint8_t *keep)
{
	return _mm256_movemask_epi8(_mm256_slli_epi16(_mm256_loadu_si256((const __m256i *) keep), 7));
}

static ALWAYS_INLINE uint32_t *
select_64(const uint8_t *keep, uint32_t first, uint32_t *out)
{
	uint64_t mask = mask_of_32(keep) | (uint64_t) mask_of_32(keep + 32) << 32;
	int found = __builtin_popcountll(mask);

	/* Writing more than were found is cheaper than a loop whose length cannot be predicted. */
	if (found <= 4)
	{
		for (int i = 0; i < 4; i++, mask = _blsr_u64(mask))
			out[i] = first + (uint32_t) _tzcnt_u64(mask);
		return out + found;
	}
	for (int i = 0; i < 8; i++, mask >>= 8)
	{
		__m128i positions = _mm_loadl_epi64((const __m128i *) bit_positions[mask & 0xff]);

		_mm256_storeu_si256((__m256i *) out,
							_mm256_add_epi32(_mm256_cvtepu8_epi32(positions),
											 _mm256_set1_epi32((int) first + i * 8)));
		out += __builtin_popcount(mask & 0xff);
	}
	return out;
}
#endif

static uint32_t
select_rows(const uint8_t *keep, uint32_t count, uint32_t *out)
{
	uint32_t *next = out;
	uint32_t row = 0;

#ifdef __AVX2__
	for (; row + 64 <= count; row += 64)
		next = select_64(keep + row, row, next);
#endif
	for (; row < count; row++)
	{
		*next = row;
		next += keep[row];
	}
	return next - out;
}

static uint8_t
magnitude_bits(const int64_t *values, uint32_t count)
{
	uint64_t bits = 1;

	for (size_t i = 0; i < count; i++)
		bits |= values[i] ^ (values[i] < 0 ? -1 : 0);
	return 64 - __builtin_clzll(bits);
}

const VectorKernels KERNELS_DEFINE(vector_kernels) = {
	.gather = gather,
	.fill = fill,
	.select = select_rows,
	.magnitude_bits = magnitude_bits,
};
