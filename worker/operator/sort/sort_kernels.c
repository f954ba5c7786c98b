/*
 * sort_kernels.c
 *		Compiled once per instruction set.
 */
#include "operator/sort/sort_kernels.h"

#include "base/error.h"

#define FLOAT64_INFINITY_BITS INT64_C(0x7ff0000000000000)

/* Zeros of both signs are equal, and all NaNs are equal and greatest. */
static ALWAYS_INLINE int64_t
float_code(double value)
{
	int64_t bits;
	int64_t magnitude;

	memcpy(&bits, &value, sizeof bits);
	magnitude = bits & INT64_MAX;
	if (magnitude > FLOAT64_INFINITY_BITS)
		return FLOAT64_INFINITY_BITS + 1;
	return bits < 0 ? -magnitude : magnitude;
}

static ALWAYS_INLINE int64_t
wide_code(Int128 value, int part)
{
	return part == 0 ? (int64_t) (value >> 64) : (int64_t) value ^ INT64_MIN;
}

#define ENCODE_EACH(type, code)                                                                    \
	for (size_t i = 0; i < count; i++)                                                             \
	{                                                                                              \
		const type value = ((const type *) values)[i];                                             \
                                                                                                   \
		codes[i] = (code);                                                                         \
	}

static void
encode(const Vector *vector, int part, uint32_t count, int64_t *restrict codes)
{
	const void *values = vector->values;

	switch (vector->layout)
	{
		case LAYOUT_BOOL:
			ENCODE_EACH(uint8_t, value);
			break;
		case LAYOUT_INT32:
			ENCODE_EACH(int32_t, value);
			break;
		case LAYOUT_INT64:
			ENCODE_EACH(int64_t, value);
			break;
		case LAYOUT_INT128:
			ENCODE_EACH(Int128, wide_code(value, part));
			break;
		case LAYOUT_FLOAT32:
			ENCODE_EACH(float, float_code(value));
			break;
		case LAYOUT_FLOAT64:
			ENCODE_EACH(double, float_code(value));
			break;
		default:
			ENCODE_EACH(IntervalValue, wide_code(interval_span(&value), part));
			break;
	}
}

static void
range(const int64_t *codes, const uint8_t *nulls, uint32_t count, int64_t *least, int64_t *greatest)
{
	int64_t low = *least;
	int64_t high = *greatest;

	for (size_t i = 0; i < count; i++)
	{
		int64_t hidden = nulls ? -(int64_t) nulls[i] : 0;
		int64_t for_low = (codes[i] & ~hidden) | (INT64_MAX & hidden);
		int64_t for_high = (codes[i] & ~hidden) | (INT64_MIN & hidden);

		low = MIN(low, for_low);
		high = MAX(high, for_high);
	}
	*least = low;
	*greatest = high;
}

static void
pack(const int64_t *codes, const uint8_t *nulls, uint32_t count, int64_t base, bool descending,
	 int bits, bool first, uint64_t *restrict words)
{
	for (size_t i = 0; i < count; i++)
	{
		uint64_t distance = descending ? (uint64_t) base - codes[i] : (uint64_t) codes[i] - base;

		if (nulls)
			distance &= (uint64_t) nulls[i] - 1;
		words[i] = first ? distance : words[i] << bits | distance;
	}
}

#define COMPARE_EACH(type, code_type, code)                                                        \
	do                                                                                             \
	{                                                                                              \
		const code_type limit = code(*(const type *) bound);                                       \
                                                                                                   \
		for (size_t i = 0; i < count; i++)                                                         \
		{                                                                                          \
			code_type value = code(((const type *) values)[i]);                                    \
                                                                                                   \
			standings[i] = (descending ? value > limit : value < limit) | (value == limit) << 1;   \
		}                                                                                          \
	} while (0)

static bool
compare(const Vector *vector, uint32_t count, const void *bound, bool descending,
		uint8_t *restrict standings)
{
	const void *values = vector->values;

	switch (vector->layout)
	{
		case LAYOUT_INT32:
			COMPARE_EACH(int32_t, int32_t, +);
			return true;
		case LAYOUT_INT64:
			COMPARE_EACH(int64_t, int64_t, +);
			return true;
		case LAYOUT_INT128:
			COMPARE_EACH(Int128, Int128, +);
			return true;
		case LAYOUT_FLOAT32:
			COMPARE_EACH(float, int64_t, float_code);
			return true;
		case LAYOUT_FLOAT64:
			COMPARE_EACH(double, int64_t, float_code);
			return true;
		default:
			return false;
	}
}

static void
overwrite(uint8_t *restrict bytes, const uint8_t *mask, uint32_t count, uint8_t value)
{
	for (size_t i = 0; i < count; i++)
		bytes[i] = mask[i] ? value : bytes[i];
}

static bool
test(const uint8_t *bytes, uint32_t count, uint8_t bits, uint8_t *restrict keep)
{
	uint8_t any = 0;

	for (size_t i = 0; i < count; i++)
	{
		keep[i] = (bytes[i] & bits) != 0;
		any |= keep[i];
	}
	return any;
}

const SortKernels KERNELS_DEFINE(sort_kernels) = {encode, range, pack, compare, overwrite, test};
