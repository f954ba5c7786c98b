/*
 * cursor.h
 *		A place in a column chunk, which moves forward only.
 *
 * A chunk is a sequence of entries, each a pair of levels and, unless NULL or
 * empty, a value.  Passing a page costs only its header: its body, and the
 * dictionary, are read when the caller loads it.
 */
#ifndef DRILL_PARQUET_CURSOR_H
#define DRILL_PARQUET_CURSOR_H

#include "format/parquet/declared.h"
#include "format/parquet/page.h"
#include "format/parquet/values.h"

typedef struct Dictionary
{
	bool exists;
	bool is_loaded;
	bool is_declared; /* its entries are already of the declared type */
	PageHeader header;
	Vector vector;
	Buffer bytes;
	Arena arena;
} Dictionary;

typedef struct Cursor
{
	const Declared *declared;
	atomic_bool *is_text; /* the chunk's */
	bool has_unchecked_pages;
	PageStream pages;
	Dictionary dictionary;
	int64_t entries_ahead; /* in the pages after this one */

	/* The current page. */
	PageHeader header;
	bool is_loaded;
	Hybrid repetitions;
	Hybrid definitions;
	Values values;
	Buffer bytes;
	Arena arena;

	/* The rows of the current page, for readers of leaves that do not repeat. */
	int64_t next_row;
	int64_t end_row;
} Cursor;

void cursor_init(Cursor *cursor, Decompressor *decompressor, ReadCounts *counts, Memory *memory);

/* Goes to before the first page.  Reads nothing. */
MUST_CHECK bool cursor_start(Cursor *cursor, const File *file, const Footer *footer,
							 const Chunk *chunk, const Declared *declared, Error *err);

/* Moves to the next data page that has entries.  Values that borrow this page are lost. */
MUST_CHECK bool cursor_next_page(Cursor *cursor, Error *err);

/* Makes the levels and values of the current page readable. */
MUST_CHECK bool cursor_load(Cursor *cursor, Error *err);

/* Frees a huge dictionary that the current page does not use.  No vector may still use it. */
void cursor_shed_dictionary(Cursor *cursor);

/* Loads the dictionary, if the chunk has one.  The cursor is at or before the first page. */
MUST_CHECK bool cursor_peek_dictionary(Cursor *cursor, Error *err);

/* Unpacks the next levels of either kind, with UNPACK_SLACK. */
MUST_CHECK bool cursor_read_levels(Hybrid *levels, uint32_t count, uint32_t most, uint32_t *out,
								   Error *err);

/* At most BATCH_ROWS values, in the declared type. */
MUST_CHECK bool cursor_read_values(Cursor *cursor, Selection selection, Arena *arena, Vector *out,
								   Error *err);

#endif
