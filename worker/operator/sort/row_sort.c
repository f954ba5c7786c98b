/*
 * row_sort.c
 *		Sorts by the first step's word, then each run of ties by the next.
 *
 * Strings in byte order give one word for every seven bytes.  A range too
 * large for the cache is first split, and threads share out its buckets.
 */
#include "operator/sort/row_sort.h"

#include "operator/fragment.h"
#include "operator/sort/merge_sort.h"
#include "operator/sort/radix_sort.h"
#include "operator/store/pieces.h"

#define LARGE_ROWS (4 * PIECE_ROWS)
#define BUCKETS_PER_TASK 8

#define WORD_BYTES 7

/* Past this, the comparator takes over, which bounds the recursion. */
#define MOST_DEPTH (24 * WORD_BYTES)

/* For so few rows, whole strings are compared sooner than their words are. */
#define FEW_STRINGS 4

typedef struct Sorter
{
	const Operator *owner;
	SortArrays arrays;
	uint8_t *breaks;
	const SortStep *steps_end;
} Sorter;

/* Rows that tie on all that comes before a step, and on so many bytes of it. */
typedef struct Range
{
	const Sorter *sorter;
	const SortStep *step;
	uint32_t depth;
	uint32_t first;
	uint32_t count;
} Range;

typedef struct Buckets
{
	Range whole;
	uint32_t starts[RADIX_BUCKETS + 1];
} Buckets;

static bool sort_range(Range range, Error *err);
static inline bool sort_loaded(const Range *range, Error *err);

/* The next bytes, and then how many are left, or WORD_BYTES + 1 if there are more. */
static inline uint64_t
string_word(const StringView *view, uint32_t depth)
{
	uint32_t left = view->length - depth;
	const char *bytes = string_bytes(view) + depth;
	uint64_t word = 0;

	if (left > WORD_BYTES)
	{
		memcpy(&word, bytes, sizeof word);
		return (__builtin_bswap64(word) & ~UINT64_C(0xff)) | (WORD_BYTES + 1);
	}
	for (uint32_t i = 0; i < left; i++)
		word |= (uint64_t) (uint8_t) bytes[i] << (56 - 8 * i);
	return word | left;
}

static inline void
load_words(const Range *range, uint32_t offset, uint32_t count)
{
	const SortStep *step = range->step;
	uint64_t *words = range->sorter->arrays.words + range->first + offset;
	const uint32_t *rows = range->sorter->arrays.rows + range->first + offset;
	uint64_t flip = step->descending ? UINT64_MAX : 0;

	if (step->kind == STEP_WORDS)
		for (uint32_t i = 0; i < count; i++)
			words[i] = step->words[rows[i]];
	else
		for (uint32_t i = 0; i < count; i++)
			words[i] = string_word(&step->strings[rows[i]], range->depth) ^ flip;
}

static bool
load_piece(void *argument, uint32_t first, uint32_t count, Error *err)
{
	load_words(argument, first, count);
	return true;
}

static inline RowBreak
break_level(const SortStep *step)
{
	return step->groups_only ? BREAK_GROUP : BREAK_ORDER;
}

static inline void
mark_break(const Range *range, uint32_t at)
{
	if (range->sorter->breaks)
		range->sorter->breaks[at] = break_level(range->step);
}

/* Goes on with rows that share a word. */
static inline bool
sort_ties(const Range *range, uint32_t first, uint32_t count, Error *err)
{
	const SortStep *step = range->step;
	uint64_t word = range->sorter->arrays.words[first];

	if (step->kind == STEP_BYTES && (uint8_t) (step->descending ? ~word : word) > WORD_BYTES)
		return sort_range((Range){range->sorter, step, range->depth + WORD_BYTES, first, count},
						  err);
	return sort_range((Range){range->sorter, step + 1, 0, first, count}, err);
}

static inline bool
ends_sort(const Range *range)
{
	return range->step->kind == STEP_WORDS && range->step + 1 == range->sorter->steps_end;
}

static inline void
mark_last_breaks(const Range *range)
{
	const uint64_t *words = range->sorter->arrays.words;
	uint8_t level = break_level(range->step);
	uint8_t *breaks = range->sorter->breaks;
	uint32_t end = range->first + range->count;

	for (uint32_t at = range->first + 1; breaks && at < end; at++)
		breaks[at] = words[at] != words[at - 1] ? level : BREAK_NONE;
}

