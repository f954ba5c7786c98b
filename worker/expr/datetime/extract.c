/*
 * extract.c
 *		extract and date_part.
 *
 * A field is first worked out for all rows as a scaled integer, which is what
 * extract gives.  date_part then rounds as PostgreSQL's own steps do.  The
 * few infinite values are put right last.
 */
#include <math.h>

#include "expr/datetime/calendar_kernels.h"
#include "expr/datetime/convert.h"
#include "expr/datetime/infinity.h"
#include "proto/decimal.h"
#include "vector/vector_kernels.h"

#define UNIX_EPOCH (UNIX_EPOCH_DAY * MICROS_PER_DAY)
#define INTERVAL_YEAR_SECONDS 31557600 /* 365.25 days */

typedef struct Extraction
{
	Call *call;
	TimeField field;
	TypeId type;
	const void *values; /* flat */
} Extraction;

static int64_t
interval_field(TimeField field, IntervalValue span, bool signed_quarters)
{
	switch (field)
	{
		case FIELD_MINUTE:
			return span.microseconds / MICROS_PER_MINUTE % 60;
		case FIELD_HOUR:
			return span.microseconds / MICROS_PER_HOUR;
		case FIELD_DAY:
			return span.days;
		case FIELD_MONTH:
			return span.months % MONTHS_PER_YEAR;
		case FIELD_QUARTER:
			/* PostgreSQL negates the months first, which wraps for the least. */
			if (signed_quarters && span.months == INT32_MIN)
				return 1;
			return span.months % MONTHS_PER_YEAR / 3 +
				   (signed_quarters && span.months < 0 ? -1 : 1);
		case FIELD_YEAR:
			return span.months / MONTHS_PER_YEAR;
		case FIELD_DECADE:
			return span.months / (10 * MONTHS_PER_YEAR);
		case FIELD_CENTURY:
			return span.months / (100 * MONTHS_PER_YEAR);
		case FIELD_MILLENNIUM:
			return span.months / (1000 * MONTHS_PER_YEAR);
		default:
			return span.microseconds % MICROS_PER_MINUTE;
	}
}

static const int64_t *
local_times(const Extraction *job)
{
	ZoneCursor zone = convert_zone_of(job->call, job->type);
	const int64_t *times = job->values;
	int64_t *local;

	if (zone_is_fixed(zone.zone) && zone.offset == 0)
		return times;
	local = ARENA_NEW(job->call->arena, int64_t, job->call->rows);
	for (uint32_t row = 0; row < job->call->rows; row++)
		local[row] = zone_to_local(&zone, times[row]);
	return local;
}

static void
zone_field(const Extraction *job, int64_t *out)
{
	ZoneCursor zone = convert_zone_of(job->call, job->type);

	for (uint32_t row = 0; row < job->call->rows; row++)
	{
		int64_t seconds =
			zone_offset(&zone, ((const int64_t *) job->values)[row]) / MICROS_PER_SECOND;

		out[row] = job->field == FIELD_ZONE		   ? seconds
				   : job->field == FIELD_ZONE_HOUR ? seconds / 3600
												   : seconds / 60 % 60;
	}
}

static void
timestamp_field(const Extraction *job, int64_t *out)
{
	uint32_t rows = job->call->rows;
	const int64_t *local = local_times(job);
	int32_t *days;

	if (job->field <= FIELD_HOUR)
	{
		calendar_kernels()->clock_field(job->field, local, rows, out);
		return;
	}
	days = ARENA_NEW(job->call->arena, int32_t, rows);
	for (uint32_t row = 0; row < rows; row++)
		days[row] = timestamp_day(local[row]);
	calendar_kernels()->date_field(job->field, days, rows, out);
}

