/*
 * arithmetic_kernels.c
 *		Arithmetic over columns, with no branch for errors or NULLs.
 */
#include "expr/number/arithmetic_kernels.h"

#include <math.h>

#ifdef __AVX2__
#include <immintrin.h>
#endif

/* step sets r from x and y, and may set doubt, which is as wide as they are so that it vectorises. */
#define KERNEL(name, In, Out, Doubt, step)                                                         \
	static bool name(const Vector *left, const Vector *right, uint32_t count, void *restrict out)  \
	{                                                                                              \
		const In *a = left->values;                                                                \
		const In *b = right->values;                                                               \
		const In a_first = a[0];                                                                   \
		const In b_first = b[0];                                                                   \
		Doubt doubt = 0;                                                                           \
                                                                                                   \
		if (right->form == VECTOR_CONSTANT)                                                        \
			LOOP(In, Out, a[i], b_first, step)                                                     \
		else if (left->form == VECTOR_CONSTANT)                                                    \
			LOOP(In, Out, a_first, b[i], step)                                                     \
		else                                                                                       \
			LOOP(In, Out, a[i], b[i], step)                                                        \
		return doubt != 0;                                                                         \
	}

#define LOOP(In, Out, x_value, y_value, step)                                                      \
	for (size_t i = 0; i < count; i++)                                                             \
	{                                                                                              \
		const In x = (x_value);                                                                    \
		const In y = (y_value);                                                                    \
		Out r;                                                                                     \
                                                                                                   \
		step;                                                                                      \
		((Out *) out)[i] = r;                                                                      \
	}

/* On unsigned words, whose top bit tells of a signed overflow. */
#define ADD_CHECKED (r = x + y, doubt |= ((x ^ r) & (y ^ r)) >> (sizeof r * 8 - 1))
#define SUBTRACT_CHECKED (r = x - y, doubt |= ((x ^ y) & (x ^ r)) >> (sizeof r * 8 - 1))

KERNEL(add_int32, uint32_t, uint32_t, uint32_t, ADD_CHECKED)
KERNEL(add_int64, uint64_t, uint64_t, uint64_t, ADD_CHECKED)
KERNEL(subtract_int32, uint32_t, uint32_t, uint32_t, SUBTRACT_CHECKED)
KERNEL(subtract_int64, uint64_t, uint64_t, uint64_t, SUBTRACT_CHECKED)

/* A float's error is far smaller than the margin left here. */
KERNEL(multiply_int32, int32_t, uint32_t, uint32_t,
	   (r = (uint32_t) x * (uint32_t) y, doubt |= fabsf((float) x * (float) y) > 2.147e9F))
KERNEL(multiply_int64, int64_t, int64_t, uint32_t, doubt |= __builtin_mul_overflow(x, y, &r))

/* Doubles divide 32-bit integers exactly, and several at once. */
#define UNDIVIDABLE(least) ((y == 0) | ((y == -1) & (x == (least))))
#define QUOTIENT_INT32 ((int32_t) ((double) x / (y + (UNDIVIDABLE(INT32_MIN) ? 1 - y : 0))))

KERNEL(divide_int32, int32_t, int32_t, uint32_t,
	   (r = QUOTIENT_INT32, doubt |= UNDIVIDABLE(INT32_MIN)))
KERNEL(modulo_int32, int32_t, uint32_t, uint32_t,
	   (r = (uint32_t) x - (uint32_t) QUOTIENT_INT32 * (uint32_t) y, doubt |= y == 0))
KERNEL(divide_int64, int64_t, int64_t, uint32_t,
	   (r = UNDIVIDABLE(INT64_MIN) ? 0 : x / y, doubt |= UNDIVIDABLE(INT64_MIN)))
KERNEL(modulo_int64, int64_t, int64_t, uint32_t,
	   (r = UNDIVIDABLE(INT64_MIN) ? 0 : x % y, doubt |= y == 0))

/* r - r is 0 unless r is infinite or NaN. */
#define FLOAT_KERNELS(Float, Doubt, add, subtract, multiply, divide)                               \
	KERNEL(add, Float, Float, Doubt, (r = x + y, doubt |= r - r != 0))                             \
	KERNEL(subtract, Float, Float, Doubt, (r = x - y, doubt |= r - r != 0))                        \
	KERNEL(multiply, Float, Float, Doubt,                                                          \
		   (r = x * y, doubt |= (r - r != 0) | ((r == 0) & (x != 0) & (y != 0))))                  \
	KERNEL(divide, Float, Float, Doubt, (r = x / y, doubt |= (r - r != 0) | ((r == 0) & (x != 0))))

