/*
 * decimals.c
 *		Turns stored integers into numerics.
 */
#include "format/parquet/decimals.h"

#include "proto/decimal.h"
#include "vector/vector_kernels.h"

/* Holds a thousand digits, the greatest precision. */
#define MOST_BYTES 420
#define MOST_DIGITS (MOST_BYTES * 5 / 2)

static bool
error_too_many_digits(const Leaf *leaf, Error *err)
{
	return error_damaged(err, "a value has more digits than its type DECIMAL(%d,%d) allows",
						 leaf->type.precision, leaf->type.scale);
}

static bool
fits_digits(Int128 value, int digits)
{
	Int128 bound = decimal_powers[MIN(digits, INT128_DIGITS)];

	return value < bound && value > -bound;
}

/* Without the leading bytes that only repeat the sign. */
static Bytes
significant_bytes(const StringView *value)
{
	Bytes bytes = {.next = (uint8_t *) string_bytes(value)};

	bytes.end = bytes.next + value->length;
	while (bytes_size(bytes) > 1 && (int8_t) bytes.next[0] == (int8_t) bytes.next[1] >> 7)
		bytes.next++;
	return bytes;
}

/* The digits of the magnitude, last first, by long division.  Returns their number. */
static int
reversed_digits(Bytes value, bool is_negative, char *digits)
{
	uint8_t magnitude[MOST_BYTES];
	int size = (int) bytes_size(value);
	unsigned carry = is_negative;
	int count = 0;

	for (int i = size - 1; i >= 0; i--, carry >>= 8)
	{
		carry += (uint8_t) (is_negative ? ~value.next[i] : value.next[i]);
		magnitude[i] = (uint8_t) carry;
	}
	for (int first = 0; first < size;)
	{
		unsigned remainder = 0;

		if (magnitude[first] == 0)
		{
			first++;
			continue;
		}
		for (int i = first; i < size; i++)
		{
			remainder = remainder << 8 | magnitude[i];
			magnitude[i] = remainder / 10;
			remainder %= 10;
		}
		digits[count++] = (char) ('0' + remainder);
	}
	return count;
}

static bool
spell(const Leaf *leaf, Bytes value, Arena *arena, StringView *out, Error *err)
{
	bool is_negative = bytes_size(value) > 0 && value.next[0] >= 0x80;
	char digits[MOST_DIGITS];
	int count;
	char *text;
	uint32_t length = 0;

	if (bytes_size(value) > MOST_BYTES ||
		(count = reversed_digits(value, is_negative, digits)) > leaf->type.precision)
		return error_too_many_digits(leaf, err);
	TRY(text = arena_alloc_bytes(arena, MAX(count, leaf->type.scale) + sizeof "-0.", err));
	if (is_negative)
		text[length++] = '-';
	for (int place = MAX(count - 1, leaf->type.scale); place >= 0; place--)
	{
		text[length++] = (char) (place < count ? digits[place] : '0');
		if (place == leaf->type.scale && place > 0)
			text[length++] = '.';
	}
	*out = string_view(text, length);
	return true;
}

static bool
spell_all(const Leaf *leaf, const StringView *values, uint32_t count, Arena *arena, Vector *out,
		  Error *err)
{
	StringView *texts;

	TRY(texts = arena_alloc(arena, sizeof *texts * count, err));
	for (uint32_t i = 0; i < count; i++)
		TRY(spell(leaf, significant_bytes(&values[i]), arena, &texts[i], err));
	*out = (Vector){.layout = LAYOUT_STRING, .values = texts};
	return true;
}

/* For a scale that no integer layout can have. */
static bool
spell_int64(const Leaf *leaf, const int64_t *values, uint32_t count, Arena *arena, Vector *out,
			Error *err)
{
	StringView *strings;

	TRY(strings = arena_alloc(arena, sizeof *strings * count, err));
	for (uint32_t i = 0; i < count; i++)
	{
		uint64_t swapped = __builtin_bswap64(values[i]);

		strings[i] = string_view((const char *) &swapped, sizeof swapped);
	}
	return spell_all(leaf, strings, count, arena, out, err);
}

static bool
widen_unsigned(const int64_t *values, uint32_t count, Arena *arena, Vector *out, Error *err)
{
	Int128 *wide;

	TRY(wide = arena_alloc(arena, sizeof *wide * count, err));
	for (uint32_t i = 0; i < count; i++)
		wide[i] = (uint64_t) values[i];
	*out = (Vector){.layout = LAYOUT_INT128, .values = wide};
	return true;
}

bool
decimals_from_int64(const Leaf *leaf, const int64_t *values, uint32_t count, Arena *arena,
					Vector *out, Error *err)
{
	uint8_t bits = vector_kernels()->magnitude_bits(values, count);

	if (leaf->type.scale > INT128_DIGITS)
		return spell_int64(leaf, values, count, arena, out, err);
	*out = (Vector){.layout = LAYOUT_INT64,
					.scale = leaf->type.scale,
					.magnitude_bits = bits,
					.values = (void *) values};
	if (leaf->meaning == MEANING_UNSIGNED)
	{
		for (uint32_t i = 0; i < count; i++)
			if (values[i] < 0)
				return widen_unsigned(values, count, arena, out, err);
	}
	else if (!fits_digits((Int128) 1 << bits, leaf->type.precision))
	{
		for (uint32_t i = 0; i < count; i++)
			if (!fits_digits(values[i], leaf->type.precision))
				return error_too_many_digits(leaf, err);
	}
	return true;
}

static bool
read_int128(Bytes value, Int128 *out)
{
	UInt128 bits = bytes_size(value) > 0 && value.next[0] >= 0x80 ? -(UInt128) 1 : 0;

	TRY(bytes_size(value) <= sizeof bits);
	while (value.next < value.end)
		bits = bits << 8 | *value.next++;
	*out = (Int128) bits;
	return true;
}

bool
decimals_from_bytes(const Leaf *leaf, const StringView *values, uint32_t count, Arena *arena,
					Vector *out, Error *err)
{
	bool is_narrow = true;
	Int128 *wide;
	int64_t *narrow;

	if (leaf->type.scale > INT128_DIGITS)
		return spell_all(leaf, values, count, arena, out, err);
	TRY(wide = arena_alloc(arena, sizeof *wide * count, err));
	TRY(narrow = arena_alloc(arena, sizeof *narrow * count, err));
	for (uint32_t i = 0; i < count; i++)
	{
		if (!read_int128(significant_bytes(&values[i]), &wide[i]) ||
			!fits_digits(wide[i], leaf->type.precision))
			return spell_all(leaf, values, count, arena, out, err);
		narrow[i] = (int64_t) wide[i];
		is_narrow &= narrow[i] == wide[i];
	}
	if (is_narrow)
		return decimals_from_int64(leaf, narrow, count, arena, out, err);
	*out = (Vector){.layout = LAYOUT_INT128, .scale = leaf->type.scale, .values = wide};
	return true;
}
