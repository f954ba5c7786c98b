/*
 * radix_sort.c
 *		Most significant digit first, each digit fitted to the words' own range.
 */
#include "operator/sort/radix_sort.h"

#include "operator/fragment.h"
#include "operator/store/pieces.h"

#define INSERTION_ROWS 24
#define MOST_SHARES 64
#define WORDS_PER_PAGE 512

/* A range that fits the cache can afford more buckets than a split can. */
#define CACHED_BITS 13

/* Maps words onto buckets. */
typedef struct Digit
{
	uint64_t least;
	int shift;
} Digit;

/* A range that is being split, in equal shares. */
typedef struct Split
{
	SortArrays arrays;
	size_t count;
	size_t shares;
	int64_t least; /* with the top bit flipped */
	int64_t greatest;
	Digit digit;
	uint32_t (*places)[RADIX_BUCKETS];
} Split;

static SortArrays
arrays_from(const SortArrays *arrays, size_t first)
{
	return (SortArrays){arrays->words + first, arrays->rows + first, arrays->spare_words + first,
						arrays->spare_rows + first};
}

static Digit
digit_fit(uint64_t least, uint64_t greatest, int bits)
{
	int differing = 64 - __builtin_clzll((greatest - least) | 1);

	return (Digit){least, MAX(differing - bits, 0)};
}

static void
insertion_sort(uint64_t *words, uint32_t *rows, uint32_t count)
{
	for (size_t i = 1; i < count; i++)
	{
		uint64_t word = words[i];
		uint32_t row = rows[i];
		size_t at = i;

		if (words[i - 1] <= word)
			continue;
		do
		{
			words[at] = words[at - 1];
			rows[at] = rows[at - 1];
		} while (--at > 0 && words[at - 1] > word);
		words[at] = word;
		rows[at] = row;
	}
}

/* Returns whether the words are in order already. */
static bool
find_range(const uint64_t *words, size_t count, uint64_t *least, uint64_t *greatest)
{
	uint64_t low = words[0];
	uint64_t high = words[0];
	bool disordered = false;

	for (size_t i = 1; i < count; i++)
	{
		disordered |= words[i] < high;
		low = MIN(low, words[i]);
		high = MAX(high, words[i]);
	}
	*least = low;
	*greatest = high;
	return !disordered;
}

static void
count_digits(const uint64_t *words, size_t count, Digit digit, uint32_t *counts)
{
	for (size_t i = 0; i < count; i++)
		counts[(words[i] - digit.least) >> digit.shift]++;
}

static void
scatter(const SortArrays *arrays, size_t first, size_t end, Digit digit, uint32_t *places)
{
	SortArrays local = *arrays;

	for (size_t i = first; i < end; i++)
	{
		uint64_t word = local.words[i];
		uint32_t to = places[(word - digit.least) >> digit.shift]++;

		local.spare_words[to] = word;
		local.spare_rows[to] = local.rows[i];
	}
}

static void
copy_back(const SortArrays *arrays, size_t first, size_t count)
{
	memcpy(arrays->words + first, arrays->spare_words + first, count * sizeof(uint64_t));
	memcpy(arrays->rows + first, arrays->spare_rows + first, count * sizeof(uint32_t));
}

static void
sort_by_digits(const SortArrays *arrays, uint32_t count)
{
	int bits = MIN(32 - __builtin_clz(count), CACHED_BITS);
	uint32_t buckets = 1u << bits;
	uint32_t ends[buckets + 1];
	uint32_t largest = 0;
	uint64_t least;
	uint64_t greatest;
	Digit digit;

	if (find_range(arrays->words, count, &least, &greatest))
		return;
	digit = digit_fit(least, greatest, bits);
	memset(ends, 0, (buckets + 1) * sizeof *ends);
	count_digits(arrays->words, count, digit, ends + 1);
	for (uint32_t i = 1; i <= buckets; i++)
	{
		largest = MAX(largest, ends[i]);
		ends[i] += ends[i - 1];
	}
	scatter(arrays, 0, count, digit, ends);
	copy_back(arrays, 0, count);
	if (digit.shift == 0)
		return;

	for (uint32_t i = 0, first = 0; largest > INSERTION_ROWS && i < buckets; first = ends[i++])
		if (ends[i] - first > INSERTION_ROWS)
			radix_sort(arrays, first, ends[i] - first);

	/* One pass finishes all the small buckets, since no word leaves its own. */
	insertion_sort(arrays->words, arrays->rows, count);
}

