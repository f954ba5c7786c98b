/*
 * mask_kernels.c
 *		Loops over masks: one byte per row, 0 or 1.
 */
#include "expr/mask_kernels.h"

#include "base/error.h"

/* Masks are worked on eight rows to a word, wherever they start. */
typedef uint64_t Octet __attribute__((aligned(1)));

#define EVERY_BYTE UINT64_C(0x0101010101010101)

/* So many words can be added up before a byte overflows. */
#define SUMMED_OCTETS 252

static inline uint32_t
add_bytes(uint64_t word)
{
	uint64_t even = UINT64_C(0x00ff00ff00ff00ff);

	return ((word & even) + (word >> 8 & even)) * UINT64_C(0x0001000100010001) >> 48;
}

static ALWAYS_INLINE uint32_t
keep_rows(uint8_t *restrict mask, const uint8_t *test, uint64_t flip, const uint8_t *nulls,
		  uint64_t if_null, uint32_t count)
{
	size_t octets = count / 8;
	uint32_t left = 0;

	for (size_t first = 0; first < octets; first += SUMMED_OCTETS)
	{
		size_t end = MIN(octets, first + SUMMED_OCTETS);
		uint64_t sums = 0;

		for (size_t i = first; i < end; i++)
		{
			uint64_t null = nulls ? ((const Octet *) nulls)[i] : 0;

			sums += ((Octet *) mask)[i] &=
				((((const Octet *) test)[i] ^ flip) & ~null) | (null & if_null);
		}
		left += add_bytes(sums);
	}
	for (size_t i = octets * 8; i < count; i++)
		left += mask[i] &= nulls && nulls[i] ? if_null : test[i] ^ flip;
	return left;
}

static uint32_t
keep(uint8_t *mask, const uint8_t *test, bool wanted, const uint8_t *nulls, bool keep_nulls,
	 uint32_t count)
{
	uint64_t flip = wanted ? 0 : EVERY_BYTE;

	if (!nulls)
		return keep_rows(mask, test, flip, NULL, 0, count);
	return keep_rows(mask, test, flip, nulls, keep_nulls ? EVERY_BYTE : 0, count);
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
