/*
 * calendar_kernels.h
 *		Takes fields out of many dates or times at once.
 */
#ifndef DRILL_CALENDAR_KERNELS_H
#define DRILL_CALENDAR_KERNELS_H

#include "base/cpu.h"
#include "proto/time_field.h"

/* Any input gives some output, so NULLs and infinities need not be skipped. */
typedef struct CalendarKernels
{
	/* For fields from FIELD_DAY to FIELD_DAY_OF_YEAR. */
	void (*date_field)(TimeField field, const int32_t *days, uint32_t count, int64_t *out);

	/* For fields up to FIELD_HOUR, of local timestamps.  Seconds come in microseconds. */
	void (*clock_field)(TimeField field, const int64_t *times, uint32_t count, int64_t *out);

	bool (*has_infinite_date)(const int32_t *days, uint32_t count);
	bool (*has_infinite_timestamp)(const int64_t *times, uint32_t count);
} CalendarKernels;

KERNELS_DECLARE(CalendarKernels, calendar_kernels)

#endif
