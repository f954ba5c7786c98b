/*
 * flat.c
 *		Reads a leaf that does not repeat.
 *
 * Rows are skipped only when a later one is asked for.  The usual read lies
 * within one page and has no NULLs, and then nothing is copied here.
 */
#include "format/parquet/flat.h"

#include "format/parquet/decode_kernels.h"
#include "vector/vector_kernels.h"

/* Sets nulls[i] for each of the next count rows, and *value_count to how many are not NULL. */
static bool
read_nulls(Cursor *cursor, uint32_t count, uint8_t *nulls, uint32_t *value_count, Error *err)
{
	uint32_t defined = cursor->declared->leaf.max_definition;
	uint32_t levels[BATCH_ROWS + UNPACK_SLACK];

	TRY(cursor_read_levels(&cursor->definitions, count, defined, levels, err));
	*value_count = count - decode_kernels()->mark_nulls(levels, count, defined, nulls);
	return true;
}

static bool
skip_rows_without_nulls(Cursor *cursor, uint32_t count)
{
	return hybrid_skip_run_of(&cursor->definitions, cursor->declared->leaf.max_definition, count);
}

static bool
skip_rows(Cursor *cursor, uint32_t count, Error *err)
{
	cursor->next_row += count;
	while (count > 0 && !skip_rows_without_nulls(cursor, count))
	{
		uint32_t step = MIN(count, BATCH_ROWS);
		uint8_t nulls[BATCH_ROWS];
		uint32_t value_count;

		TRY(read_nulls(cursor, step, nulls, &value_count, err));
		TRY(values_skip(&cursor->values, value_count, err));
		count -= step;
	}
	return count == 0 || values_skip(&cursor->values, count, err);
}

/* Which values belong to the selected rows, given each row's NULL flag. */
static Selection
select_values(Selection rows, const uint8_t *nulls, uint32_t value_count, Arena *arena)
{
	uint32_t ranks[BATCH_ROWS];
	uint32_t *picks;
	uint32_t count = 0;

	if (!rows.picks)
		return selection_of_all(value_count);
	picks = ARENA_NEW(arena, uint32_t, rows.count);
	decode_kernels()->rank(nulls, rows.span, UINT32_MAX, ranks);
	for (uint32_t i = 0; i < rows.count; i++)
	{
		picks[count] = ranks[rows.picks[i]];
		count += !nulls[rows.picks[i]];
	}
	return count > 0 ? selection_of_picks(picks, count) : selection_of_all(0);
}

/* Moves values to their rows.  A NULL row gets a neighbour's value, which is as valid as any. */
static void
spread_values(Vector *vector, uint32_t value_count, uint8_t *nulls, uint32_t rows, Arena *arena)
{
	uint32_t ranks[BATCH_ROWS];

	decode_kernels()->rank(nulls, rows, value_count - 1, ranks);
	if (vector->form == VECTOR_CONSTANT)
		*vector = vector_flatten(vector, value_count, arena);
	*vector = vector_gather(vector, ranks, rows, arena);
	vector->nulls = nulls;
}

static bool
read_rows_with_nulls(Cursor *cursor, Selection rows, Arena *arena, Vector *out, Error *err)
{
	uint8_t *nulls = ARENA_NEW(arena, uint8_t, rows.span);
	uint32_t value_count;
	Selection values;

	TRY(read_nulls(cursor, rows.span, nulls, &value_count, err));
	values = value_count == rows.span ? rows : select_values(rows, nulls, value_count, arena);
	if (values.count == 0)
		*out = vector_constant(cursor->declared->type, NULL, arena);
	else
		TRY(cursor_read_values(cursor, values, arena, out, err));

	if (values.count > 0 && values.count < rows.count)
	{
		uint8_t *picked = rows.picks ? ARENA_NEW(arena, uint8_t, rows.count) : nulls;

		if (rows.picks)
			vector_kernels()->gather(nulls, 1, rows.picks, rows.count, picked);
		spread_values(out, values.count, picked, rows.count, arena);
	}
	return values_skip(&cursor->values, value_count - values.span, err);
}

