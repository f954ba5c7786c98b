/*
 * text_kernels.c
 *		Substring search, character counts and ASCII case, compiled per instruction set.
 *
 * A search tests a block of places at once for the needle's first, middle and
 * last bytes, and compares the rest only where all three agree.
 */
#include "expr/text/text_kernels.h"

#include "base/memory.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#if defined(__AVX512BW__)
#define BLOCK 64
#define EQUAL_BITS(at, byte) _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(at), _mm512_set1_epi8(byte))
#elif defined(__AVX2__)
#define BLOCK 32
#define EQUAL_BITS(at, byte)                                                                       \
	(uint32_t) _mm256_movemask_epi8(                                                               \
		_mm256_cmpeq_epi8(_mm256_loadu_si256((const void *) (at)), _mm256_set1_epi8(byte)))
#elif defined(__SSE2__)
#define BLOCK 16
#define EQUAL_BITS(at, byte)                                                                       \
	(uint32_t) _mm_movemask_epi8(                                                                  \
		_mm_cmpeq_epi8(_mm_loadu_si128((const void *) (at)), _mm_set1_epi8(byte)))
#else
#define BLOCK 1
#define EQUAL_BITS(at, byte) (*(at) == (byte))
#endif

/* A bit for each of BLOCK places. */
static ALWAYS_INLINE uint64_t
block_candidates(const char *at, Span needle)
{
	uint32_t last = needle.length - 1;

	return EQUAL_BITS(at, needle.bytes[0]) & EQUAL_BITS(at + last / 2, needle.bytes[last / 2]) &
		   EQUAL_BITS(at + last, needle.bytes[last]);
}

/* The same for fewer places, without reading past them. */
static ALWAYS_INLINE uint64_t
partial_candidates(const char *at, size_t places, Span needle)
{
	uint32_t last = needle.length - 1;
#ifdef __AVX512BW__
	uint64_t bits = _bzhi_u64(UINT64_MAX, places);

	bits = _mm512_mask_cmpeq_epi8_mask(bits, _mm512_maskz_loadu_epi8(bits, at),
									   _mm512_set1_epi8(needle.bytes[0]));
	return _mm512_mask_cmpeq_epi8_mask(bits, _mm512_maskz_loadu_epi8(bits, at + last),
									   _mm512_set1_epi8(needle.bytes[last]));
#else
	uint64_t bits = 0;

	for (size_t i = 0; i < places; i++)
		bits |= (uint64_t) ((at[i] == needle.bytes[0]) & (at[i + last] == needle.bytes[last])) << i;
	return bits;
#endif
}

/* Unlike memcmp, this makes no call that would spill the vector registers. */
static ALWAYS_INLINE const char *
first_match(const char *at, uint64_t candidates, Span needle)
{
	for (; candidates != 0; candidates &= candidates - 1)
	{
		const char *place = at + __builtin_ctzll(candidates);
		uint32_t same = 1;

		while (same < needle.length && place[same] == needle.bytes[same])
			same++;
		if (same == needle.length)
			return place;
	}
	return NULL;
}

static ALWAYS_INLINE const char *
find_inline(const char *start, const char *end, Span needle)
{
	ptrdiff_t places = end - start - (ptrdiff_t) needle.length + 1;
	ptrdiff_t done = 0;

	if (places <= 0)
		return NULL;
	if (places < BLOCK)
		return first_match(start, partial_candidates(start, places, needle), needle);
	for (; done + BLOCK < places; done += BLOCK)
	{
		uint64_t candidates = block_candidates(start + done, needle);
		const char *found;

		if (UNLIKELY(candidates != 0) && (found = first_match(start + done, candidates, needle)))
			return found;
	}
	start += places - BLOCK;
	return first_match(start, block_candidates(start, needle), needle);
}

static const char *
find(const char *start, const char *end, Span needle)
{
	return find_inline(start, end, needle);
}

/* Marks those of the long strings from row on that hold the needle.  They all lie in [at, end). */
static void
search_run(const StringView *strings, uint32_t row, const char *end, Span needle, uint8_t *out)
{
	const char *at = strings[row].pointer;

	while ((at = find_inline(at, end, needle)) != NULL)
	{
		while (strings[row].length <= STRING_INLINE ||
			   strings[row].pointer + strings[row].length < at + needle.length)
			row++;
		if (at >= strings[row].pointer)
		{
			out[row] = 1;
			at = strings[row].pointer + strings[row].length;
		}
		else
			at = strings[row].pointer;
	}
}

/*
 * The strings of a page lie in order, with only lengths or short strings
 * between them.  Searching such a run as one string needs no branch per row.
 */
static void
contain(const StringView *strings, uint32_t count, Span needle, uint8_t *out)
{
	uint32_t first = 0;
	const char *end = NULL;

	memset(out, 0, count);
	for (uint32_t row = 0; row < count; row++)
	{
		const StringView *string = &strings[row];

		if (string->length <= STRING_INLINE)
		{
			out[row] = find_inline(string->inline_bytes, string->inline_bytes + string->length,
								   needle) != NULL;
			continue;
		}
		if ((uintptr_t) string->pointer - (uintptr_t) end > MEMORY_SLACK)
		{
			if (end)
				search_run(strings, first, end, needle, out);
			first = row;
		}
		end = string->pointer + string->length;
	}
	if (end)
		search_run(strings, first, end, needle, out);
}

static ALWAYS_INLINE uint32_t
characters_in(Span text)
{
#ifdef __AVX512BW__
	uint32_t count = text.length;
	uint32_t done = 0;

	/* As signed bytes, continuation bytes are those below -64. */
	do
	{
		uint64_t wanted = _bzhi_u64(UINT64_MAX, MIN(text.length - done, BLOCK));

		count -= __builtin_popcountll(_mm512_cmplt_epi8_mask(
			_mm512_maskz_loadu_epi8(wanted, text.bytes + done), _mm512_set1_epi8(-64)));
		done += BLOCK;
	} while (done < text.length);
	return count;
#else
	return utf8_count(text);
#endif
}

static void
count_characters(const StringView *strings, uint32_t count, int32_t *out)
{
	for (uint32_t row = 0; row < count; row++)
		out[row] = (int32_t) characters_in(span_of(&strings[row]));
}

static bool
flip_case(Span text, char first, char *restrict out)
{
#ifdef __AVX512BW__
	uint64_t high = 0;

	for (uint32_t done = 0; done < text.length; done += BLOCK)
	{
		uint64_t wanted = _bzhi_u64(UINT64_MAX, MIN(text.length - done, BLOCK));
		__m512i bytes = _mm512_maskz_loadu_epi8(wanted, text.bytes + done);
		uint64_t letters = _mm512_cmplt_epu8_mask(_mm512_sub_epi8(bytes, _mm512_set1_epi8(first)),
												  _mm512_set1_epi8(26));

		high |= _mm512_movepi8_mask(bytes);
		_mm512_mask_storeu_epi8(out + done, wanted, bytes ^ _mm512_maskz_set1_epi8(letters, 0x20));
	}
	return high == 0;
#else
	uint8_t seen = 0;

	for (size_t i = 0; i < text.length; i++)
	{
		uint8_t byte = (uint8_t) text.bytes[i];

		seen |= byte;
		out[i] = (char) (byte ^ ((uint8_t) (byte - first) < 26 ? 0x20 : 0));
	}
	return seen < 0x80;
#endif
}

const TextKernels KERNELS_DEFINE(text_kernels) = {
	.find = find,
	.contain = contain,
	.count_characters = count_characters,
	.flip_case = flip_case,
};
