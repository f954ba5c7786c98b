/*
 * datetime_test.c
 *		The calendar against the C library's, and the input functions on damaged text.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#include <cmocka.h>

#include "expr/datetime/calendar.h"
#include "expr/datetime/calendar_kernels.h"
#include "expr/datetime/cast.h"
#include "vector/hash.h"

#define ROWS 1000

static Arena arena;

static uint64_t
random_below(uint64_t bound)
{
	static uint64_t counter;

	return hash_word(++counter) % bound;
}

static void
calendar_agrees_with_libc(void **state)
{
	for (int round = 0; round < 100000; round++)
	{
		int32_t days =
			round % 2 ? round * 3 - 150000
					  : (int32_t) (FIRST_DAY + random_below((int64_t) END_DATE_DAY - FIRST_DAY));
		time_t seconds = ((time_t) days - UNIX_EPOCH_DAY) * SECONDS_PER_DAY;
		CivilDate date = calendar_date(days);
		struct tm expected;
		char week[8];

		gmtime_r(&seconds, &expected);
		strftime(week, sizeof week, "%V", &expected);
		assert_int_equal(date.year, expected.tm_year + 1900);
		assert_int_equal(date.month, expected.tm_mon + 1);
		assert_int_equal(date.day, expected.tm_mday);
		assert_int_equal(calendar_weekday(days), expected.tm_wday);
		assert_int_equal(calendar_day_of_year(days), expected.tm_yday + 1);
		assert_int_equal(calendar_iso_week(days), strtol(week, NULL, 10));
		assert_int_equal(calendar_days(date.year, date.month, date.day), days);
	}
}

static void
take_field(Isa isa, TimeField field, const int32_t *days, const int64_t *times, int64_t *out)
{
	cpu_isa = isa;
	if (field <= FIELD_HOUR)
		calendar_kernels()->clock_field(field, times, ROWS, out);
	else
		calendar_kernels()->date_field(field, days, ROWS, out);
}

static void
every_instruction_set_agrees(void **state)
{
	int32_t days[ROWS] = {INT32_MIN, INT32_MAX};
	int64_t times[ROWS] = {INT64_MIN, INT64_MAX};
	int64_t expected[ROWS];
	int64_t actual[ROWS];

	for (int row = 2; row < ROWS; row++)
	{
		times[row] = (int64_t) random_below(UINT64_MAX);
		days[row] = (int32_t) times[row];
	}
	for (Isa isa = ISA_BASELINE; isa <= cpu_best_isa(); isa++)
	{
		for (TimeField field = 0; field < FIELD_ZONE; field++)
		{
			take_field(ISA_BASELINE, field, days, times, expected);
			take_field(isa, field, days, times, actual);
			assert_memory_equal(actual, expected, sizeof expected);
		}
		assert_true(calendar_kernels()->has_infinite_date(days + 1, ROWS - 1));
		assert_false(calendar_kernels()->has_infinite_timestamp(times + 2, ROWS - 2));
	}
}

/* Whether the text is accepted.  If so, its value must survive being spelled and read again. */
static bool
check_round_trip(const char *text, uint32_t length, TypeId type)
{
	Cell value = {.int128 = 0};
	Cell again = {.int128 = 0};
	StringView spelled;
	Error err;

	if (!datetime_parse(text, length, type, NULL, &value, &err))
	{
		assert_memory_equal(err.sqlstate, "220", 3);
		return false;
	}
	assert_true(datetime_format(&value, type, NULL, &arena, &spelled, &err));
	assert_true(datetime_parse(string_bytes(&spelled), spelled.length, type, NULL, &again, &err));
	assert_memory_equal(&value, &again, sizeof value);
	return true;
}

static void
damaged_text_gives_a_value_or_an_error(void **state)
{
	static const char *const samples[] = {
		"2024-03-10T02:30:00.123456+05:30",
		"Mon, 04 Mar 2024 07:08:09 PM GMT",
		"294276-12-31 23:59:59.999999",
		"4714-11-24 00:00:00 BC",
		"99999999999999999999999999-01-01 99999999999999999999:00",
		"-178956970 years -8 mons 3.5 days -2562047788:00:54.775808 ago",
		"P99999999999999999999Y2M3DT4H5M6.5S",
	};
	static const char alphabet[] = "0199-+:./ TZ";
	uint32_t accepted = 0;

	for (int round = 0; round < 30000; round++)
	{
		const char *sample = samples[random_below(LENGTH_OF(samples))];
		uint32_t length = random_below(2) ? strlen(sample) : 1 + random_below(strlen(sample));
		char *text = memcpy(malloc(length), sample, length);

		text[random_below(length)] = alphabet[random_below(sizeof alphabet)];
		for (TypeId type = TYPE_DATE; type <= TYPE_INTERVAL; type++)
			accepted += check_round_trip(text, length, type);
		free(text);
	}
	assert_true(accepted > 3000);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calendar_agrees_with_libc),
		cmocka_unit_test(every_instruction_set_agrees),
		cmocka_unit_test(damaged_text_gives_a_value_or_an_error),
	};
	int failures;

	arena.memory = memory_create(NULL, "test", MEMORY_UNLIMITED);
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	memory_destroy(arena.memory);
	return failures;
}
