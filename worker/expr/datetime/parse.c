/*
 * parse.c
 *		Reads dates and times as files spell them.
 *
 * It knows ISO 8601, numbers with slashes or dots, and English month names.
 * PostgreSQL reads these alike, but also much else, so queries never use this
 * in place of its input functions.
 */
#include <math.h>

#include "expr/datetime/cast.h"
#include "expr/datetime/infinity.h"
#include "expr/datetime/scanner.h"
#include "expr/datetime/zone.h"

#define ERROR_INTERVAL_FIELD "22015"
#define MOST_OFFSET_HOURS 15
#define ABSENT (-1)

typedef struct Fields
{
	/* The numbers of the date in the order written, apart from a named month. */
	int64_t numbers[3];
	int widths[3];
	int count;
	int named_month;
	bool before_christ;

	int64_t time;	   /* or ABSENT */
	int meridian_hour; /* 0 for AM, 12 for PM, or ABSENT */
	bool has_offset;
	int64_t offset;
} Fields;

static bool
add_number(Fields *fields, int64_t value, int width)
{
	if (fields->count == 3)
		return false;
	fields->numbers[fields->count] = value;
	fields->widths[fields->count++] = width;
	return true;
}

static ParseOutcome
set_time(Scanner *scanner, int64_t hour, int64_t minute, int64_t second, Fields *fields)
{
	int64_t micros = (int64_t) rint(scanner_fraction(scanner) * MICROS_PER_SECOND);

	if (fields->time != ABSENT)
		return PARSE_BAD_SYNTAX;
	if (hour > 24 || minute > 59 || second > 60)
		return PARSE_BAD_FIELD;
	fields->time = ((hour * 60 + minute) * 60 + second) * MICROS_PER_SECOND + micros;
	return fields->time > MICROS_PER_DAY ? PARSE_BAD_FIELD : PARSE_OK;
}

/* What follows the hour and its colon. */
static ParseOutcome
scan_time(Scanner *scanner, int64_t hour, Fields *fields)
{
	int64_t minute;
	int64_t second;

	if (!scanner_number(scanner, &minute))
		return PARSE_BAD_SYNTAX;
	if (scanner_accept(scanner, ':'))
		return scanner_number(scanner, &second) ? set_time(scanner, hour, minute, second, fields)
												: PARSE_BAD_SYNTAX;
	if (scanner_peek(scanner) == '.')
		return set_time(scanner, 0, hour, minute, fields);
	return set_time(scanner, hour, minute, 0, fields);
}

static ParseOutcome
scan_offset(Scanner *scanner, Fields *fields)
{
	int sign = *scanner->next++ == '-' ? -1 : 1;
	int64_t hours;
	int64_t minutes = 0;
	int64_t seconds = 0;
	int width = scanner_number(scanner, &hours);

	if (width == 0 || fields->has_offset)
		return PARSE_BAD_SYNTAX;
	if (scanner_accept(scanner, ':'))
	{
		scanner_number(scanner, &minutes);
		if (scanner_accept(scanner, ':'))
			scanner_number(scanner, &seconds);
	}
	else if (width > 2)
	{
		minutes = hours % 100;
		hours /= 100;
	}
	if (hours > MOST_OFFSET_HOURS || minutes > 59 || seconds > 59)
		return PARSE_BAD_FIELD;
	fields->has_offset = true;
	fields->offset = sign * ((hours * 60 + minutes) * 60 + seconds) * MICROS_PER_SECOND;
	return PARSE_OK;
}

static bool
date_is_complete(const Fields *fields)
{
	return fields->count + (fields->named_month > 0) == 3;
}

static void
skip_date_separator(Scanner *scanner, const Fields *fields)
{
	char next = scanner_peek(scanner);

	if (!date_is_complete(fields) && (next == '-' || next == '/' || next == '.'))
		scanner->next++;
}

static ParseOutcome
scan_digits(Scanner *scanner, TypeId type, Fields *fields)
{
	int64_t value;
	int width = scanner_number(scanner, &value);
	bool is_first = fields->count == 0 && fields->named_month == 0;

	if (scanner_accept(scanner, ':'))
		return scan_time(scanner, value, fields);
	if (date_is_complete(fields) || (type == TYPE_TIME && is_first && width == 6))
	{
		if (width != 4 && width != 6)
			return PARSE_BAD_SYNTAX;
		value *= width == 4 ? 100 : 1;
		return set_time(scanner, value / 10000, value / 100 % 100, value % 100, fields);
	}
	if (is_first && width == 8)
	{
		add_number(fields, value / 10000, 4);
		add_number(fields, value / 100 % 100, 2);
		add_number(fields, value % 100, 2);
		return PARSE_OK;
	}
	if (!add_number(fields, value, width))
		return PARSE_BAD_SYNTAX;
	skip_date_separator(scanner, fields);
	return PARSE_OK;
}

