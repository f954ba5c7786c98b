/*
 * batch.c
 *		Encodes and decodes record batches.
 *
 * A batch is its number of rows and then its columns.  A column is a header,
 * a bitmap of NULLs if it has any, codes if it has a dictionary, and values.
 * Strings are their lengths and then their bytes.  Each of these parts is
 * padded to 8 bytes.  Numbers are little-endian.
 */
#include "proto/batch.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "frames are little-endian"
#endif

#define UUID_BYTES 16

typedef struct ColumnHeader
{
	uint8_t form;
	uint8_t layout;
	uint8_t scale;
	uint8_t has_nulls;
	uint8_t value_bytes; /* of each value, or of each string's length */
	uint8_t code_bytes;
	uint16_t value_count;
} ColumnHeader;

_Static_assert(BATCH_ROWS <= UINT16_MAX, "value_count is too narrow");

static size_t
padded(size_t size)
{
	return (size + 7) & ~(size_t) 7;
}

/* A large dictionary would cost more than the values that the rows use. */
static VectorForm
form_to_send(const Vector *vector, uint32_t rows)
{
	if (vector->form == VECTOR_DICTIONARY && vector->dictionary_size > rows / 2)
		return VECTOR_FLAT;
	return vector->form;
}

static uint32_t
value_count(VectorForm form, uint32_t rows, uint32_t dictionary_size)
{
	if (form == VECTOR_DICTIONARY)
		return dictionary_size;
	return form == VECTOR_CONSTANT ? 1 : rows;
}

static size_t
column_most_bytes(const Vector *vector, uint32_t first, uint32_t rows)
{
	VectorForm form = form_to_send(vector, rows);
	uint32_t count = value_count(form, rows, vector->dictionary_size);
	size_t size = sizeof(ColumnHeader) + padded(rows / 8 + 1);
	size_t string_size = 0;

	if (form == VECTOR_DICTIONARY)
		size += padded(rows * sizeof(int16_t));
	if (vector->layout != LAYOUT_STRING)
		return size + padded(count * layout_width(vector->layout));

	for (uint32_t i = 0; i < count; i++)
	{
		uint32_t index = form == VECTOR_FLAT ? vector_index(vector, first + i) : i;

		string_size += ((const StringView *) vector->values)[index].length;
	}
	return size + padded(count * sizeof(int32_t)) + padded(string_size);
}

static BatchPiece
piece_measure(const Batch *batch, uint32_t width, uint32_t first, uint32_t rows)
{
	BatchPiece piece = {batch->columns, width, first, rows, sizeof(uint64_t)};

	for (uint32_t i = 0; i < width; i++)
		piece.most_bytes += column_most_bytes(&batch->columns[i], first, rows);
	return piece;
}

BatchPiece
batch_piece(const Batch *batch, uint32_t width, uint32_t first, size_t budget)
{
	BatchPiece piece = piece_measure(batch, width, first, batch->rows - first);

	if (piece.most_bytes <= budget)
		return piece;

	/* The first row goes anyway, and a long constant is no reason to go row by row. */
	budget += piece_measure(batch, width, first, 1).most_bytes;
	while (piece.most_bytes > budget)
		piece = piece_measure(batch, width, first, piece.rows / 2);
	return piece;
}

/* Integers of 1, 2, 4 or 8 bytes.  Inlined with constant sizes, these are plain loads and stores. */

static inline __attribute__((always_inline)) int64_t
integer_load(const void *values, size_t size, uint32_t i)
{
	switch (size)
	{
		case 1:
			return ((const int8_t *) values)[i];
		case 2:
			return ((const int16_t *) values)[i];
		case 4:
			return ((const int32_t *) values)[i];
		default:
			return ((const int64_t *) values)[i];
	}
}

static inline __attribute__((always_inline)) void
integers_resize_as(const void *from, size_t from_size, uint32_t count, char *to, size_t to_size)
{
	for (uint32_t i = 0; i < count; i++)
	{
		int64_t value = integer_load(from, from_size, i);

		memcpy(to + i * to_size, &value, to_size);
	}
}