static void
integer_field(const Extraction *job, int64_t *out)
{
	uint32_t rows = job->call->rows;
	bool signed_quarters =
		environment_has(job->call->environment, DRILL__BEHAVIOR__SIGNED_QUARTERS);

	if (job->type == TYPE_DATE)
		calendar_kernels()->date_field(job->field, job->values, rows, out);
	else if (job->type == TYPE_INTERVAL)
		for (uint32_t row = 0; row < rows; row++)
			out[row] = interval_field(job->field, ((const IntervalValue *) job->values)[row],
									  signed_quarters);
	else if (job->type == TYPE_TIME && job->field == FIELD_HOUR) /* which may be 24 */
		for (uint32_t row = 0; row < rows; row++)
			out[row] = ((const int64_t *) job->values)[row] / MICROS_PER_HOUR;
	else if (job->field >= FIELD_ZONE)
		zone_field(job, out);
	else
		timestamp_field(job, out);
}

static Int128
epoch_micros(const Extraction *job, uint32_t row)
{
	Int128 micros;

	if (job->type == TYPE_INTERVAL)
	{
		IntervalValue span = ((const IntervalValue *) job->values)[row];
		int64_t days = (int64_t) (span.months % MONTHS_PER_YEAR) * DAYS_PER_MONTH + span.days;
		int64_t years = span.months / MONTHS_PER_YEAR;

		return (Int128) (years * INTERVAL_YEAR_SECONDS + days * SECONDS_PER_DAY) *
				   MICROS_PER_SECOND +
			   span.microseconds;
	}
	micros =
		(Int128) ((const int64_t *) job->values)[row] - (job->type == TYPE_TIME ? 0 : UNIX_EPOCH);

	/* Past 64 bits, PostgreSQL divides numerics, which keeps only four decimals. */
	return micros < INT64_MAX ? micros : (micros + 50) / 100 * 100;
}

static double
epoch_seconds(const Extraction *job, uint32_t row)
{
	IntervalValue span;
	int32_t years;
	int64_t value;

	if (job->type != TYPE_INTERVAL)
	{
		value = ((const int64_t *) job->values)[row];
		if (job->type == TYPE_TIME)
			return (double) value / 1e6;
		if (value < INT64_MAX + UNIX_EPOCH)
			return (double) (value - UNIX_EPOCH) / 1e6;
		return ((double) value - (double) UNIX_EPOCH) / 1e6;
	}
	span = ((const IntervalValue *) job->values)[row];
	years = span.months / MONTHS_PER_YEAR;
	return (double) span.microseconds / 1e6 + (double) INTERVAL_YEAR_SECONDS * years +
		   (double) (DAYS_PER_MONTH * SECONDS_PER_DAY) * (span.months % MONTHS_PER_YEAR) +
		   (double) SECONDS_PER_DAY * span.days;
}

static void
numeric_field(const Extraction *job, Vector *result)
{
	uint32_t rows = job->call->rows;
	int64_t *narrow = result->values;
	bool fits = true;

	result->scale = (uint8_t) job->call->type.scale;
	if (job->field != FIELD_EPOCH || job->type == TYPE_DATE)
		integer_field(job, narrow);
	else
		for (uint32_t row = 0; row < rows; row++)
		{
			Int128 micros = vector_is_null(result, row) ? 0 : epoch_micros(job, row);

			narrow[row] = (int64_t) micros;
			fits &= MAX(micros, -micros) < decimal_powers[INT64_DIGITS];
		}

	if (fits || result->layout == LAYOUT_INT64)
	{
		result->layout = LAYOUT_INT64;
		result->magnitude_bits = vector_kernels()->magnitude_bits(narrow, rows);
		return;
	}
	result->layout = LAYOUT_INT128;
	for (uint32_t row = 0; row < rows; row++)
		((Int128 *) result->values)[row] = epoch_micros(job, row);
}

/* Adds the whole seconds and the rest as two floats, in so many parts of a second. */
static double
float_seconds(int64_t micros, double parts)
{
	int64_t whole = micros / MICROS_PER_SECOND;

	return (double) whole * parts + (double) (micros % MICROS_PER_SECOND) / (1e6 / parts);
}