void
radix_sort(const SortArrays *arrays, uint32_t first, uint32_t count)
{
	SortArrays range = arrays_from(arrays, first);

	if (count <= INSERTION_ROWS)
		insertion_sort(range.words, range.rows, count);
	else
		sort_by_digits(&range, count);
}

static size_t
share_start(const Split *split, size_t share)
{
	return split->count * share / split->shares;
}

/* Or the first share to be scattered would fault in every page, with no look for a cancel. */
static void
touch_spares(const SortArrays *arrays, size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i += WORDS_PER_PAGE)
	{
		arrays->spare_words[i] = 0;
		arrays->spare_rows[i] = 0;
	}
}

static bool
measure_piece(void *argument, uint32_t first, uint32_t count, Error *err)
{
	Split *split = argument;
	uint64_t least;
	uint64_t greatest;

	touch_spares(&split->arrays, first, count);
	find_range(split->arrays.words + first, count, &least, &greatest);
	pieces_lower(&split->least, (int64_t) least ^ INT64_MIN);
	pieces_raise(&split->greatest, (int64_t) greatest ^ INT64_MIN);
	return true;
}

static bool
count_share(void *argument, size_t share, Error *err)
{
	const Split *split = argument;
	size_t first = share_start(split, share);

	count_digits(split->arrays.words + first, share_start(split, share + 1) - first, split->digit,
				 split->places[share]);
	return true;
}

static bool
scatter_share(void *argument, size_t share, Error *err)
{
	const Split *split = argument;

	scatter(&split->arrays, share_start(split, share), share_start(split, share + 1), split->digit,
			split->places[share]);
	return true;
}

static bool
copy_piece(void *argument, uint32_t first, uint32_t count, Error *err)
{
	copy_back(&((const Split *) argument)->arrays, first, count);
	return true;
}

bool
radix_split(const Operator *owner, const SortArrays *arrays, uint32_t first, uint32_t count,
			uint32_t *starts, Error *err)
{
	Split split = {.arrays = arrays_from(arrays, first),
				   .count = count,
				   .shares = MIN(count / PIECE_ROWS + 1, MOST_SHARES),
				   .least = INT64_MAX,
				   .greatest = INT64_MIN};
	uint32_t place = 0;

	TRY(pieces_cover(owner, count, measure_piece, &split, err));
	split.digit = digit_fit(split.least ^ INT64_MIN, split.greatest ^ INT64_MIN, RADIX_BITS);
	TRY(split.places =
			memory_alloc_zeroed(owner->memory, split.shares * sizeof *split.places, err));
	TRY(pieces_run(owner, split.shares, count_share, &split, err));
	for (uint32_t bucket = 0; bucket < RADIX_BUCKETS; bucket++)
	{
		starts[bucket] = first + place;
		for (size_t share = 0; share < split.shares; share++)
		{
			uint32_t rows = split.places[share][bucket];

			split.places[share][bucket] = place;
			place += rows;
		}
	}
	starts[RADIX_BUCKETS] = first + count;
	TRY(pieces_run(owner, split.shares, scatter_share, &split, err));
	memory_free(split.places);
	return pieces_cover(owner, count, copy_piece, &split, err);
}

bool
radix_sort_large(const Operator *owner, const SortArrays *arrays, uint32_t first, uint32_t count,
				 Error *err)
{
	uint32_t starts[RADIX_BUCKETS + 1];

	if (count <= 16 * PIECE_ROWS)
	{
		radix_sort(arrays, first, count);
		return count < BATCH_ROWS / 16 || fragment_check(owner->fragment, err);
	}
	TRY(radix_split(owner, arrays, first, count, starts, err));

	/* If one bucket has all the words, they are equal. */
	for (size_t i = 0; i < RADIX_BUCKETS && starts[i + 1] - starts[i] < count; i++)
		TRY(radix_sort_large(owner, arrays, starts[i], starts[i + 1] - starts[i], err));
	return true;
}
