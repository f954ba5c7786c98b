/*
 * null_aware.c
 *		Decides whether "(keys) IN (right)" is false or NULL for a row with no match.
 *
 * It is NULL if some right row differs only where either side is NULL.  With
 * one key the first row tried settles that.  With more it is a search, as it
 * is in PostgreSQL.
 */
#include "operator/fragment.h"
#include "operator/join/join.h"
#include "operator/store/pieces.h"

static bool
row_has_null(const Join *join, const Vector *keys, uint32_t row)
{
	for (size_t i = 0; i < join->plan->n_keys; i++)
		if (vector_is_null(&keys[i], row))
			return true;
	return false;
}

static bool
any_nulls(const Join *join, const Vector *keys)
{
	for (size_t i = 0; i < join->plan->n_keys; i++)
		if (keys[i].nulls)
			return true;
	return false;
}

bool
join_list_null_keys(Operator *self, Error *err)
{
	Join *join = self->state;
	const RowTable *table = &join->table;

	if (!any_nulls(join, table->columns))
		return true;
	TRY(join->rows_with_nulls = memory_alloc(self->memory, table->rows * sizeof(uint32_t), err));
	for (uint32_t row = 0; row < table->rows; row++)
	{
		if (row % PIECE_ROWS == 0)
			TRY(fragment_check(self->fragment, err));
		if (row_has_null(join, table->columns, row))
			join->rows_with_nulls[join->rows_with_nulls_count++] = row;
	}
	return true;
}

static bool
might_equal(const Join *join, const Vector *keys, uint32_t row, uint32_t right_row)
{
	for (size_t i = 0; i < join->plan->n_keys; i++)
	{
		const Vector *right = &join->table.columns[i];

		if (!vector_is_null(&keys[i], row) && !vector_is_null(right, right_row) &&
			!key_values_equal(&keys[i], row, right, right_row))
			return false;
	}
	return true;
}

static bool
has_partial_match(const Join *join, const Vector *keys, uint32_t row)
{
	/* The table may be empty, but the input that it is a part of is not. */
	if (join->pass && join->plan->n_keys == 1)
		return join->right_has_null || vector_is_null(keys, row);
	if (row_has_null(join, keys, row))
	{
		for (uint32_t right_row = 0; right_row < join->table.rows; right_row++)
			if (might_equal(join, keys, row, right_row))
				return true;
		return false;
	}
	for (uint32_t i = 0; i < join->rows_with_nulls_count; i++)
		if (might_equal(join, keys, row, join->rows_with_nulls[i]))
			return true;
	return false;
}

bool
join_mark_unknown(const Operator *self, JoinLane *lane, Error *err)
{
	const Join *join = self->state;
	const Vector *keys = join_left_keys(join, &lane->input, &lane->batch_arena);

	if (join->rows_with_nulls_count == 0 && !join->right_has_null && !any_nulls(join, keys))
		return true;
	lane->unknown = ARENA_NEW(&lane->batch_arena, uint8_t, lane->input.rows);
	for (uint32_t row = 0; row < lane->input.rows; row++)
	{
		if (join->plan->n_keys > 1)
			TRY(fragment_check(self->fragment, err));
		lane->unknown[row] = !lane->matched[row] && has_partial_match(join, keys, row);
	}
	return true;
}
