/*
 * speller.c
 *		Writes single values as JSON.
 */
#include "format/speller.h"

#include <math.h>

#include "expr/cast.h"
#include "proto/decimal.h"

/* A string is escaped in slices, so that room for the worst case stays small. */
#define SLICE 1024
#define LONGEST_ESCAPE 6

static char *
escape(const char *text, size_t size, char *out)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < size; i++)
	{
		unsigned char byte = text[i];

		if (UNLIKELY(byte < ' '))
		{
			out = mempcpy(out, (char[]){'\\', 'u', '0', '0', digits[byte >> 4], digits[byte & 15]},
						  LONGEST_ESCAPE);
			continue;
		}
		if (UNLIKELY(byte == '"' || byte == '\\'))
			*out++ = '\\';
		*out++ = (char) byte;
	}
	return out;
}

bool
speller_string(Speller *speller, const char *text, size_t size, Error *err)
{
	Buffer *out = speller->out;

	TRY(speller_literal(speller, "\"", err));
	for (size_t done = 0; done < size; done += SLICE)
	{
		size_t slice = MIN(size - done, SLICE);

		TRY(speller_reserve(speller, slice * LONGEST_ESCAPE, err));
		out->size = escape(text + done, slice, out->data + out->size) - out->data;
	}
	return speller_literal(speller, "\"", err);
}

/* JSON has "T" between date and time, and minutes in a zone. */
static bool
respell_timestamp(Speller *speller, StringView *text, Error *err)
{
	const char *bytes = string_bytes(text);
	const char *space = memchr(bytes, ' ', text->length);
	const char *zone = memchr(bytes, '+', text->length);
	size_t head = zone ? (size_t) (zone - bytes) + strlen("+00") : text->length;
	size_t added = zone ? strlen(":00") : 0;
	char *copy;

	if (!space)
		return true;
	TRY(copy = arena_alloc_bytes(speller->arena, text->length + added, err));
	memcpy(mempcpy(mempcpy(copy, bytes, head), ":00", added), bytes + head, text->length - head);
	copy[space - bytes] = 'T';
	*text = string_view(copy, text->length + added);
	return true;
}

static bool
is_json_number(const Cell *cell, TypeId type)
{
	return type == TYPE_FLOAT4 ? isfinite(cell->float32)
							   : type == TYPE_FLOAT8 && isfinite(cell->float64);
}

static Cell
load_cell(const void *value, DataType type)
{
	Cell cell = {.int128 = 0};

	memcpy(&cell, value, layout_width(type_layout(type)));
	return cell;
}

static bool
format_cell(Speller *speller, const Cell *cell, DataType type, StringView *out, Error *err)
{
	if (type.id == TYPE_TEXT || type.id == TYPE_JSONB)
		*out = cell->string;
	else if (type.id == TYPE_BOOL)
		*out = cell->boolean ? string_view("true", 4) : string_view("false", 5);
	else
		TRY(cast_format(cell, type, speller->environment, speller->arena, out, err));
	return (type.id != TYPE_TIMESTAMP && type.id != TYPE_TIMESTAMPTZ) ||
		   respell_timestamp(speller, out, err);
}

bool
speller_text(Speller *speller, const void *value, DataType type, StringView *out, Error *err)
{
	Cell cell = load_cell(value, type);
	StringView digits;

	TRY(format_cell(speller, &cell, type, out, err));
	if (!is_json_number(&cell, type.id))
		return true;

	/* A number in jsonb is a numeric, which has no exponent and no negative zero. */
	digits = *out;
	type = type_plain(TYPE_NUMERIC);
	return cast_parse(string_bytes(&digits), digits.length, type, speller->environment,
					  speller->arena, &cell, err) &&
		   format_cell(speller, &cell, type, out, err);
}

bool
speller_decimal(Speller *speller, Int128 value, int scale, Error *err)
{
	Buffer *out = speller->out;

	TRY(speller_reserve(speller, DECIMAL_TEXT_SIZE, err));
	out->size += decimal_format(value, scale, out->data + out->size);
	return true;
}

bool
speller_value(Speller *speller, const void *value, DataType type, Error *err)
{
	Cell cell;
	StringView text;

	if (type.id == TYPE_TEXT)
		return speller_string(speller, string_bytes(value), ((const StringView *) value)->length,
							  err);
	if (type.id == TYPE_INT2 || type.id == TYPE_INT4)
		return speller_decimal(speller, *(const int32_t *) value, 0, err);
	if (type.id == TYPE_INT8)
		return speller_decimal(speller, *(const int64_t *) value, 0, err);

	cell = load_cell(value, type);
	TRY(format_cell(speller, &cell, type, &text, err));
	if (type.id == TYPE_BOOL || type.id == TYPE_NUMERIC || type.id == TYPE_JSONB ||
		is_json_number(&cell, type.id))
		return speller_write(speller, string_bytes(&text), text.length, err);
	return speller_string(speller, string_bytes(&text), text.length, err);
}
