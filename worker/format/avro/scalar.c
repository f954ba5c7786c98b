/*
 * scalar.c
 *		Decodes an Avro value that holds no others, as its own PostgreSQL type.
 */
#include "format/avro/scalar.h"

#include <gmp.h>
#include <stdio.h>

#include "expr/cast.h"
#include "expr/datetime/calendar.h"
#include "format/utf8.h"
#include "proto/decimal.h"

#define MOST_DECIMAL_BYTES 1024

/* Most strings are short and ASCII, for which the library's call costs more than the check. */
static bool
is_short_ascii(ProtobufCBinaryData bytes)
{
	uint8_t high = 0;

	TRY(bytes.len <= STRING_INLINE);
	for (size_t i = 0; i < bytes.len; i++)
		high |= bytes.data[i] | (bytes.data[i] - 1);
	return high < 0x80;
}

bool
avro_text(ProtobufCBinaryData bytes, StringView *out, Error *err)
{
	*out = string_view_padded((const char *) bytes.data, bytes.len);
	if (is_short_ascii(bytes) || utf8_is_text((const char *) bytes.data, bytes.len))
		return true;
	error_write(err, ERROR_BAD_ENCODING, "a string is not valid UTF-8, or has a NUL");
	return error_hint(err, "Declare a column of strings as bytea.");
}

static bool
decode_long_decimal(ProtobufCBinaryData bytes, int64_t scale, DataType type, Arena *arena,
					Cell *out, Error *err)
{
	bool is_negative = bytes.len > 0 && bytes.data[0] >= 0x80;
	uint8_t magnitude[MOST_DECIMAL_BYTES];
	char *text;
	mpz_t value;

	if (bytes.len > MOST_DECIMAL_BYTES)
		return error_set(err, ERROR_OUT_OF_RANGE, "a decimal is longer than %d bytes",
						 MOST_DECIMAL_BYTES);
	TRY(text = arena_alloc_bytes(arena, bytes.len * 3 + sizeof "-0e-2147483648", err));
	for (size_t i = 0; i < bytes.len; i++)
		magnitude[i] = is_negative ? ~bytes.data[i] : bytes.data[i];
	mpz_init(value);
	mpz_import(value, bytes.len, 1, 1, 1, 0, magnitude);
	if (is_negative)
		mpz_com(value, value);
	mpz_get_str(text, 10, value);
	mpz_clear(value);
	sprintf(text + strlen(text), "e%" PRId64, -scale);
	return cast_parse(text, strlen(text), type, NULL, arena, out, err);
}

/* The bytes are a big-endian integer in two's complement; a big-decimal has its scale with them. */
static bool
decode_decimal(ProtobufCBinaryData bytes, DataType type, Arena *arena, Cell *out, Error *err)
{
	AvroCursor inner = {bytes.data, bytes.data + bytes.len, 0};
	int64_t scale = type.scale;

	if (type.scale == SCALE_VARIES && !(avro_read_bytes(&inner, &bytes) &&
										avro_read_long(&inner, &scale) && scale == (int32_t) scale))
		return error_set(err, ERROR_INVALID_TEXT, "a big-decimal is invalid");
	if (type_layout(type) != LAYOUT_STRING && bytes.len > 0 && bytes.len <= sizeof(Int128))
	{
		UInt128 bits = bytes.data[0] >= 0x80 ? ~(UInt128) 0 : 0;

		for (size_t i = 0; i < bytes.len; i++)
			bits = bits << 8 | bytes.data[i];

		/* On a little-endian machine this sets the narrower integer too. */
		out->int128 = (Int128) bits;
		if (out->int128 < decimal_powers[type.precision] &&
			out->int128 > -decimal_powers[type.precision])
			return true;
	}
	return decode_long_decimal(bytes, scale, type, arena, out, err);
}

static bool
decode_duration(ProtobufCBinaryData bytes, Cell *out, Error *err)
{
	uint32_t parts[3]; /* months, days and milliseconds */

	memcpy(parts, bytes.data, sizeof parts);
	if (parts[0] > INT32_MAX || parts[1] > INT32_MAX)
		return error_interval_range(err);
	out->interval =
		(IntervalValue){parts[2] * INT64_C(1000), (int32_t) parts[1], (int32_t) parts[0]};
	return true;
}

static bool
decode_moment(int64_t value, const AvroNode *node, Cell *out, Error *err)
{
	Int128 micros = node->nanoseconds == 1 ? floor_divide(value, 1000)
										   : (Int128) value * (node->nanoseconds / 1000);
	bool fits;

	if (node->type.id == TYPE_DATE)
	{
		out->int64 = value + UNIX_EPOCH_DAY;
		fits = date_in_range(out->int64);
	}
	else if (node->type.id == TYPE_TIME)
	{
		out->int64 = (int64_t) micros;
		fits = micros >= 0 && micros <= MICROS_PER_DAY;
	}
	else
	{
		micros += UNIX_EPOCH_DAY * MICROS_PER_DAY;
		out->int64 = (int64_t) micros;
		fits = micros == out->int64 && timestamp_in_range(out->int64);
	}
	return fits ||
		   error_set(err, ERROR_DATETIME_OVERFLOW, "%s out of range", type_name(node->type.id));
}

static bool
decode_bytes(ProtobufCBinaryData bytes, const AvroNode *node, Arena *arena, Cell *out, Error *err)
{
	if (node->kind == AVRO_STRING)
		return avro_text(bytes, &out->string, err) &&
			   (node->type.id == TYPE_TEXT || cast_parse((const char *) bytes.data, bytes.len,
														 node->type, NULL, arena, out, err));
	if (node->type.id == TYPE_NUMERIC)
		return decode_decimal(bytes, node->type, arena, out, err);
	if (node->type.id == TYPE_INTERVAL)
		return decode_duration(bytes, out, err);
	out->string = string_view_padded((const char *) bytes.data, bytes.len);
	return true;
}

bool
avro_scalar(AvroCursor *cursor, const AvroNode *node, Arena *arena, Cell *out, Error *err)
{
	const char *symbol;

	switch (node->kind)
	{
		case AVRO_BOOLEAN:
			out->boolean = *cursor->next++;
			return true;
		case AVRO_INT:
		case AVRO_LONG:
			out->int64 = avro_take_long(cursor);
			return type_is_integer(node->type) || decode_moment(out->int64, node, out, err);
		case AVRO_FLOAT:
			memcpy(out, cursor->next, sizeof(float));
			cursor->next += sizeof(float);
			return true;
		case AVRO_DOUBLE:
			memcpy(out, cursor->next, sizeof(double));
			cursor->next += sizeof(double);
			return true;
		case AVRO_ENUM:
			symbol = node->names[avro_take_long(cursor)];
			out->string = string_view(symbol, strlen(symbol));
			return string_keep(&out->string, arena, err);
		default:
			return decode_bytes(avro_take_bytes(cursor, node), node, arena, out, err);
	}
}