static inline __attribute__((always_inline)) void
integers_resize_from(const void *from, size_t from_size, uint32_t count, void *to, size_t to_size)
{
	if (to_size == 1)
		integers_resize_as(from, from_size, count, to, 1);
	else if (to_size == 2)
		integers_resize_as(from, from_size, count, to, 2);
	else if (to_size == 4)
		integers_resize_as(from, from_size, count, to, 4);
	else
		integers_resize_as(from, from_size, count, to, 8);
}

/* With equal sizes, the values may be of any layout. */
static void
values_resize(const void *from, size_t from_size, uint32_t count, void *to, size_t to_size)
{
	if (from_size == to_size)
		memcpy(to, from, count * to_size);
	else if (from_size == 1)
		integers_resize_from(from, 1, count, to, to_size);
	else if (from_size == 2)
		integers_resize_from(from, 2, count, to, to_size);
	else if (from_size == 4)
		integers_resize_from(from, 4, count, to, to_size);
	else
		integers_resize_from(from, 8, count, to, to_size);
}

static uint8_t
integers_least_size(const void *values, size_t size, uint32_t count)
{
	int64_t bits = 0;

	for (uint32_t i = 0; i < count; i++)
	{
		int64_t value = size == 4 ? integer_load(values, 4, i) : integer_load(values, 8, i);

		bits |= value ^ (value >> 63);
	}
	if (bits <= INT16_MAX)
		return bits <= INT8_MAX ? 1 : 2;
	return bits <= INT32_MAX ? 4 : 8;
}

static bool
layout_is_resizable(Layout layout)
{
	return layout == LAYOUT_INT32 || layout == LAYOUT_INT64;
}

/* Each of the writers returns where it stopped. */

static char *
write_padding(char *start, size_t size)
{
	memset(start + size, 0, padded(size) - size);
	return start + padded(size);
}

static char *
write_values(const void *values, size_t size, uint32_t count, size_t stored_size, char *out)
{
	values_resize(values, size, count, out, stored_size);
	return write_padding(out, count * stored_size);
}

static char *
write_nulls(const uint8_t *nulls, uint32_t count, char *out)
{
	memset(out, 0, padded((count + 7) / 8));
	for (uint32_t i = 0; i < count; i++)
		((uint8_t *) out)[i / 8] |= nulls[i] << (i % 8);
	return out + padded((count + 7) / 8);
}

/* nulls, if given, says which strings to leave out. */
static char *
write_strings(const StringView *views, const uint8_t *nulls, ColumnHeader *header, char *out)
{
	int32_t lengths[BATCH_ROWS] = {0};
	uint32_t count = header->value_count;
	size_t size = 0;

	for (uint32_t i = 0; i < count; i++)
		lengths[i] = nulls && nulls[i] ? 0 : (int32_t) views[i].length;
	header->value_bytes = integers_least_size(lengths, sizeof(int32_t), count);
	out = write_values(lengths, sizeof(int32_t), count, header->value_bytes, out);

	for (uint32_t i = 0; i < count; i++)
	{
		memcpy(out + size, string_bytes(&views[i]), lengths[i]);
		size += lengths[i];
	}
	return write_padding(out, size);
}

/* A value under a NULL may be anything, but readers check them all. */
static char *
write_booleans(const uint8_t *values, uint32_t count, char *out)
{
	for (uint32_t i = 0; i < count; i++)
		((uint8_t *) out)[i] = values[i] & 1;
	return write_padding(out, count);
}

static const void *
dictionary_expand(const Vector *vector, uint32_t first, uint32_t rows, Cell *room)
{
	size_t size = layout_width(vector->layout);
	const uint32_t *codes = vector->codes + first;

	for (uint32_t i = 0; i < rows; i++)
	{
		if (size == 16)
			room[i] = ((const Cell *) vector->values)[codes[i]];
		else if (size == 8)
			((int64_t *) room)[i] = ((const int64_t *) vector->values)[codes[i]];
		else if (size == 4)
			((int32_t *) room)[i] = ((const int32_t *) vector->values)[codes[i]];
		else
			((uint8_t *) room)[i] = ((const uint8_t *) vector->values)[codes[i]];
	}
	return room;
}

