/*
 * merge_sort.c
 *		Sorts runs side by side, then merges them in pairs.
 */
#include "operator/sort/merge_sort.h"

#include "operator/fragment.h"
#include "operator/store/pieces.h"

/* A collation takes a few milliseconds over this many. */
#define RUN_ROWS 2048

typedef struct Merger
{
	const Operator *owner;
	const SortStep *step;
	uint32_t *rows;
	uint32_t *spare;
	size_t count;
	size_t run; /* how long the sorted runs are so far */
} Merger;

static inline bool
comes_before(const SortStep *step, uint32_t a, uint32_t b)
{
	int order = step->compare(&step->strings[a], &step->strings[b], step->collation);

	return step->descending ? order > 0 : order < 0;
}

static bool
merge(const Merger *merger, size_t first, size_t middle, size_t end, Error *err)
{
	uint32_t *rows = merger->rows;
	const uint32_t *spare = merger->spare;
	size_t left = first;
	size_t right = middle;
	size_t to = first;

	if (middle >= end || !comes_before(merger->step, rows[middle], rows[middle - 1]))
		return true;
	memcpy(merger->spare + first, rows + first, (middle - first) * sizeof *rows);
	while (left < middle && right < end)
	{
		bool take_right = comes_before(merger->step, rows[right], spare[left]);

		rows[to++] = take_right ? rows[right++] : spare[left++];
		if (to % RUN_ROWS == 0)
			TRY(fragment_check(merger->owner->fragment, err));
	}
	memcpy(rows + to, spare + left, (middle - left) * sizeof *rows);
	return true;
}

static bool
sort_run(void *argument, size_t number, Error *err)
{
	const Merger *merger = argument;
	size_t start = number * RUN_ROWS;
	size_t end = MIN(start + RUN_ROWS, merger->count);

	for (size_t run = 1; run < end - start; run *= 2)
		for (size_t first = start; first < end; first += 2 * run)
			TRY(merge(merger, first, first + run, MIN(first + 2 * run, end), err));
	return true;
}

static bool
merge_pair(void *argument, size_t number, Error *err)
{
	const Merger *merger = argument;
	size_t first = number * 2 * merger->run;

	return merge(merger, first, first + merger->run, MIN(first + 2 * merger->run, merger->count),
				 err);
}

bool
merge_sort(const Operator *owner, const SortStep *step, uint32_t *rows, uint32_t *spare,
		   uint32_t count, Error *err)
{
	Merger merger = {owner, step, rows, spare, count, RUN_ROWS};

	TRY(pieces_run(owner, (merger.count + RUN_ROWS - 1) / RUN_ROWS, sort_run, &merger, err));
	for (; merger.run < count; merger.run *= 2)
		TRY(pieces_run(owner, (count + 2 * merger.run - 1) / (2 * merger.run), merge_pair, &merger,
					   err));
	return true;
}
