/*
 * parse_interval.c
 *		Reads intervals as files spell them: in PostgreSQL's own styles, and ISO 8601's.
 */
#include <math.h>

#include "expr/datetime/scanner.h"

/* Wide enough that no spelling overflows before the check at the end. */
typedef struct IntervalSum
{
	Int128 months;
	Int128 days;
	Int128 micros;
} IntervalSum;

typedef struct Amount
{
	int sign;
	int64_t whole;
	double fraction;
} Amount;

/* Just one of the three sizes is set. */
typedef struct IntervalUnit
{
	const char *names[5];
	int32_t months;
	int32_t days;
	int64_t micros;
} IntervalUnit;

static const IntervalUnit units[] = {
	{{"day", "days", "d"}, .days = 1},
	{{"mon", "mons", "month", "months"}, .months = 1},
	{{"year", "years", "y", "yr", "yrs"}, .months = MONTHS_PER_YEAR},
	{{"hour", "hours", "h", "hr", "hrs"}, .micros = MICROS_PER_HOUR},
	{{"minute", "minutes", "m", "min", "mins"}, .micros = MICROS_PER_MINUTE},
	{{"second", "seconds", "s", "sec", "secs"}, .micros = MICROS_PER_SECOND},
	{{"week", "weeks", "w"}, .days = 7},
	{{"millisecond", "milliseconds", "ms", "msec", "msecs"}, .micros = 1000},
	{{"microsecond", "microseconds", "us", "usec", "usecs"}, .micros = 1},
	{{"decade", "decades"}, .months = 10 * MONTHS_PER_YEAR},
	{{"century", "centuries"}, .months = 100 * MONTHS_PER_YEAR},
	{{"millennium", "millennia"}, .months = 1000 * MONTHS_PER_YEAR},
};

static const IntervalUnit *
find_unit(Span word)
{
	for (size_t i = 0; i < LENGTH_OF(units); i++)
		for (size_t j = 0; j < LENGTH_OF(units[i].names) && units[i].names[j]; j++)
			if (word_is(word, units[i].names[j]))
				return &units[i];
	return NULL;
}

static const IntervalUnit *
unit_named(const char *name)
{
	return find_unit((Span){name, (uint32_t) strlen(name)});
}

/* Half a microsecond goes toward zero, as in PostgreSQL. */
static void
add_fractional_micros(IntervalSum *sum, double micros)
{
	int64_t whole = (int64_t) micros;
	double rest = micros - (double) whole;

	sum->micros += whole + (rest > 0.5) - (rest < -0.5);
}

/* Parts of years round to months; parts of anything else spill into smaller fields. */
static void
add_amount(IntervalSum *sum, Amount amount, const IntervalUnit *unit)
{
	Int128 whole = (Int128) amount.sign * amount.whole;
	double fraction = amount.sign * amount.fraction;
	double days = fraction * (unit->months == 1 ? DAYS_PER_MONTH : unit->days);

	sum->months += whole * unit->months;
	if (unit->months > 1)
		sum->months += (int64_t) rint(fraction * unit->months);
	sum->days += whole * unit->days + (int64_t) days;
	sum->micros += whole * unit->micros;
	add_fractional_micros(sum,
						  (days - trunc(days)) * MICROS_PER_DAY + fraction * (double) unit->micros);
}

static bool
scan_amount(Scanner *scanner, Amount *amount)
{
	const char *start;

	amount->sign = scanner_accept(scanner, '-') ? -1 : 1;
	if (amount->sign > 0)
		scanner_accept(scanner, '+');
	start = scanner->next;
	scanner_number(scanner, &amount->whole);
	amount->fraction = scanner_fraction(scanner);
	return scanner->next > start && (*start != '.' || scanner->next > start + 1);
}

