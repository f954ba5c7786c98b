/*
 * snappy_kernels.c
 *		Decompresses Snappy in two passes over each kilobyte of input.
 *
 * Snappy is a sequence of elements, each a literal or a copy of earlier
 * output.  Columns give elements of about four bytes, and a plain decoder
 * spends its time waiting: each element's tag tells where the next one is.
 *
 * So the first pass finds all the elements in 32 bytes at once.  It takes
 * every byte for a tag, works out where the next tag would then be, and
 * follows those links by repeated doubling.  The second pass has nothing left
 * to do but move bytes.  Whatever is rare, or near either end of the buffers,
 * goes through expand_element, which checks everything.
 */
#include "format/snappy_kernels.h"

#ifdef __AVX2__

#include <immintrin.h>
#include <string.h>

#include "base/error.h"

enum
{
	TAG_LITERAL,
	TAG_COPY_1, /* by the bytes of offset that follow the tag */
	TAG_COPY_2,
	TAG_COPY_4
};

/* A longer literal has its length after the tag. */
#define SHORT_LITERAL 60
#define LONGEST_COPY 64

#define WORD 8
#define LANE 16
#define BLOCK 32
#define BATCH_BYTES 1024

/* How far past a block, or past an element's output, the fast loops may reach. */
#define MARGIN 96

typedef struct Stream
{
	const uint8_t *input;
	const uint8_t *input_end;
	uint8_t *output;
	uint8_t *output_start;
	uint8_t *output_end;
} Stream;

/* The elements of some input.  Each takes two bytes or more.  Empty literals pad the list. */
typedef struct Batch
{
	/* Of a literal, its place in the batch's input.  Of a copy, its offset negated. */
	int32_t sources[BATCH_BYTES / 2 + LANE];

	/* The length, plus 256 times the offset of a copy that is near or overlaps itself. */
	uint16_t shapes[BATCH_BYTES / 2 + LANE];
	size_t count;
	size_t input_size;
	bool is_doubtful; /* it may have an offset of 0 */
} Batch;

static bool
take_number(Stream *stream, size_t size, size_t *out)
{
	TRY(size <= (size_t) (stream->input_end - stream->input));
	*out = 0;
	for (size_t i = 0; i < size; i++)
		*out |= (size_t) *stream->input++ << 8 * i;
	return true;
}

static bool
expand_literal(Stream *stream, size_t length)
{
	if (length > SHORT_LITERAL)
	{
		TRY(take_number(stream, length - SHORT_LITERAL, &length));
		length++;
	}
	TRY(length <= (size_t) (stream->input_end - stream->input) &&
		length <= (size_t) (stream->output_end - stream->output));
	stream->output = mempcpy(stream->output, stream->input, length);
	stream->input += length;
	return true;
}

static void
copy_bytewise(uint8_t *output, size_t offset, size_t length)
{
	for (const uint8_t *source = output - offset; length > 0; length--)
		*output++ = *source++;
}

static bool
expand_element(Stream *stream)
{
	size_t tag = *stream->input++;
	size_t kind = tag & 3;
	size_t length = (tag >> 2) + 1;
	size_t offset;

	if (kind == TAG_LITERAL)
		return expand_literal(stream, length);
	TRY(take_number(stream, kind == TAG_COPY_4 ? 4 : kind, &offset));
	if (kind == TAG_COPY_1)
	{
		length = (tag >> 2 & 7) + 4;
		offset |= tag >> 5 << 8;
	}
	TRY(offset > 0 && offset <= (size_t) (stream->output - stream->output_start) &&
		length <= (size_t) (stream->output_end - stream->output));
	copy_bytewise(stream->output, offset, length);
	stream->output += length;
	return true;
}

/*
 * Places in a lane of 16 bytes are held plus PLACE_BIAS.  One past the lane
 * then has its high bit set, and a shuffle by it gives 0.  A tag that the
 * batch must stop at links to its own place plus STOP.
 */
#define PLACE_BIAS 0x70
#define STOP 0x80

#define BYTES(value) _mm256_set1_epi8((char) (value))
#define WORDS(value) _mm256_set1_epi16((short) (value))
#define BOTH_LANES(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)

static ALWAYS_INLINE __m256i
load_block(const void *at)
{
	return _mm256_loadu_si256(at);
}

static ALWAYS_INLINE __m128i
load_lane(const void *at)
{
	return _mm_loadu_si128(at);
}