static char *
write_column(const Vector *vector, uint32_t first, uint32_t rows, bool squeeze, char *out)
{
	Cell room[BATCH_ROWS];
	VectorForm form = form_to_send(vector, rows);
	bool constant = form == VECTOR_CONSTANT;
	const uint8_t *nulls = vector->nulls ? vector->nulls + (constant ? 0 : first) : NULL;
	size_t size = layout_width(vector->layout);
	const void *values = vector->values;
	ColumnHeader *header = (ColumnHeader *) out;

	*header = (ColumnHeader){.form = form,
							 .layout = vector->layout,
							 .scale = vector->scale,
							 .has_nulls = nulls && memchr(nulls, 1, constant ? 1 : rows),
							 .value_bytes = size,
							 .value_count = value_count(form, rows, vector->dictionary_size)};
	out += sizeof *header;
	if (nulls && header->has_nulls)
		out = write_nulls(nulls, constant ? 1 : rows, out);

	if (form == VECTOR_DICTIONARY)
	{
		header->code_bytes = header->value_count <= INT8_MAX + 1 ? 1 : 2;
		out = write_values(vector->codes + first, sizeof(uint32_t), rows, header->code_bytes, out);
	}
	else if (vector->form == VECTOR_DICTIONARY)
		values = dictionary_expand(vector, first, rows, room);
	else if (form == VECTOR_FLAT)
		values = (const char *) values + first * size;

	if (vector->layout == LAYOUT_STRING)
		return write_strings(values, form == VECTOR_DICTIONARY ? NULL : nulls, header, out);
	if (vector->layout == LAYOUT_BOOL)
		return write_booleans(values, header->value_count, out);
	if (squeeze && layout_is_resizable(vector->layout))
		header->value_bytes = integers_least_size(values, size, header->value_count);
	return write_values(values, size, header->value_count, header->value_bytes, out);
}

size_t
batch_encode(const BatchPiece *piece, bool squeeze, char *out)
{
	uint64_t rows = piece->rows;
	char *end = out + sizeof rows;

	memcpy(out, &rows, sizeof rows);
	for (uint32_t i = 0; i < piece->width; i++)
		end = write_column(&piece->columns[i], piece->first, piece->rows, squeeze, end);
	return end - out;
}

/* Each of the readers returns null if the frame is malformed. */

static void *
read_bytes(FrameReader *reader, size_t size)
{
	char *start = reader->next;

	if (padded(size) > reader->remaining)
		return NULL;
	reader->next += padded(size);
	reader->remaining -= padded(size);
	return start;
}

static void *
read_values(FrameReader *reader, size_t stored_size, uint32_t count, size_t size)
{
	void *stored = read_bytes(reader, count * stored_size);
	void *values;

	if (!stored || stored_size == size)
		return stored;
	if (stored_size > size || (stored_size != 1 && stored_size != 2 && stored_size != 4))
		return NULL;
	values = reader->take(reader->argument, count * size);
	values_resize(stored, stored_size, count, values, size);
	return values;
}

static uint8_t *
read_nulls(FrameReader *reader, uint32_t count)
{
	const uint8_t *bitmap = read_bytes(reader, (count + 7) / 8);
	uint8_t *nulls;

	if (!bitmap)
		return NULL;
	nulls = reader->take(reader->argument, count);
	for (uint32_t i = 0; i < count; i++)
		nulls[i] = (bitmap[i / 8] >> (i % 8)) & 1;
	return nulls;
}

static uint32_t *
read_codes(FrameReader *reader, const ColumnHeader *header, uint32_t rows)
{
	uint32_t *codes = read_values(reader, header->code_bytes, rows, sizeof(uint32_t));

	for (uint32_t i = 0; codes && i < rows; i++)
		if (codes[i] >= header->value_count)
			return NULL;
	return codes;
}