/* Counts from 1; 0 if the word is neither a name nor its first three letters. */
static int
find_name(Span word, const char *const *names, int count)
{
	for (int i = 0; i < count; i++)
		if (word_is(word, names[i]) ||
			(word.length == 3 && strncasecmp(word.bytes, names[i], 3) == 0))
			return i + 1;
	return 0;
}

static bool
scan_word(Scanner *scanner, Fields *fields)
{
	Span word = scanner_word(scanner);
	int month;

	if (word_is(word, "t"))
		return date_is_complete(fields) && scanner_at_digit(scanner);
	if (word_is(word, "z") || word_is(word, "utc") || word_is(word, "gmt") || word_is(word, "ut"))
	{
		bool is_first = !fields->has_offset;

		fields->has_offset = true;
		return is_first;
	}
	if (word_is(word, "am") || word_is(word, "pm"))
	{
		fields->meridian_hour = word_is(word, "pm") ? 12 : 0;
		return fields->time != ABSENT;
	}
	if (word_is(word, "bc") || word_is(word, "ad"))
	{
		fields->before_christ = word_is(word, "bc");
		return true;
	}
	month = word_is(word, "sept") ? 9 : find_name(word, calendar_month_names, MONTHS_PER_YEAR);
	if (month == 0 || fields->named_month > 0)
		return find_name(word, calendar_weekday_names, 7) > 0;
	fields->named_month = month;
	skip_date_separator(scanner, fields);
	return true;
}

/* Takes YYYY-MM-DD and a T after it in one step, since most files start so. */
static void
scan_iso_date(Scanner *scanner, Fields *fields)
{
	const char *text = scanner->next;
	Scanner after;
	uint8_t digits[10];
	bool is_odd = false;

	if (scanner->end - text < 10 || text[4] != '-' || text[7] != '-')
		return;
	for (int i = 0; i < 10; i++)
	{
		digits[i] = (uint8_t) (text[i] - '0');
		is_odd |= i != 4 && i != 7 && digits[i] > 9;
	}
	after = (Scanner){text + 10, scanner->end};
	if (is_odd || scanner_at_digit(&after))
		return;
	add_number(fields, digits[0] * 1000 + digits[1] * 100 + digits[2] * 10 + digits[3], 4);
	add_number(fields, digits[5] * 10 + digits[6], 2);
	add_number(fields, digits[8] * 10 + digits[9], 2);
	*scanner = after;
	if (scanner_accept(&after, 'T') && scanner_at_digit(&after))
		*scanner = after;
}

static ParseOutcome
scan_fields(Scanner scanner, TypeId type, Fields *fields)
{
	ParseOutcome outcome = PARSE_OK;

	scan_iso_date(&scanner, fields);
	while (outcome == PARSE_OK && scanner_has_more(&scanner))
	{
		if (scanner_at_digit(&scanner))
			outcome = scan_digits(&scanner, type, fields);
		else if (*scanner.next == '+' || *scanner.next == '-')
			outcome = scan_offset(&scanner, fields);
		else if (!scanner_at_letter(&scanner) || !scan_word(&scanner, fields))
			outcome = PARSE_BAD_SYNTAX;
	}
	if (outcome == PARSE_OK && fields->meridian_hour != ABSENT)
	{
		if (fields->time >= 13 * MICROS_PER_HOUR)
			return PARSE_BAD_FIELD;
		fields->time =
			fields->time % (12 * MICROS_PER_HOUR) + fields->meridian_hour * MICROS_PER_HOUR;
	}
	return outcome;
}

static ParseOutcome
resolve_date(const Fields *fields, bool day_first, int64_t *days)
{
	bool year_first = fields->widths[0] > 2;
	int year_at = year_first ? 0 : fields->count - 1;
	const int64_t *rest = fields->numbers + year_first;
	int64_t year;
	int64_t month = fields->named_month;
	int64_t day = rest[0];

	if (!date_is_complete(fields))
		return PARSE_BAD_SYNTAX;
	if (month == 0)
	{
		month = rest[day_first && !year_first];
		day = rest[!day_first || year_first];
	}
	year = fields->numbers[year_at];
	if (fields->widths[year_at] <= 2 && !fields->before_christ)
		year += year < 70 ? 2000 : 1900;
	if (year == 0 || year > INT32_MAX || month < 1 || month > MONTHS_PER_YEAR)
		return PARSE_BAD_FIELD;
	if (fields->before_christ)
		year = 1 - year;
	if (day < 1 || day > calendar_month_days(year, (int32_t) month))
		return PARSE_BAD_FIELD;
	*days = calendar_days(year, (int32_t) month, (int32_t) day);
	return PARSE_OK;
}

