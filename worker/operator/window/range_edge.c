/*
 * range_edge.c
 *		Moves a RANGE frame's edge past the values that lie before a target.
 *
 * Months and changes of clock can make a later row's target the earlier one.
 * As in PostgreSQL, the edge then stays where it is.
 */
#include "operator/window/range_edge.h"

#include <math.h>

#include "expr/datetime/arithmetic.h"
#include "expr/datetime/convert.h"
#include "expr/number/numeric.h"
#include "operator/fragment.h"

#define KEYS_AHEAD 1024

/* A key, or a key moved by the offset.  The key's type says which member is in use. */
typedef struct Point
{
	Int128 integer;
	double real;
	Numeric numeric;
	bool anywhere; /* infinity less infinity, which reaches all but NaN */
} Point;

typedef struct Ruler
{
	const FrameEdge *edge;
	TypeId type;
	Vector keys; /* of the stretch */
	bool subtracts;
	Numeric numeric_offset;
	const Zone *zone;
	Arena *arena;

	/* The keys at the edge, in the run's scratch arena. */
	Run *run;
	Vector ahead;
	uint32_t ahead_first;
	uint32_t ahead_count;
} Ruler;

bool
range_edge_accepts(DataType key, DataType offset)
{
	switch (key.id)
	{
		case TYPE_FLOAT4:
		case TYPE_FLOAT8:
			return offset.id == TYPE_FLOAT8;
		case TYPE_NUMERIC:
			return offset.id == TYPE_NUMERIC;
		case TYPE_DATE:
		case TYPE_TIME:
		case TYPE_TIMESTAMP:
		case TYPE_TIMESTAMPTZ:
		case TYPE_INTERVAL:
			return offset.id == TYPE_INTERVAL;
		default:
			return type_is_integer(key) && type_is_integer(offset);
	}
}

static bool
offset_is_valid(const Ruler *ruler)
{
	const Cell *offset = &ruler->edge->offset;

	switch (ruler->edge->offset_type.id)
	{
		case TYPE_FLOAT8:
			return offset->float64 >= 0;
		case TYPE_NUMERIC:
			return ruler->numeric_offset.kind != NUMERIC_NAN &&
				   numeric_sign(&ruler->numeric_offset) >= 0;
		case TYPE_INTERVAL:
			if (ruler->type == TYPE_TIME)
				return offset->interval.microseconds >= 0;
			return interval_span(&offset->interval) >= 0;
		default:
			return offset->int64 >= 0;
	}
}

static bool
read_point(const Ruler *ruler, const Vector *keys, uint32_t row, Arena *arena, Point *out,
		   Error *err)
{
	const void *values = keys->values;
	ZoneCursor no_zone = zone_cursor(NULL);
	int64_t timestamp;

	switch (ruler->type)
	{
		case TYPE_INT2:
		case TYPE_INT4:
			out->integer = ((const int32_t *) values)[row];
			return true;
		case TYPE_FLOAT4:
			out->real = ((const float *) values)[row];
			return true;
		case TYPE_FLOAT8:
			out->real = ((const double *) values)[row];
			return true;
		case TYPE_NUMERIC:
			return numeric_read(keys, row, arena, &out->numeric, err);
		case TYPE_DATE:
			if (!convert_date(&no_zone, ((const int32_t *) values)[row], &timestamp))
				return error_date_range_for_timestamp(err);
			out->integer = timestamp;
			return true;
		case TYPE_INTERVAL:
			out->integer = interval_span((const IntervalValue *) values + row);
			return true;
		default:
			out->integer = ((const int64_t *) values)[row];
			return true;
	}
}

static void
move_real(const Ruler *ruler, Point *point)
{
	double offset = ruler->edge->offset.float64;
	double moved = ruler->subtracts ? point->real - offset : point->real + offset;

	point->anywhere = isnan(moved) && !isnan(point->real);
	point->real = moved;
}

static bool
move_numeric(const Ruler *ruler, Point *point, Error *err)
{
	Numeric *value = &point->numeric;
	bool was_nan = value->kind == NUMERIC_NAN;

	TRY((ruler->subtracts ? numeric_subtract : numeric_add)(value, &ruler->numeric_offset,
															ruler->arena, value, err));
	point->anywhere = value->kind == NUMERIC_NAN && !was_nan;
	return true;
}

static bool
move_interval(const Ruler *ruler, IntervalValue value, Point *point, Error *err)
{
	const IntervalValue *offset = &ruler->edge->offset.interval;
	Int128 sign = ruler->subtracts ? -1 : 1;

	if (__builtin_add_overflow(value.months, sign * offset->months, &value.months) ||
		__builtin_add_overflow(value.days, sign * offset->days, &value.days) ||
		__builtin_add_overflow(value.microseconds, sign * offset->microseconds,
							   &value.microseconds))
		return error_interval_range(err);
	point->integer = interval_span(&value);
	return true;
}

