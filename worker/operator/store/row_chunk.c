/*
 * row_chunk.c
 *		Lays out columns by their shapes.
 */
#include "operator/store/row_chunk.h"

#define LARGE_CHUNK_ROWS (8 * BATCH_ROWS)

static size_t
whole_lines(size_t bytes)
{
	return (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

static size_t
column_shape_size(const ColumnShape *shape, size_t rows)
{
	return whole_lines(rows * layout_width(type_layout(shape->type))) +
		   (shape->nullable ? whole_lines(rows) : 0);
}

/* A flat vector at *space, which moves past it. */
static Vector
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

ColumnShape
column_shape_of(const Vector *vector, DataType declared, uint32_t rows)
{
	ColumnShape shape = {.type = declared, .magnitude_bits = vector->magnitude_bits};

	if (declared.id == TYPE_NUMERIC && vector->layout != type_layout(declared))
		shape.type = type_numeric(vector->layout == LAYOUT_INT64 ? INT64_DIGITS : INT128_DIGITS,
								  vector->scale);
	if (vector->nulls)
		shape.nullable = memchr(vector->nulls, 1, vector->form == VECTOR_CONSTANT ? 1 : rows);
	return shape;
}

RowChunk *
row_chunk_create(const ColumnShape *shapes, uint32_t width, uint32_t capacity, Memory *memory,
				 Error *err)
{
	bool large = capacity >= LARGE_CHUNK_ROWS;
	size_t header = whole_lines(sizeof(RowChunk) + width * sizeof(Vector));
	size_t size = header;
	RowChunk *chunk;
	char *space;

	for (uint32_t i = 0; i < width; i++)
		size += large ? sizeof(void *) : column_shape_size(&shapes[i], capacity);
	TRY(chunk = memory_alloc(memory, size, err));
	*chunk = (RowChunk){.capacity = capacity, .width = width};
	space = (char *) chunk + header;
	if (large)
		chunk->blocks = memset(space, 0, size - header);
	else
		for (uint32_t i = 0; i < width; i++)
			chunk->columns[i] = column_shape_place(&shapes[i], capacity, &space);
	return chunk;
}

bool
row_chunk_open_column(RowChunk *chunk, uint32_t column, const ColumnShape *shape, Memory *memory,
					  Error *err)
{
	char *space;

	if (!chunk->blocks)
		return true;
	TRY(chunk->blocks[column] = space =
			memory_alloc(memory, column_shape_size(shape, chunk->capacity), err));
	chunk->columns[column] = column_shape_place(shape, chunk->capacity, &space);
	return true;
}

void
row_chunk_close_column(RowChunk *chunk, uint32_t column)
{
	if (!chunk->blocks)
		return;
	memory_free(chunk->blocks[column]);
	chunk->blocks[column] = NULL;
}

void
row_chunk_free(RowChunk *chunk)
{
	for (uint32_t i = 0; chunk && i < chunk->width; i++)
		row_chunk_close_column(chunk, i);
	memory_free(chunk);
}
