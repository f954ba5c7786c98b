/*
 * lookup_kernels.c
 *		Looks codes up in a dictionary that is small enough to stay in registers.
 */
#include "expr/evaluate/lookup_kernels.h"

#ifdef __AVX2__
#include <immintrin.h>

#define MOST_BOOLEANS 256
#define MOST_INTEGERS 16

static inline __m256i
load(const void *words)
{
	return _mm256_loadu_si256(words);
}

/* Gives words whose sign is the code's bit. */
static inline __m256i
test_bits(__m256i bitmap, const uint32_t *codes)
{
	__m256i code = load(codes);
	__m256i word = _mm256_permutevar8x32_epi32(bitmap, _mm256_srli_epi32(code, 5));

	return _mm256_sllv_epi32(word, _mm256_andnot_si256(code, _mm256_set1_epi32(31)));
}

static uint32_t
look_up_booleans(const Vector *vector, uint32_t rows, uint8_t *out)
{
	uint8_t entries[MOST_BOOLEANS] = {0};
	uint32_t bits[MOST_BOOLEANS / 32];
	const uint32_t *codes = vector->codes;
	__m256i bitmap;
	uint32_t row = 0;

	memcpy(entries, vector->values, vector->dictionary_size);
	for (size_t i = 0; i < MOST_BOOLEANS / 32; i++)
		bits[i] = _mm256_movemask_epi8(_mm256_slli_epi16(load(entries + i * 32), 7));
	bitmap = load(bits);
	for (; row + 32 <= rows; row += 32, codes += 32)
	{
		__m256i low = _mm256_packs_epi32(test_bits(bitmap, codes), test_bits(bitmap, codes + 8));
		__m256i high =
			_mm256_packs_epi32(test_bits(bitmap, codes + 16), test_bits(bitmap, codes + 24));

		/* Packing works within each half of a register, which shuffles the rows. */
		__m256i signs = _mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high),
													_mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));

		_mm256_storeu_si256((__m256i *) (out + row),
							_mm256_and_si256(_mm256_srli_epi16(signs, 7), _mm256_set1_epi8(1)));
	}
	return row;
}

static uint32_t
look_up_integers(const Vector *vector, uint32_t rows, int64_t *out)
{
	const int64_t *values = vector->values;
	const uint32_t *codes = vector->codes;
	int32_t entries[MOST_INTEGERS] = {0};
	__m256 first;
	__m256 second;
	uint32_t row = 0;

	for (uint32_t i = 0; i < vector->dictionary_size; i++)
	{
		entries[i] = (int32_t) values[i];
		if (entries[i] != values[i])
			return 0;
	}
	first = _mm256_castsi256_ps(load(entries));
	second = _mm256_castsi256_ps(load(entries + 8));
	for (; row + 8 <= rows; row += 8)
	{
		__m256i code = load(codes + row);
		__m256i found = _mm256_castps_si256(_mm256_blendv_ps(
			_mm256_permutevar8x32_ps(first, code), _mm256_permutevar8x32_ps(second, code),
			_mm256_castsi256_ps(_mm256_slli_epi32(code, 28))));

		_mm256_storeu_si256((__m256i *) (out + row),
							_mm256_cvtepi32_epi64(_mm256_castsi256_si128(found)));
		_mm256_storeu_si256((__m256i *) (out + row + 4),
							_mm256_cvtepi32_epi64(_mm256_extracti128_si256(found, 1)));
	}
	return row;
}
#endif

static uint32_t
look_up(const Vector *vector, uint32_t rows, void *out)
{
#ifdef __AVX2__
	if (vector->layout == LAYOUT_BOOL && vector->dictionary_size <= MOST_BOOLEANS)
		return look_up_booleans(vector, rows, out);
	if (vector->layout == LAYOUT_INT64 && vector->dictionary_size <= MOST_INTEGERS)
		return look_up_integers(vector, rows, out);
#endif
	return 0;
}

const LookupKernels KERNELS_DEFINE(lookup_kernels) = {.look_up = look_up};
