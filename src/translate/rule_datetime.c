/*
 * rule_datetime.c
 *		Types and rewrites calls of date and time functions.
 *
 * Fields, zones and patterns must be constants.  One that PostgreSQL rejects
 * is refused, so that PostgreSQL raises its own error if a row gets that far.
 */
#include "postgres.h"

#include "parser/scansup.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"

#include "compat/version.h"
#include "proto/time_field.h"
#include "proto/time_pattern.h"
#include "translate/rule_text.h"

static const int field_tokens[FIELD_COUNT] = {
	[FIELD_MICROSECONDS] = DTK_MICROSEC,
	[FIELD_MILLISECONDS] = DTK_MILLISEC,
	[FIELD_SECOND] = DTK_SECOND,
	[FIELD_MINUTE] = DTK_MINUTE,
	[FIELD_HOUR] = DTK_HOUR,
	[FIELD_DAY] = DTK_DAY,
	[FIELD_WEEK] = DTK_WEEK,
	[FIELD_MONTH] = DTK_MONTH,
	[FIELD_QUARTER] = DTK_QUARTER,
	[FIELD_YEAR] = DTK_YEAR,
	[FIELD_DECADE] = DTK_DECADE,
	[FIELD_CENTURY] = DTK_CENTURY,
	[FIELD_MILLENNIUM] = DTK_MILLENNIUM,
	[FIELD_ISO_YEAR] = DTK_ISOYEAR,
	[FIELD_JULIAN] = DTK_JULIAN,
	[FIELD_EPOCH] = DTK_EPOCH,
	[FIELD_WEEKDAY] = DTK_DOW,
	[FIELD_ISO_WEEKDAY] = DTK_ISODOW,
	[FIELD_DAY_OF_YEAR] = DTK_DOY,
	[FIELD_ZONE] = DTK_TZ,
	[FIELD_ZONE_HOUR] = DTK_TZ_HOUR,
	[FIELD_ZONE_MINUTE] = DTK_TZ_MINUTE,
};

/* Puts the field's own name in place of the first argument.  FIELD_COUNT if that names none. */
static TimeField
resolve_field(FunctionCall *call)
{
	char *name = rule_constant_text(call, 0);
	int kind;
	int token;

	if (!name)
		return FIELD_COUNT;
	name = downcase_truncate_identifier(name, (int) strlen(name), false);
	kind = DecodeUnits(0, name, &token);
	if (kind == UNKNOWN_FIELD && call->id == FN_EXTRACT)
		kind = DecodeSpecial(0, name, &token);

	for (TimeField field = 0; field < FIELD_COUNT; field++)
	{
		if (kind != (field == FIELD_EPOCH ? RESERV : UNITS) || token != field_tokens[field])
			continue;
		call->args =
			lcons(rule_text_constant(time_field_name(field)), list_copy_tail(call->args, 1));
		return field;
	}
	return FIELD_COUNT;
}

Scalar *
rule_extract(FunctionCall *call)
{
	TimeField field = resolve_field(call);
	TypeId from = rule_argument(call, 1)->type.id;

	if (!time_field_can_extract(field, from))
		return function_refuse(call, "extract needs a constant field that type %s has",
							   type_name(from));
	if (call->type.id != TYPE_NUMERIC)
		return function_finish(call);
	if (field == FIELD_JULIAN && from != TYPE_DATE)
		return function_refuse(call, "workers cannot extract a numeric julian from a timestamp");
	call->type = time_field_type(field, from, COMPAT_INFINITE_INTERVALS);
	return function_finish(call);
}

static Scalar *
finish_with_zone(FunctionCall *call, int position)
{
	const char *name = rule_constant_text(call, position);

	if (!name || !plan_environment_zone(call->environment, name))
		return function_refuse(call, "the time zone is not a constant that workers can follow");
	return function_finish(call);
}

Scalar *
rule_date_trunc(FunctionCall *call)
{
	if (!time_field_can_truncate(resolve_field(call), call->type.id))
		return function_refuse(call, "date_trunc needs a constant unit that type %s has",
							   type_name(call->type.id));
	return list_length(call->args) > 2 ? finish_with_zone(call, 2) : function_finish(call);
}

Scalar *
rule_named_zone(FunctionCall *call)
{
	return finish_with_zone(call, 0);
}

/* A fixed offset is a shift by its whole seconds. */
Scalar *
rule_interval_zone(FunctionCall *call)
{
	const Scalar *zone = rule_argument(call, 0);
	Cell shift = zone->value;

	if (!rule_is_constant(zone) || shift.interval.months != 0 || shift.interval.days != 0 ||
		shift.interval.microseconds / USECS_PER_SEC > PG_INT32_MAX ||
		shift.interval.microseconds / USECS_PER_SEC < -PG_INT32_MAX)
		return function_refuse(call, "the time zone is not a constant that workers can follow");
	shift.interval.microseconds -= shift.interval.microseconds % USECS_PER_SEC;
	call->id = call->type.id == TYPE_TIMESTAMP ? FN_ADD_INTERVAL : FN_SUBTRACT_INTERVAL;
	call->args = list_make2(rule_argument(call, 1), scalar_constant(zone->type, &shift));
	return function_finish(call);
}

Scalar *
rule_round_seconds(FunctionCall *call)
{
	const Scalar *digits = rule_argument(call, 1);

	if (!rule_is_constant(digits) || digits->value.int32 < 0 ||
		digits->value.int32 > MAX_TIMESTAMP_PRECISION)
		return function_refuse(call, "the precision of a time is not a constant");
	return function_finish(call);
}

Scalar *
rule_interval_to_time(FunctionCall *call)
{
	if (COMPAT_INFINITE_INTERVALS)
		call->id = FN_CAST;
	return function_finish(call);
}

Scalar *
rule_date_plus_time(FunctionCall *call)
{
	Scalar *span = scalar_call(FN_CAST_MOMENT, type_plain(TYPE_INTERVAL),
							   list_make1(rule_argument(call, 1)), 0);

	call->args = list_make2(rule_argument(call, 0), span);
	return function_finish(call);
}

Scalar *
rule_negate_interval(FunctionCall *call)
{
	Cell zero = {.int128 = 0};

	call->args = list_make2(scalar_constant(call->type, &zero), rule_argument(call, 0));
	return function_finish(call);
}

Scalar *
rule_timestamp_to_char(FunctionCall *call)
{
	const char *pattern = rule_constant_text(call, 1);
	size_t length = pattern ? strlen(pattern) : 0;
	size_t count;

	if (!pattern)
		return function_refuse(call, "the pattern of to_char is not a constant");
	if (!time_pattern_read(pattern, length, palloc(length * sizeof(PatternItem)), &count))
		return function_refuse(call, "workers lack to_char's TM, TZ, RM, FX and Y,YYY");
	return function_finish(call);
}
