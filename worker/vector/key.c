/*
 * key.c
 *		Gives values that are equal in SQL the same bits.
 */
#include <math.h>

#include "vector/vector.h"

static StringView
without_trailing_zeros(const StringView *numeric)
{
	const char *bytes = string_bytes(numeric);
	uint32_t length = numeric->length;

	if (memchr(bytes, '.', length))
	{
		while (bytes[length - 1] == '0')
			length--;
		length -= bytes[length - 1] == '.';
	}
	return string_view(bytes, length);
}

#define MAP_VALUES(In, Out, expression)                                                            \
	for (uint32_t row = 0; row < rows; row++)                                                      \
	{                                                                                              \
		const In value = ((const In *) values)[row];                                               \
                                                                                                   \
		((Out *) out)[row] = (expression);                                                         \
	}

static void
normalize(DataType type, const void *values, uint32_t rows, void *out)
{
	/* Adding zero turns -0 into 0. */
	if (type.id == TYPE_FLOAT4)
		MAP_VALUES(float, float, isnan(value) ? NAN : value + 0.0F)
	else if (type.id == TYPE_FLOAT8)
		MAP_VALUES(double, double, isnan(value) ? (double) NAN : value + 0.0)
	else if (type.id == TYPE_INTERVAL)
		MAP_VALUES(IntervalValue, Int128, interval_span(&value))
	else if (type.id == TYPE_BPCHAR)
		MAP_VALUES(StringView, StringView, string_without_padding(&value))
	else if (type.id == TYPE_NUMERIC && type.scale == SCALE_VARIES)
		MAP_VALUES(StringView, StringView, without_trailing_zeros(&value))
	else
		memcpy(out, values, layout_width(type_layout(type)) * rows);
}

static void
zero_under_nulls(Vector *key, uint32_t rows)
{
	const uint8_t *restrict nulls = key->nulls;
	size_t width = layout_width(key->layout);

	if (width == 1)
		for (size_t row = 0; row < rows; row++)
			((uint8_t *) key->values)[row] &= nulls[row] - 1;
	else if (width == 4)
		for (size_t row = 0; row < rows; row++)
			((uint32_t *) key->values)[row] &= nulls[row] - UINT32_C(1);
	else if (width == 8)
		for (size_t row = 0; row < rows; row++)
			((uint64_t *) key->values)[row] &= nulls[row] - UINT64_C(1);
	else
		for (size_t row = 0; row < rows; row++)
			((Int128 *) key->values)[row] &= nulls[row] - 1;
}

Vector
vector_as_key(const Vector *vector, DataType type, uint32_t rows, Arena *arena)
{
	Vector key = vector_canonical(vector, type, rows, arena);

	if (key.nulls && !memchr(key.nulls, 1, rows))
		key.nulls = NULL;
	if (!type_equality_is_bitwise(type) || (key.nulls && key.values == vector->values))
	{
		void *own = arena_take(arena, layout_width(key.layout) * rows);

		normalize(type, key.values, rows, own);
		key.values = own;
	}
	if (key.nulls)
		zero_under_nulls(&key, rows);
	return key;
}
