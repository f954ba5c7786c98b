/*
 * array.h
 *		An array value: a string that holds its elements one after another.
 *
 * Each element is a 32-bit length, or ARRAY_NULL, and then its bytes in the
 * element type's canonical layout.  Joining two strings joins their arrays.
 */
#ifndef DRILL_ARRAY_H
#define DRILL_ARRAY_H

#include "proto/value.h"

#define ARRAY_NULL UINT32_MAX

typedef struct ArrayCursor
{
	const char *next;
	const char *end;
	Layout layout;
} ArrayCursor;

/* *array must outlive the cursor. */
static inline ArrayCursor
array_cursor(const StringView *array, Layout layout)
{
	return (ArrayCursor){string_bytes(array), string_bytes(array) + array->length, layout};
}

/* False at the end, or at an element that does not fit. */
static inline bool
array_cursor_next(ArrayCursor *cursor, Cell *element, bool *is_null)
{
	uint32_t length;

	if (cursor->end - cursor->next < (ptrdiff_t) sizeof length)
		return false;
	memcpy(&length, cursor->next, sizeof length);
	cursor->next += sizeof length;
	*is_null = length == ARRAY_NULL;
	*element = (Cell){.int128 = 0};
	if (*is_null)
		return true;
	if (length > cursor->end - cursor->next)
		return false;
	cursor->next += length;
	return cell_from_bytes((ProtobufCBinaryData){length, (uint8_t *) cursor->next - length},
						   cursor->layout, element);
}

static inline uint32_t
array_count(const StringView *array)
{
	const char *bytes = string_bytes(array);
	uint32_t count = 0;
	uint32_t length;

	for (size_t at = 0; at + sizeof length <= array->length; count++)
	{
		memcpy(&length, bytes + at, sizeof length);
		at += sizeof length + (length == ARRAY_NULL ? 0 : length);
	}
	return count;
}

/* In both of these, a null pointer stands for a NULL element. */
static inline size_t
array_element_size(const Cell *element, Layout layout)
{
	return sizeof(uint32_t) + (element ? cell_bytes(element, layout).len : 0);
}

/* Returns the end of what it wrote. */
static inline char *
array_element_write(char *out, const Cell *element, Layout layout)
{
	uint32_t length = element ? (uint32_t) cell_bytes(element, layout).len : ARRAY_NULL;

	memcpy(out, &length, sizeof length);
	if (element)
		memcpy(out + sizeof length, cell_bytes(element, layout).data, length);
	return out + array_element_size(element, layout);
}

#endif
