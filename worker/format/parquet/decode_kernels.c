/*
 * decode_kernels.c
 *		The loops that turn a page's bytes into values, once per instruction set.
 */
#include "format/parquet/decode_kernels.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "vector/vector.h"

/* Bit-packed numbers come in groups of eight, which start on a byte. */
#define GROUP 8

#define PREFETCH_DISTANCE 2048

static ALWAYS_INLINE uint32_t
packed_number(const uint8_t *packed, uint64_t index, uint32_t width)
{
	uint64_t bit = index * width;

	return (load_uint64(packed + bit / 8) >> bit % 8) & ((UINT64_C(1) << width) - 1);
}

#ifdef __AVX2__

/* A number this wide still lies within four bytes, wherever it starts. */
#define MOST_VECTOR_WIDTH 25

/* Moves four bytes around each of a group's numbers into its lane, and cuts the number out. */
typedef struct Unpacker
{
	__m256i shuffle;
	__m256i shift;
	__m256i mask;
	uint32_t upper_half; /* the byte from which the last four numbers are loaded */
} Unpacker;

static ALWAYS_INLINE Unpacker
unpacker_create(uint32_t width)
{
	int upper_half = width <= 16 ? 0 : (int) width / 2;
	__m256i bits = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
									  _mm256_set1_epi32((int) width));
	__m256i bytes =
		_mm256_sub_epi32(_mm256_srli_epi32(bits, 3),
						 _mm256_set_m128i(_mm_set1_epi32(upper_half), _mm_set1_epi32(0)));

	return (Unpacker){
		.shuffle = _mm256_add_epi32(_mm256_mullo_epi32(bytes, _mm256_set1_epi32(0x01010101)),
									_mm256_set1_epi32(0x03020100)),
		.shift = _mm256_and_si256(bits, _mm256_set1_epi32(7)),
		.mask = _mm256_set1_epi32((int) ((UINT64_C(1) << width) - 1)),
		.upper_half = upper_half,
	};
}

static ALWAYS_INLINE void
unpack_group(const Unpacker *unpacker, __m256i bytes, uint32_t *out)
{
	__m256i words = _mm256_shuffle_epi8(bytes, unpacker->shuffle);

	_mm256_storeu_si256((__m256i *) out, _mm256_and_si256(_mm256_srlv_epi32(words, unpacker->shift),
														  unpacker->mask));
}

static ALWAYS_INLINE __m256i
load_twice(const uint8_t *bytes)
{
	return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *) bytes));
}

static ALWAYS_INLINE void
unpack_groups(const Unpacker *unpacker, const uint8_t *packed, size_t width, uint32_t count,
			  uint32_t *out)
{
	if (width <= 16)
	{
		/* Four groups a turn make short runs take the same way through the loop. */
		for (size_t i = 0; i < count; i += 4 * GROUP, packed += 4 * width)
			for (size_t group = 0; group < 4; group++)
				unpack_group(unpacker, load_twice(packed + group * width), out + i + group * GROUP);
	}
	else if (width <= MOST_VECTOR_WIDTH)
	{
		for (size_t i = 0; i < count; i += GROUP, packed += width)
			unpack_group(unpacker,
						 _mm256_loadu2_m128i((const __m128i *) (packed + unpacker->upper_half),
											 (const __m128i *) packed),
						 out + i);
	}
	else
	{
		for (size_t i = 0; i < count; i++)
			out[i] = packed_number(packed, i, width);
	}
}

#else

typedef struct Unpacker
{
	char unused;
} Unpacker;

static ALWAYS_INLINE Unpacker
unpacker_create(uint32_t width)
{
	return (Unpacker){0};
}

static ALWAYS_INLINE void
unpack_groups(const Unpacker *unpacker, const uint8_t *packed, size_t width, uint32_t count,
			  uint32_t *out)
{
	for (size_t i = 0; i < count; i++)
		out[i] = packed_number(packed, i, width);
}

#endif

static ALWAYS_INLINE void
repeat(uint32_t value, uint32_t count, uint32_t *out)
{
	for (size_t i = 0; i < count; i += UNPACK_SLACK)
		for (size_t j = 0; j < UNPACK_SLACK; j++)
			out[i + j] = value;
}