/* Lists where each run of equal words ends, and returns their number. */
static uint32_t
list_run_ends(const Range *range, uint32_t *restrict ends)
{
	const uint64_t *words = range->sorter->arrays.words;
	uint32_t end = range->first + range->count;
	size_t count = 0;

	for (uint32_t at = range->first + 1; at < end; at++)
	{
		ends[count] = at;
		count += words[at] != words[at - 1];
	}
	ends[count] = end;
	return count + 1;
}

/* Deals with the ties in a range whose words are sorted. */
static bool
settle(const Range *range, Error *err)
{
	const Sorter *sorter = range->sorter;
	const SortStep *step = range->step;
	uint32_t end = range->first + range->count;
	Range next = {sorter, step + 1, 0, range->first, range->count};
	uint32_t *ends;
	uint32_t runs;
	bool loaded;

	if (ends_sort(range))
	{
		mark_last_breaks(range);
		return true;
	}

	/* Run by run, the next words would come one cache miss after another. */
	ends = sorter->arrays.spare_rows + range->first;
	runs = list_run_ends(range, ends);
	loaded = step->kind == STEP_WORDS && next.step->kind == STEP_WORDS &&
			 runs < range->count - range->count / 8;
	if (loaded)
		load_words(&next, 0, range->count);

	/* From the back, because sorting a run uses the spare rows at its own place. */
	for (; runs > 0; end = next.first)
	{
		next.first = --runs > 0 ? ends[runs - 1] : range->first;
		next.count = end - next.first;
		if (runs > 0)
			mark_break(range, next.first);
		if (next.count == 1)
			continue;
		if (!loaded)
			TRY(sort_ties(range, next.first, next.count, err));
		else
			TRY(sort_loaded(&next, err));
	}
	return true;
}

static inline bool
sort_loaded(const Range *range, Error *err)
{
	radix_sort(&range->sorter->arrays, range->first, range->count);
	return settle(range, err);
}

static bool
sort_by_comparator(const Range *range, Error *err)
{
	const Sorter *sorter = range->sorter;
	const SortStep *step = range->step;
	uint32_t *rows = sorter->arrays.rows;
	uint32_t end = range->first + range->count;

	TRY(merge_sort(sorter->owner, step, rows + range->first,
				   sorter->arrays.spare_rows + range->first, range->count, err));
	if (!sorter->breaks && step + 1 == sorter->steps_end)
		return true;
	for (uint32_t first = range->first, at = first + 1; first < end; first = at++)
	{
		const StringView *value = &step->strings[rows[first]];

		/* A collation ties equal bytes alone, so byte order tells as well, and sooner. */
		while (at < end && step->compare(value, &step->strings[rows[at]], NULL) == 0)
			at++;
		if (first / PIECE_ROWS != at / PIECE_ROWS)
			TRY(fragment_check(sorter->owner->fragment, err));
		if (at < end)
			mark_break(range, at);
		TRY(sort_range((Range){sorter, step + 1, 0, first, at - first}, err));
	}
	return true;
}

static Range
bucket_range(const Buckets *buckets, size_t bucket)
{
	Range range = buckets->whole;

	range.first = buckets->starts[bucket];
	range.count = buckets->starts[bucket + 1] - range.first;
	return range;
}

static bool
sort_small_buckets(void *argument, size_t task, Error *err)
{
	const Buckets *buckets = argument;

	for (size_t i = task * BUCKETS_PER_TASK; i < (task + 1) * BUCKETS_PER_TASK; i++)
	{
		Range range = bucket_range(buckets, i);

		if (range.count > 0 && range.first > buckets->whole.first)
			mark_break(&range, range.first);
		if (range.count > 1 && range.count <= LARGE_ROWS)
			TRY(sort_loaded(&range, err));
	}
	return true;
}

/* The range's words are loaded. */
static bool
sort_large(const Range *range, Error *err)
{
	const Sorter *sorter = range->sorter;
	const uint64_t *words = sorter->arrays.words + range->first;
	Buckets *buckets;

	if (memcmp(words, words + 1, (range->count - 1) * sizeof *words) == 0)
		return sort_ties(range, range->first, range->count, err);

	buckets = MEMORY_NEW(sorter->owner->memory, Buckets, 1);
	buckets->whole = *range;
	TRY(radix_split(sorter->owner, &sorter->arrays, range->first, range->count, buckets->starts,
					err));
	TRY(pieces_run(sorter->owner, RADIX_BUCKETS / BUCKETS_PER_TASK, sort_small_buckets, buckets,
				   err));
	for (size_t i = 0; i < RADIX_BUCKETS; i++)
	{
		Range bucket = bucket_range(buckets, i);

		if (bucket.count > LARGE_ROWS)
			TRY(sort_large(&bucket, err));
	}
	memory_free(buckets);
	return true;
}

