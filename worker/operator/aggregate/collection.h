/*
 * collection.h
 *		How a state that points to memory gets to disk and back.
 *
 * It gives up what it points to as rows, and is then complete in itself.  The
 * rows of a group are never together in memory again: they come back sorted,
 * a batch at a time, to an accumulator that needs no more than its result.
 */
#ifndef DRILL_AGGREGATE_COLLECTION_H
#define DRILL_AGGREGATE_COLLECTION_H

#include "operator/aggregate/function.h"
#include "operator/sort/sort_key.h"

typedef struct RowSink
{
	/* Takes a canonical Cell and a NULL flag for each field, and copies them. */
	bool (*put)(struct RowSink *sink, const Cell *fields, const uint8_t *nulls, Error *err);
	Arena *scratch;
} RowSink;

typedef struct Collection
{
	/* The rows' fields.  With no keys, one state's come back together and in order. */
	RowOrder fields;
	bool drops_repeats; /* of all keys */

	bool (*unload)(const Accumulator *accumulator, void *state, RowSink *sink, Error *err);

	/* Its arguments are the first fields.  Its state starts with the bytes of the unloaded one. */
	Accumulator resumed;
} Collection;

#endif
