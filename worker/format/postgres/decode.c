/*
 * decode.c
 *		Makes vectors of the fields of a binary COPY.
 */
#include "format/postgres/decode.h"

#include "expr/cast.h"
#include "expr/datetime/calendar.h"
#include "expr/datetime/infinity.h"
#include "expr/nested/array_build.h"
#include "format/utf8.h"
#include "proto/decimal.h"

#define ERROR_INVALID_BINARY "22P03"

#define UUID_BYTES 16
#define JSONB_VERSION 1
#define ARRAY_HEADER_BYTES 12
#define ARRAY_DIMENSION_BYTES 8

#define NUMERIC_HEADER_BYTES 8
#define NUMERIC_BASE 10000
#define NUMERIC_BASE_DIGITS 4
#define NUMERIC_NEGATIVE 0x4000
#define NUMERIC_NAN 0xc000
#define NUMERIC_INFINITY 0xd000
#define NUMERIC_NEGATIVE_INFINITY 0xf000

typedef struct Field
{
	const char *bytes;
	uint32_t length;
} Field;

typedef struct Decoder
{
	const Environment *environment;
	Arena *arena;
	Error *err;
} Decoder;

/* Group i counts in units of NUMERIC_BASE ^ (weight - i). */
typedef struct SentNumeric
{
	int count;
	int weight;
	uint16_t sign;
	int scale;
	const char *groups;
} SentNumeric;

static bool decode_any(const Decoder *decoder, Field field, DataType type, Cell *out);

static bool
malformed(const Decoder *decoder, TypeId id)
{
	return error_set(decoder->err, ERROR_INVALID_BINARY, "the source sent an invalid %s",
					 type_name(id));
}

static ALWAYS_INLINE uint64_t
decode_uint64(const char *bytes)
{
	return (uint64_t) decode_uint32(bytes) << 32 | decode_uint32(bytes + 4);
}

static ALWAYS_INLINE bool
is_in_range(const Cell *value, TypeId id)
{
	switch (id)
	{
		case TYPE_DATE:
			return date_in_range(value->int32) || value->int32 == INT32_MIN ||
				   value->int32 == INT32_MAX;
		case TYPE_TIME:
			return value->int64 >= 0 && value->int64 <= MICROS_PER_DAY;
		case TYPE_TIMESTAMP:
		case TYPE_TIMESTAMPTZ:
			return timestamp_in_range(value->int64) || value->int64 == INT64_MIN ||
				   value->int64 == INT64_MAX;
		default:
			return id != TYPE_INTERVAL || interval_infinite_sign(value->interval) == 0;
	}
}

bool
decode_is_in_range(const Cell *value, TypeId id)
{
	return is_in_range(value, id);
}

/* Most values are short and ASCII, for which the library's set-up costs too much. */
static ALWAYS_INLINE bool
is_text(Field field)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	uint64_t odd = 0;

	for (uint32_t at = 0; at < field.length; at += sizeof odd)
	{
		uint32_t left = field.length - at;
		uint64_t word;

		memcpy(&word, field.bytes + at, sizeof word);
		word |= word - ones;
		odd |= left < sizeof word ? word << (64 - 8 * left) : word;
	}
	return (odd & ones * 0x80) == 0 || utf8_is_text(field.bytes, field.length);
}

static bool
decode_spelled(const Decoder *decoder, Field field, DataType type, Cell *out)
{
	if (!is_text(field))
		return malformed(decoder, TYPE_TEXT);
	return cast_parse(field.bytes, field.length, type, decoder->environment, decoder->arena, out,
					  decoder->err);
}

static ALWAYS_INLINE bool
read_numeric_header(Field field, SentNumeric *out)
{
	TRY(field.length >= NUMERIC_HEADER_BYTES);
	*out = (SentNumeric){decode_uint16(field.bytes), (int16_t) decode_uint16(field.bytes + 2),
						 decode_uint16(field.bytes + 4), decode_uint16(field.bytes + 6),
						 field.bytes + NUMERIC_HEADER_BYTES};
	return field.length == NUMERIC_HEADER_BYTES + 2 * (uint32_t) out->count;
}