/* A row's key, moved by the offset. */
static bool
find_target(Ruler *ruler, uint32_t row, Point *out, Error *err)
{
	const Cell *offset = &ruler->edge->offset;
	int64_t timestamp;
	Int128 distance;

	TRY(read_point(ruler, &ruler->keys, row, ruler->arena, out, err));
	if (!offset_is_valid(ruler))
		return error_set(err, ERROR_BAD_FRAME_OFFSET,
						 "invalid preceding or following size in window function");
	switch (ruler->type)
	{
		case TYPE_FLOAT4:
		case TYPE_FLOAT8:
			move_real(ruler, out);
			return true;
		case TYPE_NUMERIC:
			return move_numeric(ruler, out, err);
		case TYPE_INTERVAL:
			return move_interval(ruler, ((const IntervalValue *) ruler->keys.values)[row], out,
								 err);
		case TYPE_DATE:
		case TYPE_TIMESTAMP:
		case TYPE_TIMESTAMPTZ:
			TRY(timestamp_add_interval((int64_t) out->integer, offset->interval, ruler->subtracts,
									   ruler->zone, &timestamp, err));
			out->integer = timestamp;
			return true;
		default:
			distance = ruler->type == TYPE_TIME ? offset->interval.microseconds : offset->int64;
			out->integer += ruler->subtracts ? -distance : distance;
			return true;
	}
}

/* The sign of value less target, where NaN is greatest. */
static int
compare_points(const Ruler *ruler, const Point *value, const Point *target)
{
	if (ruler->type == TYPE_NUMERIC)
		return target->anywhere ? value->numeric.kind == NUMERIC_NAN
								: numeric_compare(&value->numeric, &target->numeric);
	if (ruler->type != TYPE_FLOAT4 && ruler->type != TYPE_FLOAT8)
		return (value->integer > target->integer) - (value->integer < target->integer);
	if (target->anywhere)
		return isnan(value->real) != 0;
	if (isnan(value->real) || isnan(target->real))
		return (isnan(value->real) != 0) - (isnan(target->real) != 0);
	return (value->real > target->real) - (value->real < target->real);
}

static bool
read_ahead(Ruler *ruler, uint32_t column, uint32_t position, Error *err)
{
	Run *run = ruler->run;

	ruler->ahead_first = position;
	ruler->ahead_count = MIN(run->rows - position, MIN(run->batch_rows, KEYS_AHEAD));
	arena_reset(&run->scratch);
	TRY(fragment_check(run->owner->fragment, err));
	return run_slice(run, column, position, ruler->ahead_count, &run->scratch, &ruler->ahead, err);
}

/* Moves the cursor, up to end, to the edge of the frame of a row whose key is not NULL. */
static bool
advance_edge(Ruler *ruler, const SortKey *key, uint32_t row, uint32_t end, uint32_t *cursor,
			 Error *err)
{
	Point target = {0};
	Point value = {0};

	if (*cursor < end)
		TRY(find_target(ruler, row, &target, err));
	for (; *cursor < end; (*cursor)++)
	{
		int side = key->nulls_first ? -1 : 1;

		if (*cursor - ruler->ahead_first >= ruler->ahead_count)
			TRY(read_ahead(ruler, key->column, *cursor, err));
		if (!vector_is_null(&ruler->ahead, *cursor - ruler->ahead_first))
		{
			TRY(read_point(ruler, &ruler->ahead, *cursor - ruler->ahead_first, &ruler->run->scratch,
						   &value, err));
			side = compare_points(ruler, &value, &target);
			side = key->descending ? -side : side;
		}
		if (side > 0 || (side == 0 && !ruler->edge->is_end))
			break;
	}
	return true;
}

bool
range_edge_find(const Frame *frame, const FrameEdge *edge, Stretch *stretch, uint32_t *cursor,
				uint32_t *out, Error *err)
{
	Run *run = stretch->run;
	const Environment *environment = fragment_setup(run->owner->fragment)->environment;
	const Spans *partitions = stretch_partitions(stretch);
	const Spans *peers = stretch_peers(stretch);
	bool zoned = frame->key_type.id == TYPE_TIMESTAMPTZ;
	Ruler ruler = {.edge = edge,
				   .type = frame->key_type.id,
				   .keys = stretch_column(stretch, frame->key->column),
				   .subtracts =
					   (edge->kind == DRILL__FRAME_EDGE_KIND__PRECEDING) != frame->key->descending,
				   .zone = zoned ? environment_session_zone(environment) : NULL,
				   .arena = stretch->arena,
				   .run = run};

	if (ruler.type == TYPE_NUMERIC)
	{
		Vector offset = vector_constant(edge->offset_type, &edge->offset, stretch->arena);

		TRY(numeric_read(&offset, 0, stretch->arena, &ruler.numeric_offset, err));
	}
	for (uint32_t i = 0; i < stretch->count; i++)
	{
		uint32_t position = stretch->first + i;

		*cursor = MAX(*cursor, partitions->starts[i]);
		if (vector_is_null(&ruler.keys, i))
			*cursor = edge->is_end ? peers->ends[i] : peers->starts[i];
		else if (peers->starts[i] == position)
			TRY(advance_edge(&ruler, frame->key, i, partitions->ends[i], cursor, err));
		out[i] = *cursor;
	}
	return true;
}
