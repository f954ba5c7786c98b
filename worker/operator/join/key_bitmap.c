/*
 * key_bitmap.c
 *		Builds and tests bitmaps of integer keys.
 */
#include "operator/join/key_bitmap.h"

#include "base/budget.h"
#include "operator/join/key_kernels.h"
#include "operator/store/pieces.h"

/* A bitmap that stays in the cache may be much sparser than one that does not. */
#define CACHED_BITS (UINT64_C(1) << 23)
#define CACHED_BITS_PER_KEY 2048
#define BITS_PER_KEY 192

/* Up to here, a bitmap and its ranks take no more than a hash table. */
#define FRUGAL_BITS_PER_KEY 64

typedef struct Survey
{
	const Vector *keys;
	KeyRange *range;
	KeyBitmap *bitmap;
	bool shared;
} Survey;

static bool
measure_piece(void *argument, uint32_t first, uint32_t count, Error *err)
{
	const Survey *survey = argument;
	Vector slice = vector_slice(survey->keys, first);
	int64_t least = INT64_MAX;
	int64_t greatest = INT64_MIN;
	uint32_t present = count;

	key_kernels()->range(&slice, count, &least, &greatest);
	for (uint32_t i = 0; slice.nulls && i < count; i++)
		present -= slice.nulls[i];
	pieces_lower(&survey->range->least, least);
	pieces_raise(&survey->range->greatest, greatest);
	__atomic_fetch_add(&survey->range->count, present, __ATOMIC_RELAXED);
	return true;
}

bool
key_range_measure(const Operator *owner, const Vector *keys, uint32_t rows, KeyRange *out,
				  Error *err)
{
	Survey survey = {.keys = keys, .range = out};

	*out = (KeyRange){.least = INT64_MAX, .greatest = INT64_MIN};
	return pieces_cover(owner, rows, measure_piece, &survey, err);
}

bool
key_range_is_dense(const KeyRange *range, const Memory *memory)
{
	uint64_t span = (uint64_t) range->greatest - range->least;

	if (range->count == 0 || span >= INT32_MAX ||
		span / (span < CACHED_BITS ? CACHED_BITS_PER_KEY : BITS_PER_KEY) >= range->count)
		return false;
	return span / FRUGAL_BITS_PER_KEY < range->count ||
		   memory_used(memory) + span / 4 <= budget_room(memory);
}

static inline void
set_bits(uint32_t *word, uint32_t bits, bool shared)
{
	if (!shared)
		*word |= bits;
	else if (bits & ~__atomic_load_n(word, __ATOMIC_RELAXED))
		__atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
}

static bool
fill_piece(void *argument, uint32_t first, uint32_t count, Error *err)
{
	const Survey *survey = argument;
	const KeyBitmap *bitmap = survey->bitmap;
	Vector slice = vector_slice(survey->keys, first);
	uint32_t places[BATCH_ROWS + 1];
	uint32_t masks[BATCH_ROWS + 1];
	uint32_t last = UINT32_MAX;
	uint32_t mask = 0;
	size_t runs = 0;

	/* Keys often come in order, so neighbours in one word share an atomic write. */
	key_kernels()->offsets(&slice, count, bitmap->least, bitmap->size, places + 1);
	for (uint32_t i = 1; i <= count; i++)
	{
		uint32_t offset = places[i];
		bool starts_run = offset / 32 != last;

		last = offset / 32;
		runs += starts_run;
		mask = (mask & ((uint32_t) starts_run - 1)) | 1u << offset % 32;
		places[runs] = last;
		masks[runs] = mask;
	}
	for (size_t i = 1; i <= runs; i++)
		set_bits(&bitmap->bits[places[i]], masks[i], survey->shared);
	return true;
}

bool
key_bitmap_begin(KeyBitmap *bitmap, const KeyRange *range, Memory *memory, Error *err)
{
	*bitmap = (KeyBitmap){.least = range->least, .size = range->greatest - range->least + 1};
	bitmap->bits = memory_alloc_zeroed(memory, key_bitmap_words(bitmap) * sizeof(uint32_t), err);
	return bitmap->bits != NULL;
}

void
key_bitmap_add(KeyBitmap *bitmap, const Vector *keys, uint32_t rows)
{
	fill_piece(&(Survey){.keys = keys, .bitmap = bitmap, .shared = true}, 0, rows, NULL);
}

void
key_bitmap_end(KeyBitmap *bitmap)
{
	/* NULLs have set the bit past the end. */
	bitmap->bits[bitmap->size / 32] &= ~(1u << bitmap->size % 32);
	bitmap->distinct = key_kernels()->count_bits(bitmap->bits, key_bitmap_words(bitmap), NULL);
}

bool
key_bitmap_build(const Operator *owner, const Vector *keys, uint32_t rows, const KeyRange *range,
				 KeyBitmap *out, Error *err)
{
	Survey survey = {.keys = keys, .bitmap = out, .shared = rows > PIECE_ROWS};

	TRY(key_bitmap_begin(out, range, owner->memory, err));
	TRY(pieces_cover(owner, rows, fill_piece, &survey, err));
	key_bitmap_end(out);
	return true;
}

void
key_bitmap_test(const KeyBitmap *bitmap, const Vector *keys, uint32_t rows, uint32_t *offsets,
				uint8_t *keep)
{
	const KeyKernels *kernels = key_kernels();

	kernels->offsets(keys, rows, bitmap->least, bitmap->size, offsets);
	if (bitmap->distinct == bitmap->size)
		kernels->test_below(offsets, rows, bitmap->size, keep);
	else
		kernels->test_bits(bitmap->bits, bitmap->size, offsets, rows, keep);
}
