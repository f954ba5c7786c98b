/*
 * function.c
 *		Evaluates window functions over a stretch.
 */
#include "operator/window/function.h"

#define ERROR_BAD_NTILE "22014"
#define ERROR_BAD_NTH_VALUE "22016"

#define NO_POSITION UINT32_MAX

/* In a signature: the call's own type. */
#define SAME_TYPE TYPE_COUNT

typedef struct Invocation
{
	const Drill__AggregateCall *call;
	DataType type;
	const Frame *frame;
	FunctionCarry *carry;
	Stretch *stretch;
} Invocation;

static void *
create_result(const Invocation *invocation, Vector *out)
{
	*out = vector_create(invocation->type, invocation->stretch->count, invocation->stretch->arena);
	return out->values;
}

static Vector
argument(const Invocation *invocation, size_t number)
{
	return stretch_column(invocation->stretch, invocation->call->args[number]);
}

static bool
row_number(const Invocation *invocation, Vector *out, Error *err)
{
	Stretch *stretch = invocation->stretch;
	const uint32_t *starts = stretch_partitions(stretch)->starts;
	int64_t *numbers = create_result(invocation, out);

	for (uint32_t i = 0, first = stretch->first, count = stretch->count; i < count; i++)
		numbers[i] = first + i - starts[i] + 1;
	return true;
}

static bool
rank(const Invocation *invocation, Vector *out, Error *err)
{
	const uint32_t *starts = stretch_partitions(invocation->stretch)->starts;
	const uint32_t *peer_starts = stretch_peers(invocation->stretch)->starts;
	int64_t *ranks = create_result(invocation, out);

	for (uint32_t i = 0, count = invocation->stretch->count; i < count; i++)
		ranks[i] = peer_starts[i] - starts[i] + 1;
	return true;
}

static bool
dense_rank(const Invocation *invocation, Vector *out, Error *err)
{
	const Stretch *stretch = invocation->stretch;
	const uint8_t *breaks = stretch->breaks;
	int64_t *ranks = create_result(invocation, out);
	int64_t current = invocation->carry->count;

	for (uint32_t i = 0, count = stretch->count; i < count; i++)
		ranks[i] = current = current * (breaks[i] != BREAK_GROUP) + (breaks[i] != BREAK_NONE);
	invocation->carry->count = current;
	return true;
}

static bool
relative_rank(const Invocation *invocation, Vector *out, Error *err)
{
	const Spans *partitions = stretch_partitions(invocation->stretch);
	const Spans *peers = stretch_peers(invocation->stretch);
	double *fractions = create_result(invocation, out);

	for (uint32_t i = 0; i < invocation->stretch->count; i++)
	{
		uint32_t start = partitions->starts[i];
		uint32_t rows = partitions->ends[i] - start;

		if (invocation->call->function == AGG_CUME_DIST)
			fractions[i] = (double) (peers->ends[i] - start) / rows;
		else
			fractions[i] = (double) (peers->starts[i] - start) / MAX(rows - 1, 1);
	}
	return true;
}

/* The first buckets each take one of the rows that are left over. */
static int32_t
bucket_of(uint32_t index, uint32_t rows, uint32_t buckets)
{
	uint32_t size = rows / buckets;
	uint32_t larger = rows % buckets;

	if (index < larger * (size + 1))
		return (int32_t) (index / (size + 1) + 1);
	return (int32_t) ((index - larger) / size + 1);
}

/* As in PostgreSQL, the first argument that is not NULL holds for the rest of the partition. */
static bool
ntile(const Invocation *invocation, Vector *out, Error *err)
{
	Stretch *stretch = invocation->stretch;
	FunctionCarry *carry = invocation->carry;
	const Spans *partitions = stretch_partitions(stretch);
	Vector buckets = argument(invocation, 0);
	int32_t *tiles = create_result(invocation, out);

	for (uint32_t i = 0; i < stretch->count; i++)
	{
		uint32_t position = stretch->first + i;

		if (position == partitions->starts[i])
			carry->count = 0;
		if (carry->count == 0 && vector_is_null(&buckets, i))
		{
			vector_set_null(out, i, stretch->count, stretch->arena);
			continue;
		}
		if (carry->count == 0)
			*carry = (FunctionCarry){position, VECTOR_AT(int32_t, &buckets, i)};
		if (carry->count <= 0)
			return error_set(err, ERROR_BAD_NTILE, "argument of ntile must be greater than zero");
		tiles[i] = bucket_of(position - carry->first_position,
							 partitions->ends[i] - partitions->starts[i], carry->count);
	}
	return true;
}

