/*
 * mask_kernels.c
 *		Loops over masks: one byte per row, 0 or 1.
 */
#include "expr/mask_kernels.h"

#include "base/error.h"

_Static_assert(BATCH_ROWS <= UINT16_MAX, "rows are counted in 16 bits");

static uint32_t
keep(uint8_t *restrict mask, const uint8_t *test, bool wanted, const uint8_t *nulls,
	 bool keep_nulls, uint32_t count)
{
	uint8_t flip = !wanted;
	uint16_t left = 0;

	if (!nulls)
		for (size_t i = 0; i < count; i++)
			left += mask[i] &= test[i] ^ flip;
	else if (keep_nulls)
		for (size_t i = 0; i < count; i++)
			left += mask[i] &= (test[i] ^ flip) | nulls[i];
	else
		for (size_t i = 0; i < count; i++)
			left += mask[i] &= (test[i] ^ flip) & ~nulls[i];
	return left;
}

static void
either(const uint8_t *a, const uint8_t *b, uint32_t count, uint8_t *out)
{
	for (size_t i = 0; i < count; i++)
		out[i] = a[i] | b[i];
}

static void
invert(const uint8_t *mask, uint32_t count, uint8_t *out)
{
	for (size_t i = 0; i < count; i++)
		out[i] = ~mask[i] & 1;
}

/* A value is so many words. */
#define BLEND(Word, words, step)                                                                   \
	for (size_t i = 0; i < count; i++)                                                             \
		for (size_t j = 0; j < (words); j++)                                                       \
		{                                                                                          \
			Word chosen = -(Word) mask[i];                                                         \
			Word *target = (Word *) out + i * (words) + j;                                         \
                                                                                                   \
			*target = (*target & ~chosen) |                                                        \
					  (((const Word *) values)[i * (step) * (words) + j] & chosen);                \
		}

static ALWAYS_INLINE void
blend_by_step(const uint8_t *mask, const void *values, size_t step, size_t width, uint32_t count,
			  void *restrict out)
{
	if (width == 1)
		BLEND(uint8_t, 1, step)
	else if (width == 4)
		BLEND(uint32_t, 1, step)
	else if (width == 8)
		BLEND(uint64_t, 1, step)
	else
		BLEND(uint64_t, 2, step)
}

static void
blend(const uint8_t *mask, const void *values, bool constant, size_t width, uint32_t count,
	  void *restrict out)
{
	if (constant)
		blend_by_step(mask, values, 0, width, count, out);
	else
		blend_by_step(mask, values, 1, width, count, out);
}

static ALWAYS_INLINE void
scatter_by_width(const char *values, size_t width, const uint32_t *picks, uint32_t count,
				 char *restrict out)
{
	for (size_t i = 0; i < count; i++)
		memcpy(out + picks[i] * width, values + i * width, width);
}

static void
scatter(const void *values, size_t width, const uint32_t *picks, uint32_t count, void *out)
{
	if (width == 1)
		scatter_by_width(values, 1, picks, count, out);
	else if (width == 4)
		scatter_by_width(values, 4, picks, count, out);
	else if (width == 8)
		scatter_by_width(values, 8, picks, count, out);
	else
		scatter_by_width(values, 16, picks, count, out);
}

const MaskKernels KERNELS_DEFINE(mask_kernels) = {
	.keep = keep, .either = either, .invert = invert, .blend = blend, .scatter = scatter};