static bool
unpack(Hybrid *shared, uint32_t count, uint32_t *out)
{
	Hybrid runs = *shared;
	Unpacker unpacker = unpacker_create(runs.width);

	while (count > 0)
	{
		uint32_t step;

		TRY(hybrid_fill(&runs));
		step = MIN(count, runs.length - runs.position);
		if (!runs.packed)
			repeat(runs.value, step, out);
		else if (UNLIKELY(runs.position % GROUP != 0))
		{
			step = 1;
			*out = packed_number(runs.packed, runs.position, runs.width);
		}
		else
			unpack_groups(&unpacker, runs.packed + (size_t) runs.position / GROUP * runs.width,
						  runs.width, step, out);
		runs.position += step;
		out += step;
		count -= step;
	}
	*shared = runs;
	return true;
}

static bool
unpack_picks(Hybrid *shared, const uint32_t *picks, uint32_t count, uint32_t *out)
{
	Hybrid runs = *shared;
	int64_t run_start = -(int64_t) runs.position; /* counted as picks are */

	for (uint32_t i = 0; i < count; i++)
	{
		while (picks[i] - run_start >= runs.length)
		{
			run_start += runs.length;
			runs.position = runs.length;
			TRY(hybrid_fill(&runs));
		}
		out[i] =
			runs.packed ? packed_number(runs.packed, picks[i] - run_start, runs.width) : runs.value;
	}
	if (count > 0)
		runs.position = (uint32_t) (picks[count - 1] + 1 - run_start);
	*shared = runs;
	return true;
}

static uint32_t
greatest(const uint32_t *numbers, uint32_t count)
{
	uint32_t result = 0;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		result = MAX(result, numbers[i]);
	return result;
}

static void
narrow(const uint32_t *numbers, uint32_t count, uint8_t *restrict out)
{
	for (size_t i = 0; i < count; i++)
		out[i] = (uint8_t) numbers[i];
}

static uint32_t
count_equal(const uint8_t *levels, uint32_t count, uint8_t level)
{
	uint32_t equal = 0;

	for (size_t i = 0; i < count; i++)
		equal += levels[i] == level;
	return equal;
}

static uint32_t
mark_nulls(const uint32_t *levels, uint32_t count, uint32_t defined, uint8_t *restrict nulls)
{
	uint32_t null_count = 0;

	for (size_t i = 0; i < count; i++)
	{
		nulls[i] = levels[i] < defined;
		null_count += levels[i] < defined;
	}
	return null_count;
}

static void
rank(const uint8_t *nulls, uint32_t count, uint32_t most, uint32_t *restrict ranks)
{
	uint32_t before = 0;
	size_t i = 0;

#ifdef __AVX2__
	for (; i + GROUP <= count; i += GROUP)
	{
		/* The multiplication sums each byte with all those below it. */
		const uint64_t ones = UINT64_C(0x0101010101010101);
		uint64_t sums = (load_uint64(nulls + i) ^ ones) * ones;
		__m256i within = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t) (sums << 8)));

		_mm256_storeu_si256(
			(__m256i *) (ranks + i),
			_mm256_min_epu32(_mm256_add_epi32(within, _mm256_set1_epi32((int) before)),
							 _mm256_set1_epi32((int) most)));
		before += sums >> 56;
	}
#endif
	for (; i < count; i++)
	{
		ranks[i] = MIN(before, most);
		before += !nulls[i];
	}
}

static bool
shift_int32(const int32_t *values, uint32_t count, int32_t least, int32_t greatest, int32_t shift,
			int32_t *restrict out)
{
	uint32_t outside = 0;

	for (size_t i = 0; i < count; i++)
	{
		outside |= (values[i] < least) | (values[i] > greatest);
		out[i] = (int32_t) ((uint32_t) values[i] + (uint32_t) shift);
	}
	return !outside;
}

static bool
shift_int64(const int64_t *values, uint32_t count, int64_t least, int64_t greatest, int64_t shift,
			int64_t *restrict out)
{
	uint64_t outside = 0;

	for (size_t i = 0; i < count; i++)
	{
		outside |= (uint64_t) (values[i] < least) | (uint64_t) (values[i] > greatest);
		out[i] = (int64_t) ((uint64_t) values[i] + (uint64_t) shift);
	}
	return !outside;
}

static void
widen(const int32_t *values, uint32_t count, bool is_signed, int64_t *restrict out)
{
	int64_t mask = is_signed ? -1 : (int64_t) UINT32_MAX;

	for (size_t i = 0; i < count; i++)
		out[i] = values[i] & mask;
}

static ALWAYS_INLINE int64_t
big_endian_integer(const uint8_t *bytes, uint32_t width)
{
	return (int64_t) __builtin_bswap64(load_uint64(bytes)) >> (64 - 8 * width);
}

