/*
 * row_chunk.h
 *		Room for a fixed number of rows, by column.
 *
 * A small chunk is one block.  A large one has a block for each column, so
 * that it can be filled and given back a column at a time.
 */
#ifndef DRILL_ROW_CHUNK_H
#define DRILL_ROW_CHUNK_H

#include "operator/operator.h"

#define CACHE_LINE 64

/* The least that holds all that a column has been given. */
typedef struct ColumnShape
{
	DataType type; /* a numeric's is narrowed, so that its canonical layout is the one in use */
	bool nullable;
	uint8_t magnitude_bits;
} ColumnShape;

typedef struct RowChunk
{
	struct RowChunk *next;
	uint32_t rows;
	uint32_t capacity;
	uint32_t width;
	uint32_t shape_version; /* its store's, when it was made */
	void **blocks;			/* of a large chunk */
	Vector columns[];		/* flat */
} RowChunk;

/* A column can be used once it has been opened. */
MUST_CHECK RowChunk *row_chunk_create(const ColumnShape *shapes, uint32_t width, uint32_t capacity,
									  Memory *memory, Error *err);
MUST_CHECK bool row_chunk_open_column(RowChunk *chunk, uint32_t column, const ColumnShape *shape,
									  Memory *memory, Error *err);
void row_chunk_close_column(RowChunk *chunk, uint32_t column);

/* Accepts a null pointer. */
void row_chunk_free(RowChunk *chunk);

/* The shape of some rows of a vector in any form. */
ColumnShape column_shape_of(const Vector *vector, DataType declared, uint32_t rows);

/* Makes *shape hold what other does too. */
void column_shape_widen(ColumnShape *shape, const ColumnShape *other, DataType declared);

/* Copies rows between flat vectors of one layout.  Long strings are not copied. */
void column_copy(Vector *to, size_t to_row, const Vector *from, size_t from_row, size_t count);

#endif