FLOAT_KERNELS(float, uint32_t, add_float32, subtract_float32, multiply_float32, divide_float32)
FLOAT_KERNELS(double, uint64_t, add_float64, subtract_float64, multiply_float64, divide_float64)

KERNEL(add_scaled64, uint64_t, uint64_t, bool, r = x + y)
KERNEL(subtract_scaled64, uint64_t, uint64_t, bool, r = x - y)
KERNEL(multiply_scaled64, uint64_t, uint64_t, bool, r = x * y)
KERNEL(add_scaled128, UInt128, UInt128, bool, r = x + y)
KERNEL(subtract_scaled128, UInt128, UInt128, bool, r = x - y)
KERNEL(multiply_scaled128, UInt128, UInt128, bool, r = x * y)
KERNEL(multiply_wide, int64_t, Int128, bool, r = (Int128) x * y)

/* The compiler does not see that one instruction does this. */
static bool
multiply_narrow(const Vector *left, const Vector *right, uint32_t count, void *restrict out)
{
	Vector a = *left;
	Vector b = *right;
	size_t done = 0;

#ifdef __AVX2__
	if (a.form == VECTOR_FLAT && b.form == VECTOR_FLAT)
	{
		const __m256i *x = a.values;
		const __m256i *y = b.values;

		for (; done + 4 <= count; done += 4)
			_mm256_storeu_si256((__m256i *) ((int64_t *) out + done),
								_mm256_mul_epi32(_mm256_loadu_si256(x++), _mm256_loadu_si256(y++)));
		a.values = (void *) x;
		b.values = (void *) y;
	}
#endif
	return done < count && multiply_scaled64(&a, &b, count - done, (int64_t *) out + done);
}

#define CONVERT(name, In, Out)                                                                     \
	static void name(const void *values, uint32_t count, void *restrict out)                       \
	{                                                                                              \
		for (size_t i = 0; i < count; i++)                                                         \
			((Out *) out)[i] = (Out) ((const In *) values)[i];                                     \
	}

CONVERT(bool_to_int32, uint8_t, int32_t)
CONVERT(int32_to_bool, int32_t, bool)
CONVERT(int32_to_int64, int32_t, int64_t)
CONVERT(int32_to_float32, int32_t, float)
CONVERT(int32_to_float64, int32_t, double)
CONVERT(int64_to_int128, int64_t, Int128)
CONVERT(int64_to_float32, int64_t, float)
CONVERT(int64_to_float64, int64_t, double)
CONVERT(int128_to_int64, Int128, int64_t)
CONVERT(float32_to_float64, float, double)

const ArithmeticKernels KERNELS_DEFINE(arithmetic_kernels) = {
	.checked =
		{
			[LAYOUT_INT32] = {add_int32, subtract_int32, multiply_int32, divide_int32,
							  modulo_int32},
			[LAYOUT_INT64] = {add_int64, subtract_int64, multiply_int64, divide_int64,
							  modulo_int64},
			[LAYOUT_FLOAT32] = {add_float32, subtract_float32, multiply_float32, divide_float32},
			[LAYOUT_FLOAT64] = {add_float64, subtract_float64, multiply_float64, divide_float64},
		},
	.wrapping =
		{
			[LAYOUT_INT64] = {add_scaled64, subtract_scaled64, multiply_scaled64},
			[LAYOUT_INT128] = {add_scaled128, subtract_scaled128, multiply_scaled128},
		},
	.multiply_narrow = multiply_narrow,
	.multiply_wide = multiply_wide,
	.convert =
		{
			[LAYOUT_BOOL][LAYOUT_INT32] = bool_to_int32,
			[LAYOUT_INT32][LAYOUT_BOOL] = int32_to_bool,
			[LAYOUT_INT32][LAYOUT_INT64] = int32_to_int64,
			[LAYOUT_INT32][LAYOUT_FLOAT32] = int32_to_float32,
			[LAYOUT_INT32][LAYOUT_FLOAT64] = int32_to_float64,
			[LAYOUT_INT64][LAYOUT_INT128] = int64_to_int128,
			[LAYOUT_INT64][LAYOUT_FLOAT32] = int64_to_float32,
			[LAYOUT_INT64][LAYOUT_FLOAT64] = int64_to_float64,
			[LAYOUT_INT128][LAYOUT_INT64] = int128_to_int64,
			[LAYOUT_FLOAT32][LAYOUT_FLOAT64] = float32_to_float64,
		},
};