static void
float_field(const Extraction *job, double *out)
{
	uint32_t rows = job->call->rows;
	int64_t *integers = ARENA_NEW(job->call->arena, int64_t, rows);
	const int64_t *local = job->field == FIELD_JULIAN ? local_times(job) : NULL;

	if (job->field != FIELD_EPOCH)
		integer_field(job, integers);
	for (uint32_t row = 0; row < rows; row++)
	{
		if (job->field == FIELD_EPOCH)
			out[row] = epoch_seconds(job, row);
		else if (job->field == FIELD_SECOND || job->field == FIELD_MILLISECONDS)
			out[row] = float_seconds(integers[row], job->field == FIELD_SECOND ? 1 : 1000);
		else
			out[row] = (double) integers[row];
		if (local)
			out[row] += float_seconds(timestamp_time(local[row]), 1) / SECONDS_PER_DAY;
	}
}

/* 1 or -1 for an infinite value, and otherwise 0. */
static int
infinity_at(const void *values, TypeId type, uint32_t index)
{
	if (type == TYPE_INTERVAL)
		return interval_infinite_sign(((const IntervalValue *) values)[index]);
	if (type == TYPE_DATE)
		return (((const int32_t *) values)[index] == INT32_MAX) -
			   (((const int32_t *) values)[index] == INT32_MIN);
	return (((const int64_t *) values)[index] == INT64_MAX) -
		   (((const int64_t *) values)[index] == INT64_MIN);
}

static bool
has_infinity(const Extraction *job)
{
	if (job->type == TYPE_INTERVAL && intervals_can_be_infinite(job->call->environment))
		for (uint32_t row = 0; row < job->call->rows; row++)
			if (infinity_at(job->values, job->type, row) != 0)
				return true;
	if (job->type == TYPE_DATE)
		return calendar_kernels()->has_infinite_date(job->values, job->call->rows);
	return (job->type == TYPE_TIMESTAMP || job->type == TYPE_TIMESTAMPTZ) &&
		   calendar_kernels()->has_infinite_timestamp(job->values, job->call->rows);
}

static void
mark_infinities(const Extraction *job, Vector *result)
{
	Call *call = job->call;
	bool is_unbounded = time_field_is_unbounded(job->field, job->type);

	if (is_unbounded && call->type.id == TYPE_NUMERIC)
		*result = vector_canonical(result, call->type, call->rows, call->arena);
	for_each_live_row (row, call, result)
	{
		int sign = infinity_at(job->values, job->type, row);
		const char *spelling = sign < 0 ? "-Infinity" : "Infinity";

		if (sign == 0)
			continue;
		if (!is_unbounded)
			call_set_null(call, result, row);
		else if (result->layout == LAYOUT_STRING)
			((StringView *) result->values)[row] = string_view(spelling, strlen(spelling));
		else
			((double *) result->values)[row] = copysign(HUGE_VAL, sign);
	}
}

bool
function_extract(Call *call, Vector *result, Error *err)
{
	Extraction job = {call, time_field_named(&CALL_ARG(StringView, call, 0, 0)),
					  call->arg_types[1].id,
					  vector_flatten(&call->args[1], call->rows, call->arena).values};
	bool has_infinities = intervals_can_be_infinite(call->environment);

	if (!time_field_can_extract(job.field, job.type))
		return error_bad_plan(err, "no such field of a time");
	if (call->type.id == TYPE_FLOAT8 && job.type != TYPE_DATE)
		float_field(&job, result->values);
	else if (type_equal(call->type, time_field_type(job.field, job.type, has_infinities)))
		numeric_field(&job, result);
	else
		return error_bad_plan(err, "wrong type for a field of a time");

	if (has_infinity(&job))
		mark_infinities(&job, result);
	return true;
}

bool
function_is_finite(Call *call, Vector *result, Error *err)
{
	const Vector *input = &call->args[0];
	TypeId type = call->arg_types[0].id;
	bool is_bounded = type == TYPE_INTERVAL && !intervals_can_be_infinite(call->environment);
	uint8_t *out = result->values;

	for (uint32_t row = 0; row < call->rows; row++)
		out[row] = is_bounded || !infinity_at(input->values, type, vector_index(input, row));
	return true;
}