/* The first argument at other positions, which it overwrites. */
static bool
fetch_values(const Invocation *invocation, uint32_t *restrict positions, Vector *out, Error *err)
{
	const Stretch *stretch = invocation->stretch;
	uint32_t first = stretch->first;
	uint32_t count = stretch->count;
	uint8_t *restrict missing = ARENA_NEW(stretch->arena, uint8_t, count);
	const uint8_t *nulls;

	for (uint32_t i = 0; i < count; i++)
	{
		missing[i] = positions[i] == NO_POSITION;
		positions[i] = missing[i] ? first : positions[i];
	}
	TRY(run_gather(stretch->run, invocation->call->args[0], positions, count, stretch->arena, out,
				   err));
	nulls = out->nulls;
	for (uint32_t i = 0; nulls && i < count; i++)
		missing[i] |= nulls[i];
	out->nulls = missing;
	return true;
}

/* Puts the third argument in the rows that are flagged. */
static void
apply_defaults(const Invocation *invocation, const uint8_t *outside, Vector *out)
{
	const Stretch *stretch = invocation->stretch;
	Vector defaults = argument(invocation, 2);

	if (defaults.layout != out->layout || defaults.scale != out->scale)
	{
		defaults = vector_canonical(&defaults, invocation->type, stretch->count, stretch->arena);
		*out = vector_canonical(out, invocation->type, stretch->count, stretch->arena);
	}
	out->magnitude_bits = 0;
	for (uint32_t i = 0; i < stretch->count; i++)
		if (outside[i])
			column_copy(out, i, &defaults, i, 1);
}

static bool
lag_or_lead(const Invocation *invocation, Vector *out, Error *err)
{
	Stretch *stretch = invocation->stretch;
	const Spans spans = *stretch_partitions(stretch);
	const uint32_t first = stretch->first;
	const uint32_t count = stretch->count;
	uint32_t direction = invocation->call->function == AGG_LEAD ? 1 : -1;
	uint32_t *restrict positions = ARENA_NEW(stretch->arena, uint32_t, count);
	uint8_t *restrict outside = ARENA_NEW(stretch->arena, uint8_t, count);
	Vector offsets = invocation->call->n_args > 1 ? argument(invocation, 1) : (Vector){0};
	const uint32_t *distances = offsets.values;

	/* Positions are below 2^31, so no offset wraps round into the partition. */
	for (uint32_t i = 0; i < count; i++)
	{
		uint32_t position = first + i + (distances ? distances[i] * direction : direction);

		outside[i] = position - spans.starts[i] >= spans.ends[i] - spans.starts[i];
		positions[i] = position | -(uint32_t) outside[i];
	}
	for (uint32_t i = 0; offsets.nulls && i < count; i++)
		if (offsets.nulls[i])
		{
			positions[i] = NO_POSITION;
			outside[i] = false;
		}
	TRY(fetch_values(invocation, positions, out, err));
	if (invocation->call->n_args > 2)
		apply_defaults(invocation, outside, out);
	return true;
}

static uint32_t
nth_position(const Spans *parts, int part_count, uint32_t i, uint32_t index)
{
	for (const Spans *part = parts; part < parts + part_count; part++)
	{
		uint32_t rows = part->ends[i] - MIN(part->starts[i], part->ends[i]);

		if (index < rows)
			return part->starts[i] + index;
		index -= rows;
	}
	return NO_POSITION;
}