static bool
swap_integers(const uint8_t *values, uint32_t width, const uint32_t *picks, uint32_t count,
			  int64_t *restrict out)
{
	int64_t misfit = 0;

	if (width <= sizeof(int64_t))
	{
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			out[i] = big_endian_integer(values + (picks ? picks[i] : i) * width, width);
		return true;
	}
	for (size_t i = 0; i < count; i++)
	{
		const uint8_t *value = values + (picks ? picks[i] : i) * width;

		out[i] = big_endian_integer(value + width - 8, 8);
		misfit |= big_endian_integer(value, width - 8) ^ (out[i] >> 63);
	}
	return !misfit;
}

/* The length at the very end is garbage from the slack, and fails the check like any other. */
static ALWAYS_INLINE bool
cut_string(Bytes *input, uint32_t *length)
{
	const uint32_t filler = LENGTH_FILLER;

	/* Each length tells where the next is, so a miss would hold up all that follows. */
	__builtin_prefetch(input->next + PREFETCH_DISTANCE);
	__builtin_prefetch(input->next + PREFETCH_DISTANCE + 64);
	*length = load_uint32(input->next);
	TRY(sizeof filler + (size_t) *length <= bytes_size(*input));
	memcpy(input->next, &filler, sizeof filler);
	input->next += sizeof filler + (size_t) *length;
	return true;
}

static bool
cut_strings(Bytes *shared, uint32_t count, StringView *restrict out)
{
	Bytes input = *shared;

	for (size_t i = 0; i < count; i++)
	{
		const char *bytes = (const char *) input.next + sizeof(uint32_t);
		uint32_t length;

		TRY(cut_string(&input, &length));
		out[i] = string_view_padded(bytes, length);
	}
	*shared = input;
	return true;
}

static bool
cut_picked_strings(Bytes *shared, const uint32_t *picks, uint32_t count, uint32_t *restrict starts,
				   StringView *restrict out)
{
	Bytes input = *shared;
	const uint8_t *first = input.next;
	size_t span = picks[count - 1] + 1;
	uint32_t length;

	starts[0] = 0;
	for (size_t i = 1; i <= span; i++)
	{
		TRY(cut_string(&input, &length));
		starts[i] = (uint32_t) (input.next - first);
	}
	for (size_t i = 0; i < count; i++)
	{
		uint32_t start = starts[picks[i]] + sizeof length;

		out[i] = string_view_padded((const char *) first + start, starts[picks[i] + 1] - start);
	}
	*shared = input;
	return true;
}

static bool
skip_strings(Bytes *shared, uint32_t count)
{
	Bytes input = *shared;
	uint32_t length;

	for (size_t i = 0; i < count; i++)
		TRY(cut_string(&input, &length));
	*shared = input;
	return true;
}

static bool
is_ascii(const uint8_t *bytes, size_t size)
{
	int8_t least = 1;

#pragma GCC unroll 4
	for (size_t i = 0; i < size; i++)
		least = MIN(least, (int8_t) bytes[i]);
	return least > 0;
}

static bool
are_ascii(const StringView *strings, uint32_t count)
{
	for (size_t i = 0; i < count; i++)
	{
		const uint8_t *bytes = (const uint8_t *) string_bytes(&strings[i]);
#ifdef __AVX2__
		for (int64_t left = strings[i].length; left > 0; left -= 32, bytes += 32)
		{
			__m256i block = _mm256_loadu_si256((const __m256i *) bytes);
			uint32_t good = _mm256_movemask_epi8(_mm256_cmpgt_epi8(block, _mm256_setzero_si256()));

			TRY(_bzhi_u32(~good, MIN(left, 32)) == 0);
		}
#else
		TRY(is_ascii(bytes, strings[i].length));
#endif
	}
	return true;
}

const DecodeKernels KERNELS_DEFINE(decode_kernels) = {
	.unpack = unpack,
	.unpack_picks = unpack_picks,
	.greatest = greatest,
	.narrow = narrow,
	.count_equal = count_equal,
	.mark_nulls = mark_nulls,
	.rank = rank,
	.shift_int32 = shift_int32,
	.shift_int64 = shift_int64,
	.widen = widen,
	.swap_integers = swap_integers,
	.cut_strings = cut_strings,
	.cut_picked_strings = cut_picked_strings,
	.skip_strings = skip_strings,
	.is_ascii = is_ascii,
	.are_ascii = are_ascii,
};
