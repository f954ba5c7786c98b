/*
 * flat.h
 *		Reads a leaf that does not repeat, and so has one entry per row.
 */
#ifndef DRILL_PARQUET_FLAT_H
#define DRILL_PARQUET_FLAT_H

#include "format/parquet/cursor.h"

/*
 * The selection counts from first_row of the row group, and spans at most
 * BATCH_ROWS.  The vector lasts until the cursor moves or arena is reset.
 */
MUST_CHECK bool flat_read(Cursor *cursor, int64_t first_row, Selection rows, Arena *arena,
						  Vector *out, Error *err);

#endif