static bool
sort_range(Range range, Error *err)
{
	const Sorter *sorter = range.sorter;

	if (range.count < 2)
		return true;
	while (range.step < sorter->steps_end && range.step->nulls &&
		   range.step->nulls[sorter->arrays.rows[range.first]])
		range.step++;
	if (range.step == sorter->steps_end)
		return true;

	if (range.step->kind == STEP_COMPARE ||
		(range.step->kind == STEP_BYTES &&
		 (range.depth >= MOST_DEPTH || range.count <= FEW_STRINGS)))
		return sort_by_comparator(&range, err);
	if (range.count > LARGE_ROWS)
		return pieces_cover(sorter->owner, range.count, load_piece, &range, err) &&
			   sort_large(&range, err);
	load_words(&range, 0, range.count);
	return sort_loaded(&range, err);
}

static bool
number_piece(void *argument, uint32_t first, uint32_t count, Error *err)
{
	uint32_t *rows = argument;

	for (uint32_t row = first; row < first + count; row++)
		rows[row] = row;
	return true;
}

static bool
sort_table(Sorter *sorter, const RowTable *table, const SortKey *keys, size_t key_count,
		   Memory *memory, Error *err)
{
	SortArrays *arrays = &sorter->arrays;
	size_t rows = table->rows;
	SortSteps plan;
	Range whole;

	TRY(sort_steps_plan(sorter->owner, table, keys, key_count, memory, &plan, err));
	if (plan.count == 0)
		return true;
	sorter->steps_end = plan.steps + plan.count;

	/* Rows start in their own order, and no later step reads the first one's words. */
	arrays->words = plan.steps[0].words;
	if (!arrays->words)
		TRY(arrays->words = memory_alloc(memory, rows * sizeof(uint64_t), err));
	TRY(arrays->spare_words = memory_alloc(memory, rows * sizeof(uint64_t), err));
	TRY(arrays->spare_rows = memory_alloc(memory, rows * sizeof(uint32_t), err));
	whole = (Range){sorter, plan.steps, 0, 0, rows};
	if (plan.steps[0].kind != STEP_WORDS)
		return sort_range(whole, err);
	return rows > LARGE_ROWS ? sort_large(&whole, err) : sort_loaded(&whole, err);
}

bool
row_sort(const Operator *owner, const RowTable *table, const SortKey *keys, size_t key_count,
		 uint32_t **rows, uint8_t **breaks, Error *err)
{
	Sorter sorter = {.owner = owner};
	size_t room = (size_t) table->rows + 1;
	Memory *memory;
	bool sorted;

	TRY(*rows = sorter.arrays.rows = memory_alloc(owner->memory, room * sizeof **rows, err));
	TRY(pieces_cover(owner, table->rows, number_piece, *rows, err));
	if (breaks)
	{
		TRY(*breaks = sorter.breaks = memory_alloc_zeroed(owner->memory, room, err));
		sorter.breaks[0] = BREAK_GROUP;
	}
	if (table->rows < 2)
		return true;

	memory = memory_create(owner->memory, "sort", MEMORY_UNLIMITED);
	sorted = sort_table(&sorter, table, keys, key_count, memory, err);
	memory_destroy(memory);
	return sorted;
}

size_t
row_sort_bytes_per_row(RowOrder order)
{
	size_t sorting = 2 * (sizeof(uint64_t) + sizeof(uint32_t));
	size_t copying = 0;

	/* Strings may be ranked through a hash table first. */
	for (size_t i = 0; i < order.key_count; i++)
	{
		Layout layout = type_layout(order.types[order.keys[i].column]);

		sorting += layout_width(layout) * (layout == LAYOUT_STRING ? 2 : 1);
	}
	for (uint32_t i = 0; i < order.width; i++)
		copying += layout_width(type_layout(order.types[i]));
	return MAX(sorting, copying);
}