static ALWAYS_INLINE unsigned
group_at(const SentNumeric *value, int i)
{
	return i >= 0 && i < value->count ? decode_uint16(value->groups + 2 * (size_t) i) : 0;
}

/* The value times 10^scale, if it has that scale and 64 bits surely hold it. */
static ALWAYS_INLINE bool
read_small_numeric(const SentNumeric *value, int scale, int64_t *out)
{
	static const unsigned units[NUMERIC_BASE_DIGITS] = {1, 10, 100, 1000};
	int end = value->weight + 1 + scale / NUMERIC_BASE_DIGITS;
	int rest = scale % NUMERIC_BASE_DIGITS;
	uint64_t digits = 0;

	TRY((value->sign & ~NUMERIC_NEGATIVE) == 0 && value->scale == scale &&
		end * NUMERIC_BASE_DIGITS + rest <= INT64_DIGITS);
	for (int i = 0; i < end; i++)
		digits = digits * NUMERIC_BASE + group_at(value, i);
	digits = digits * units[rest] + group_at(value, end) * units[rest] / NUMERIC_BASE;
	*out = value->sign ? -(int64_t) digits : (int64_t) digits;
	return true;
}

static bool
spell_numeric(const Decoder *decoder, const SentNumeric *value, Field *out)
{
	int whole = MAX(value->weight + 1, 1);
	int groups = whole + (value->scale + NUMERIC_BASE_DIGITS - 1) / NUMERIC_BASE_DIGITS;
	char *text;
	char *end;

	TRY(text = end = arena_alloc_bytes(decoder->arena, (size_t) groups * NUMERIC_BASE_DIGITS + 2,
									   decoder->err));
	*end++ = value->sign ? '-' : '+';
	for (int i = 0; i < groups; i++)
	{
		unsigned group = group_at(value, i + value->weight + 1 - whole);

		if (i == whole)
			*end++ = '.';
		for (unsigned unit = NUMERIC_BASE / 10; unit > 0; unit /= 10)
			*end++ = (char) ('0' + group / unit % 10);
	}
	*out = (Field){text, 1 + whole * NUMERIC_BASE_DIGITS + (value->scale > 0) + value->scale};
	return true;
}

static bool
decode_numeric(const Decoder *decoder, Field field, DataType type, Cell *out)
{
	SentNumeric value;
	Field text;

	if (!read_numeric_header(field, &value))
		return malformed(decoder, TYPE_NUMERIC);
	if (value.sign == NUMERIC_NAN)
		text = (Field){"NaN", 3};
	else if (value.sign == NUMERIC_INFINITY)
		text = (Field){"Infinity", 8};
	else if (value.sign == NUMERIC_NEGATIVE_INFINITY)
		text = (Field){"-Infinity", 9};
	else
		TRY(spell_numeric(decoder, &value, &text));
	return cast_parse(text.bytes, text.length, type, decoder->environment, decoder->arena, out,
					  decoder->err);
}

static bool
decode_array(const Decoder *decoder, Field field, DataType element, Cell *out)
{
	SCOPED(buffer_free) Buffer array = {.memory = decoder->arena->memory};
	uint32_t dimensions = decode_uint32(field.bytes);
	uint32_t at = ARRAY_HEADER_BYTES + MIN(dimensions, 1) * ARRAY_DIMENSION_BYTES;

	if (field.length < at)
		return malformed(decoder, TYPE_ARRAY);
	if (dimensions > 1 || (dimensions == 1 && decode_uint32(field.bytes + at - 4) != 1))
	{
		error_write(decoder->err, ERROR_UNSUPPORTED, "cannot read an array with %s",
					dimensions > 1 ? "several dimensions" : "explicit bounds");
		return error_hint(decoder->err, "Declare the column as text.");
	}
	while (at < field.length)
	{
		Field item = {field.bytes + at + 4, decode_uint32(field.bytes + at)};
		bool is_null = item.length == FIELD_NULL;
		Cell cell = {.int128 = 0};

		if ((uint64_t) at + 4 + (is_null ? 0 : item.length) > field.length)
			return malformed(decoder, TYPE_ARRAY);
		at += 4 + (is_null ? 0 : item.length);
		TRY(is_null || decode_any(decoder, item, element, &cell));
		TRY(array_append(&array, is_null ? NULL : &cell, type_layout(element), decoder->err));
	}
	return array_finish(&array, decoder->arena, &out->string, decoder->err);
}