/* infinity, -infinity and epoch. */
static bool
scan_special(Scanner scanner, TypeId type, const Environment *environment, Cell *out)
{
	bool is_negative = scanner_has_more(&scanner) && scanner_accept(&scanner, '-');
	bool is_signed =
		is_negative || (environment_has(environment, DRILL__BEHAVIOR__NUMBER_LITERALS) &&
						scanner_accept(&scanner, '+'));
	Span word = scanner_word(&scanner);
	bool is_epoch = !is_signed && type != TYPE_INTERVAL && word_is(word, "epoch");

	if (type == TYPE_TIME || (type == TYPE_INTERVAL && !intervals_can_be_infinite(environment)))
		return false;
	if (scanner_has_more(&scanner) || (!is_epoch && !word_is(word, "infinity")))
		return false;
	if (type == TYPE_INTERVAL)
		out->interval = interval_infinity(is_negative ? -1 : 1);
	else if (type == TYPE_DATE)
		out->int32 = is_epoch ? UNIX_EPOCH_DAY : is_negative ? INT32_MIN : INT32_MAX;
	else
		out->int64 =
			is_epoch ? UNIX_EPOCH_DAY * MICROS_PER_DAY : (is_negative ? INT64_MIN : INT64_MAX);
	return true;
}

static ParseOutcome
scan_moment(Scanner scanner, TypeId type, const Environment *environment, Cell *out)
{
	Fields fields = {.time = ABSENT, .meridian_hour = ABSENT};
	ParseOutcome outcome = scan_fields(scanner, type, &fields);
	int64_t days = 0;

	if (outcome == PARSE_OK && (type != TYPE_TIME || fields.count > 0))
		outcome = resolve_date(&fields, environment_day_first(environment), &days);
	if (outcome != PARSE_OK)
		return outcome;

	if (type == TYPE_TIME)
	{
		out->int64 = fields.time;
		return fields.time == ABSENT ? PARSE_BAD_SYNTAX : PARSE_OK;
	}
	if (type == TYPE_DATE)
	{
		out->int32 = (int32_t) days;
		return date_in_range(days) ? PARSE_OK : PARSE_OUT_OF_RANGE;
	}
	if (!timestamp_join(days, MAX(fields.time, 0), &out->int64))
		return PARSE_OUT_OF_RANGE;
	if (type == TYPE_TIMESTAMPTZ && fields.has_offset)
		out->int64 -= fields.offset;
	else if (type == TYPE_TIMESTAMPTZ)
	{
		ZoneCursor zone = zone_cursor(environment_session_zone(environment));

		out->int64 = zone_to_utc(&zone, out->int64);
	}
	return timestamp_in_range(out->int64) ? PARSE_OK : PARSE_OUT_OF_RANGE;
}

static bool
report(ParseOutcome outcome, TypeId type, const char *text, int length, Error *err)
{
	const char *kind = type == TYPE_DATE ? "date" : type == TYPE_TIME ? "time" : "timestamp";

	if (outcome == PARSE_BAD_SYNTAX)
	{
		error_write(err, ERROR_DATETIME_FORMAT, "invalid input syntax for type %s: \"%.*s\"",
					type == TYPE_TIMESTAMPTZ || type == TYPE_INTERVAL ? type_name(type) : kind,
					length, text);
		return error_hint(err, "If PostgreSQL can read this spelling, declare the column as text "
							   "and cast it in the query.");
	}
	if (type == TYPE_INTERVAL)
		return error_set(err, ERROR_INTERVAL_FIELD, "interval field value out of range: \"%.*s\"",
						 length, text);
	return error_set(err, ERROR_DATETIME_OVERFLOW, "%s out of range: \"%.*s\"",
					 outcome == PARSE_BAD_FIELD ? "date/time field value" : kind, length, text);
}

bool
datetime_parse(const char *text, uint32_t length, TypeId type, const Environment *environment,
			   Cell *out, Error *err)
{
	Scanner scanner = {text, text + length};
	ParseOutcome outcome = type == TYPE_INTERVAL ? interval_scan(scanner, &out->interval)
												 : scan_moment(scanner, type, environment, out);

	return LIKELY(outcome == PARSE_OK) || scan_special(scanner, type, environment, out) ||
		   report(outcome, type, text, (int) length, err);
}
