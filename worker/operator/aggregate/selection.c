/*
 * selection.c
 *		Radix selection.
 *
 * Each round counts the values into buckets of their range, and keeps only
 * the bucket where the rank falls.  The first reads the list; later ones work
 * in place on a copy of what is left.
 */
#include "operator/aggregate/selection.h"

#include "base/cancel.h"
#include "operator/aggregate/aggregate_kernels.h"
#include "operator/sort/radix_sort.h"

#define MOST_BUCKET_BITS 11

/* The most values that one call of a kernel is given. */
#define STRETCH_VALUES ((size_t) 1 << 20)

typedef struct Selection
{
	const RecordList *list; /* null once the values are copied */
	int64_t *copy;
	size_t count;
	size_t rank;	   /* among those that are left */
	int64_t following; /* the least of the values dropped for being too great */
} Selection;

/* Reads the values that are left, a stretch at a time.  Start it as zero bytes. */
typedef struct Stretch
{
	const struct RecordChunk *chunk;
	const int64_t *start;
	const int64_t *end;
} Stretch;

static bool
next_stretch(const Selection *selection, Stretch *stretch)
{
	const int64_t *end;

	if (selection->list)
		return record_list_next_chunk(selection->list, &stretch->chunk,
									  (const char **) &stretch->start,
									  (const char **) &stretch->end);
	end = selection->copy + selection->count;
	stretch->start = stretch->end ? stretch->end : selection->copy;
	stretch->end = stretch->start + MIN((size_t) (end - stretch->start), STRETCH_VALUES);
	return stretch->start < end;
}

static IntegerRange
find_range(const Selection *selection)
{
	IntegerRange range = {INT64_MAX, INT64_MIN};

	for (Stretch stretch = {0}; next_stretch(selection, &stretch);)
	{
		IntegerRange part =
			aggregate_kernels()->range(stretch.start, LAYOUT_INT64, stretch.end - stretch.start);

		range = (IntegerRange){MIN(range.least, part.least), MAX(range.greatest, part.greatest)};
	}
	return range;
}

static int
bit_length(uint64_t value)
{
	return 64 - __builtin_clzll(value);
}

/* out has room for one value more than the bucket has, and may be where they are read from. */
static void
keep_bucket(Selection *selection, uint64_t least, int shift, uint64_t bucket, int64_t *out)
{
	int64_t following = selection->following;
	size_t kept = 0;

	for (Stretch stretch = {0}; next_stretch(selection, &stretch);)
		for (const int64_t *next = stretch.start, *end = stretch.end; next < end; next++)
		{
			int64_t value = *next;
			uint64_t its_bucket = (value - least) >> shift;
			int64_t if_greater = its_bucket > bucket ? value : INT64_MAX;

			following = MIN(following, if_greater);
			out[kept] = value;
			kept += its_bucket == bucket;
		}
	*selection = (Selection){NULL, out, kept, selection->rank, following};
}

static bool
narrow(Selection *selection, IntegerRange range, Buffer *room, Error *err)
{
	uint64_t least = range.least;
	int bits = MIN(bit_length(selection->count), MOST_BUCKET_BITS);
	int shift = MAX(bit_length(range.greatest - least) - bits, 0);
	size_t counts[1 << MOST_BUCKET_BITS];
	uint64_t bucket = 0;

	memset(counts, 0, sizeof *counts << bits);
	for (Stretch stretch = {0}; next_stretch(selection, &stretch);)
	{
		TRY(cancel_check(err));
		for (const int64_t *next = stretch.start, *end = stretch.end; next < end; next++)
			counts[(*next - least) >> shift]++;
	}
	while (selection->rank >= counts[bucket])
		selection->rank -= counts[bucket++];
	if (selection->list)
		TRY(buffer_reserve(room, (counts[bucket] + 1) * sizeof(int64_t), err));
	keep_bucket(selection, least, shift, bucket, (int64_t *) room->data);
	return true;
}

bool
selection_find(const RecordList *values, size_t rank, Buffer *room, int64_t out[2], Error *err)
{
	Selection selection = {values, NULL, values->count, rank, INT64_MAX};
	IntegerRange range = find_range(&selection);

	for (; range.least < range.greatest; range = find_range(&selection))
		TRY(narrow(&selection, range, room, err));
	out[0] = range.least;
	out[1] = selection.rank + 1 < selection.count ? range.least : selection.following;
	return true;
}

const int64_t *
selection_sort_all(const Operator *owner, const RecordList *values, Buffer *room, Error *err)
{
	const uint64_t sign_bit = UINT64_C(1) << 63;
	size_t count = values->count;
	uint64_t *words;
	uint64_t *next;
	uint32_t *rows;

	TRY(buffer_reserve(room, 3 * count * sizeof *words, err));
	next = words = (uint64_t *) room->data;
	rows = memset(words + 2 * count, 0, count * sizeof *rows);
	for (Stretch stretch = {0}; next_stretch(&(Selection){.list = values}, &stretch);)
		for (const int64_t *value = stretch.start; value < stretch.end; value++)
			*next++ = *value ^ sign_bit;
	TRY(radix_sort_large(owner, &(SortArrays){words, rows, words + count, rows + count}, 0, count,
						 err));
	for (size_t i = 0; i < count; i++)
		words[i] ^= sign_bit;
	return (const int64_t *) words;
}
