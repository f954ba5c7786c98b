/*
 * split_kernels.c
 *		Finds the delimiters and line ends that are outside quotes.
 *
 * As in COPY, each quote switches quoting on or off, wherever it stands.  So
 * a byte is quoted if an odd number of quotes precede it, which a running XOR
 * tells for 64 bytes at once.  The baseline goes byte by byte.
 */
#include "format/csv/split_kernels.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

static void
split_bytes(const char *text, uint32_t from, uint32_t to, CsvSyntax syntax, SplitState *shared)
{
	SplitState state = *shared;

	for (uint32_t at = from; at < to; at++)
	{
		char byte = text[at];
		bool is_quote = byte == syntax.quote && byte != '\0';
		bool is_edge = !state.is_quoted && (byte == syntax.delimiter || byte == syntax.newline);

		if (state.is_escaped)
			state.is_escaped = false;
		else if (is_quote)
		{
			state.has_quote = true;
			state.has_stray_quote |= !state.is_quoted && !state.may_open;
			state.is_quoted = !state.is_quoted;
		}
		else if (is_edge)
		{
			if (byte == syntax.newline)
				state.ends[state.end_count++] = state.edge_count;
			state.edges[state.edge_count++] = at;
		}
		else
			state.is_escaped = state.is_quoted && byte == syntax.escape;
		state.may_open = is_edge || is_quote;
	}
	*shared = state;
}

#ifdef __AVX2__
static inline uint64_t
find_byte(const char *text, char byte)
{
#ifdef __AVX512BW__
	return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(text), _mm512_set1_epi8(byte));
#else
	__m256i wanted = _mm256_set1_epi8(byte);
	uint32_t low =
		_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *) text), wanted));
	uint32_t high = _mm256_movemask_epi8(
		_mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *) text + 1), wanted));

	return low | (uint64_t) high << 32;
#endif
}

static inline uint64_t
running_xor(uint64_t bits)
{
	for (int shift = 1; shift < 64; shift *= 2)
		bits ^= bits << shift;
	return bits;
}

/* Writes more than it needs to, since a branch on their number would often be mispredicted. */
static inline void
write_offsets(uint64_t bits, uint32_t base, uint32_t *out)
{
	do
	{
#pragma GCC unroll 12
		for (int i = 0; i < 12; i++)
		{
			uint32_t offset = base + (uint32_t) _tzcnt_u64(bits);

			/* Else the compiler gathers these into a vector, which is slower. */
			((volatile uint32_t *) out)[i] = offset;
			bits = _blsr_u64(bits);
		}
		out += 12;
	} while (bits);
}

static void
split_words(const char *text, uint32_t from, uint32_t to, CsvSyntax syntax, SplitState *state)
{
	uint32_t *edges = state->edges;
	uint32_t *end = state->ends + state->end_count;
	uint32_t count = state->edge_count;
	uint64_t quoting = syntax.quote ? UINT64_MAX : 0;
	uint64_t carry = state->is_quoted ? UINT64_MAX : 0;
	uint64_t may_open = state->may_open;

	for (uint32_t at = from; at < to; at += 64)
	{
		uint64_t quotes = find_byte(text + at, syntax.quote) & quoting;
		uint64_t lines = find_byte(text + at, syntax.newline);
		uint64_t found = find_byte(text + at, syntax.delimiter) | lines;

		if (quotes | carry)
		{
			uint64_t quoted = running_xor(quotes) ^ carry;

			found &= ~quoted;
			state->has_quote |= quotes != 0;
			state->has_stray_quote |= (quotes & quoted & ~((found | quotes) << 1 | may_open)) != 0;
			carry = (uint64_t) ((int64_t) quoted >> 63);
		}
		may_open = (found | quotes) >> 63;
		for (lines &= found; lines; lines = _blsr_u64(lines))
			*end++ = count + __builtin_popcountll(found & _blsmsk_u64(lines)) - 1;
		write_offsets(found, at, edges + count);
		count += __builtin_popcountll(found);
	}
	state->edge_count = count;
	state->end_count = end - state->ends;
	state->is_quoted = carry;
	state->may_open = may_open;
}
#endif

static void
split(const char *text, uint32_t from, uint32_t to, CsvSyntax syntax, SplitState *state)
{
#ifdef __AVX2__
	if (syntax.escape == syntax.quote)
	{
		split_words(text, from, to - (to - from) % 64, syntax, state);
		from = to - (to - from) % 64;
	}
#endif
	split_bytes(text, from, to, syntax, state);
}

static bool
count_is_odd(const char *text, size_t size, char byte)
{
	uint8_t count = 0;

	for (size_t i = 0; i < size; i++)
		count += text[i] == byte;
	return count & 1;
}

const SplitKernels KERNELS_DEFINE(split_kernels) = {.split = split, .count_is_odd = count_is_odd};
