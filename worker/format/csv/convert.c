/*
 * convert.c
 *		Makes a column's values of CSV fields, as COPY does.
 */
#include "format/csv/convert.h"

#include "expr/cast.h"
#include "expr/datetime/calendar.h"
#include "expr/number/spelling.h"
#include "proto/decimal.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* A double holds integers of so many digits exactly, so one division rounds rightly. */
#define FLOAT8_EXACT_DIGITS 15

typedef struct Decimal
{
	int64_t digits;
	uint32_t scale;
	uint32_t count; /* of digits */
} Decimal;

static ALWAYS_INLINE uint64_t
load_word(const char *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof word);
	return word;
}

/* The first count bytes of the word, from 1 to 8, as a number. */
static ALWAYS_INLINE bool
word_to_number(uint64_t word, uint32_t count, uint64_t *out)
{
	word = (word ^ EACH_BYTE('0')) << (64 - 8 * count);
	TRY((((word + EACH_BYTE(0x76)) | word) & EACH_BYTE(0x80)) == 0);
	word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
	word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
	*out = (uint32_t) (word * 10000 + (word >> 32));
	return true;
}

static ALWAYS_INLINE bool
read_digits(const char *bytes, uint32_t count, uint64_t *out)
{
	uint32_t head = (count - 1) % 8 + 1;

	TRY(count - 1 < INT64_DIGITS && word_to_number(load_word(bytes), head, out));
	for (; head < count; head += 8)
	{
		uint64_t more;

		TRY(word_to_number(load_word(bytes + head), 8, &more));
		*out = *out * 100000000 + more;
	}
	return true;
}

static ALWAYS_INLINE bool
read_integer(CsvField field, int64_t *out)
{
	bool is_negative = field.length > 0 && *field.bytes == '-';
	uint64_t value;

	TRY(read_digits(field.bytes + is_negative, field.length - is_negative, &value));
	*out = is_negative ? -(int64_t) value : (int64_t) value;
	return true;
}

/* The offset of the first point, or 8 if the word has none. */
static ALWAYS_INLINE uint32_t
find_point(uint64_t word)
{
	word ^= EACH_BYTE('.');
	word = (word - EACH_BYTE(1)) & ~word & EACH_BYTE(0x80);
	return word ? __builtin_ctzll(word) / 8 : 8;
}

/* Digits on both sides of any point, and no negative zero. */
static ALWAYS_INLINE bool
read_decimal(CsvField field, Decimal *out)
{
	bool is_negative = field.length > 0 && *field.bytes == '-';
	const char *bytes = field.bytes + is_negative;
	uint32_t length = field.length - is_negative;
	uint32_t point = find_point(load_word(bytes));
	uint64_t value;
	uint64_t fraction;

	if (UNLIKELY(point == 8 && length > 8))
		point += find_point(load_word(bytes + 8));
	point = MIN(point, length);
	TRY(read_digits(bytes, point, &value));
	*out = (Decimal){.count = point};
	if (point < length)
	{
		out->scale = length - point - 1;
		out->count += out->scale;
		TRY(out->count <= INT64_DIGITS && bytes[point] == '.' &&
			read_digits(bytes + point + 1, out->scale, &fraction));
		value = value * (uint64_t) decimal_powers[out->scale] + fraction;
	}
	out->digits = is_negative ? -(int64_t) value : (int64_t) value;
	return value > 0 || !is_negative;
}

static ALWAYS_INLINE bool
read_date(const char *bytes, int32_t *out)
{
	uint64_t word = load_word(bytes);
	uint64_t number;
	int year;
	int month;
	int day;

	TRY(bytes[4] == '-' && bytes[7] == '-');
	TRY(word_to_number((uint32_t) word | (word >> 40 & 0xffff) << 32 | load_word(bytes + 8) << 48,
					   8, &number));
	year = (int) ((uint32_t) number / 10000);
	month = (int) ((uint32_t) number / 100 % 100);
	day = (int) ((uint32_t) number % 100);
	TRY(year >= 1 && month >= 1 && month <= 12 && day >= 1 &&
		(day <= 28 || day <= calendar_month_days(year, month)));
	*out = (int32_t) calendar_days(year, month, day);
	return true;
}

/* Of yyyy-mm-dd hh:mm:ss, with up to six digits more. */
static ALWAYS_INLINE bool
read_timestamp(CsvField field, int64_t *out)
{
	const char *bytes = field.bytes;
	uint64_t micros = 0;
	uint64_t word;
	uint64_t time;
	int32_t date;

	TRY(field.length >= 19 && field.length <= 26 && read_date(bytes, &date));
	TRY((bytes[10] == ' ' || bytes[10] == 'T') && bytes[13] == ':' && bytes[16] == ':');
	word = load_word(bytes + 11);
	TRY(word_to_number((word & 0xffff) | (word >> 24 & 0xffff) << 16 | word >> 48 << 32, 6, &time));
	TRY(time < 240000 && time / 100 % 100 < 60 && time % 100 < 60);
	if (field.length > 19)
	{
		TRY(bytes[19] == '.' && read_digits(bytes + 20, field.length - 20, &micros));
		micros *= (uint64_t) decimal_powers[26 - field.length];
	}
	time = time / 10000 * 3600 + time / 100 % 100 * 60 + time % 100;
	*out = date * MICROS_PER_DAY + (int64_t) (time * MICROS_PER_SECOND + micros);
	return true;
}

