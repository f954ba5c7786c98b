/*
 * runtime_filter.c
 *		A join's keys as a bitmap or a Bloom filter, and a top-N's bound.
 */
#include "operator/runtime_filter.h"

#include <pthread.h>

#include "operator/join/key_bitmap.h"
#include "operator/join/key_kernels.h"
#include "operator/sort/sort_key.h"
#include "operator/store/pieces.h"
#include "vector/hash.h"
#include "vector/vector_kernels.h"

/* Up to so many keys are listed, for readers to look up in dictionaries and Bloom filters. */
#define MOST_LISTED 32

/* A small Bloom filter can afford a word per key, which lets about 1 in 400 strangers through. */
#define BLOOM_ROOMY_KEYS (1 << 16)
#define BLOOM_LEAST_BITS 6

/* With more keys than this to a word, most strangers get through. */
#define BLOOM_MOST_KEYS_PER_WORD 12

typedef enum FilterKind
{
	FILTER_NO_VALUES,
	FILTER_ALL_VALUES,
	FILTER_BITMAP,
	FILTER_BLOOM,
	FILTER_TOP
} FilterKind;

struct RuntimeFilter
{
	FilterKind kind;
	DataType type;

	/* A join's. */
	ColumnBound bound;
	KeyBitmap bitmap;
	Bloom bloom;

	/* A top-N's.  The lock covers the rest. */
	SortKey key;
	pthread_mutex_t lock;
	bool has_last;
	Vector last;
	Arena arenas[2]; /* the first holds last */
};

typedef struct BloomFill
{
	const Bloom *bloom;
	const Vector *keys;
} BloomFill;

/* Whether cells of the type order as a ColumnBound's do. */
static bool
bounds_apply(DataType type)
{
	Layout layout = type_layout(type);

	if (layout == LAYOUT_STRING)
		return type.id == TYPE_TEXT || type.id == TYPE_BYTEA || type.id == TYPE_UUID;
	return layout == LAYOUT_INT32 || layout == LAYOUT_INT64 || layout == LAYOUT_INT128;
}

static void
find_bloom_places(const Bloom *bloom, const Vector *keys, uint32_t count, uint32_t *places,
				  uint32_t *masks)
{
	uint64_t hashes[BATCH_ROWS];
	Vector integers = *keys;

	if (!key_is_integer(keys))
	{
		hash_keys(keys, 1, count, hashes);
		integers = (Vector){.layout = LAYOUT_INT64, .values = hashes};
	}
	key_kernels()->bloom_places(&integers, count, bloom->shift, places, masks);
}

static bool
fill_bloom_piece(void *argument, uint32_t first, uint32_t count, Error *err)
{
	const BloomFill *fill = argument;
	Vector slice = vector_slice(fill->keys, first);
	uint32_t *words = fill->bloom->words;
	uint32_t places[BATCH_ROWS];
	uint32_t masks[BATCH_ROWS];

	find_bloom_places(fill->bloom, &slice, count, places, masks);
	for (uint32_t i = 0; i < count; i++)
	{
		__builtin_prefetch(&words[places[MIN(i + 16, count - 1)]], 1);
		if (masks[i] & ~__atomic_load_n(&words[places[i]], __ATOMIC_RELAXED))
			__atomic_fetch_or(&words[places[i]], masks[i], __ATOMIC_RELAXED);
	}
	return true;
}

/* How many bits the number of a word has. */
static int
bloom_bits_for(uint32_t rows)
{
	uint32_t wanted = rows <= BLOOM_ROOMY_KEYS ? rows : MAX(rows / 3, BLOOM_ROOMY_KEYS);

	return MAX(32 - __builtin_clz(wanted), BLOOM_LEAST_BITS);
}

static bool
begin_bloom(RuntimeFilter *filter, int bits, Memory *memory, Error *err)
{
	filter->kind = FILTER_BLOOM;
	filter->bloom.shift = 32 - bits;
	filter->bloom.words = memory_alloc_zeroed(memory, sizeof(uint32_t) << bits, err);
	return filter->bloom.words != NULL;
}

static bool
build_bloom(RuntimeFilter *filter, const Operator *owner, const Vector *keys, uint32_t rows,
			Error *err)
{
	BloomFill fill = {&filter->bloom, keys};

	TRY(begin_bloom(filter, bloom_bits_for(rows), owner->memory, err));
	return pieces_cover(owner, rows, fill_bloom_piece, &fill, err);
}

