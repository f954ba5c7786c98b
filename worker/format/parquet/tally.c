/*
 * tally.c
 *		Counts distinct values by how much of a bitmap their hashes leave empty.
 */
#include "format/parquet/tally.h"

#include <math.h>

#include "format/parquet/flat.h"
#include "vector/hash.h"

#define BITMAP_BITS (4 * TALLY_MOST_ROWS)
#define BITMAP_BYTES (BITMAP_BITS / 8)

/* The estimate's own error must not pass for values that repeat. */
#define ALL_DIFFERENT 0.995

typedef struct Marks
{
	uint8_t *bitmap;
	uint32_t count;
	uint32_t runs;
	int64_t previous;
} Marks;

static void
mark_values(Marks *marks, const Vector *vector, uint32_t rows)
{
	for (uint32_t row = 0; row < rows; row++)
	{
		int64_t value = vector->layout == LAYOUT_INT32 ? VECTOR_AT(int32_t, vector, row)
													   : VECTOR_AT(int64_t, vector, row);
		uint32_t bit = (hash_word(value) >> 32) % BITMAP_BITS;

		if (vector_is_null(vector, row))
			continue;
		marks->runs += marks->runs == 0 || value != marks->previous;
		marks->previous = value;
		marks->count += !(marks->bitmap[bit / 8] >> bit % 8 & 1);
		marks->bitmap[bit / 8] |= 1 << bit % 8;
	}
}

bool
tally_integers(Cursor *cursor, int64_t rows, Arena *arena, Tally *out, Error *err)
{
	Marks marks = {.bitmap = memset(arena_take(arena, BITMAP_BYTES), 0, BITMAP_BYTES)};

	for (int64_t first = 0; first < rows; first += BATCH_ROWS)
	{
		uint32_t count = (uint32_t) MIN(BATCH_ROWS, rows - first);
		Vector vector;

		TRY(flat_read(cursor, first, selection_of_all(count), arena, &vector, err));
		mark_values(&marks, &vector, count);
	}
	out->runs = marks.runs;
	out->distinct = -BITMAP_BITS * log1p(-(double) marks.count / BITMAP_BITS);
	if (out->distinct > ALL_DIFFERENT * out->runs)
		out->distinct = out->runs;
	return true;
}