static uint32_t
last_position(const Spans *parts, int part_count, uint32_t i)
{
	for (int part = part_count - 1; part >= 0; part--)
		if (parts[part].starts[i] < parts[part].ends[i])
			return parts[part].ends[i] - 1;
	return NO_POSITION;
}

static bool
value_in_frame(const Invocation *invocation, Vector *out, Error *err)
{
	const Stretch *stretch = invocation->stretch;
	AggregateId function = invocation->call->function;
	int parts = frame_part_count(invocation->frame);
	uint32_t *positions = ARENA_NEW(stretch->arena, uint32_t, stretch->count);
	Vector numbers = function == AGG_NTH_VALUE ? argument(invocation, 1) : (Vector){0};

	for (uint32_t i = 0; i < stretch->count; i++)
	{
		int32_t number = numbers.values ? VECTOR_AT(int32_t, &numbers, i) : 1;

		if (vector_is_null(&numbers, i))
			positions[i] = NO_POSITION;
		else if (number <= 0)
			return error_set(err, ERROR_BAD_NTH_VALUE,
							 "argument of nth_value must be greater than zero");
		else if (function == AGG_LAST_VALUE)
			positions[i] = last_position(stretch->frames, parts, i);
		else
			positions[i] = nth_position(stretch->frames, parts, i, number - 1);
	}
	return fetch_values(invocation, positions, out, err);
}

static const struct
{
	bool (*run)(const Invocation *invocation, Vector *out, Error *err);
	TypeId result;
	size_t least_args;
	size_t most_args;
	TypeId args[3];
} functions[AGGREGATE_COUNT] = {
	[AGG_ROW_NUMBER] = {row_number, TYPE_INT8},
	[AGG_RANK] = {rank, TYPE_INT8},
	[AGG_DENSE_RANK] = {dense_rank, TYPE_INT8},
	[AGG_PERCENT_RANK] = {relative_rank, TYPE_FLOAT8},
	[AGG_CUME_DIST] = {relative_rank, TYPE_FLOAT8},
	[AGG_NTILE] = {ntile, TYPE_INT4, 1, 1, {TYPE_INT4}},
	[AGG_LAG] = {lag_or_lead, SAME_TYPE, 1, 3, {SAME_TYPE, TYPE_INT4, SAME_TYPE}},
	[AGG_LEAD] = {lag_or_lead, SAME_TYPE, 1, 3, {SAME_TYPE, TYPE_INT4, SAME_TYPE}},
	[AGG_FIRST_VALUE] = {value_in_frame, SAME_TYPE, 1, 1, {SAME_TYPE}},
	[AGG_LAST_VALUE] = {value_in_frame, SAME_TYPE, 1, 1, {SAME_TYPE}},
	[AGG_NTH_VALUE] = {value_in_frame, SAME_TYPE, 2, 2, {SAME_TYPE, TYPE_INT4}},
};

bool
window_function_exists(uint32_t function)
{
	return function < AGGREGATE_COUNT && functions[function].run;
}

bool
window_function_reads_frame(AggregateId function)
{
	return functions[function].run == value_in_frame;
}

bool
window_function_check(const Drill__AggregateCall *call, DataType type, const Operator *input,
					  Error *err)
{
	TypeId result = functions[call->function].result;
	bool fits = call->n_args >= functions[call->function].least_args &&
				call->n_args <= functions[call->function].most_args &&
				(result == SAME_TYPE || result == type.id);

	TRY(operator_check_columns(call->args, call->n_args, input->width, err));
	for (size_t i = 0; fits && i < call->n_args; i++)
	{
		TypeId wanted = functions[call->function].args[i];
		DataType given = input->types[call->args[i]];

		fits = wanted == SAME_TYPE ? type_equal(given, type) : given.id == wanted;
	}
	return fits || error_bad_plan(err, "a window function has the wrong types");
}

bool
window_function_run(const Drill__AggregateCall *call, DataType type, const Frame *frame,
					FunctionCarry *carry, Stretch *stretch, Vector *out, Error *err)
{
	Invocation invocation = {call, type, frame, carry, stretch};

	return functions[call->function].run(&invocation, out, err);
}
