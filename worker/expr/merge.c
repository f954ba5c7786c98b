/*
 * merge.c
 *		Makes one vector of several of a type.
 */
#include "expr/merge.h"

#include "expr/mask_kernels.h"
#include "vector/vector_kernels.h"

static bool
is_null_constant(const Vector *vector)
{
	return vector->form == VECTOR_CONSTANT && vector_is_null(vector, 0);
}

Vector
merge_shape(const Vector *parts, uint32_t count, DataType type)
{
	Vector shape = {.layout = type_layout(type), .scale = MIN(MAX(type.scale, 0), INT128_DIGITS)};
	bool first = true;

	for (const Vector *part = parts; part < parts + count; part++)
	{
		if (is_null_constant(part))
			continue;
		if (first)
			shape = (Vector){.layout = part->layout,
							 .scale = part->scale,
							 .magnitude_bits = part->magnitude_bits};
		first = false;
		shape.layout = MAX(shape.layout, part->layout);
		if (type.id == TYPE_NUMERIC && part->scale != shape.scale)
			shape.layout = LAYOUT_STRING;
		if (shape.layout == LAYOUT_STRING || part->magnitude_bits == 0)
			shape.magnitude_bits = 0;
		else if (shape.magnitude_bits != 0)
			shape.magnitude_bits = MAX(shape.magnitude_bits, part->magnitude_bits);
	}
	return shape;
}

Vector
merge_conform(const Vector *part, const Vector *shape, uint32_t rows, Arena *arena)
{
	DataType type = shape->layout == LAYOUT_INT128 ? type_numeric(INT128_DIGITS, shape->scale)
												   : type_plain(TYPE_NUMERIC);
	Vector out = *shape;

	if (is_null_constant(part))
	{
		out.values = memset(ARENA_NEW(arena, Cell, 1), 0, sizeof(Cell));
		out.nulls = part->nulls;
	}
	else if (part->layout == shape->layout)
		return *part;
	else
		out = vector_canonical(part, type, part->form == VECTOR_CONSTANT ? 1 : rows, arena);
	out.form = part->form;
	return out;
}

static void
blend_nulls(Vector *out, const Vector *part, const uint8_t *mask, uint32_t rows, Arena *arena)
{
	if (!part->nulls)
		return;
	if (!out->nulls)
		out->nulls = memset(arena_take(arena, rows), 0, rows);
	mask_kernels()->blend(mask, part->nulls, part->form == VECTOR_CONSTANT, 1, rows, out->nulls);
}

Vector
merge_vectors(const Vector *parts, const uint8_t *const *masks, uint32_t count, DataType type,
			  uint32_t rows, Arena *arena)
{
	Vector out;
	size_t width;

	if (count == 1)
		return parts[0];
	out = merge_shape(parts, count, type);
	width = layout_width(out.layout);
	out.values = arena_take(arena, rows * width);
	for (uint32_t i = 0; i < count; i++)
	{
		Vector part = parts[i];
		bool constant = part.form == VECTOR_CONSTANT;

		/* Spelling a numeric is dear, so the rows that other parts give are passed over. */
		if (!constant && part.layout != out.layout)
		{
			part.nulls = arena_take(arena, rows);
			mask_kernels()->invert(masks[i], rows, part.nulls);
			if (parts[i].nulls)
				mask_kernels()->either(part.nulls, parts[i].nulls, rows, part.nulls);
		}
		part = merge_conform(&part, &out, rows, arena);
		if (i > 0)
			mask_kernels()->blend(masks[i], part.values, constant, width, rows, out.values);
		else if (constant)
			vector_kernels()->fill(part.values, width, rows, out.values);
		else
			memcpy(out.values, part.values, rows * width);
		blend_nulls(&out, &parts[i], masks[i], rows, arena);
	}
	return out;
}

static void *
spread(const void *values, size_t width, const uint32_t *picks, uint32_t count, uint32_t rows,
	   Arena *arena)
{
	void *out = memset(arena_take(arena, rows * width), 0, rows * width);

	mask_kernels()->scatter(values, width, picks, count, out);
	return out;
}

Vector
merge_spread(const Vector *vector, const uint32_t *picks, uint32_t count, uint32_t rows,
			 Arena *arena)
{
	Vector out = *vector;

	if (vector->form == VECTOR_CONSTANT)
		return out;
	out.values = spread(vector->values, layout_width(vector->layout), picks, count, rows, arena);
	if (vector->nulls)
		out.nulls = spread(vector->nulls, 1, picks, count, rows, arena);
	return out;
}
