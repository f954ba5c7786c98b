/*
 * compare_kernels.c
 *		Compares columns of one layout, giving a mask.
 */
#include "expr/core/compare_kernels.h"

#define EQUAL(a, b) ((a) == (b))
#define LESS(a, b) ((a) < (b))

#define NAME compare_bool
#define TYPE uint8_t
#include "expr/core/compare_template.h"

#define NAME compare_int32
#define TYPE int32_t
#include "expr/core/compare_template.h"

#define NAME compare_int64
#define TYPE int64_t
#include "expr/core/compare_template.h"

#define NAME compare_int128
#define TYPE Int128
#include "expr/core/compare_template.h"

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
