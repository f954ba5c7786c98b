/*
 * entries.h
 *		Collects one leaf's levels and values for some rows, whatever it is nested in.
 */
#ifndef DRILL_PARQUET_ENTRIES_H
#define DRILL_PARQUET_ENTRIES_H

#include "format/parquet/cursor.h"

typedef struct Entries
{
	Cursor cursor;

	/* Levels that are unpacked and not yet passed. */
	Buffer ahead;
	uint32_t ahead_next;
	uint32_t ahead_count;
	uint32_t packed_count; /* of the page's entries, those still to unpack */
	int64_t rows_begun;

	/* What entries_collect found.  Both kinds of levels are followed by a 0. */
	Buffer repetitions;
	Buffer definitions;
	Buffer values; /* in the declared type's canonical layout */
	size_t value_width;

	/* How far the caller has come through them. */
	size_t next;
	size_t next_value;
} Entries;

MUST_CHECK Entries *entries_create(Decompressor *decompressor, ReadCounts *counts, Memory *memory,
								   Error *err);

MUST_CHECK bool entries_start(Entries *entries, const File *file, const Footer *footer,
							  const Chunk *chunk, const Declared *declared, Error *err);

/* The selection counts from first_row.  Long strings last as long as arena and the chunk do. */
MUST_CHECK bool entries_collect(Entries *entries, int64_t first_row, Selection rows, Arena *arena,
								Error *err);

static inline uint8_t
entries_repetition(const Entries *entries)
{
	return entries->repetitions.data[entries->next];
}

static inline uint8_t
entries_definition(const Entries *entries)
{
	return entries->definitions.data[entries->next];
}

/*
 * Passes an entry, and returns its value or a null pointer.  Past the last,
 * it stays there and overrun tells, so damaged levels cannot lead astray.
 */
static inline const void *
entries_take(Entries *entries, bool *overrun)
{
	bool has_value = entries_definition(entries) == entries->cursor.declared->leaf.max_definition;

	if (UNLIKELY(entries->next == entries->definitions.size))
	{
		*overrun = true;
		return NULL;
	}
	entries->next++;
	if (!has_value)
		return NULL;
	return entries->values.data + entries->next_value++ * entries->value_width;
}

#endif
