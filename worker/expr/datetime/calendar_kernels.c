/*
 * calendar_kernels.c
 *		The loops of extract, compiled per instruction set.
 */
#include "expr/datetime/calendar_kernels.h"

#include "expr/datetime/calendar.h"

#define FILL(expression)                                                                           \
	for (size_t i = 0; i < count; i++)                                                             \
	out[i] = (expression)

/* Years, centuries and millennia are counted from 1 and from -1, with no 0. */
static ALWAYS_INLINE int32_t
period_of(int32_t year, int32_t length)
{
	return year > 0 ? (year + length - 1) / length : -((length - year) / length);
}

static void
date_field(TimeField field, const int32_t *days, uint32_t count, int64_t *restrict out)
{
	switch (field)
	{
		case FIELD_DAY:
			FILL(calendar_date(days[i]).day);
			break;
		case FIELD_WEEK:
			FILL(calendar_iso_week(days[i]));
			break;
		case FIELD_MONTH:
			FILL(calendar_date(days[i]).month);
			break;
		case FIELD_QUARTER:
			FILL((calendar_date(days[i]).month + 2) / 3);
			break;
		case FIELD_YEAR:
			FILL(period_of(calendar_date(days[i]).year, 1));
			break;
		case FIELD_DECADE:
			FILL(floor_divide(calendar_date(days[i]).year, 10));
			break;
		case FIELD_CENTURY:
			FILL(period_of(calendar_date(days[i]).year, 100));
			break;
		case FIELD_MILLENNIUM:
			FILL(period_of(calendar_date(days[i]).year, 1000));
			break;
		case FIELD_ISO_YEAR:
			FILL(period_of(calendar_iso_year(days[i]), 1));
			break;
		case FIELD_JULIAN:
			FILL((int64_t) days[i] + JULIAN_DAY_OF_EPOCH);
			break;
		case FIELD_EPOCH:
			FILL(((int64_t) days[i] - UNIX_EPOCH_DAY) * SECONDS_PER_DAY);
			break;
		case FIELD_WEEKDAY:
			FILL(calendar_weekday(days[i]));
			break;
		case FIELD_ISO_WEEKDAY:
			FILL((calendar_weekday(days[i]) + 6) % 7 + 1);
			break;
		default:
			FILL(calendar_day_of_year(days[i]));
	}
}

static void
clock_field(TimeField field, const int64_t *times, uint32_t count, int64_t *restrict out)
{
	if (field == FIELD_HOUR)
		FILL((uint64_t) timestamp_time(times[i]) / MICROS_PER_HOUR);
	else if (field == FIELD_MINUTE)
		FILL((uint64_t) floor_modulo(times[i], MICROS_PER_HOUR) / MICROS_PER_MINUTE);
	else
		FILL(floor_modulo(times[i], MICROS_PER_MINUTE));
}

static bool
has_infinite_date(const int32_t *days, uint32_t count)
{
	uint32_t found = 0;

	for (size_t i = 0; i < count; i++)
		found |= !date_is_finite(days[i]);
	return found;
}

static bool
has_infinite_timestamp(const int64_t *times, uint32_t count)
{
	uint64_t found = 0;

	for (size_t i = 0; i < count; i++)
		found |= !timestamp_is_finite(times[i]);
	return found;
}

const CalendarKernels KERNELS_DEFINE(calendar_kernels) = {
	.date_field = date_field,
	.clock_field = clock_field,
	.has_infinite_date = has_infinite_date,
	.has_infinite_timestamp = has_infinite_timestamp,
};
