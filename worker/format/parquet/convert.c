/*
 * convert.c
 *		Turns stored values into vectors of their leaf's own type.
 */
#include "format/parquet/convert.h"

#include <math.h>

#include "format/parquet/decimals.h"
#include "format/parquet/decode_kernels.h"
#include "format/utf8.h"
#include "vector/vector_kernels.h"

/* PostgreSQL's ranges, from 4714 BC on, counted from its own epoch. */
#define LEAST_DATE (-2451545)
#define GREATEST_DATE 2145031948
#define LEAST_TIMESTAMP (LEAST_DATE * DAY_MICROSECONDS)
#define GREATEST_TIMESTAMP INT64_C(9223371331199999999)

static bool
error_out_of_range(const Leaf *leaf, int64_t stored, Error *err)
{
	const char *code = leaf->type.id == TYPE_INT2 ? ERROR_OUT_OF_RANGE : ERROR_DATETIME_OVERFLOW;

	return error_set(err, code, "%s out of range", type_name(leaf->type.id)) ||
		   error_detail(err, "The stored number is %" PRId64 ".", stored) ||
		   error_hint(err,
					  "Leave the column out, or declare it as bigint to get the stored numbers.");
}

static bool
allocate_values(Vector *out, uint32_t count, Arena *arena, Error *err)
{
	return (out->values = arena_alloc(arena, layout_width(out->layout) * count, err)) != NULL;
}

/* The selected values of 4 or 8 bytes, side by side and aligned. */
static const void *
take_words(const uint8_t *values, size_t width, Selection selection, Arena *arena, Error *err)
{
	void *copy;

	if ((uintptr_t) values % width != 0)
	{
		TRY(copy = arena_alloc(arena, width * selection.span, err));
		values = memcpy(copy, values, width * selection.span);
	}
	if (!selection.picks)
		return values;
	TRY(copy = arena_alloc(arena, width * selection.count, err));
	vector_kernels()->gather(values, width, selection.picks, selection.count, copy);
	return copy;
}

static bool
convert_small_integers(const Leaf *leaf, const int32_t *values, uint32_t count, int32_t *out,
					   Error *err)
{
	if (decode_kernels()->shift_int32(values, count, INT16_MIN, INT16_MAX, 0, out))
		return true;
	while (*values >= INT16_MIN && *values <= INT16_MAX)
		values++;
	return error_out_of_range(leaf, *values, err);
}

/* DuckDB stores infinite dates and timestamps as the greatest integer and its negation. */
static bool
convert_dates(const Leaf *leaf, const int32_t *values, uint32_t count, int32_t *out, Error *err)
{
	const int32_t least = LEAST_DATE + EPOCH_SHIFT_DAYS;
	const int32_t greatest = GREATEST_DATE + EPOCH_SHIFT_DAYS;

	if (decode_kernels()->shift_int32(values, count, least, greatest, -EPOCH_SHIFT_DAYS, out))
		return true;
	for (uint32_t i = 0; i < count; i++)
	{
		if (values[i] == INT32_MAX || values[i] <= -INT32_MAX)
			out[i] = values[i] > 0 ? INT32_MAX : INT32_MIN;
		else if (values[i] < least || values[i] > greatest)
			return error_out_of_range(leaf, values[i], err);
	}
	return true;
}

static int64_t
floor_microseconds(int64_t nanoseconds)
{
	return nanoseconds / 1000 - (nanoseconds % 1000 < 0);
}

static Int128
to_microseconds(int64_t ticks, TimeUnit unit)
{
	if (unit == UNIT_NANOSECONDS)
		return floor_microseconds(ticks);
	return unit == UNIT_MILLISECONDS ? (Int128) ticks * 1000 : ticks;
}

/* Every count of nanoseconds is in range.  False if one stands for an infinity. */
static bool
convert_nanoseconds(const int64_t *values, uint32_t count, int64_t *out)
{
	for (uint32_t i = 0; i < count; i++)
	{
		TRY(values[i] != INT64_MAX && values[i] != -INT64_MAX);
		out[i] = floor_microseconds(values[i]) - EPOCH_SHIFT_MICROSECONDS;
	}
	return true;
}

