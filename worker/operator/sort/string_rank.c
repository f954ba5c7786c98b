/*
 * string_rank.c
 *		Finds the distinct strings by hashing, and sorts only those.
 */
#include "operator/sort/string_rank.h"

#include "operator/fragment.h"
#include "operator/sort/merge_sort.h"
#include "vector/hash.h"

typedef struct Distinct
{
	uint32_t *slots; /* a first row plus 1, or 0 */
	size_t mask;
	uint32_t *first_rows;
	uint32_t count;
	uint32_t most;
} Distinct;

/* The first row that has the same string. */
static uint32_t
find_first_row(Distinct *distinct, const StringView *strings, uint32_t row)
{
	size_t at = hash_string(&strings[row]) >> 32 & distinct->mask;

	for (; distinct->slots[at] != 0; at = (at + 1) & distinct->mask)
		if (string_equal(&strings[distinct->slots[at] - 1], &strings[row]))
			return distinct->slots[at] - 1;
	distinct->slots[at] = row + 1;
	distinct->first_rows[distinct->count++] = row;
	return row;
}

/* Turns each row's first row into that string's place in the order. */
static bool
rank_distinct(const Operator *owner, const SortStep *step, Distinct *distinct, uint32_t rows,
			  int32_t *numbers, Error *err)
{
	/* The hash table has done its work, and is large enough to merge in. */
	TRY(merge_sort(owner, step, distinct->first_rows, distinct->slots, distinct->count, err));
	for (uint32_t rank = 0; rank < distinct->count; rank++)
		numbers[distinct->first_rows[rank]] = ~(int32_t) rank;
	for (uint32_t row = 0; row < rows; row++)
		if (numbers[row] >= 0)
			numbers[row] = numbers[numbers[row]];
	for (uint32_t row = 0; row < rows; row++)
		numbers[row] = ~numbers[row];
	return true;
}

bool
string_rank(const Operator *owner, const SortStep *step, uint32_t rows, Memory *memory,
			int32_t **ranks, Error *err)
{
	Distinct distinct = {.most = step->groups_only ? rows : rows / 3, .mask = 7};
	int32_t *numbers;

	while (distinct.mask < (size_t) distinct.most * 2)
		distinct.mask = distinct.mask * 2 + 1;
	TRY(distinct.slots = memory_alloc_zeroed(memory, (distinct.mask + 1) * sizeof(uint32_t), err));
	TRY(distinct.first_rows = memory_alloc(memory, (distinct.most + 1) * sizeof(uint32_t), err));
	TRY(numbers = memory_alloc(memory, rows * sizeof *numbers, err));

	for (uint32_t row = 0; row < rows && distinct.count <= distinct.most; row++)
	{
		if (row % BATCH_ROWS == 0)
			TRY(fragment_check(owner->fragment, err));
		numbers[row] = (int32_t) find_first_row(&distinct, step->strings, row);
	}

	if (distinct.count > distinct.most)
		memory_free(numbers);
	else
	{
		if (!step->groups_only)
			TRY(rank_distinct(owner, step, &distinct, rows, numbers, err));
		*ranks = numbers;
	}
	memory_free(distinct.slots);
	memory_free(distinct.first_rows);
	return true;
}
