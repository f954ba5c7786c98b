/*
 * row_store.c
 *		Appends rows to chunks.
 *
 * Numerics stay in the narrow layout that they arrive in, and a column has no
 * room for NULLs until it meets one.  When either changes, a new chunk starts.
 */
#include "operator/store/row_store.h"

#define CHUNK_MOST_BYTES (1 << 20)
#define CACHE_LINE 64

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
			memory_free(chunk);
		}
		store->partitions[i] = (RowPartition){0};
	}
	arena_free(&store->strings);
	store->strings = (Arena){.memory = store->memory};
	store->rows = 0;
}

static size_t
whole_lines(size_t bytes)
{
	return (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

size_t
column_shape_size(const ColumnShape *shape, size_t rows)
{
	return whole_lines(rows * layout_width(type_layout(shape->type))) +
		   (shape->nullable ? whole_lines(rows) : 0);
}

Vector
column_shape_place(const ColumnShape *shape, size_t rows, char **space)
{
	Vector vector = {.layout = type_layout(shape->type), .values = *space};

	if (shape->type.id == TYPE_NUMERIC && vector.layout != LAYOUT_STRING)
		vector.scale = shape->type.scale;
	if (shape->nullable)
		vector.nulls = (uint8_t *) *space + whole_lines(rows * layout_width(vector.layout));
	*space += column_shape_size(shape, rows);
	return vector;
}

void
column_shape_widen(ColumnShape *shape, const ColumnShape *other, DataType declared)
{
	shape->nullable |= other->nullable;
	if (shape->magnitude_bits == 0 || other->magnitude_bits == 0)
		shape->magnitude_bits = 0;
	else
		shape->magnitude_bits = MAX(shape->magnitude_bits, other->magnitude_bits);

	if (type_equal(shape->type, other->type))
		return;
	if (type_layout(shape->type) != LAYOUT_STRING && type_layout(other->type) != LAYOUT_STRING &&
		shape->type.scale == other->type.scale)
		shape->type.precision = MAX(shape->type.precision, other->type.precision);
	else
	{
		shape->type = declared;
		shape->magnitude_bits = 0;
	}
}

void
column_copy(Vector *to, size_t to_row, const Vector *from, size_t from_row, size_t count)
{
	size_t width = layout_width(to->layout);

	memcpy((char *) to->values + to_row * width, (char *) from->values + from_row * width,
		   count * width);
	if (to->nulls && from->nulls)
		memcpy(to->nulls + to_row, from->nulls + from_row, count);
	else if (to->nulls)
		memset(to->nulls + to_row, 0, count);
}

static ColumnShape
shape_of(const Vector *vector, DataType declared, uint32_t rows)
{
	ColumnShape shape = {.type = declared, .magnitude_bits = vector->magnitude_bits};

	if (declared.id == TYPE_NUMERIC && vector->layout != type_layout(declared))
		shape.type = type_numeric(vector->layout == LAYOUT_INT64 ? INT64_DIGITS : INT128_DIGITS,
								  vector->scale);
	if (vector->nulls)
		shape.nullable = memchr(vector->nulls, 1, vector->form == VECTOR_CONSTANT ? 1 : rows);
	return shape;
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
		ColumnShape needed = shape_of(&vector, store->types[i], count);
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
	size_t header = whole_lines(sizeof(RowChunk) + store->width * sizeof(Vector));
	size_t size = header;
	size_t row_bytes = 1;
	size_t capacity;
	RowChunk *chunk;
	char *space;

	for (uint32_t i = 0; i < store->width; i++)
		row_bytes += layout_width(type_layout(store->shapes[i].type));
	capacity = MAX(least_rows, MIN(partition->rows, CHUNK_MOST_BYTES / row_bytes));
	for (uint32_t i = 0; i < store->width; i++)
		size += column_shape_size(&store->shapes[i], capacity);
	TRY(chunk = memory_alloc(store->memory, size, err));

	*chunk = (RowChunk){.capacity = capacity, .shape_version = store->shape_version};
	space = (char *) chunk + header;
	for (uint32_t i = 0; i < store->width; i++)
		chunk->columns[i] = column_shape_place(&store->shapes[i], capacity, &space);
	*(partition->last ? &partition->last->next : &partition->first) = chunk;
	partition->last = chunk;
	return true;
}

static bool
keep_strings(StringView *views, uint32_t count, Arena *arena, Error *err)
{
	for (uint32_t i = 0; i < count; i++)
		TRY(string_keep(&views[i], arena, err));
	return true;
}

static bool
append_admitted(RowStore *store, RowPartition *partition, const Vector *admitted, uint32_t first,
				uint32_t end, Error *err)
{
	while (first < end)
	{
		RowChunk *chunk = partition->last;
		uint32_t count;

		if (!chunk || chunk->rows == chunk->capacity ||
			chunk->shape_version != store->shape_version)
			TRY(add_chunk(store, partition, end - first, err));
		chunk = partition->last;
		count = MIN(end - first, chunk->capacity - chunk->rows);
		for (uint32_t i = 0; i < store->width; i++)
		{
			Vector *column = &chunk->columns[i];

			column_copy(column, chunk->rows, &admitted[i], first, count);
			if (column->layout == LAYOUT_STRING)
				TRY(keep_strings((StringView *) column->values + chunk->rows, count,
								 &store->strings, err));
		}
		chunk->rows += count;
		partition->rows += count;
		first += count;
	}
	return true;
}

bool
row_store_append(RowStore *store, const Vector *columns, const uint32_t *picks, uint32_t count,
				 Arena *scratch, Error *err)
{
	const Vector *admitted;

	if (count == 0)
		return true;
	admitted = admit_rows(store, columns, picks, count, scratch);
	return append_admitted(store, &store->partitions[0], admitted, 0, count, err);
}

bool
row_store_scatter(RowStore *store, const Vector *columns, const uint32_t *partitions,
				  uint32_t count, Arena *scratch, Error *err)
{
	uint32_t *ends = ARENA_NEW(scratch, uint32_t, store->partition_count + 1);
	uint32_t *picks = ARENA_NEW(scratch, uint32_t, count);
	const Vector *admitted;

	memset(ends, 0, (store->partition_count + 1) * sizeof *ends);
	for (uint32_t row = 0; row < count; row++)
		ends[partitions[row] + 1]++;
	for (uint32_t i = 1; i < store->partition_count; i++)
		ends[i] += ends[i - 1];
	for (uint32_t row = 0; row < count; row++)
		picks[ends[partitions[row]]++] = row;

	admitted = admit_rows(store, columns, picks, count, scratch);
	for (uint32_t i = 0; i < store->partition_count; i++)
		TRY(append_admitted(store, &store->partitions[i], admitted, i ? ends[i - 1] : 0, ends[i],
							err));
	return true;
}