static bool
convert_timestamps(const Leaf *leaf, const int64_t *values, uint32_t count, int64_t *out,
				   Error *err)
{
	if (leaf->unit == UNIT_NANOSECONDS && convert_nanoseconds(values, count, out))
		return true;
	if (leaf->unit == UNIT_MICROSECONDS &&
		decode_kernels()->shift_int64(values, count, LEAST_TIMESTAMP + EPOCH_SHIFT_MICROSECONDS,
									  INT64_MAX - 1, -EPOCH_SHIFT_MICROSECONDS, out))
		return true;
	for (uint32_t i = 0; i < count; i++)
	{
		Int128 moment = to_microseconds(values[i], leaf->unit) - EPOCH_SHIFT_MICROSECONDS;

		if (UNLIKELY(values[i] == INT64_MAX || values[i] == -INT64_MAX))
			moment = values[i] > 0 ? INT64_MAX : INT64_MIN;
		else if (UNLIKELY(moment < LEAST_TIMESTAMP || moment > GREATEST_TIMESTAMP))
			return error_out_of_range(leaf, values[i], err);
		out[i] = (int64_t) moment;
	}
	return true;
}

static bool
convert_times(const Leaf *leaf, const void *values, uint32_t count, int64_t *out, Error *err)
{
	for (uint32_t i = 0; i < count; i++)
	{
		int64_t ticks = leaf->physical == PHYSICAL_INT32 ? ((const int32_t *) values)[i]
														 : ((const int64_t *) values)[i];
		Int128 time = to_microseconds(ticks, leaf->unit);

		if (UNLIKELY(time < 0 || time > DAY_MICROSECONDS))
			return error_out_of_range(leaf, ticks, err);
		out[i] = (int64_t) time;
	}
	return true;
}

/* Of the types stored as INT32, INT64, FLOAT and DOUBLE. */
static bool
convert_words(const Leaf *leaf, const void *values, uint32_t count, Arena *arena, Vector *out,
			  Error *err)
{
	out->values = (void *) values;
	if (leaf->meaning == MEANING_SAME)
		return true;
	if (leaf->type.id == TYPE_NUMERIC && leaf->physical == PHYSICAL_INT64)
		return decimals_from_int64(leaf, values, count, arena, out, err);

	TRY(allocate_values(out, count, arena, err));
	switch (leaf->meaning)
	{
		case MEANING_SMALL_INTEGER:
			out->magnitude_bits = 15;
			return convert_small_integers(leaf, values, count, out->values, err);
		case MEANING_UNSIGNED:
			out->magnitude_bits = 32;
			decode_kernels()->widen(values, count, false, out->values);
			return true;
		case MEANING_DECIMAL:
			decode_kernels()->widen(values, count, true, out->values);
			return decimals_from_int64(leaf, out->values, count, arena, out, err);
		case MEANING_DATE:
			return convert_dates(leaf, values, count, out->values, err);
		case MEANING_TIME:
			return convert_times(leaf, values, count, out->values, err);
		default:
			return convert_timestamps(leaf, values, count, out->values, err);
	}
}

static float
widen_float16(uint16_t bits)
{
	int exponent = bits >> 10 & 31;
	int fraction = bits & 1023;
	float magnitude = exponent == 0 ? ldexpf((float) fraction, -24)
									: ldexpf((float) (fraction + 1024), exponent - 25);

	if (exponent == 31)
		magnitude = fraction == 0 ? INFINITY : NAN;
	return bits >> 15 ? -magnitude : magnitude;
}

/*
 * Nanoseconds and a Julian day.  Spark lets its sums of microseconds wrap at
 * 64 bits, when it writes and when it reads, so late years need the same.
 */
