/*
 * pack_kernels.c
 *		Integers of 4 or 8 bytes, kept as their distances from a base in 1, 2 or 4.
 */
#include "format/cache/pack_kernels.h"

#include "base/error.h"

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

static ALWAYS_INLINE void
unpack_widths(size_t width, size_t packed_width, uint64_t base, const void *restrict packed,
			  const uint32_t *restrict picks, size_t count, void *restrict out)
{
	if (!picks)
	{
		for (size_t i = 0; i < count; i++)
			store(out, width, i, base + load_distance(packed, packed_width, i));
		return;
	}
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		store(out, width, i, base + load_distance(packed, packed_width, picks[i]));
}

static void
unpack(const void *packed, const uint32_t *picks, uint32_t count, Packing packing, void *out)
{
	WITH_CONSTANT_WIDTHS(unpack_widths, packing, packed, picks, count, out);
}

const PackKernels KERNELS_DEFINE(pack_kernels) = {.range = range, .pack = pack, .unpack = unpack};
