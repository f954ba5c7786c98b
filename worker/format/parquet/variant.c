/*
 * variant.c
 *		Writes values of Parquet's binary VARIANT encoding as JSON.
 */
#include "format/parquet/variant.h"

#include "format/parquet/convert.h"
#include "proto/decimal.h"

enum
{
	BASIC_PRIMITIVE,
	BASIC_SHORT_STRING,
	BASIC_OBJECT,
	BASIC_ARRAY
};

enum
{
	PRIMITIVE_NULL,
	PRIMITIVE_TRUE,
	PRIMITIVE_FALSE,
	PRIMITIVE_INT8,
	PRIMITIVE_INT64 = 6,
	PRIMITIVE_DECIMAL4 = 8,
	PRIMITIVE_DECIMAL16 = 10,
	PRIMITIVE_BINARY = 15,
	PRIMITIVE_STRING
};

#define STORED_AS(physical_, width_, meaning_, type_, unit_)                                       \
	{                                                                                              \
		.physical = (physical_), .width = (width_), .meaning = (meaning_), .type.id = (type_),     \
		.unit = (unit_)                                                                            \
	}

/* The primitives that are stored as a column of their type would be. */
static const Leaf primitives[] = {
	[7] = STORED_AS(PHYSICAL_DOUBLE, 8, MEANING_SAME, TYPE_FLOAT8, 0),
	[11] = STORED_AS(PHYSICAL_INT32, 4, MEANING_DATE, TYPE_DATE, 0),
	[12] = STORED_AS(PHYSICAL_INT64, 8, MEANING_TIMESTAMP, TYPE_TIMESTAMPTZ, UNIT_MICROSECONDS),
	[13] = STORED_AS(PHYSICAL_INT64, 8, MEANING_TIMESTAMP, TYPE_TIMESTAMP, UNIT_MICROSECONDS),
	[14] = STORED_AS(PHYSICAL_FLOAT, 4, MEANING_SAME, TYPE_FLOAT4, 0),
	[PRIMITIVE_BINARY] = STORED_AS(PHYSICAL_BYTE_ARRAY, 0, MEANING_BYTES, TYPE_BYTEA, 0),
	[PRIMITIVE_STRING] = STORED_AS(PHYSICAL_BYTE_ARRAY, 0, MEANING_TEXT, TYPE_TEXT, 0),
	[17] = STORED_AS(PHYSICAL_INT64, 8, MEANING_TIME, TYPE_TIME, UNIT_MICROSECONDS),
	[18] = STORED_AS(PHYSICAL_INT64, 8, MEANING_TIMESTAMP, TYPE_TIMESTAMPTZ, UNIT_NANOSECONDS),
	[19] = STORED_AS(PHYSICAL_INT64, 8, MEANING_TIMESTAMP, TYPE_TIMESTAMP, UNIT_NANOSECONDS),
	[20] = STORED_AS(PHYSICAL_FIXED, 16, MEANING_BYTES, TYPE_UUID, 0),
};

/* Unsigned integers of 1 to 4 bytes. */
typedef struct Numbers
{
	Bytes bytes;
	uint32_t width;
} Numbers;

typedef struct Decoder
{
	Speller *speller;
	uint32_t key_count;
	Numbers key_offsets;
	Bytes keys;

	/* Members that overlap could make a small value endless, so no byte is read twice over. */
	size_t unread;
	Error *err;
} Decoder;

static bool write_value(Decoder *decoder, Bytes input, int depth);

static bool
error_invalid(Decoder *decoder)
{
	return error_damaged(decoder->err, "a VARIANT value is invalid");
}

static bool
take(Decoder *decoder, Bytes *input, uint64_t size, Bytes *out)
{
	if (size > decoder->unread || !bytes_take(input, size, out))
		return error_invalid(decoder);
	decoder->unread -= size;
	return true;
}

static uint32_t
number_at(Numbers numbers, uint64_t index)
{
	return (uint32_t) load_packed(numbers.bytes.next, index, numbers.width * 8);
}

static bool
take_numbers(Decoder *decoder, Bytes *input, uint64_t count, uint32_t width, Numbers *out)
{
	out->width = width;
	return take(decoder, input, count * width, &out->bytes);
}

static bool
take_number(Decoder *decoder, Bytes *input, uint32_t width, uint32_t *out)
{
	Numbers numbers;

	TRY(take_numbers(decoder, input, 1, width, &numbers));
	*out = number_at(numbers, 0);
	return true;
}

static bool
write_string(Decoder *decoder, const Leaf *leaf, Bytes bytes)
{
	StringView view = string_view((const char *) bytes.next, (uint32_t) bytes_size(bytes));
	StringView *padded;
	Vector vector;

	/* The checks read a little past a view. */
	TRY(padded = arena_alloc(decoder->speller->arena, sizeof view, decoder->err));
	*padded = view;
	return convert_strings(leaf, padded, 1, false, decoder->speller->arena, &vector,
						   decoder->err) &&
		   speller_value(decoder->speller, padded, leaf->type, decoder->err);
}

static bool
write_scaled(Decoder *decoder, Bytes input, uint32_t width, uint32_t scale)
{
	Bytes bytes;
	Int128 value;

	TRY(take(decoder, &input, width, &bytes));
	value = bytes.end[-1] >= 0x80 ? -1 : 0;
	memcpy(&value, bytes.next, width);
	if (scale > INT128_DIGITS || value >= decimal_powers[INT128_DIGITS] ||
		value <= -decimal_powers[INT128_DIGITS])
		return error_invalid(decoder);
	return speller_decimal(decoder->speller, value, (int) scale, decoder->err);
}

