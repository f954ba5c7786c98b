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

#include "operator/store/row_chunk.h"

typedef struct RowPartition
{
	RowChunk *first;
	RowChunk *last;
	size_t rows;
} RowPartition;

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

/* Frees the oldest chunk of a store with one partition, and after the last one, the strings. */
void row_store_drop_first_chunk(RowStore *store);

/* So many rows of some columns, from first on. */
Batch row_slice(const Vector *columns, uint32_t width, uint32_t first, uint32_t rows, Arena *arena);

/* What a column's strings would take in a store, where rows share none. */
size_t column_string_bytes(const Vector *vector, uint32_t rows);

/* A batch's rows from first on, or fewer if their strings would pass so many bytes.  At least one. */
Batch row_slice_within(const Batch *batch, uint32_t width, uint32_t first, size_t bytes,
					   Arena *arena);

/* Leaves the store empty, and frees its strings, which tables made from it point to. */
void row_store_clear(RowStore *store);

#endif
