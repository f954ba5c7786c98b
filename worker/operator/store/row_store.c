/*
 * row_store.c
 *		Appends rows to chunks.
 *
 * Numerics stay in the narrow layout that they arrive in, and a column has no
 * room for NULLs until it meets one.  When either changes, a new chunk starts.
 */
#include "operator/store/row_store.h"

/* Just under a power of two, which leaves room for a block's own overhead. */
#define CHUNK_MOST_ROWS (16 * BATCH_ROWS - 256)

void
row_store_init(RowStore *store, const DataType *types, uint32_t width, uint32_t partition_count,
			   Memory *memory)
{
	*store = (RowStore){.memory = memory,
						.types = types,
						.width = width,
						.partition_count = partition_count,
						.strings = {.memory = memory}};
}

RowStore *
row_store_per_lane(const Operator *owner, const DataType *types, uint32_t width,
				   uint32_t partition_count)
{
	RowStore *stores = MEMORY_NEW(owner->memory, RowStore, owner->lanes);

	for (int lane = 0; lane < owner->lanes; lane++)
		row_store_init(&stores[lane], types, width, partition_count, owner->memory);
	return stores;
}

void
row_store_clear(RowStore *store)
{
	for (uint32_t i = 0; store->partitions && i < store->partition_count; i++)
	{
		for (RowChunk *chunk = store->partitions[i].first, *next; chunk; chunk = next)
		{
			next = chunk->next;
			row_chunk_free(chunk);
		}
		store->partitions[i] = (RowPartition){0};
	}
	arena_free(&store->strings);
	store->strings = (Arena){.memory = store->memory};
	store->rows = 0;
}

void
row_store_drop_first_chunk(RowStore *store)
{
	RowChunk *chunk = store->partitions->first;

	store->partitions->first = chunk->next;
	store->partitions->rows -= chunk->rows;
	row_chunk_free(chunk);
	if (!store->partitions->first)
		row_store_clear(store);
}

Batch
row_slice(const Vector *columns, uint32_t width, uint32_t first, uint32_t rows, Arena *arena)
{
	Batch slice = {rows, ARENA_NEW(arena, Vector, width)};

	for (uint32_t i = 0; i < width; i++)
		slice.columns[i] = vector_slice(&columns[i], first);
	return slice;
}

size_t
column_string_bytes(const Vector *vector, uint32_t rows)
{
	const StringView *views = vector->values;
	size_t bytes = 0;

	if (vector->layout != LAYOUT_STRING)
		return 0;
	if (vector->form == VECTOR_CONSTANT)
		return (size_t) views->length * rows;
	if (vector->form == VECTOR_FLAT)
		for (uint32_t row = 0; row < rows; row++)
			bytes += views[row].length;
	else
		for (uint32_t row = 0; row < rows; row++)
			bytes += views[vector->codes[row]].length;
	return bytes;
}

static size_t
string_bytes_in(const Batch *batch, uint32_t width)
{
	size_t bytes = 0;

	for (uint32_t i = 0; i < width; i++)
		bytes += column_string_bytes(&batch->columns[i], batch->rows);
	return bytes;
}

Batch
row_slice_within(const Batch *batch, uint32_t width, uint32_t first, size_t bytes, Arena *arena)
{
	Batch slice = row_slice(batch->columns, width, first, batch->rows - first, arena);

	while (slice.rows > 1 && string_bytes_in(&slice, width) > bytes)
		slice.rows /= 2;
	return slice;
}

/* Widens the store's shapes to hold some rows, and returns these flat and in those shapes. */
static const Vector *
admit_rows(RowStore *store, const Vector *columns, const uint32_t *picks, uint32_t count,
		   Arena *scratch)
{
	Vector *admitted = ARENA_NEW(scratch, Vector, store->width + 1);

	if (!store->partitions)
	{
		store->partitions = MEMORY_NEW(store->memory, RowPartition, store->partition_count);
		store->shapes = MEMORY_NEW(store->memory, ColumnShape, store->width + 1);
	}
	for (uint32_t i = 0; i < store->width; i++)
	{
		Vector vector = picks ? vector_gather(&columns[i], picks, count, scratch) : columns[i];
		ColumnShape needed = column_shape_of(&vector, store->types[i], count);
		ColumnShape *shape = &store->shapes[i];

		if (store->rows > 0)
			column_shape_widen(&needed, shape, store->types[i]);
		if (needed.nullable != shape->nullable || !type_equal(needed.type, shape->type))
			store->shape_version++;
		*shape = needed;
		admitted[i] = vector_canonical(&vector, shape->type, count, scratch);
	}
	store->rows += count;
	return admitted;
}