static bool
write_primitive(Decoder *decoder, Bytes input, uint32_t id)
{
	static const char *const words[] = {"null", "true", "false"};
	const Leaf *leaf;
	uint32_t number;
	Bytes bytes;
	Vector vector;

	if (id <= PRIMITIVE_FALSE)
		return speller_write(decoder->speller, words[id], strlen(words[id]), decoder->err);
	if (id <= PRIMITIVE_INT64)
		return write_scaled(decoder, input, 1 << (id - PRIMITIVE_INT8), 0);
	if (id >= PRIMITIVE_DECIMAL4 && id <= PRIMITIVE_DECIMAL16)
		return take_number(decoder, &input, 1, &number) &&
			   write_scaled(decoder, input, 4 << (id - PRIMITIVE_DECIMAL4), number);
	if (id >= LENGTH_OF(primitives))
		return error_set(decoder->err, ERROR_UNSUPPORTED, "a VARIANT value has unknown type %u",
						 id);

	leaf = &primitives[id];
	if (leaf->width == 0)
		return take_number(decoder, &input, sizeof number, &number) &&
			   take(decoder, &input, number, &bytes) && write_string(decoder, leaf, bytes);
	return take(decoder, &input, leaf->width, &bytes) &&
		   convert_fixed(leaf, bytes.next, selection_of_all(1), decoder->speller->arena, &vector,
						 decoder->err) &&
		   speller_value(decoder->speller, vector.values, leaf->type, decoder->err);
}

static bool
write_key(Decoder *decoder, uint32_t id)
{
	uint32_t start;
	uint32_t end;

	if (id >= decoder->key_count)
		return error_invalid(decoder);
	start = number_at(decoder->key_offsets, id);
	end = number_at(decoder->key_offsets, id + UINT64_C(1));
	if (start > end || end > bytes_size(decoder->keys))
		return error_invalid(decoder);
	return write_string(decoder, &primitives[PRIMITIVE_STRING],
						(Bytes){decoder->keys.next + start, decoder->keys.next + end}) &&
		   speller_literal(decoder->speller, ":", decoder->err);
}

static bool
write_container(Decoder *decoder, Bytes input, bool is_object, uint32_t header, int depth)
{
	const char *brackets = is_object ? "{}" : "[]";
	bool is_large = header >> (is_object ? 4 : 2) & 1;
	uint32_t count;
	Numbers ids;
	Numbers offsets;

	if (depth > VARIANT_MOST_DEPTH)
		return error_set(decoder->err, ERROR_LIMIT_EXCEEDED,
						 "a VARIANT value nests more than %d levels deep", VARIANT_MOST_DEPTH);
	TRY(take_number(decoder, &input, is_large ? 4 : 1, &count));
	TRY(take_numbers(decoder, &input, is_object ? count : 0, (header >> 2 & 3) + 1, &ids));
	TRY(take_numbers(decoder, &input, count + UINT64_C(1), (header & 3) + 1, &offsets));
	TRY(speller_write(decoder->speller, brackets, 1, decoder->err));
	for (uint32_t i = 0; i < count; i++)
	{
		uint32_t offset = number_at(offsets, i);

		if (offset > bytes_size(input))
			return error_invalid(decoder);
		TRY(i == 0 || speller_literal(decoder->speller, ",", decoder->err));
		TRY(!is_object || write_key(decoder, number_at(ids, i)));
		TRY(write_value(decoder, (Bytes){input.next + offset, input.end}, depth));
	}
	return speller_write(decoder->speller, brackets + 1, 1, decoder->err);
}

static bool
write_value(Decoder *decoder, Bytes input, int depth)
{
	uint32_t first;
	Bytes bytes;

	TRY(take_number(decoder, &input, 1, &first));
	if ((first & 3) == BASIC_PRIMITIVE)
		return write_primitive(decoder, input, first >> 2);
	if ((first & 3) == BASIC_SHORT_STRING)
		return take(decoder, &input, first >> 2, &bytes) &&
			   write_string(decoder, &primitives[PRIMITIVE_STRING], bytes);
	return write_container(decoder, input, (first & 3) == BASIC_OBJECT, first >> 2, depth + 1);
}

static Bytes
bytes_of(const StringView *view)
{
	uint8_t *start = (uint8_t *) string_bytes(view);

	return (Bytes){start, start + view->length};
}

bool
variant_write(Speller *speller, const StringView *metadata, const StringView *value, Error *err)
{
	Decoder decoder = {
		.speller = speller, .keys = bytes_of(metadata), .unread = metadata->length, .err = err};
	uint32_t header;

	TRY(take_number(&decoder, &decoder.keys, 1, &header));
	if ((header & 15) != 1)
		return error_set(err, ERROR_UNSUPPORTED, "VARIANT version %u is not known", header & 15);
	TRY(take_number(&decoder, &decoder.keys, (header >> 6) + 1, &decoder.key_count));
	TRY(take_numbers(&decoder, &decoder.keys, decoder.key_count + UINT64_C(1), (header >> 6) + 1,
					 &decoder.key_offsets));
	decoder.unread = value->length;
	return write_value(&decoder, bytes_of(value), 0);
}