/* The source's integers may be narrower than the declared ones. */
static ALWAYS_INLINE bool
read_integer(Field field, TypeId id, Cell *out)
{
	int32_t narrow;

	if (id == TYPE_INT8 && field.length == 8)
	{
		out->int64 = (int64_t) decode_uint64(field.bytes);
		return true;
	}
	narrow = field.length == 2 ? (int16_t) decode_uint16(field.bytes)
							   : (int32_t) decode_uint32(field.bytes);
	if (id == TYPE_INT8)
		out->int64 = narrow;
	else
		out->int32 = narrow;
	return field.length == 2 || (field.length == 4 && id != TYPE_INT2);
}

/* False if it is malformed.  Reads past a short field stay within its block's slack. */
static ALWAYS_INLINE bool
read_plain(Field field, TypeId id, Cell *out)
{
	switch (id)
	{
		case TYPE_BOOL:
			out->boolean = *field.bytes != 0;
			return field.length == 1;
		case TYPE_INT2:
		case TYPE_INT4:
		case TYPE_INT8:
			return read_integer(field, id, out);
		case TYPE_FLOAT4:
		case TYPE_DATE:
			out->int32 = (int32_t) decode_uint32(field.bytes);
			return field.length == 4 && is_in_range(out, id);
		case TYPE_FLOAT8:
		case TYPE_TIME:
		case TYPE_TIMESTAMP:
		case TYPE_TIMESTAMPTZ:
			out->int64 = (int64_t) decode_uint64(field.bytes);
			return field.length == 8 && is_in_range(out, id);
		case TYPE_INTERVAL:
			out->interval = (IntervalValue){(int64_t) decode_uint64(field.bytes),
											(int32_t) decode_uint32(field.bytes + 8),
											(int32_t) decode_uint32(field.bytes + 12)};
			return field.length == sizeof(IntervalValue) && is_in_range(out, id);
		default:
			out->string = string_view_padded(field.bytes, field.length);
			if (id == TYPE_UUID)
				return field.length == UUID_BYTES;
			return field.length <= STRING_MOST_BYTES && (id == TYPE_BYTEA || is_text(field));
	}
}

static bool
decode_any(const Decoder *decoder, Field field, DataType type, Cell *out)
{
	if (type.id == TYPE_NUMERIC)
		return decode_numeric(decoder, field, type, out);
	if (type.id == TYPE_ARRAY)
		return decode_array(decoder, field, type_element(type), out);
	if (type.id == TYPE_JSONB)
		return field.length > 0 && *field.bytes == JSONB_VERSION
				   ? decode_spelled(decoder, (Field){field.bytes + 1, field.length - 1}, type, out)
				   : malformed(decoder, type.id);
	if (read_plain(field, type.id, out))
		return true;
	if (type.id != TYPE_INTERVAL || field.length != sizeof(IntervalValue))
		return malformed(decoder, type.id);
	if (intervals_can_be_infinite(decoder->environment))
		return true;
	error_write(decoder->err, ERROR_UNSUPPORTED, "cannot read an infinite interval");
	return error_hint(decoder->err, "Declare the column as text.");
}

static ALWAYS_INLINE Field
field_at(CopiedFields fields, uint32_t row)
{
	const char *start = fields.bytes + fields.offsets[row];

	return (Field){start + 4, decode_uint32(start)};
}

