/*
 * row_breaks.c
 *		Compares each row's keys with those of the row before.
 */
#include "operator/sort/row_breaks.h"

#include "vector/vector.h"

/* For vectors from vector_as_key.  A width of 0 stands for strings. */
static ALWAYS_INLINE bool
keys_differ(const Vector *a, uint32_t a_row, const Vector *b, uint32_t b_row, size_t width)
{
	if ((a->nulls && a->nulls[a_row]) != (b->nulls && b->nulls[b_row]))
		return true;
	if (width == 0)
		return !string_equal((const StringView *) a->values + a_row,
							 (const StringView *) b->values + b_row);
	return memcmp((const char *) a->values + a_row * width,
				  (const char *) b->values + b_row * width, width) != 0;
}

static ALWAYS_INLINE void
mark_changes_of(Vector key, const Vector *last, uint32_t rows, uint8_t level, uint8_t *breaks,
				size_t width)
{
	if (last && keys_differ(last, 0, &key, 0, width))
		breaks[0] = level;
	for (uint32_t row = 1; row < rows; row++)
		breaks[row] = keys_differ(&key, row - 1, &key, row, width) ? level : breaks[row];
}

static void
mark_changes(Vector key, const Vector *last, uint32_t rows, uint8_t level, uint8_t *breaks)
{
	size_t width = key.layout == LAYOUT_STRING ? 0 : layout_width(key.layout);

	if (width == 4)
		mark_changes_of(key, last, rows, level, breaks, 4);
	else if (width == 8)
		mark_changes_of(key, last, rows, level, breaks, 8);
	else
		mark_changes_of(key, last, rows, level, breaks, width);
}

static bool
keep_last_row(BreakFinder *finder, const Vector *keys, uint32_t rows, Error *err)
{
	arena_reset(&finder->arena);
	finder->last = ARENA_NEW(&finder->arena, Vector, finder->order.key_count + 1);
	for (size_t i = 0; i < finder->order.key_count; i++)
	{
		Vector row = vector_slice(&keys[i], rows - 1);

		TRY(vector_copy(&row, 1, &finder->arena, &finder->last[i], err));
	}
	return true;
}

uint8_t *
break_finder_next(BreakFinder *finder, const Batch *batch, Arena *scratch, Error *err)
{
	const RowOrder *order = &finder->order;
	Vector *keys = ARENA_NEW(scratch, Vector, order->key_count + 1);
	uint8_t *breaks = memset(arena_take(scratch, batch->rows), BREAK_NONE, batch->rows);

	/* Last key first, so that the higher level is the one that stays. */
	for (size_t i = order->key_count; i-- > 0;)
	{
		uint32_t column = order->keys[i].column;

		keys[i] =
			vector_as_key(&batch->columns[column], order->types[column], batch->rows, scratch);
		mark_changes(keys[i], finder->last ? &finder->last[i] : NULL, batch->rows,
					 i < finder->group_keys ? BREAK_GROUP : BREAK_ORDER, breaks);
	}
	if (!finder->last)
		breaks[0] = BREAK_GROUP;
	TRY(keep_last_row(finder, keys, batch->rows, err));
	return breaks;
}