static ALWAYS_INLINE bool
read_numeric(CsvField field, DataType type, void *values, uint32_t row)
{
	const char *first = field.bytes + (field.length > 0 && *field.bytes == '-');
	Decimal decimal;
	Int128 scaled;

	TRY(read_decimal(field, &decimal));
	if (type.scale == SCALE_VARIES)
	{
		((StringView *) values)[row] = string_view_padded(field.bytes, field.length);
		return *first != '0' || decimal.count - decimal.scale == 1;
	}
	TRY(type.precision > 0 && type.precision <= INT128_DIGITS &&
		(int) decimal.scale <= type.scale &&
		(int) (decimal.count - decimal.scale) + type.scale <= type.precision);
	scaled = decimal.digits * decimal_powers[type.scale - decimal.scale];
	if (type.precision <= INT64_DIGITS)
		((int64_t *) values)[row] = (int64_t) scaled;
	else
		((Int128 *) values)[row] = scaled;
	return true;
}

static ALWAYS_INLINE bool
read_usual(CsvField field, TypeId id, DataType type, void *values, uint32_t row)
{
	int64_t integer;
	Decimal decimal;

	switch (id)
	{
		case TYPE_INT2:
		case TYPE_INT4:
			TRY(read_integer(field, &integer));
			((int32_t *) values)[row] = (int32_t) integer;
			return integer == (id == TYPE_INT2 ? (int16_t) integer : (int32_t) integer);
		case TYPE_INT8:
			return read_integer(field, (int64_t *) values + row);
		case TYPE_FLOAT8:
			TRY(read_decimal(field, &decimal) && decimal.count <= FLOAT8_EXACT_DIGITS);
			((double *) values)[row] =
				(double) decimal.digits / (double) (int64_t) decimal_powers[decimal.scale];
			return true;
		case TYPE_NUMERIC:
			return read_numeric(field, type, values, row);
		case TYPE_DATE:
			return field.length == 10 && read_date(field.bytes, (int32_t *) values + row);
		case TYPE_TIMESTAMP:
			return read_timestamp(field, (int64_t *) values + row);
		case TYPE_TEXT:
			((StringView *) values)[row] = string_view_padded(field.bytes, field.length);
			return type.precision == 0 || field.length <= (uint32_t) type.precision;
		default:
			return false;
	}
}

static ALWAYS_INLINE uint32_t
convert_all(const CsvField *fields, uint32_t count, TypeId id, DataType type, Vector *out,
			uint32_t *left)
{
	const uint8_t *nulls = out->nulls;
	void *values = out->values;
	uint32_t left_count = 0;

	for (uint32_t row = 0; row < count; row++)
		if (!(nulls && nulls[row]) && UNLIKELY(!read_usual(fields[row], id, type, values, row)))
			left[left_count++] = row;
	return left_count;
}

uint32_t
csv_convert_usual(const CsvField *fields, uint32_t count, DataType type, Vector *out,
				  uint32_t *left)
{
	switch (type.id)
	{
		case TYPE_INT4:
			return convert_all(fields, count, TYPE_INT4, type, out, left);
		case TYPE_INT8:
			return convert_all(fields, count, TYPE_INT8, type, out, left);
		case TYPE_FLOAT8:
			return convert_all(fields, count, TYPE_FLOAT8, type, out, left);
		case TYPE_DATE:
			return convert_all(fields, count, TYPE_DATE, type, out, left);
		case TYPE_TEXT:
			return convert_all(fields, count, TYPE_TEXT, type, out, left);
		default:
			return convert_all(fields, count, type.id, type, out, left);
	}
}

bool
csv_convert_decimals(const CsvField *fields, uint32_t count, DataType type, Vector *out)
{
	const uint8_t *nulls = out->nulls;
	int64_t *values = out->values;
	int scale = type.scale;
	uint64_t bits = 1;

	for (uint32_t row = 0; row < count; row++)
	{
		Decimal decimal = {0};

		if (!nulls || !nulls[row])
		{
			TRY(read_decimal(fields[row], &decimal));
			scale = scale == SCALE_VARIES ? (int) decimal.scale : scale;
			TRY((int) decimal.scale == scale);
			TRY(type.precision == 0 || (int) decimal.count <= type.precision);
		}
		values[row] = decimal.digits;
		bits |= decimal.digits ^ (decimal.digits >> 63);
	}
	TRY(scale <= INT64_DIGITS);
	out->layout = LAYOUT_INT64;
	out->scale = MAX(scale, 0);
	out->magnitude_bits = 64 - __builtin_clzll(bits);
	return true;
}

bool
csv_convert(CsvField field, DataType type, const Environment *environment, Arena *arena, Cell *out,
			bool *is_null, Error *err)
{
	const char *start = field.bytes;
	const char *end = start + field.length;

	spelling_trim(&start, &end);
	*is_null = start == end && type.id != TYPE_TEXT && type.id != TYPE_BPCHAR &&
			   type.id != TYPE_BYTEA && type.id != TYPE_OPAQUE;
	return *is_null || cast_parse(field.bytes, field.length, type, environment, arena, out, err);
}
