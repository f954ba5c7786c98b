/*
 * compare_kernels.c
 *		Compares columns of one layout, giving a mask.
 */
#include "expr/core/compare_kernels.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "base/error.h"

#define EQUAL(a, b) ((a) == (b))
#define LESS(a, b) ((a) < (b))

#define NAME compare_bool
#define TYPE uint8_t
#include "expr/core/compare_template.h"

#define NAME compare_any_int32
#define TYPE int32_t
#include "expr/core/compare_template.h"

#define NAME compare_any_int64
#define TYPE int64_t
#include "expr/core/compare_template.h"

#define NAME compare_int128
#define TYPE Int128
#include "expr/core/compare_template.h"

#ifdef __AVX2__
static ALWAYS_INLINE __m256i
test_register(Relation relation, bool wide, const __m256i *values, __m256i bound)
{
	__m256i a = _mm256_loadu_si256(values);
	__m256i greater = relation == RELATION_LESS ? bound : a;
	__m256i lesser = relation == RELATION_LESS ? a : bound;

	if (relation == RELATION_EQUAL)
		return wide ? _mm256_cmpeq_epi64(a, bound) : _mm256_cmpeq_epi32(a, bound);
	return wide ? _mm256_cmpgt_epi64(greater, lesser) : _mm256_cmpgt_epi32(greater, lesser);
}

/* Four registers' outcomes, packed within each half to a byte for every 32 bits. */
static ALWAYS_INLINE __m256i
test_four(Relation relation, bool wide, const __m256i *values, __m256i bound)
{
	return _mm256_packs_epi16(_mm256_packs_epi32(test_register(relation, wide, values, bound),
												 test_register(relation, wide, values + 1, bound)),
							  _mm256_packs_epi32(test_register(relation, wide, values + 2, bound),
												 test_register(relation, wide, values + 3, bound)));
}

/* Puts the rows back in order once, where the compiler would after each packing. */
static ALWAYS_INLINE uint32_t
test_blocks(Relation relation, bool negated, bool wide, const __m256i *values, __m256i bound,
			uint32_t count, uint8_t *out)
{
	const __m256i pairs = _mm256_broadcastsi128_si256(
		_mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15));
	size_t row = 0;

	for (; row + 32 <= count; row += 32, values += wide ? 8 : 4)
	{
		__m256i outcomes = test_four(relation, wide, values, bound);

		if (wide)
			outcomes = _mm256_shuffle_epi8(
				_mm256_permute4x64_epi64(
					_mm256_packs_epi16(outcomes, test_four(relation, wide, values + 4, bound)),
					0xd8),
				pairs);
		else
			outcomes =
				_mm256_permutevar8x32_epi32(outcomes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
		_mm256_storeu_si256((__m256i *) (out + row),
							_mm256_xor_si256(_mm256_abs_epi8(outcomes), _mm256_set1_epi8(negated)));
	}
	return row;
}
#endif

/* Tests the first rows, perhaps none, against a constant, and returns how many. */
static ALWAYS_INLINE uint32_t
test_integers(Test test, bool wide, const void *values, const void *constant, uint32_t count,
			  uint8_t *out)
{
#ifdef __AVX2__
	__m256i bound = wide ? _mm256_set1_epi64x(*(const int64_t *) constant)
						 : _mm256_set1_epi32(*(const int32_t *) constant);

	if (test.relation == RELATION_EQUAL)
		return test_blocks(RELATION_EQUAL, test.negated, wide, values, bound, count, out);
	if (test.relation == RELATION_LESS)
		return test_blocks(RELATION_LESS, test.negated, wide, values, bound, count, out);
	return test_blocks(RELATION_GREATER, test.negated, wide, values, bound, count, out);
#else
	return 0;
#endif
}

static void
compare_int32(Test test, const void *a, const void *b, bool b_constant, uint32_t count,
			  uint8_t *out)
{
	uint32_t done = b_constant ? test_integers(test, false, a, b, count, out) : 0;

	compare_any_int32(test, (const int32_t *) a + done, b, b_constant, count - done, out + done);
}

static void
compare_int64(Test test, const void *a, const void *b, bool b_constant, uint32_t count,
			  uint8_t *out)
{
	uint32_t done = b_constant ? test_integers(test, true, a, b, count, out) : 0;

	compare_any_int64(test, (const int64_t *) a + done, b, b_constant, count - done, out + done);
}

/* NaN equals itself, and is above every number. */
#undef EQUAL
#undef LESS
#define IS_NAN(x) __builtin_isunordered(x, x)
#define EQUAL(a, b) (((a) == (b)) | (IS_NAN(a) & IS_NAN(b)))
#define LESS(a, b) (!IS_NAN(a) & !((a) >= (b)))

#define NAME compare_float32
#define TYPE float
#include "expr/core/compare_template.h"

#define NAME compare_float64
#define TYPE double
#include "expr/core/compare_template.h"

#undef EQUAL
#undef LESS
#define EQUAL(a, b) string_equal(&(a), &(b))
#define LESS(a, b) (string_compare(&(a), &(b)) < 0)

#define NAME compare_any_strings
#define TYPE StringView
#include "expr/core/compare_template.h"

static void
compare_strings(Test test, const void *a_values, const void *b_values, bool b_constant,
				uint32_t count, uint8_t *restrict out)
{
	const StringView *a = a_values;
	const StringView b = *(const StringView *) b_values;

	if (test.relation != RELATION_EQUAL || !b_constant || b.length > STRING_INLINE)
	{
		compare_any_strings(test, a_values, b_values, b_constant, count, out);
		return;
	}
	for (size_t i = 0; i < count; i++)
		out[i] =
			(((a[i].words[0] ^ b.words[0]) | (a[i].words[1] ^ b.words[1])) == 0) ^ test.negated;
}

const CompareKernels KERNELS_DEFINE(compare_kernels) = {.compare = {
															[LAYOUT_BOOL] = compare_bool,
															[LAYOUT_INT32] = compare_int32,
															[LAYOUT_INT64] = compare_int64,
															[LAYOUT_INT128] = compare_int128,
															[LAYOUT_FLOAT32] = compare_float32,
															[LAYOUT_FLOAT64] = compare_float64,
															[LAYOUT_STRING] = compare_strings,
														}};