/* What follows the hours and their colon. */
static ParseOutcome
scan_clock(Scanner *scanner, Amount hours, IntervalSum *sum)
{
	int64_t minutes;
	int64_t seconds = 0;
	int64_t micros = 0;

	if (hours.fraction != 0 || !scanner_number(scanner, &minutes))
		return PARSE_BAD_SYNTAX;
	if (scanner_accept(scanner, ':'))
	{
		scanner_number(scanner, &seconds);
		micros = (int64_t) rint(scanner_fraction(scanner) * MICROS_PER_SECOND);
	}
	if (scanner_peek(scanner) == '.')
		return PARSE_BAD_SYNTAX;
	if (minutes > 59 || seconds > 60)
		return PARSE_BAD_FIELD;
	micros += (minutes * 60 + seconds) * MICROS_PER_SECOND;
	sum->micros += hours.sign * ((Int128) hours.whole * MICROS_PER_HOUR + micros);
	return PARSE_OK;
}

/* A number with no unit is days before a clock time, and seconds at the end. */
static const IntervalUnit *
scan_unit(Scanner *scanner)
{
	Scanner ahead;
	Amount next;

	if (!scanner_has_more(scanner))
		return unit_named("second");
	if (scanner_at_letter(scanner))
		return find_unit(scanner_word(scanner));
	ahead = *scanner;
	return scan_amount(&ahead, &next) && scanner_accept(&ahead, ':') ? unit_named("day") : NULL;
}

static ParseOutcome
scan_words(Scanner scanner, IntervalSum *sum)
{
	ParseOutcome outcome = PARSE_BAD_SYNTAX;

	scanner_accept(&scanner, '@');
	while (scanner_has_more(&scanner))
	{
		const IntervalUnit *unit;
		Amount amount;

		if (scanner_at_letter(&scanner))
		{
			if (!word_is(scanner_word(&scanner), "ago") || scanner_has_more(&scanner))
				return PARSE_BAD_SYNTAX;
			*sum = (IntervalSum){-sum->months, -sum->days, -sum->micros};
			break;
		}
		if (!scan_amount(&scanner, &amount))
			return PARSE_BAD_SYNTAX;
		if (scanner_accept(&scanner, ':'))
		{
			outcome = scan_clock(&scanner, amount, sum);
			if (outcome != PARSE_OK)
				break;
			continue;
		}
		unit = scan_unit(&scanner);
		if (!unit)
			return PARSE_BAD_SYNTAX;
		add_amount(sum, amount, unit);
		outcome = PARSE_OK;
	}
	return outcome;
}

/* What follows the P of P1Y2M3DT4H5M6S. */
static ParseOutcome
scan_iso(Scanner scanner, IntervalSum *sum)
{
	bool in_time = false;

	do
	{
		Amount amount;
		char letter;

		in_time |= scanner_accept(&scanner, 'T');
		if (!scan_amount(&scanner, &amount))
			return PARSE_BAD_SYNTAX;
		letter = scanner_peek(&scanner);
		if (letter == '\0' || !strchr(in_time ? "HMS" : "YMWD", letter))
			return PARSE_BAD_SYNTAX;
		scanner.next++;
		add_amount(sum, amount,
				   letter == 'M' && !in_time ? unit_named("month") : find_unit((Span){&letter, 1}));
	} while (scanner_has_more(&scanner));
	return PARSE_OK;
}

ParseOutcome
interval_scan(Scanner scanner, IntervalValue *out)
{
	IntervalSum sum = {0, 0, 0};
	ParseOutcome outcome;

	if (!scanner_has_more(&scanner))
		return PARSE_BAD_SYNTAX;
	outcome = scanner_accept(&scanner, 'P') ? scan_iso(scanner, &sum) : scan_words(scanner, &sum);
	if (outcome != PARSE_OK)
		return outcome;
	*out = (IntervalValue){(int64_t) sum.micros, (int32_t) sum.days, (int32_t) sum.months};
	if (out->microseconds != sum.micros || out->days != sum.days || out->months != sum.months)
		return PARSE_BAD_FIELD;
	return PARSE_OK;
}
