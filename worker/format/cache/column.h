/*
 * column.h
 *		One column of one morsel, decoded, in a form that is quick to read.
 *
 * It is a list of segments, at first one for each window that the file's reader gave.
 * Integers and dictionary codes are packed into as few bytes as each
 * segment's range needs.  Everything else is read in place.
 */
#ifndef DRILL_CACHE_COLUMN_H
#define DRILL_CACHE_COLUMN_H

#include "format/cache/pack_kernels.h"
#include "vector/vector.h"

typedef struct Segment
{
	uint32_t rows;

	/* Its values, or a dictionary vector's codes, are null if they are packed. */
	Vector vector;
	const void *packed;
	const void *upcoming; /* the next segment's packed values, or else these again */
	Packing packing;

	bool has_range; /* of a flat vector's integers */
	IntegerRange range;

	size_t bytes; /* of its long strings, as if no rows shared them; may be 0 if it is small */
	struct Segment *next;
} Segment;

/* One thread's work on a column.  Start it as {.memory = the column's own account}. */
typedef struct ColumnBuilder
{
	Memory *memory;
	Segment *first;
	Segment *last;

	/* The copy of the dictionary that the reader gave last. */
	uint64_t given_dictionary_id;
	Vector given_dictionary;
	bool has_long_entries;

	/* A dictionary of our own, for flat strings while few of them differ. */
	struct StringCodes *codes;
	bool has_many_strings;
} ColumnBuilder;

/* Copies the vector into a new last segment, which can be read at once. */
MUST_CHECK bool column_append(ColumnBuilder *builder, const Vector *vector, uint32_t rows,
							  Arena *scratch, Error *err);

/* Frees what only building needs.  The segments never change after this. */
void column_finish(ColumnBuilder *builder);

/* count of the rows from first on: those picked, or else all.  What is not in place is in arena. */
Vector segment_read(const Segment *segment, uint32_t first, const uint32_t *picks, uint32_t count,
					Arena *arena);

#endif