/* Compiled once for each common type.  False leaves the fault to decode_slowly to name. */
static ALWAYS_INLINE bool
read_all_plain(CopiedFields fields, TypeId id, size_t width, Arena *arena, Vector *out)
{
	char *values = out->values;

	for (uint32_t row = 0; row < fields.count; row++)
	{
		Field field = field_at(fields, row);
		Cell cell;

		if (field.length == FIELD_NULL)
			vector_set_null(out, row, fields.count, arena);
		else
		{
			TRY(read_plain(field, id, &cell));
			memcpy(values + row * width, &cell, width);
		}
	}
	return true;
}

/* False unless all are small and have one scale. */
static bool
read_all_small_numerics(CopiedFields fields, DataType type, Arena *arena, Vector *out)
{
	bool is_bounded = type.precision > 0 && type.precision <= INT64_DIGITS;
	int64_t limit = (int64_t) decimal_powers[is_bounded ? type.precision : INT64_DIGITS];
	int64_t *values = out->values;
	int scale = type.scale;

	out->layout = LAYOUT_INT64;
	for (uint32_t row = 0; row < fields.count; row++)
	{
		Field field = field_at(fields, row);
		SentNumeric value;

		if (field.length == FIELD_NULL)
		{
			vector_set_null(out, row, fields.count, arena);
			continue;
		}
		TRY(read_numeric_header(field, &value));
		scale = scale == SCALE_VARIES ? value.scale : scale;
		TRY(read_small_numeric(&value, scale, &values[row]) && values[row] < limit &&
			values[row] > -limit);
	}
	out->scale = (uint8_t) MAX(scale, 0);
	return scale <= INT64_DIGITS;
}

static bool
decode_quickly(CopiedFields fields, DataType type, Arena *arena, Vector *out)
{
	switch (type.id)
	{
		case TYPE_INT4:
			return read_all_plain(fields, TYPE_INT4, sizeof(int32_t), arena, out);
		case TYPE_INT8:
			return read_all_plain(fields, TYPE_INT8, sizeof(int64_t), arena, out);
		case TYPE_FLOAT8:
			return read_all_plain(fields, TYPE_FLOAT8, sizeof(double), arena, out);
		case TYPE_DATE:
			return read_all_plain(fields, TYPE_DATE, sizeof(int32_t), arena, out);
		case TYPE_TIMESTAMP:
		case TYPE_TIMESTAMPTZ:
			return read_all_plain(fields, TYPE_TIMESTAMP, sizeof(int64_t), arena, out);
		case TYPE_TEXT:
		case TYPE_BPCHAR:
			return read_all_plain(fields, TYPE_TEXT, sizeof(StringView), arena, out);
		case TYPE_NUMERIC:
			return read_all_small_numerics(fields, type, arena, out);
		default:
			return false;
	}
}

static bool
decode_slowly(const Decoder *decoder, const RemoteBinding *binding, CopiedFields fields,
			  Vector *out)
{
	for (uint32_t row = 0; row < fields.count; row++)
	{
		Field field = field_at(fields, row);
		Cell cell = {.int128 = 0};

		if (field.length == FIELD_NULL)
			vector_set_null(out, row, fields.count, decoder->arena);
		else
		{
			TRY(binding->is_binary ? decode_any(decoder, field, binding->type, &cell)
								   : decode_spelled(decoder, field, binding->type, &cell));
			array_element_store(out, row, &cell);
		}
	}
	return true;
}

bool
decode_column(const RemoteBinding *binding, CopiedFields fields, const Environment *environment,
			  Arena *arena, Vector *out, Error *err)
{
	Vector empty = vector_create(binding->type, fields.count, arena);

	*out = empty;
	if (binding->is_binary && decode_quickly(fields, binding->type, arena, out))
		return true;
	*out = empty;
	return decode_slowly(&(Decoder){environment, arena, err}, binding, fields, out);
}
