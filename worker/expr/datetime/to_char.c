/*
 * to_char.c
 *		Spells timestamps by a pattern.
 */
#include <stdlib.h>

#include "expr/datetime/convert.h"
#include "expr/datetime/digits.h"
#include "expr/text/result.h"
#include "proto/decimal.h"
#include "proto/time_pattern.h"

/* A Julian day with its ordinal suffix is the longest. */
#define ITEM_MOST_BYTES 12
#define FULL_YEAR_DIGITS 4

typedef struct Moment
{
	int32_t day;
	CivilDate date;
	int64_t time;
	int64_t offset;
} Moment;

typedef struct Spelling
{
	PatternItem *items;
	size_t count;
	char *room;
} Spelling;

static int64_t
year_digits(int32_t year, int width)
{
	year = calendar_written_year(year);
	return width == FULL_YEAR_DIGITS ? year : year % (int32_t) decimal_powers[width];
}

static int64_t
number_of(PatternItem item, const Moment *moment)
{
	int32_t year = moment->date.year;

	switch (item.kind)
	{
		case PATTERN_YEAR:
			return year_digits(year, item.width);
		case PATTERN_ISO_YEAR:
			return year_digits(calendar_iso_year(moment->day), item.width);
		case PATTERN_CENTURY:
			return year > 0 ? (year + 99) / 100 : year / 100 - 1;
		case PATTERN_QUARTER:
			return (moment->date.month + 2) / 3;
		case PATTERN_MONTH:
			return moment->date.month;
		case PATTERN_WEEK:
			return (calendar_day_of_year(moment->day) + 6) / 7;
		case PATTERN_ISO_WEEK:
			return calendar_iso_week(moment->day);
		case PATTERN_WEEK_OF_MONTH:
			return (moment->date.day + 6) / 7;
		case PATTERN_JULIAN:
			return moment->day + JULIAN_DAY_OF_EPOCH;
		case PATTERN_DAY_OF_YEAR:
			return calendar_day_of_year(moment->day);
		case PATTERN_ISO_DAY_OF_YEAR:
			return (int64_t) calendar_iso_week(moment->day) * 7 - 6 + moment->day -
				   calendar_monday(moment->day);
		case PATTERN_DAY:
			return moment->date.day;
		case PATTERN_WEEKDAY:
			return calendar_weekday(moment->day) + 1;
		case PATTERN_ISO_WEEKDAY:
			return moment->day - calendar_monday(moment->day) + 1;
		case PATTERN_HOUR_24:
			return moment->time / MICROS_PER_HOUR;
		case PATTERN_HOUR_12:
			return (moment->time / MICROS_PER_HOUR + 11) % 12 + 1;
		case PATTERN_MINUTE:
			return moment->time / MICROS_PER_MINUTE % 60;
		case PATTERN_SECOND:
			return moment->time / MICROS_PER_SECOND % 60;
		case PATTERN_SECOND_OF_DAY:
			return moment->time / MICROS_PER_SECOND;
		default:
			return moment->time % MICROS_PER_SECOND * (int64_t) decimal_powers[item.width] /
				   MICROS_PER_SECOND;
	}
}

static char *
write_word(char *out, const char *word, size_t length, LetterCase letters)
{
	for (size_t i = 0; i < length && word[i]; i++)
	{
		bool is_upper = letters == LETTERS_UPPER || (letters == LETTERS_CAPITALIZED && i == 0);

		*out++ = (char) (is_upper && word[i] != '.' ? word[i] & ~0x20 : word[i] | 0x20);
	}
	return out;
}

static char *
write_number(char *out, PatternItem item, int64_t number)
{
	static const char *const suffixes[] = {"th", "st", "nd", "rd"};
	uint64_t size = llabs(number);

	if (number < 0)
		*out++ = '-';
	out =
		digits_write(out, size, item.is_unpadded && item.kind != PATTERN_FRACTION ? 1 : item.width);
	if (!item.ordinal)
		return out;
	return write_word(out, suffixes[size / 10 % 10 == 1 || size % 10 > 3 ? 0 : size % 10], 2,
					  item.ordinal == 'T' ? LETTERS_UPPER : LETTERS_LOWER);
}

