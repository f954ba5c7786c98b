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

#if defined(__AVX2__)
#define BLOCK 32
#define HIGH_BITS(block) (uint32_t) _mm256_movemask_epi8((__m256i) (block))
#elif defined(__SSE2__)
#define BLOCK 16
#define HIGH_BITS(block) (uint32_t) _mm_movemask_epi8((__m128i) (block))
#else
#define BLOCK 1
#define HIGH_BITS(block) (uint32_t)((block)[0] < 0)
#endif

typedef signed char Block __attribute__((vector_size(BLOCK), aligned(1)));
typedef uint8_t SmallBlock __attribute__((vector_size(16), aligned(1)));

#define BLOCK_AT(at) (*(const Block *) (at))

/* A bit for each of BLOCK places. */
static ALWAYS_INLINE uint64_t
block_candidates(const char *at, Span needle)
{
	uint32_t last = needle.length - 1;

	return HIGH_BITS((BLOCK_AT(at) == (signed char) needle.bytes[0]) &
					 (BLOCK_AT(at + last / 2) == (signed char) needle.bytes[last / 2]) &
					 (BLOCK_AT(at + last) == (signed char) needle.bytes[last]));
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

/* For too few places to fill a block. */
static const char *
find_among_few(const char *start, const char *end_of_places, Span needle)
{
	for (; (start = memchr(start, needle.bytes[0], end_of_places - start)) != NULL; start++)
		if (first_match(start, 1, needle))
			return start;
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
		return find_among_few(start, start + places, needle);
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

/* Those from offset on, in one block, which moves back so as to stay within the text. */
static ALWAYS_INLINE uint32_t
continuations_from(Span text, uint32_t offset)
{
	uint32_t start = MIN(offset, text.length - BLOCK);

	/* As signed bytes, continuation bytes are those below -64. */
	return __builtin_popcountll((uint64_t) HIGH_BITS(BLOCK_AT(text.bytes + start) < -64) >>
								MIN(offset - start, BLOCK));
}

/* Three blocks a round spare most strings a branch that depends on their length. */
static ALWAYS_INLINE uint32_t
characters_in(Span text)
{
	uint32_t count = text.length;

	if (text.length < BLOCK)
		return utf8_count(text);
	for (uint32_t done = 0; done < text.length; done += 3 * BLOCK)
		count -= continuations_from(text, done) + continuations_from(text, done + BLOCK) +
				 continuations_from(text, done + 2 * BLOCK);
	return count;
}

static void
count_characters(const StringView *strings, uint32_t count, int32_t *out)
{
	for (uint32_t row = 0; row < count; row++)
		out[row] = (int32_t) characters_in(span_of(&strings[row]));
}

static ALWAYS_INLINE SmallBlock
flip_block(const char *bytes, char first, char *out)
{
	SmallBlock block = *(const SmallBlock *) bytes;

	*(SmallBlock *) out = block ^ ((SmallBlock) (block - (uint8_t) first < 26) & 0x20);
	return block;
}

static bool
flip_case(Span text, char first, char *restrict out)
{
	SmallBlock seen = {0};
	uint64_t halves[2];

	if (text.length < sizeof seen)
	{
		for (size_t i = 0; i < text.length; i++)
			out[i] = (char) (text.bytes[i] ^ ((uint8_t) (text.bytes[i] - first) < 26 ? 0x20 : 0));
		return utf8_is_ascii(text);
	}
	for (size_t done = 0; done < text.length; done += sizeof seen)
	{
		size_t at = MIN(done, text.length - sizeof seen);

		seen |= flip_block(text.bytes + at, first, out + at);
	}
	memcpy(halves, &seen, sizeof halves);
	return ((halves[0] | halves[1]) & UTF8_HIGH_BITS) == 0;
}

const TextKernels KERNELS_DEFINE(text_kernels) = {
	.find = find,
	.contain = contain,
	.count_characters = count_characters,
	.flip_case = flip_case,
};