static StringView *
read_strings(FrameReader *reader, const ColumnHeader *header)
{
	uint32_t count = header->value_count;
	const uint32_t *lengths = read_values(reader, header->value_bytes, count, sizeof(uint32_t));
	const char *bytes;
	StringView *views;
	size_t size = 0;

	if (!lengths)
		return NULL;
	for (uint32_t i = 0; i < count; i++)
	{
		if (lengths[i] > STRING_MOST_BYTES)
			return NULL;
		size += lengths[i];
	}
	bytes = read_bytes(reader, size);
	if (!bytes)
		return NULL;

	views = reader->take(reader->argument, count * sizeof(StringView));
	for (uint32_t i = 0; i < count; i++)
	{
		views[i] = string_view(bytes, lengths[i]);
		bytes += lengths[i];
	}
	return views;
}

static bool
layout_suits(const ColumnHeader *header, DataType type)
{
	Layout canonical = type_layout(type);

	if (type.id != TYPE_NUMERIC || header->layout == LAYOUT_STRING)
		return header->layout == canonical;
	return (header->layout == LAYOUT_INT64 || header->layout == LAYOUT_INT128) &&
		   header->layout <= canonical && header->scale <= INT128_DIGITS;
}

static bool
header_is_valid(const ColumnHeader *header, DataType type, uint32_t rows)
{
	if (header->form > VECTOR_DICTIONARY || !layout_suits(header, type) ||
		header->value_count > rows ||
		header->value_count != value_count(header->form, rows, header->value_count))
		return false;
	return header->layout == LAYOUT_STRING || layout_is_resizable(header->layout) ||
		   header->value_bytes == layout_width(header->layout);
}

static bool
booleans_are_valid(const uint8_t *values, uint32_t count)
{
	uint8_t bits = 0;

	for (uint32_t i = 0; i < count; i++)
		bits |= values[i];
	return bits <= 1;
}

/* Whoever reads a UUID takes its length for granted. */
static bool
uuids_are_whole(const Vector *vector, uint32_t rows)
{
	for (uint32_t row = 0; row < rows; row++)
		if (!vector_is_null(vector, row) && VECTOR_AT(StringView, vector, row).length != UUID_BYTES)
			return false;
	return true;
}

static bool
read_column(FrameReader *reader, DataType type, uint32_t rows, Vector *out)
{
	const ColumnHeader *header = read_bytes(reader, sizeof *header);
	size_t size;

	if (!header || !header_is_valid(header, type, rows))
		return false;
	*out = (Vector){.form = header->form, .layout = header->layout, .scale = header->scale};

	if (header->has_nulls)
	{
		out->nulls = read_nulls(reader, out->form == VECTOR_CONSTANT ? 1 : rows);
		if (!out->nulls)
			return false;
	}
	if (out->form == VECTOR_DICTIONARY)
	{
		out->dictionary_size = header->value_count;
		out->codes = read_codes(reader, header, rows);
		if (!out->codes)
			return false;
	}
	if (out->layout == LAYOUT_STRING)
	{
		out->values = read_strings(reader, header);
		return out->values && (type.id != TYPE_UUID || uuids_are_whole(out, rows));
	}

	size = layout_width(out->layout);
	out->values = read_values(reader, header->value_bytes, header->value_count, size);
	if (!out->values)
		return false;
	if (header->value_bytes < size)
		out->magnitude_bits = header->value_bytes * 8;
	return out->layout != LAYOUT_BOOL || booleans_are_valid(out->values, header->value_count);
}

bool
batch_decode(FrameReader *reader, Batch *out)
{
	const uint64_t *rows = read_bytes(reader, sizeof *rows);

	if (!rows || *rows == 0 || *rows > BATCH_ROWS)
		return false;
	out->rows = (uint32_t) *rows;
	out->columns = reader->take(reader->argument, reader->width * sizeof(Vector));
	for (uint32_t i = 0; i < reader->width; i++)
		if (!read_column(reader, reader->types[i], out->rows, &out->columns[i]))
			return false;
	return true;
}