static const char *
word_of(PatternItem item, const Moment *moment)
{
	static const char *const meridiems[2][2] = {{"AM", "PM"}, {"A.M.", "P.M."}};
	static const char *const eras[2][2] = {{"AD", "BC"}, {"A.D.", "B.C."}};

	if (item.kind == PATTERN_MONTH_NAME)
		return calendar_month_names[moment->date.month - 1];
	if (item.kind == PATTERN_WEEKDAY_NAME)
		return calendar_weekday_names[calendar_weekday(moment->day)];
	if (item.kind == PATTERN_MERIDIEM)
		return meridiems[item.width > 2][moment->time >= MICROS_PER_DAY / 2];
	return eras[item.width > 2][moment->date.year <= 0];
}

static char *
write_offset(char *out, PatternItem item, int64_t offset)
{
	uint64_t size = llabs(offset);

	if (item.kind != PATTERN_OFFSET_MINUTES)
	{
		*out++ = offset < 0 ? '-' : '+';
		out = digits_write(out, size / MICROS_PER_HOUR,
						   item.kind == PATTERN_OFFSET && item.is_unpadded ? 1 : 2);
		if (item.kind == PATTERN_OFFSET_HOURS || size % MICROS_PER_HOUR == 0)
			return out;
		*out++ = ':';
	}
	return digits_write(out, size / MICROS_PER_MINUTE % 60, 2);
}

static char *
write_item(char *out, PatternItem item, const Moment *moment)
{
	char *end;

	if (item.kind == PATTERN_BYTE)
	{
		*out = (char) item.width;
		return out + 1;
	}
	if (item.kind <= PATTERN_FRACTION)
		return write_number(out, item, number_of(item, moment));
	if (item.kind >= PATTERN_OFFSET)
		return write_offset(out, item, moment->offset);

	end = write_word(out, word_of(item, moment), item.width, item.letters);
	while (!item.is_unpadded && end < out + item.width)
		*end++ = ' ';
	return end;
}

static bool
prepare(Call *call, Span pattern, Error *err)
{
	Spelling *spelling = MEMORY_NEW(call->memory, Spelling, 1);

	spelling->items = MEMORY_NEW(call->memory, PatternItem, pattern.length);
	if (!time_pattern_read(pattern.bytes, pattern.length, spelling->items, &spelling->count))
		return error_bad_plan(err, "unsupported pattern of to_char");
	spelling->room = memory_take(call->memory, spelling->count * ITEM_MOST_BYTES);
	call->state = spelling;
	return true;
}

bool
function_timestamp_to_char(Call *call, Vector *result, Error *err)
{
	ZoneCursor zone = convert_zone_of(call, call->arg_types[0].id);
	Span pattern = text_argument(call, 1, 0);
	StringView *out = text_results(call, result);
	const Spelling *spelling;

	if (!call->state)
		TRY(prepare(call, pattern, err));
	spelling = call->state;

	for_each_live_row (row, call, result)
	{
		int64_t value = CALL_ARG(int64_t, call, 0, row);
		int64_t local = zone_to_local(&zone, value);
		Moment moment = {timestamp_day(local), calendar_date(timestamp_day(local)),
						 timestamp_time(local), zone.offset};
		char *end = spelling->room;

		if (pattern.length == 0 || !timestamp_is_finite(value))
		{
			call_set_null(call, result, row);
			continue;
		}
		for (size_t i = 0; i < spelling->count; i++)
			end = write_item(end, spelling->items[i], &moment);
		out[row] = text_written(spelling->room, end);
		TRY(string_keep(&out[row], call->arena, err));
	}
	return true;
}
