/*
 * pairs.c
 *		Makes the columns of pairs of rows, copying as little as it can.
 */
#include "operator/join/join.h"
#include "vector/vector_kernels.h"

static void *
gather(const void *values, size_t width, const uint32_t *picks, uint32_t count, Arena *arena)
{
	void *out = arena_take(arena, width * count);

	vector_kernels()->gather(values, width, picks, count, out);
	return out;
}

void
join_pairs_narrow(Pairs *pairs, const uint32_t *picks, uint32_t count, Arena *arena)
{
	if (count == pairs->count)
		return;
	pairs->count = count;
	if (pairs->left)
		pairs->left = gather(pairs->left, sizeof *picks, picks, count, arena);
	else
		pairs->left = memcpy(ARENA_NEW(arena, uint32_t, count), picks, count * sizeof *picks);
	if (pairs->right)
		pairs->right = gather(pairs->right, sizeof *picks, picks, count, arena);
}

static Vector
right_column(const Join *join, const Pairs *pairs, uint32_t place, Arena *arena)
{
	Vector column = join->table.columns[place];

	if (!pairs->right || (join->table.rows == 1 && !pairs->unmatched))
	{
		column = vector_slice(&column, pairs->only_right);
		column.form = VECTOR_CONSTANT;
		return column;
	}
	if (join->dictionary_ids[place] != 0 || column.layout == LAYOUT_STRING)
		column = row_table_view(&join->table, place, pairs->right, pairs->count, arena);
	else
		column = vector_gather(&column, pairs->right, pairs->count, arena);
	column.dictionary_id = join->dictionary_ids[place];

	if (pairs->unmatched && column.nulls)
		for (uint32_t i = 0; i < pairs->count; i++)
			column.nulls[i] |= pairs->unmatched[i];
	else if (pairs->unmatched)
		column.nulls = (uint8_t *) pairs->unmatched;
	return column;
}

static Vector
pair_column(const Join *join, JoinLane *lane, const Pairs *pairs, uint32_t column)
{
	Arena *arena = &lane->step_arena;

	if (column == join->pair_width)
		return (Vector){.layout = LAYOUT_BOOL, .values = lane->matched, .nulls = lane->unknown};
	if (column < join->left_width ? pairs->no_left : pairs->no_right)
		return vector_constant(join->types[column], NULL, arena);
	if (column >= join->left_width)
		return right_column(join, pairs, join->places[column - join->left_width], arena);
	if (!pairs->left)
		return lane->input.columns[column];
	return vector_gather(&lane->input.columns[column], pairs->left, pairs->count, arena);
}

Batch
join_pairs_for_program(const Join *join, JoinLane *lane, const Pairs *pairs, const Program *program)
{
	Batch batch = {pairs->count, ARENA_NEW(&lane->step_arena, Vector, join->pair_width)};

	for (uint32_t i = 0; i < join->pair_width; i++)
		batch.columns[i] =
			program_uses_column(program, i) ? pair_column(join, lane, pairs, i) : (Vector){0};
	return batch;
}

Batch
join_pairs_for_output(const Join *join, JoinLane *lane, const Pairs *pairs)
{
	Batch batch = {pairs->count, ARENA_NEW(&lane->step_arena, Vector, join->plan->n_output)};

	for (size_t i = 0; i < join->plan->n_output && pairs->count > 0; i++)
		batch.columns[i] = pair_column(join, lane, pairs, join->plan->output[i]);
	return batch;
}
