/*
 * array_build.h
 *		Makes arrays, and texts of them, in a buffer that is reused from row to row.
 */
#ifndef DRILL_ARRAY_BUILD_H
#define DRILL_ARRAY_BUILD_H

#include "proto/array.h"
#include "vector/vector.h"

/* A null pointer stands for a NULL element. */
MUST_CHECK static inline bool
array_append(Buffer *array, const Cell *element, Layout layout, Error *err)
{
	TRY(buffer_reserve(array, array->size + array_element_size(element, layout), err));
	array->size = array_element_write(array->data + array->size, element, layout) - array->data;
	return true;
}

/* Appends a row of a canonical vector. */
MUST_CHECK static inline bool
array_append_row(Buffer *array, const Vector *vector, uint32_t row, Error *err)
{
	Cell cell = vector_cell(vector, row);

	return array_append(array, vector_is_null(vector, row) ? NULL : &cell, vector->layout, err);
}

/* Moves the bytes to the arena, and leaves the buffer empty. */
MUST_CHECK static inline bool
array_finish(Buffer *array, Arena *arena, StringView *out, Error *err)
{
	if (array->size > STRING_MOST_BYTES)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "an array is too large");
	*out = string_view(array->size > 0 ? array->data : "", array->size);
	array->size = 0;
	return string_keep(out, arena, err);
}

/* Sets a row of a flat vector, whose layout is the element's. */
static inline void
array_element_store(Vector *vector, uint32_t row, const Cell *element)
{
	size_t width = layout_width(vector->layout);

	if (width == sizeof *element)
		memcpy((char *) vector->values + row * sizeof *element, element, sizeof *element);
	else
		memcpy((char *) vector->values + row * width, element, width);
}

#endif