/* For each byte, where the next tag is if that byte is one. */
static ALWAYS_INLINE __m256i
link_tags(__m256i bytes)
{
	const __m256i places = BOTH_LANES(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
	const __m256i sizes = BOTH_LANES(2, 2, 3, -STOP, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
	__m256i kinds = bytes & BYTES(3);
	__m256i extra = _mm256_srli_epi16(bytes, 2) & BYTES(63) & _mm256_cmpeq_epi8(kinds, BYTES(0));
	__m256i is_long = _mm256_cmpgt_epi8(extra, BYTES(SHORT_LITERAL - 1));
	__m256i size = _mm256_add_epi8(extra, _mm256_shuffle_epi8(sizes, kinds));

	size = _mm256_max_epu8(size, is_long & BYTES(STOP));
	return _mm256_add_epi8(size, _mm256_add_epi8(places, BYTES(PLACE_BIAS)));
}

/* Links only lead forward, so the maximum leaves alone a place that is past the lane. */
static ALWAYS_INLINE __m256i
follow(__m256i links, __m256i places)
{
	return _mm256_max_epu8(places, _mm256_shuffle_epi8(links, places));
}

static ALWAYS_INLINE __m256i
follow_where(__m256i links, __m256i places, __m256i mask)
{
	return _mm256_max_epu8(places, _mm256_shuffle_epi8(links, places) & mask);
}

/* The place of the next lane's first tag, given this lane's. */
static ALWAYS_INLINE __m128i
cross_lane(__m128i exits, __m128i entry)
{
	return _mm_sub_epi8(_mm_max_epu8(entry, _mm_shuffle_epi8(exits, entry)), _mm_set1_epi8(LANE));
}

/* The places of each lane's tags, each in both bytes of a word.  Moves *entry to the next block. */
static ALWAYS_INLINE __m256i
find_tags(__m256i bytes, __m128i *entry)
{
	__m256i by_one = link_tags(bytes);
	__m256i by_two = follow(by_one, by_one);
	__m256i by_four = follow(by_two, by_two);
	__m256i exits = follow(by_four, by_four);
	__m128i middle = cross_lane(_mm256_castsi256_si128(exits), *entry);
	__m256i places = _mm256_set_m128i(middle, *entry);

	*entry = cross_lane(_mm256_extracti128_si256(exits, 1), middle);
	places = follow_where(by_one, places, _mm256_set1_epi32(~0xffff));
	places = follow_where(by_two, places, _mm256_set1_epi64x(~INT64_C(0xffffffff)));
	return follow_where(by_four, places, _mm256_set_epi64x(-1, 0, -1, 0));
}

typedef struct Elements
{
	__m256i shapes;
	__m256i sources; /* their low halves */
	__m256i is_literal;
} Elements;

/* starts has the place in the batch of each lane's second byte, less PLACE_BIAS. */
static ALWAYS_INLINE Elements
decode_tags(const uint8_t *block, __m256i places, __m256i starts)
{
	__m256i low = places | WORDS(0x8000); /* shuffles a byte into each word's low half */
	__m256i tags = _mm256_shuffle_epi8(load_block(block), low);
	__m256i first = _mm256_shuffle_epi8(load_block(block + 1), low);
	__m256i second = _mm256_shuffle_epi8(load_block(block + 2), low);
	__m256i kinds = tags & WORDS(3);
	__m256i is_literal = _mm256_cmpeq_epi16(kinds, WORDS(TAG_LITERAL));
	__m256i is_short = _mm256_cmpeq_epi16(kinds, WORDS(TAG_COPY_1));
	__m256i upper = _mm256_srli_epi16(tags, 2);
	__m256i lengths = _mm256_blendv_epi8(_mm256_add_epi16(upper, WORDS(1)),
										 _mm256_add_epi16(upper & WORDS(7), WORDS(4)), is_short);
	__m256i high = _mm256_blendv_epi8(second, _mm256_srli_epi16(tags, 5), is_short);
	__m256i offsets = first | _mm256_slli_epi16(high, 8) | is_literal;
	__m256i reach = _mm256_max_epu16(lengths, WORDS(LANE));
	__m256i is_near = _mm256_cmpeq_epi16(_mm256_max_epu16(offsets, reach), reach);

	return (Elements){
		.shapes = lengths | (_mm256_slli_epi16(offsets, 8) & is_near),
		.sources =
			_mm256_blendv_epi8(_mm256_sub_epi16(WORDS(0), offsets),
							   _mm256_add_epi16(_mm256_srli_epi16(places, 8), starts), is_literal),
		.is_literal = is_literal,
	};
}

static ALWAYS_INLINE size_t
store_elements(Batch *batch, size_t count, Elements elements, __m256i places)
{
	uint32_t is_tag = ~_mm256_movemask_epi8(places) & 0x55555555;
	size_t middle = count + __builtin_popcount(is_tag & 0xffff);
	__m256i signs = ~elements.is_literal;
	__m256i front = _mm256_unpacklo_epi16(elements.sources, signs);
	__m256i back = _mm256_unpackhi_epi16(elements.sources, signs);

	_mm_storeu_si128((void *) &batch->sources[count], _mm256_castsi256_si128(front));
	_mm_storeu_si128((void *) &batch->sources[count + 4], _mm256_castsi256_si128(back));
	_mm_storeu_si128((void *) &batch->sources[middle], _mm256_extracti128_si256(front, 1));
	_mm_storeu_si128((void *) &batch->sources[middle + 4], _mm256_extracti128_si256(back, 1));
	_mm_storeu_si128((void *) &batch->shapes[count], _mm256_castsi256_si128(elements.shapes));
	_mm_storeu_si128((void *) &batch->shapes[middle], _mm256_extracti128_si256(elements.shapes, 1));
	return count + __builtin_popcount(is_tag);
}

/* Returns the number of blocks.  It ends early at a long literal or a TAG_COPY_4. */
static ALWAYS_INLINE size_t
find_all_tags(const uint8_t *input, size_t most_blocks, __m256i *places, size_t *next)
{
	__m128i entry = _mm_set1_epi8(PLACE_BIAS);
	size_t blocks = 0;

	do
	{
		places[blocks] = find_tags(load_block(input + blocks * BLOCK), &entry);
		*next = (uint8_t) _mm_cvtsi128_si32(entry) - PLACE_BIAS;
	} while (++blocks < most_blocks && *next < STOP - BLOCK);
	return blocks;
}

/* Lists the elements that start within size bytes.  Two short loops overlap better than one. */
static __attribute__((noinline)) void
parse_batch(const uint8_t *input, size_t size, Batch *batch)
{
	__m256i places[BATCH_BYTES / BLOCK];
	__m256i starts =
		_mm256_set_m128i(_mm_set1_epi16(LANE + 1 - PLACE_BIAS), _mm_set1_epi16(1 - PLACE_BIAS));
	__m256i least_source = WORDS(UINT16_MAX);
	size_t next;
	size_t blocks = find_all_tags(input, size / BLOCK, places, &next);
	bool has_stopped = next >= STOP - BLOCK;
	size_t count = 0;

	for (size_t i = 0; i < blocks; i++)
	{
		Elements elements = decode_tags(input + i * BLOCK, places[i], starts);

		count = store_elements(batch, count, elements, places[i]);
		least_source = _mm256_min_epu16(least_source, elements.sources);
		starts = _mm256_add_epi16(starts, WORDS(BLOCK));
	}
	batch->count = count - has_stopped;
	memset(&batch->sources[batch->count], 0, LANE * sizeof *batch->sources);
	memset(&batch->shapes[batch->count], 0, LANE * sizeof *batch->shapes);
	batch->input_size = blocks * BLOCK + next - (has_stopped ? STOP : 0);
	batch->is_doubtful = _mm256_movemask_epi8(_mm256_cmpeq_epi16(least_source, WORDS(0))) != 0;
}

/*
 * Row n extends the last 16 bytes of output by a copy at offset n, as places
 * in those bytes.  Row 0 extends them by zeros.
 */
#define PATTERN(n, i) ((i) < LANE ? (i) : (n) == 0 ? 0x80 : LANE - (n) + ((i) -LANE) % MAX(n, 1))
#define PATTERN_4(n, i) PATTERN(n, i), PATTERN(n, (i) + 1), PATTERN(n, (i) + 2), PATTERN(n, (i) + 3)
#define PATTERN_16(n, i)                                                                           \
	PATTERN_4(n, i), PATTERN_4(n, (i) + 4), PATTERN_4(n, (i) + 8), PATTERN_4(n, (i) + 12)
#define ROW(n)                                                                                     \
	{                                                                                              \
		PATTERN_16(n, 0), PATTERN_16(n, 16), PATTERN_16(n, 32), PATTERN_16(n, 48),                 \
			PATTERN_16(n, 64)                                                                      \
	}

/* Rows are 256 long so that a shape is itself an index. */
static const uint8_t patterns[LANE + 1][256] __attribute__((aligned(64))) = {
	ROW(0), ROW(1),	 ROW(2),  ROW(3),  ROW(4),	ROW(5),	 ROW(6),  ROW(7), ROW(8),
	ROW(9), ROW(10), ROW(11), ROW(12), ROW(13), ROW(14), ROW(15), ROW(16)};

/* From byte n on, moves a lane's first n bytes to its end. */
static const uint8_t arrivals[LANE + LONGEST_COPY] = {
	0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80,
	0,	  1,	2,	  3,	4,	  5,	6,	  7,	8,	  9,	10,	  11,	12,	  13,	14,	  15};

static ALWAYS_INLINE void
store_pattern(uint8_t *output, __m128i tail, const uint8_t *row)
{
	__m256i both = _mm256_set_m128i(tail, tail);

	_mm256_storeu_si256((void *) output, _mm256_shuffle_epi8(both, load_block(row + LANE)));
	_mm256_storeu_si256((void *) (output + BLOCK),
						_mm256_shuffle_epi8(both, load_block(row + LANE + BLOCK)));
}

/* An element of any shape.  The lanes go one by one, since a copy may overlap itself. */
static ALWAYS_INLINE void
move_any(uint8_t *output, const uint8_t *source, size_t shape)
{
	size_t near = shape >> 8;

	if (near > 0 && near <= LANE)
		store_pattern(output, load_lane(output - LANE), patterns[near]);
	else
		for (size_t i = 0; i < LONGEST_COPY; i += LANE)
			_mm_storeu_si128((void *) (output + i), load_lane(source + i));
}

/* A conditional move: whether an element is a literal cannot be predicted. */
static ALWAYS_INLINE const uint8_t *
locate(const uint8_t *input, const uint8_t *output, ptrdiff_t source)
{
	__asm__("test %1, %1; cmovs %2, %0" : "+r"(input) : "r"(source), "r"(output) : "cc");
	return input + source;
}

/* Moves width bytes for each element, whatever its length, and the next overwrites the excess. */
static ALWAYS_INLINE void
move_elements(const Batch *batch, const uint8_t *input, uint8_t *output, size_t width)
{
	const uint16_t *shapes = batch->shapes;
	const uint16_t *end = shapes + batch->count;

	for (const int32_t *sources = batch->sources; shapes < end; shapes += LANE, sources += LANE)
	{
#pragma GCC unroll 16
		for (size_t i = 0; i < LANE; i++)
		{
			size_t shape = shapes[i];
			const uint8_t *source = locate(input, output, sources[i]);

			if (UNLIKELY(shape > width))
			{
				move_any(output, source, shape);
				shape &= 255;
			}
			else if (width == WORD)
				memmove(output, source, WORD);
			else if (width == LANE)
				_mm_storeu_si128((void *) output, load_lane(source));
			else
				_mm256_storeu_si256((void *) output, load_block(source));
			output += shape;
		}
	}
}

/*
 * Loading bytes that several recent stores wrote stalls the processor, and
 * sorted numbers do so with every copy.  Here the last 16 bytes stay in a
 * register, and near copies are shuffles of it.
 */
static ALWAYS_INLINE void
move_near_elements(const Batch *batch, const uint8_t *input, uint8_t *output, bool has_runs)
{
	static const uint8_t zeros[LANE];
	__m128i tail = load_lane(output - LANE);
	size_t count = batch->count;

#pragma GCC unroll 2
	for (size_t i = 0; i < count; i++)
	{
		size_t shape = batch->shapes[i];
		size_t length = shape & 255;
		const uint8_t *row = (const uint8_t *) patterns + (shape - length);
		const uint8_t *source = locate(input, output, batch->sources[i]);
		bool is_rare = has_runs
						   ? (shape - (LANE + 1) < 256 - (LANE + 1)) | (shape >= sizeof patterns)
						   : length > LANE;
		__m128i loaded;

		if (UNLIKELY(is_rare))
		{
			move_any(output, source, shape);
			output += length;
			tail = load_lane(output - LANE);
			continue;
		}
		__asm__("cmp %1, %2; cmovne %3, %0"
				: "+r"(source)
				: "r"(shape), "r"(length), "r"(zeros)
				: "cc");
		loaded = load_lane(source);
		_mm_storeu_si128((void *) output, _mm_shuffle_epi8(tail, load_lane(row + LANE)) | loaded);
		if (has_runs)
			store_pattern(output + LANE, tail, row + LANE);
		tail = _mm_shuffle_epi8(tail, load_lane(row + length)) |
			   _mm_shuffle_epi8(loaded, load_lane(arrivals + length));
		output += length;
	}
}

typedef struct Census
{
	uint16_t output_size;
	uint16_t near;
	uint16_t over_word;
	uint16_t long_ones;
} Census;

static Census
take_census(const Batch *batch)
{
	size_t count = (batch->count + LANE - 1) / LANE * LANE;
	Census census = {0};

	for (size_t i = 0; i < count; i++)
	{
		int16_t shape = (int16_t) batch->shapes[i];

		census.output_size += shape & 255;
		census.near += shape > 255;
		census.over_word += (int16_t) (shape & 255) > WORD;
		census.long_ones += (int16_t) (shape & 255) > LANE;
	}
	return census;
}

/* Whether no copy reaches back before the output's start. */
static bool
offsets_fit(const Batch *batch, size_t produced)
{
	int32_t least = 0;
	int32_t place = (int32_t) produced;

	if (produced > UINT16_MAX)
		return true;
	for (size_t i = 0; i < batch->count; i++)
		least = MIN(least, batch->sources[i]);
	if (place + least >= 0)
		return true;
	for (size_t i = 0; i < batch->count; place += batch->shapes[i++] & 255)
		TRY(place + batch->sources[i] >= 0);
	return true;
}

/* False, with nothing done, unless the batch is safe for loops that do not check. */
static bool
expand_batch(Stream *stream, Batch *batch)
{
	Census census = take_census(batch);
	bool has_long_ones = census.long_ones > batch->count / 32;

	TRY(!batch->is_doubtful && stream->output_end - stream->output >= census.output_size + MARGIN &&
		offsets_fit(batch, stream->output - stream->output_start));
	if (census.near > batch->count / 8)
	{
		if (has_long_ones)
			move_near_elements(batch, stream->input, stream->output, true);
		else
			move_near_elements(batch, stream->input, stream->output, false);
	}
	else if (has_long_ones)
		move_elements(batch, stream->input, stream->output, BLOCK);
	else if (census.over_word > batch->count / 64)
		move_elements(batch, stream->input, stream->output, LANE);
	else
		move_elements(batch, stream->input, stream->output, WORD);
	stream->input += batch->input_size;
	stream->output += census.output_size;
	return true;
}

static bool
take_output_size(Stream *stream, uint64_t *out)
{
	size_t byte = 0x80;

	*out = 0;
	for (int shift = 0; byte >= 0x80; shift += 7)
	{
		TRY(shift < 32 && take_number(stream, 1, &byte));
		*out |= (byte & 0x7f) << shift;
	}
	return true;
}

static bool
expand(const uint8_t *input, size_t input_size, uint8_t *output, size_t output_size)
{
	Stream stream = {input, input + input_size, output, output, output + output_size};
	uint64_t claimed_size;
	Batch batch;

	TRY(take_output_size(&stream, &claimed_size) && claimed_size == output_size);
	while (stream.input < stream.input_end)
	{
		size_t left = stream.input_end - stream.input;
		const uint8_t *careful_end = stream.input + 1;

		if (left >= BLOCK + MARGIN && stream.output - output >= LANE)
		{
			parse_batch(stream.input, MIN(left - MARGIN, BATCH_BYTES), &batch);
			if (batch.count > 0 && expand_batch(&stream, &batch))
				continue;
			careful_end += batch.input_size;
		}
		while (stream.input < MIN(careful_end, stream.input_end))
			TRY(expand_element(&stream));
	}
	return stream.output == stream.output_end;
}

#else

#include <snappy-c.h>

static bool
expand(const uint8_t *input, size_t input_size, uint8_t *output, size_t output_size)
{
	size_t size = output_size;

	return snappy_uncompress((const char *) input, input_size, (char *) output, &size) ==
			   SNAPPY_OK &&
		   size == output_size;
}

#endif

const SnappyKernels KERNELS_DEFINE(snappy_kernels) = {.expand = expand};