static void
set_range(ColumnBound *bound, Layout layout, int64_t least, int64_t greatest)
{
	bound->has_least = bound->has_greatest = true;
	bound->least =
		layout == LAYOUT_INT32 ? (Cell){.int32 = (int32_t) least} : (Cell){.int64 = least};
	bound->greatest =
		layout == LAYOUT_INT32 ? (Cell){.int32 = (int32_t) greatest} : (Cell){.int64 = greatest};
}

static bool
build_for_integers(RuntimeFilter *filter, const Operator *owner, const Vector *keys, uint32_t rows,
				   const KeyBitmap *bitmap, Error *err)
{
	KeyRange range;

	filter->kind = FILTER_BITMAP;
	if (bitmap)
	{
		filter->bitmap = *bitmap;
		set_range(&filter->bound, keys->layout, bitmap->least, bitmap->least + (bitmap->size - 1));
		return true;
	}
	TRY(key_range_measure(owner, keys, rows, &range, err));
	set_range(&filter->bound, keys->layout, range.least, range.greatest);
	if (key_range_is_dense(&range, owner->memory))
		return key_bitmap_build(owner, keys, rows, &range, &filter->bitmap, err);
	return build_bloom(filter, owner, keys, rows, err);
}

static void
list_keys(ColumnBound *bound, const Vector *keys, uint32_t rows, Memory *memory)
{
	Cell *values = MEMORY_NEW(memory, Cell, rows);

	for (uint32_t row = 0; row < rows; row++)
		if (!vector_is_null(keys, row))
			values[bound->value_count++] = vector_cell(keys, row);
	bound->values = values;
}

bool
runtime_filter_for_keys(const Operator *owner, DataType type, const Vector *keys, uint32_t rows,
						bool nulls_match, const KeyBitmap *bitmap, RuntimeFilter **out, Error *err)
{
	RuntimeFilter *filter = *out = MEMORY_NEW(owner->memory, RuntimeFilter, 1);

	filter->type = type;
	filter->bound.rejects_nulls = !(nulls_match && keys->nulls && memchr(keys->nulls, 1, rows));
	filter->bound.rejects_values = rows == 0 || (keys->nulls && !memchr(keys->nulls, 0, rows));
	if (filter->bound.rejects_values)
		return true;
	if (rows <= MOST_LISTED && bounds_apply(type))
		list_keys(&filter->bound, keys, rows, owner->memory);
	if (key_is_integer(keys) && bounds_apply(type))
		return build_for_integers(filter, owner, keys, rows, bitmap, err);
	return build_bloom(filter, owner, keys, rows, err);
}

void
key_survey_merge(KeySurvey *survey, const KeySurvey *other)
{
	if (other->values > 0)
	{
		survey->least = survey->values > 0 ? MIN(survey->least, other->least) : other->least;
		survey->greatest =
			survey->values > 0 ? MAX(survey->greatest, other->greatest) : other->greatest;
	}
	survey->values += other->values;
	survey->has_null |= other->has_null;
}

void
key_survey_add(KeySurvey *survey, const Vector *keys, uint32_t rows)
{
	KeySurvey batch = {rows, false, INT64_MAX, INT64_MIN};

	for (uint32_t row = 0; keys->nulls && row < rows; row++)
		batch.values -= keys->nulls[row];
	batch.has_null = batch.values < rows;
	if (key_is_integer(keys))
		key_kernels()->range(keys, rows, &batch.least, &batch.greatest);
	key_survey_merge(survey, &batch);
}