static bool
convert_int96(const uint8_t *value, int64_t *out, Error *err)
{
	int64_t days = (int64_t) (int32_t) load_uint32(value + 8) + LEAST_DATE;

	*out = (int64_t) ((uint64_t) days * DAY_MICROSECONDS +
					  (uint64_t) floor_microseconds((int64_t) load_uint64(value)));
	return (*out >= LEAST_TIMESTAMP && *out <= GREATEST_TIMESTAMP) ||
		   error_set(err, ERROR_DATETIME_OVERFLOW, "timestamp out of range");
}

static bool
convert_interval(const uint8_t *value, IntervalValue *out, Error *err)
{
	*out = (IntervalValue){.months = (int32_t) load_uint32(value),
						   .days = (int32_t) load_uint32(value + 4),
						   .microseconds = (int64_t) load_uint32(value + 8) * 1000};
	return (out->months >= 0 && out->days >= 0) ||
		   error_set(err, ERROR_DATETIME_OVERFLOW, "interval out of range");
}

/* Of the types stored as INT96 and FIXED_LEN_BYTE_ARRAY. */
static bool
convert_records(const Leaf *leaf, const uint8_t *values, Selection selection, Arena *arena,
				Vector *out, Error *err)
{
	bool is_string = leaf->meaning == MEANING_DECIMAL || out->layout == LAYOUT_STRING;

	if (is_string)
		out->layout = LAYOUT_STRING;
	TRY(allocate_values(out, selection.count, arena, err));
	for (uint32_t i = 0; i < selection.count; i++)
	{
		const uint8_t *value = values + (size_t) selection_at(selection, i) * leaf->width;

		if (is_string)
			((StringView *) out->values)[i] = string_view_padded((const char *) value, leaf->width);
		else if (leaf->meaning == MEANING_FLOAT16)
			((float *) out->values)[i] = widen_float16(load_uint16(value));
		else if (leaf->meaning == MEANING_INT96)
			TRY(convert_int96(value, (int64_t *) out->values + i, err));
		else
			TRY(convert_interval(value, (IntervalValue *) out->values + i, err));
	}
	return !is_string ||
		   convert_strings(leaf, out->values, selection.count, false, arena, out, err);
}

bool
convert_fixed(const Leaf *leaf, const uint8_t *values, Selection selection, Arena *arena,
			  Vector *out, Error *err)
{
	const void *words;

	*out = (Vector){.layout = type_layout(leaf->type)};
	if (leaf->physical != PHYSICAL_FIXED && leaf->physical != PHYSICAL_INT96)
	{
		TRY(words = take_words(values, leaf->width, selection, arena, err));
		return convert_words(leaf, words, selection.count, arena, out, err);
	}
	if (leaf->meaning == MEANING_DECIMAL && leaf->width <= sizeof(Int128))
	{
		TRY(out->values = arena_alloc(arena, sizeof(int64_t) * selection.count, err));
		if (decode_kernels()->swap_integers(values, leaf->width, selection.picks, selection.count,
											out->values))
			return decimals_from_int64(leaf, out->values, selection.count, arena, out, err);
	}
	return convert_records(leaf, values, selection, arena, out, err);
}

static bool
check_text(const StringView *strings, uint32_t count, Error *err)
{
	if (decode_kernels()->are_ascii(strings, count))
		return true;
	for (uint32_t i = 0; i < count; i++)
	{
		const char *bytes = string_bytes(&strings[i]);

		if (!utf8_is_text(bytes, strings[i].length))
			return error_set(err, ERROR_BAD_ENCODING, "a value %s",
							 memchr(bytes, 0, strings[i].length)
								 ? "has a NUL character, which text cannot hold"
								 : "is not valid UTF-8") ||
				   error_hint(err, "Declare the column as bytea.");
	}
	return true;
}

bool
convert_strings(const Leaf *leaf, StringView *strings, uint32_t count, bool is_checked,
				Arena *arena, Vector *out, Error *err)
{
	if (leaf->meaning == MEANING_DECIMAL)
		return decimals_from_bytes(leaf, strings, count, arena, out, err);
	*out = (Vector){.layout = LAYOUT_STRING, .values = strings};
	return leaf->meaning != MEANING_TEXT || is_checked || check_text(strings, count, err);
}