/* The first chunk is an exact fit, so that a small input costs little. */
static bool
add_chunk(RowStore *store, RowPartition *partition, uint32_t least_rows, Error *err)
{
	uint32_t capacity = MAX(least_rows, MIN(partition->rows, CHUNK_MOST_ROWS));
	RowChunk *chunk;

	TRY(chunk = row_chunk_create(store->shapes, store->width, capacity, store->memory, err));
	for (uint32_t i = 0; i < store->width; i++)
		TRY(row_chunk_open_column(chunk, i, &store->shapes[i], store->memory, err));
	chunk->shape_version = store->shape_version;
	*(partition->last ? &partition->last->next : &partition->first) = chunk;
	partition->last = chunk;
	return true;
}

/* Makes room at the end of a partition's last chunk, and counts the rows as being there. */
static inline bool
claim_rows(RowStore *store, RowPartition *partition, uint32_t count, Error *err)
{
	const RowChunk *chunk = partition->last;

	if (!chunk || chunk->capacity - chunk->rows < count ||
		chunk->shape_version != store->shape_version)
		TRY(add_chunk(store, partition, count, err));
	partition->last->rows += count;
	partition->rows += count;
	return true;
}

static bool
keep_strings(StringView *views, uint32_t count, Arena *arena, Error *err)
{
	for (uint32_t i = 0; i < count; i++)
		TRY(string_keep(&views[i], arena, err));
	return true;
}

bool
row_store_append(RowStore *store, const Vector *columns, const uint32_t *picks, uint32_t count,
				 Arena *scratch, Error *err)
{
	const Vector *admitted;
	RowChunk *chunk;

	if (count == 0)
		return true;
	admitted = admit_rows(store, columns, picks, count, scratch);
	TRY(claim_rows(store, store->partitions, count, err));
	chunk = store->partitions->last;
	for (uint32_t i = 0; i < store->width; i++)
	{
		Vector place = vector_slice(&chunk->columns[i], chunk->rows - count);

		column_copy(&place, 0, &admitted[i], 0, count);
		if (place.layout == LAYOUT_STRING)
			TRY(keep_strings(place.values, count, &store->strings, err));
	}
	return true;
}

/* A batch on its way into partitions that have made room for it. */
typedef struct Scatter
{
	const RowStore *store;
	const uint32_t *partitions; /* of each row */
	uint32_t rows;
	const uint32_t *counts; /* for each partition */
	char **cursors;
} Scatter;

static ALWAYS_INLINE void
scatter_values(Scatter scatter, const char *values, size_t width)
{
	for (size_t row = 0; row < scatter.rows; row++)
	{
		char *place = scatter.cursors[scatter.partitions[row]];

		scatter.cursors[scatter.partitions[row]] = place + width;
		memcpy(place, values + row * width, width);

		/* There are too many streams for the processor to follow. */
		__builtin_prefetch(place + 2 * CACHE_LINE, 1, 2);
	}
}

static void
scatter_array(const Scatter *scatter, uint32_t column, bool nulls, const void *values, size_t width)
{
	for (uint32_t i = 0; i < scatter->store->partition_count; i++)
	{
		const RowChunk *chunk = scatter->store->partitions[i].last;

		if (scatter->counts[i] > 0)
			scatter->cursors[i] =
				(char *) (nulls ? chunk->columns[column].nulls : chunk->columns[column].values) +
				(chunk->rows - scatter->counts[i]) * width;
	}
	if (width == 1)
		scatter_values(*scatter, values, 1);
	else if (width == 4)
		scatter_values(*scatter, values, 4);
	else if (width == 8)
		scatter_values(*scatter, values, 8);
	else
		scatter_values(*scatter, values, sizeof(Cell));
}

static bool
scatter_column(RowStore *store, const Scatter *scatter, uint32_t column, Vector vector,
			   Arena *scratch, Error *err)
{
	size_t width = layout_width(vector.layout);
	uint32_t rows = scatter->rows;

	if (vector.layout == LAYOUT_STRING)
	{
		vector.values = memcpy(arena_take(scratch, rows * width), vector.values, rows * width);
		TRY(keep_strings(vector.values, rows, &store->strings, err));
	}
	scatter_array(scatter, column, false, vector.values, width);
	if (store->shapes[column].nullable)
		scatter_array(scatter, column, true,
					  vector.nulls ? vector.nulls : memset(arena_take(scratch, rows), 0, rows), 1);
	return true;
}

bool
row_store_scatter(RowStore *store, const Vector *columns, const uint32_t *partitions,
				  uint32_t count, Arena *scratch, Error *err)
{
	const Vector *admitted = admit_rows(store, columns, NULL, count, scratch);
	uint32_t *counts = ARENA_NEW(scratch, uint32_t, store->partition_count);
	Scatter scatter = {store, partitions, count, counts,
					   ARENA_NEW(scratch, char *, store->partition_count)};

	memset(counts, 0, store->partition_count * sizeof *counts);
	for (uint32_t row = 0; row < count; row++)
		counts[partitions[row]]++;
	for (uint32_t i = 0; i < store->partition_count; i++)
		if (counts[i] > 0)
			TRY(claim_rows(store, &store->partitions[i], counts[i], err));
	for (uint32_t i = 0; i < store->width; i++)
		TRY(scatter_column(store, &scatter, i, admitted[i], scratch, err));
	return true;
}
