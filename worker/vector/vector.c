/*
 * vector.c
 *		Reshapes vectors.
 */
#include "vector/vector.h"

#include <stdatomic.h>

#include "proto/decimal.h"
#include "vector/vector_kernels.h"

Vector
vector_create(DataType type, uint32_t rows, Arena *arena)
{
	Layout layout = type_layout(type);

	return (Vector){
		.layout = layout,
		.scale = type.id == TYPE_NUMERIC && layout != LAYOUT_STRING ? type.scale : 0,
		.values = arena_take(arena, layout_width(layout) * rows),
	};
}

Vector
vector_constant(DataType type, const Cell *cell, Arena *arena)
{
	Vector vector = vector_create(type, 1, arena);

	vector.form = VECTOR_CONSTANT;
	memcpy(vector.values, cell ? cell : &(Cell){.int128 = 0}, layout_width(vector.layout));
	if (!cell)
		vector_set_null(&vector, 0, 1, arena);
	return vector;
}

void
vector_set_null(Vector *vector, uint32_t row, uint32_t rows, Arena *arena)
{
	size_t width = layout_width(vector->layout);

	if (!vector->nulls)
		vector->nulls = memset(arena_take(arena, rows), 0, rows);
	vector->nulls[row] = 1;
	memset((char *) vector->values + row * width, 0, width);
}

uint64_t
vector_new_dictionary_id(void)
{
	static atomic_uint_fast64_t last;

	return ++last;
}

static void *
gathered(const void *values, size_t width, const uint32_t *picks, uint32_t count, Arena *arena)
{
	void *out = arena_take(arena, width * count);

	vector_kernels()->gather(values, width, picks, count, out);
	return out;
}

Vector
vector_flatten(const Vector *vector, uint32_t rows, Arena *arena)
{
	size_t width = layout_width(vector->layout);
	Vector flat = {VECTOR_FLAT,	   vector->layout,		  vector->scale, vector->magnitude_bits,
				   vector->values, .nulls = vector->nulls};

	if (vector->form == VECTOR_DICTIONARY)
		flat.values = gathered(vector->values, width, vector->codes, rows, arena);
	else if (vector->form == VECTOR_CONSTANT)
	{
		flat.values = arena_take(arena, width * rows);
		vector_kernels()->fill(vector->values, width, rows, flat.values);
		flat.nulls = vector_is_null(vector, 0) ? memset(arena_take(arena, rows), 1, rows) : NULL;
	}
	return flat;
}

Vector
vector_gather(const Vector *vector, const uint32_t *picks, uint32_t count, Arena *arena)
{
	Vector out = *vector;

	if (vector->form == VECTOR_CONSTANT)
		return out;
	if (vector->form == VECTOR_DICTIONARY)
		out.codes = gathered(vector->codes, sizeof(uint32_t), picks, count, arena);
	else
		out.values = gathered(vector->values, layout_width(vector->layout), picks, count, arena);
	if (vector->nulls)
		out.nulls = gathered(vector->nulls, 1, picks, count, arena);
	return out;
}

Vector
vector_slice(const Vector *vector, uint32_t first)
{
	Vector out = *vector;

	if (vector->form == VECTOR_CONSTANT)
		return out;
	if (vector->form == VECTOR_DICTIONARY)
		out.codes += first;
	else
		out.values = (char *) out.values + first * layout_width(out.layout);
	if (vector->nulls)
		out.nulls += first;
	return out;
}

static Int128
integer_at(const Vector *flat, uint32_t row)
{
	if (flat->layout == LAYOUT_INT32)
		return ((const int32_t *) flat->values)[row];
	if (flat->layout == LAYOUT_INT64)
		return ((const int64_t *) flat->values)[row];
	return ((const Int128 *) flat->values)[row];
}

static void
spell_numerics(const Vector *flat, uint32_t rows, Arena *arena, StringView *out)
{
	char *text = arena_take(arena, (size_t) rows * DECIMAL_TEXT_SIZE);

	for (uint32_t row = 0; row < rows; row++)
	{
		uint32_t length = vector_is_null(flat, row)
							  ? 0
							  : decimal_format(integer_at(flat, row), flat->scale, text);

		out[row] = string_view_padded(text, length);
		text += length > STRING_INLINE ? length : 0;
	}
}

Vector
vector_canonical(const Vector *vector, DataType type, uint32_t rows, Arena *arena)
{
	Vector flat = vector_flatten(vector, rows, arena);
	Vector out;

	if (flat.layout == type_layout(type))
		return flat;

	out = vector_create(type, rows, arena);
	out.nulls = flat.nulls;
	out.magnitude_bits = out.layout == LAYOUT_STRING ? 0 : flat.magnitude_bits;
	if (out.layout == LAYOUT_STRING)
		spell_numerics(&flat, rows, arena, out.values);
	else if (out.layout == LAYOUT_INT128)
		for (uint32_t row = 0; row < rows; row++)
			((Int128 *) out.values)[row] = integer_at(&flat, row);
	else
		for (uint32_t row = 0; row < rows; row++)
			((int64_t *) out.values)[row] = (int64_t) integer_at(&flat, row);
	return out;
}

/* All long strings go into one allocation; those under NULLs are dropped. */
static bool
keep_strings(StringView *views, const uint8_t *nulls, uint32_t rows, Arena *arena, Error *err)
{
	size_t size = 0;
	char *next;

	for (uint32_t row = 0; row < rows; row++)
	{
		if (nulls && nulls[row])
			views[row] = string_view("", 0);
		size += views[row].length > STRING_INLINE ? views[row].length : 0;
	}
	if (size == 0)
		return true;
	TRY(next = arena_alloc_bytes(arena, size, err));
	for (uint32_t row = 0; row < rows; row++)
		if (views[row].length > STRING_INLINE)
		{
			views[row].pointer = memcpy(next, views[row].pointer, views[row].length);
			next += views[row].length;
		}
	return true;
}

bool
vector_copy(const Vector *vector, uint32_t rows, Arena *arena, Vector *out, Error *err)
{
	Vector copy = vector_flatten(vector, rows, arena);
	size_t size = layout_width(copy.layout) * rows;

	if (copy.values == vector->values)
		copy.values = memcpy(arena_take(arena, size), vector->values, size);
	if (copy.nulls && copy.nulls == vector->nulls)
		copy.nulls = memcpy(arena_take(arena, rows), vector->nulls, rows);
	if (copy.layout == LAYOUT_STRING)
		TRY(keep_strings(copy.values, copy.nulls, rows, arena, err));
	*out = copy;
	return true;
}
