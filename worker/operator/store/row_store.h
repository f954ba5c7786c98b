/*
 * row_store.h
 *		Where sorts, joins and windows keep their input.
 *
 * Each lane appends to a store of its own, which holds rows by column in
 * chunks that never move.  A store is cut into partitions that can be taken
 * out one at a time.  row_table.h makes a partition addressable.
 */
#ifndef DRILL_ROW_STORE_H
#define DRILL_ROW_STORE_H

#include "operator/operator.h"

/* One block, with its values. */
typedef struct RowChunk
{
	struct RowChunk *next;
	uint32_t rows;
	uint32_t capacity;
	uint32_t shape_version;
	Vector columns[]; /* flat */
} RowChunk;

typedef struct RowPartition
{
	RowChunk *first;
	RowChunk *last;
	size_t rows;
} RowPartition;

/* The least that holds all that a column has been given. */
typedef struct ColumnShape
{
	DataType type; /* a numeric's is narrowed, so that its canonical layout is the one in use */
	bool nullable;
	uint8_t magnitude_bits;
} ColumnShape;

typedef struct RowStore
{
	Memory *memory;
	const DataType *types;
	uint32_t width;
	size_t rows; /* ever appended */

	ColumnShape *shapes;
	uint32_t shape_version; /* a chunk takes rows only while its own is current */

	RowPartition *partitions;
	uint32_t partition_count;
	Arena strings;
} LANE_ALIGNED RowStore;

/* Allocates nothing until rows come.  types must outlive the store. */
void row_store_init(RowStore *store, const DataType *types, uint32_t width,
					uint32_t partition_count, Memory *memory);

/* One store for each of the owner's lanes. */
RowStore *row_store_per_lane(const Operator *owner, const DataType *types, uint32_t width,
							 uint32_t partition_count);

/* Copies rows of a batch, or with no picks its first count, into partition 0. */
MUST_CHECK bool row_store_append(RowStore *store, const Vector *columns, const uint32_t *picks,
								 uint32_t count, Arena *scratch, Error *err);

/* Copies each row of a batch into the partition that is given for it. */
MUST_CHECK bool row_store_scatter(RowStore *store, const Vector *columns,
								  const uint32_t *partitions, uint32_t count, Arena *scratch,
								  Error *err);

/* Leaves the store empty, and frees its strings, which tables made from it point to. */
void row_store_clear(RowStore *store);

/* Makes *shape hold what other does too. */
void column_shape_widen(ColumnShape *shape, const ColumnShape *other, DataType declared);

/* The bytes that column_shape_place takes. */
size_t column_shape_size(const ColumnShape *shape, size_t rows);

/* A flat vector of so many rows at *space, which moves past it. */
Vector column_shape_place(const ColumnShape *shape, size_t rows, char **space);

/* Copies rows between flat vectors of one layout.  Long strings are not copied. */
void column_copy(Vector *to, size_t to_row, const Vector *from, size_t from_row, size_t count);

#endif