bool
runtime_filter_begin(const Operator *owner, DataType type, const KeySurvey *survey,
					 bool nulls_match, size_t most_bytes, RuntimeFilter **out, Error *err)
{
	RuntimeFilter *filter = *out = MEMORY_NEW(owner->memory, RuntimeFilter, 1);
	KeyRange range = {survey->least, survey->greatest, MIN(survey->values, UINT32_MAX)};
	Vector keys = {.layout = type_layout(type)};
	int bits;

	filter->type = type;
	filter->bound.rejects_nulls = !(nulls_match && survey->has_null);
	filter->bound.rejects_values = survey->values == 0;
	if (filter->bound.rejects_values)
		return true;
	if (key_is_integer(&keys) && bounds_apply(type))
	{
		filter->kind = FILTER_BITMAP;
		set_range(&filter->bound, keys.layout, range.least, range.greatest);
		if (key_range_is_dense(&range, owner->memory) &&
			((uint64_t) range.greatest - range.least) / 8 <= most_bytes)
			return key_bitmap_begin(&filter->bitmap, &range, owner->memory, err);
	}

	filter->kind = FILTER_ALL_VALUES;
	for (bits = bloom_bits_for(range.count); bits > BLOOM_LEAST_BITS; bits--)
		if (sizeof(uint32_t) << bits <= most_bytes)
			break;
	return survey->values >> bits >= BLOOM_MOST_KEYS_PER_WORD ||
		   begin_bloom(filter, bits, owner->memory, err);
}

bool
runtime_filter_wants_keys(const RuntimeFilter *filter)
{
	return filter->kind == FILTER_BITMAP || filter->kind == FILTER_BLOOM;
}

void
runtime_filter_add(RuntimeFilter *filter, const Vector *keys, uint32_t rows)
{
	if (filter->kind == FILTER_BITMAP)
		key_bitmap_add(&filter->bitmap, keys, rows);
	else if (filter->kind == FILTER_BLOOM)
		fill_bloom_piece(&(BloomFill){&filter->bloom, keys}, 0, rows, NULL);
}

void
runtime_filter_end(RuntimeFilter *filter)
{
	if (filter->kind == FILTER_BITMAP)
		key_bitmap_end(&filter->bitmap);
}

RuntimeFilter *
runtime_filter_for_top(const SortKey *key, DataType type, Memory *memory)
{
	RuntimeFilter *filter = MEMORY_NEW(memory, RuntimeFilter, 1);

	*filter = (RuntimeFilter){.kind = FILTER_TOP,
							  .type = type,
							  .key = *key,
							  .lock = PTHREAD_MUTEX_INITIALIZER,
							  .arenas = {{.memory = memory}, {.memory = memory}}};
	return filter;
}

bool
runtime_filter_favors_greatest(const RuntimeFilter *filter)
{
	return filter->kind == FILTER_TOP && filter->key.descending;
}

static bool
tighten_locked(RuntimeFilter *filter, const Vector *bound, Error *err)
{
	Arena *spare = &filter->arenas[1];
	Arena held = filter->arenas[0];
	Vector copy;

	arena_reset(spare);
	if (filter->has_last && *sort_key_compare(&filter->key, filter->type, bound, 1, &filter->last,
											  spare) != STANDING_BEFORE)
		return true;
	TRY(vector_copy(bound, 1, spare, &copy, err));
	filter->last = copy;
	filter->has_last = true;
	filter->arenas[0] = *spare;
	filter->arenas[1] = held;
	return true;
}

bool
runtime_filter_tighten(RuntimeFilter *filter, const Vector *bound, Error *err)
{
	bool tightened;

	pthread_mutex_lock(&filter->lock);
	tightened = tighten_locked(filter, bound, err);
	pthread_mutex_unlock(&filter->lock);
	return tightened;
}

bool
runtime_filter_publish(RuntimeFilter *filter, const Operator *owner, uint32_t number, Error *err)
{
	RuntimeFilter *_Atomic *slot = fragment_runtime_filter(owner->fragment, number);

	if (!slot)
		return error_bad_plan(err, "a runtime filter's number is out of range");
	*slot = filter;
	return true;
}

/* False if there is no bound yet, or no memory to copy it: passing every row is always right. */
static bool
copy_last(RuntimeFilter *filter, Arena *arena, Vector *out)
{
	Error ignored;
	bool copied;

	pthread_mutex_lock(&filter->lock);
	copied = filter->has_last && vector_copy(&filter->last, 1, arena, out, &ignored);
	pthread_mutex_unlock(&filter->lock);
	return copied;
}

