/*
 * lists.c
 *		Makes arrays of a whole window of lists of scalars at once.
 */
#include "format/parquet/lists.h"

#include "proto/array.h"

/* Short elements are copied by this many bytes, and the next overwrites the excess. */
#define COPY_SIZE 16

static size_t
elements_size(const Entries *leaf, Layout layout)
{
	const StringView *strings = (const StringView *) leaf->values.data;
	size_t size = leaf->definitions.size * sizeof(uint32_t);

	if (layout != LAYOUT_STRING)
		return size + leaf->values.size;
	for (size_t i = 0; i < leaf->values.size / sizeof *strings; i++)
		size += strings[i].length;
	return size;
}

/* As array_element_write, for values and output that have slack. */
static ALWAYS_INLINE char *
write_element(char *out, const char *value, size_t width, bool is_string)
{
	uint32_t length = is_string ? ((const StringView *) value)->length : (uint32_t) width;
	const char *bytes = is_string ? string_bytes((const StringView *) value) : value;

	out = mempcpy(out, &length, sizeof length);
	if (length > STRING_INLINE)
		return mempcpy(out, bytes, length);
	memcpy(out, bytes, COPY_SIZE);
	return out + length;
}

/* Returns where each row ends, in ends. */
static ALWAYS_INLINE void
write_elements(const Entries *leaf, uint8_t definition, bool is_string, char *next, char **ends,
			   uint8_t *nulls)
{
	const uint8_t *repetitions = (const uint8_t *) leaf->repetitions.data;
	const uint8_t *definitions = (const uint8_t *) leaf->definitions.data;
	const char *value = leaf->values.data;
	uint8_t defined = leaf->cursor.declared->leaf.max_definition;
	size_t width = leaf->value_width;
	size_t count = leaf->definitions.size;
	size_t row = 0;

	for (size_t i = 0; i < count; i++)
	{
		if (LIKELY(definitions[i] == defined))
		{
			next = write_element(next, value, width, is_string);
			value += width;
		}
		else if (definitions[i] > definition)
			next = array_element_write(next, NULL, LAYOUT_STRING);
		nulls[row] = definitions[i] < definition;
		ends[row] = next;
		row += repetitions[i + 1] == 0;
	}
}

bool
lists_to_arrays(const Entries *leaf, uint8_t definition, uint32_t rows, Arena *arena, Vector *out,
				Error *err)
{
	Layout layout = type_layout(leaf->cursor.declared->type);
	char **ends = ARENA_NEW(arena, char *, rows);
	uint8_t *nulls = ARENA_NEW(arena, uint8_t, rows);
	char *next;

	TRY(next = arena_alloc_bytes(arena, elements_size(leaf, layout) + COPY_SIZE, err));
	if (layout == LAYOUT_STRING)
		write_elements(leaf, definition, true, next, ends, nulls);
	else
		write_elements(leaf, definition, false, next, ends, nulls);
	for (uint32_t row = 0; row < rows; next = ends[row++])
	{
		if (ends[row] - next > STRING_MOST_BYTES)
			return error_set(err, ERROR_LIMIT_EXCEEDED, "a value is larger than 1 GB");
		((StringView *) out->values)[row] = string_view_padded(next, (uint32_t) (ends[row] - next));
	}
	out->nulls = memchr(nulls, 1, rows) ? nulls : NULL;
	return true;
}