/* Of the selected rows from number done on, those that are in the current page. */
static Selection
select_in_page(Selection rows, uint32_t done, uint32_t page_start, int64_t page_end, Arena *arena)
{
	uint32_t *picks;
	uint32_t count = 0;

	if (page_start == 0 && page_end >= rows.span)
		return rows;
	if (!rows.picks)
		return selection_of_all((uint32_t) MIN(page_end, rows.span) - done);
	while (done + count < rows.count && rows.picks[done + count] < page_end)
		count++;
	picks = ARENA_NEW(arena, uint32_t, count);
	for (uint32_t i = 0; i < count; i++)
		picks[i] = rows.picks[done + i] - page_start;
	return selection_of_picks(picks, count);
}

/* Reads the selected rows from number done on, as far as one page goes. */
static bool
read_piece(Cursor *cursor, int64_t first_row, Selection rows, uint32_t done, Arena *arena,
		   Vector *out, uint32_t *count, Error *err)
{
	while (cursor->end_row <= first_row + selection_at(rows, done))
		TRY(cursor_next_page(cursor, err));
	if (done == 0)
		cursor_shed_dictionary(cursor);
	TRY(cursor->is_loaded || cursor_load(cursor, err));
	if (cursor->next_row < first_row)
		TRY(skip_rows(cursor, (uint32_t) (first_row - cursor->next_row), err));

	rows = select_in_page(rows, done, (uint32_t) (cursor->next_row - first_row),
						  cursor->end_row - first_row, arena);
	cursor->next_row += rows.span;
	*count = rows.count;
	if (skip_rows_without_nulls(cursor, rows.span))
		return cursor_read_values(cursor, rows, arena, out, err);
	return read_rows_with_nulls(cursor, rows, arena, out, err);
}

static void
append_nulls(Vector *whole, uint32_t done, uint32_t rows, const Vector *piece, uint32_t count,
			 Arena *arena)
{
	if (!piece->nulls)
		return;
	if (!whole->nulls)
		whole->nulls = memset(arena_take(arena, rows), 0, rows);
	memcpy(whole->nulls + done, piece->nulls, count);
}

/* Copies a piece out of its page, to the rows of a flat vector from done on. */
static bool
append_values(Vector *whole, DataType type, uint32_t done, uint32_t rows, const Vector *piece,
			  uint32_t count, bool borrows_page, Arena *arena, Error *err)
{
	Vector flat = vector_canonical(piece, type, count, arena);
	size_t width = layout_width(flat.layout);

	memcpy((char *) whole->values + done * width, flat.values, count * width);
	append_nulls(whole, done, rows, &flat, count, arena);
	for (uint32_t i = done; borrows_page && flat.layout == LAYOUT_STRING && i < done + count; i++)
		TRY(string_keep((StringView *) whole->values + i, arena, err));
	return true;
}

/* Codes stay codes for as long as the pieces share a dictionary. */
static bool
append_piece(Vector *whole, DataType type, uint32_t done, uint32_t rows, const Vector *piece,
			 uint32_t count, Arena *arena, Error *err)
{
	bool has_codes = piece->form == VECTOR_DICTIONARY && piece->dictionary_id != 0;

	if (done == 0 && has_codes)
	{
		*whole = *piece;
		whole->codes = ARENA_NEW(arena, uint32_t, rows);
		whole->nulls = NULL;
	}
	else if (done == 0)
		*whole = vector_create(type, rows, arena);

	if (whole->form == VECTOR_DICTIONARY)
	{
		Vector coded = *whole;

		if (has_codes && piece->dictionary_id == whole->dictionary_id)
		{
			memcpy(whole->codes + done, piece->codes, count * sizeof(uint32_t));
			append_nulls(whole, done, rows, piece, count, arena);
			return true;
		}
		*whole = vector_create(type, rows, arena);
		TRY(append_values(whole, type, 0, rows, &coded, done, false, arena, err));
	}
	return append_values(whole, type, done, rows, piece, count, done + count < rows, arena, err);
}

bool
flat_read(Cursor *cursor, int64_t first_row, Selection rows, Arena *arena, Vector *out, Error *err)
{
	uint32_t count;

	for (uint32_t done = 0; done < rows.count; done += count)
	{
		Vector piece;

		TRY(read_piece(cursor, first_row, rows, done, arena, &piece, &count, err));
		if (count == rows.count)
			*out = piece;
		else
			TRY(append_piece(out, cursor->declared->type, done, rows.count, &piece, count, arena,
							 err));
	}
	return true;
}