/* Keeps what a narrower type can hold of a bound on integers. */
static void
narrow_bound(ColumnBound *bound, Layout from, DataType type, Arena *arena)
{
	int64_t most = type.id == TYPE_INT2 ? INT16_MAX : INT32_MAX;
	int64_t least = -most - 1;
	int64_t greatest = most;

	if (bound->has_least)
		least = MAX(least, (int64_t) format_bound_integer(&bound->least, from));
	if (bound->has_greatest)
		greatest = MIN(greatest, (int64_t) format_bound_integer(&bound->greatest, from));
	set_range(bound, LAYOUT_INT32, least, greatest);
	bound->rejects_values |= least > greatest;
	if (bound->values)
	{
		Cell *kept = ARENA_NEW(arena, Cell, bound->value_count);
		uint32_t count = 0;

		for (uint32_t i = 0; i < bound->value_count; i++)
		{
			Int128 value = format_bound_integer(&bound->values[i], from);

			if (value >= least && value <= greatest)
				kept[count++] = (Cell){.int32 = (int32_t) value};
		}
		bound->values = kept;
		bound->value_count = count;
		bound->rejects_values |= count == 0;
	}
}

void
runtime_filter_bound(RuntimeFilter *filter, DataType column_type, Arena *arena, ColumnBound *out)
{
	const SortKey *key = &filter->key;
	uint32_t column = out->column;
	Vector last;

	*out = filter->bound;
	out->column = column;
	if (type_is_integer(column_type) && column_type.id != filter->type.id)
		narrow_bound(out, type_layout(filter->type), column_type, arena);
	if (filter->kind != FILTER_TOP || !copy_last(filter, arena, &last))
		return;
	if (vector_is_null(&last, 0))
	{
		out->rejects_values = key->nulls_first;
		return;
	}
	out->rejects_nulls = !key->nulls_first;
	if (key->collation || !bounds_apply(filter->type))
		return;
	last = vector_canonical(&last, filter->type, 1, arena);
	out->least = out->greatest = vector_cell(&last, 0);
	out->has_least = key->descending;
	out->has_greatest = !key->descending;
}

static uint32_t
select_for_top(RuntimeFilter *filter, const Vector *values, uint32_t rows, Arena *arena,
			   uint32_t *out)
{
	Vector last;

	if (copy_last(filter, arena, &last))
		return standings_select(
			sort_key_compare(&filter->key, filter->type, values, rows, &last, arena), rows,
			STANDING_BEFORE | STANDING_TIED, arena, out);
	for (uint32_t row = 0; row < rows; row++)
		out[row] = row;
	return rows;
}

/* What it says of NULLs means nothing. */
static void
test_values(const RuntimeFilter *filter, const Vector *values, uint32_t rows, Arena *arena,
			uint8_t *keep)
{
	Vector keys = vector_as_key(values, filter->type, rows, arena);
	uint32_t places[BATCH_ROWS];
	uint32_t masks[BATCH_ROWS];

	if (filter->kind == FILTER_BITMAP)
		key_bitmap_test(&filter->bitmap, &keys, rows, places, keep);
	else
	{
		find_bloom_places(&filter->bloom, &keys, rows, places, masks);
		key_kernels()->test_masks(filter->bloom.words, places, masks, rows, keep);
	}
}

uint32_t
runtime_filter_select(RuntimeFilter *filter, const Vector *values, uint32_t rows, Arena *arena,
					  uint32_t *out)
{
	uint8_t keep[BATCH_ROWS + MEMORY_SLACK];

	if (rows == 0)
		return 0;
	if (filter->kind == FILTER_TOP)
		return select_for_top(filter, values, rows, arena, out);

	if (!runtime_filter_wants_keys(filter))
		memset(keep, filter->kind == FILTER_ALL_VALUES, rows);
	else if (values->form == VECTOR_DICTIONARY && values->dictionary_size < rows / 2 &&
			 filter->type.id != TYPE_NUMERIC)
	{
		Vector entries = {.layout = values->layout, .values = values->values};
		uint8_t *of_entry = ARENA_NEW(arena, uint8_t, values->dictionary_size);

		test_values(filter, &entries, values->dictionary_size, arena, of_entry);
		vector_kernels()->gather(of_entry, 1, values->codes, rows, keep);
	}
	else
		test_values(filter, values, rows, arena, keep);

	if (values->nulls && values->form != VECTOR_CONSTANT)
		key_kernels()->set_nulls(values->nulls, rows, !filter->bound.rejects_nulls, keep);
	else if (vector_is_null(values, 0))
		memset(keep, !filter->bound.rejects_nulls, rows);
	return vector_kernels()->select(keep, rows, out);
}
