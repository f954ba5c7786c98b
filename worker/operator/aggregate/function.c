/*
 * function.c
 *		Binds aggregate calls to their methods, and spares those all filters and NULLs.
 */
#include "operator/aggregate/aggregate_kernels.h"
#include "operator/aggregate/methods.h"
#include "vector/vector_kernels.h"

/* Totalling a batch by group first pays if groups have so many rows on average. */
#define ROWS_PER_COUNTED_GROUP 8

/* Clearing so many flags costs less than comparing or hashing one value. */
#define PAIRS_PER_ROW 16

static const uint32_t all_in_group_zero[BATCH_ROWS];

static const struct
{
	const AggregateMethods *(*choose)(const Accumulator *accumulator);
	uint8_t least_args;
	uint8_t most_args;
} functions[AGGREGATE_COUNT] = {
	[AGG_COUNT] = {count_methods, 0, 1},
	[AGG_SUM_COUNTS] = {count_methods, 1, 1},
	[AGG_SUM] = {sum_methods, 1, 2},
	[AGG_MIN] = {extreme_methods, 1, 1},
	[AGG_MAX] = {extreme_methods, 1, 1},
	[AGG_ANY] = {extreme_methods, 1, 1},
	[AGG_BIT_AND] = {extreme_methods, 1, 1},
	[AGG_BIT_OR] = {extreme_methods, 1, 1},
	[AGG_BIT_XOR] = {extreme_methods, 1, 1},
	[AGG_MOMENTS] = {moments_methods, 1, 1},
	[AGG_MEAN] = {moments_methods, 1, 1},
	[AGG_MERGE_MOMENTS] = {moments_methods, 1, 1},
	[AGG_CO_MOMENTS] = {moments_methods, 2, 2},
	[AGG_MERGE_CO_MOMENTS] = {moments_methods, 1, 1},
	[AGG_STRING_AGG] = {concatenate_methods, 2, 2},
	[AGG_ARRAY_AGG] = {concatenate_methods, 1, 1},
	[AGG_PERCENTILE_CONT] = {ordered_set_methods, 2, 2},
	[AGG_PERCENTILE_DISC] = {ordered_set_methods, 2, 2},
	[AGG_MODE] = {ordered_set_methods, 1, 1},
};

static bool
check_call(const Drill__AggregateCall *call, const DataType *input_types, uint32_t input_width,
		   Error *err)
{
	if (call->function >= AGGREGATE_COUNT || !functions[call->function].choose)
		return error_bad_plan(err, "unknown aggregate");
	if (call->n_args < functions[call->function].least_args ||
		call->n_args > functions[call->function].most_args || (call->distinct && call->n_args == 0))
		return error_bad_plan(err, "wrong number of arguments to an aggregate");
	TRY(operator_check_columns(call->args, call->n_args, input_width, err));
	for (size_t i = 0; i < call->n_order; i++)
		TRY(operator_check_columns(&call->order[i]->column, 1, input_width, err));
	if (call->has_filter &&
		(call->filter >= input_width || input_types[call->filter].id != TYPE_BOOL))
		return error_bad_plan(err, "an aggregate's filter is not a boolean column");
	return true;
}

bool
accumulator_bind(Accumulator *out, const Drill__AggregateCall *call, const Operator *self,
				 const DataType *input_types, uint32_t input_width, Error *err)
{
	Accumulator plain = {.call = call, .owner = self, .fragment = self->fragment};
	bool is_ordered_set;

	TRY(check_call(call, input_types, input_width, err));
	if (!type_decode(call->type, &plain.type))
		return error_bad_plan(err, "invalid type of an aggregate");
	for (size_t i = 0; i < call->n_args; i++)
		plain.arg_types[i] = input_types[call->args[i]];
	plain.compare = comparator_for(plain.arg_types[0]);

	is_ordered_set = functions[call->function].choose == ordered_set_methods;
	TRY(environment_collation(fragment_setup(self->fragment)->environment,
							  is_ordered_set && call->n_order > 0 ? call->order[0]->collation
																  : call->collation,
							  &plain.collation, err));
	plain.methods = functions[call->function].choose(&plain);
	if (!plain.methods)
		return error_bad_plan(err, "wrong types for an aggregate");
	plain.state_size = plain.methods->state_size;

	if (is_ordered_set || (!call->distinct && call->n_order == 0))
	{
		*out = plain;
		out->holds_string = extreme_holds_string(&plain);
	}
	else if (distinct_set_suits(&plain))
		distinct_set_bind(out, &plain, self->memory);
	else
		return sorted_input_bind(out, &plain, self, input_types, err);
	return true;
}

/* Narrows *keep, which is null while all rows are kept. */
static void
keep_where(uint8_t **keep, const uint8_t *flags, uint8_t wanted, uint32_t rows, Arena *arena)
{
	uint8_t *kept = *keep;

	if (!kept)
		kept = *keep = memset(arena_take(arena, rows), 1, rows);
	aggregate_kernels()->keep_equal(flags, wanted, rows, kept);
}

static void
keep_not_null(uint8_t **keep, const Vector *vector, uint32_t rows, Arena *arena)
{
	if (vector->nulls && vector->form != VECTOR_CONSTANT)
		keep_where(keep, vector->nulls, 0, rows, arena);
	else if (vector_is_null(vector, 0))
		*keep = memset(arena_take(arena, rows), 0, rows);
}

static uint8_t *
rows_to_keep(const Accumulator *accumulator, const Batch *batch, Arena *arena)
{
	const Drill__AggregateCall *call = accumulator->call;
	uint8_t *keep = NULL;

	if (call->has_filter)
	{
		Vector filter = vector_flatten(&batch->columns[call->filter], batch->rows, arena);

		keep_where(&keep, filter.values, 1, batch->rows, arena);
		keep_not_null(&keep, &filter, batch->rows, arena);
	}
	for (size_t i = 0; i < MIN(call->n_args, ACCUMULATOR_MOST_ARGS); i++)
		if (i < accumulator->methods->strict_args)
			keep_not_null(&keep, &batch->columns[call->args[i]], batch->rows, arena);
	return keep;
}

bool
accumulator_update(const Accumulator *accumulator, States states, const Batch *batch,
				   Grouping *grouping, StateArenas arenas, Error *err)
{
	Update update = {accumulator, states, arenas, batch, NULL, batch->rows, NULL, grouping};
	const uint8_t *keep = rows_to_keep(accumulator, batch, arenas.scratch);
	Grouping survivors = {.bound = grouping->bound};

	if (keep)
	{
		uint32_t *picks = ARENA_NEW(arenas.scratch, uint32_t, batch->rows + SELECT_SLACK);

		update.rows = vector_kernels()->select(keep, batch->rows, picks);
		update.picks = update.rows < batch->rows ? picks : NULL;
	}
	if (update.rows == 0)
		return true;
	if (update.picks)
	{
		if (grouping->groups)
		{
			uint32_t *groups = ARENA_NEW(arenas.scratch, uint32_t, update.rows);

			vector_kernels()->gather(grouping->groups, sizeof *groups, update.picks, update.rows,
									 groups);
			survivors.groups = groups;
		}
		update.grouping = &survivors;
	}
	update.groups = update.grouping->groups ? update.grouping->groups : all_in_group_zero;
	return accumulator->methods->update(&update, err);
}

bool
accumulator_update_args(const Accumulator *accumulator, States states, const Batch *args,
						const uint32_t *groups, StateArenas arenas, Error *err)
{
	uint32_t positions[ACCUMULATOR_MOST_ARGS] = {0, 1};
	Drill__AggregateCall call = *accumulator->call;
	Accumulator positional = *accumulator;

	call.args = positions;
	call.has_filter = false;
	positional.call = &call;
	return accumulator_update(&positional, states, args, &(Grouping){.groups = groups}, arenas,
							  err);
}

bool
accumulator_merge(const Accumulator *accumulator, States into, const uint32_t *targets, States from,
				  const uint32_t *sources, uint32_t count, StateArenas arenas, Error *err)
{
	Merge merge = {accumulator, into, targets, from, sources, count, arenas};

	return accumulator->methods->merge(&merge, err);
}

bool
accumulator_finish(const Accumulator *accumulator, States states, uint32_t count, Arena *scratch,
				   Vector *out, Error *err)
{
	Finish finish = {accumulator, states, count, scratch};

	*out = vector_create(accumulator->type, count, scratch);
	out->nulls = memset(arena_take(scratch, count), 0, count);
	TRY(accumulator->methods->finish(&finish, out, err));
	if (out->nulls && !memchr(out->nulls, 1, count))
		out->nulls = NULL;
	return true;
}

bool
accumulator_collects(const Accumulator *accumulator)
{
	return accumulator->methods->describe_collection != NULL;
}

const Collection *
accumulator_collection(const Accumulator *accumulator, Memory *memory)
{
	Collection *collection;

	if (!accumulator_collects(accumulator))
		return NULL;
	collection = MEMORY_NEW(memory, Collection, 1);
	*collection = accumulator->methods->describe_collection(accumulator, memory);
	collection->resumed.state_size = collection->resumed.methods->state_size;
	return collection;
}

Vector
update_column(const Update *update, uint32_t column)
{
	const Vector *vector = &update->batch->columns[column];

	if (!update->picks)
		return *vector;
	return vector_gather(vector, update->picks, update->rows, update->arenas.scratch);
}

Vector
update_flat_arg(const Update *update, uint32_t position)
{
	Vector arg = update_column(update, update->accumulator->call->args[position]);

	return vector_flatten(&arg, update->rows, update->arenas.scratch);
}

Vector
update_canonical_arg(const Update *update, uint32_t position)
{
	Vector arg = update_column(update, update->accumulator->call->args[position]);

	return vector_canonical(&arg, update->accumulator->arg_types[position], update->rows,
							update->arenas.scratch);
}

const uint32_t *
update_drop_repeats(const Update *update, Vector *values, uint32_t *rows)
{
	size_t pairs = (size_t) update->grouping->bound * values->dictionary_size;
	Arena *scratch = update->arenas.scratch;
	uint32_t count = 0;
	uint32_t *groups;
	uint32_t *picks;
	uint8_t *seen;

	if (values->form != VECTOR_DICTIONARY || pairs == 0 || pairs > (size_t) PAIRS_PER_ROW * *rows)
		return update->groups;
	picks = ARENA_NEW(scratch, uint32_t, *rows);
	seen = memset(arena_take(scratch, pairs), 0, pairs);
	for (uint32_t row = 0, all = *rows; row < all; row++)
	{
		uint8_t *flag =
			&seen[(size_t) update->groups[row] * values->dictionary_size + values->codes[row]];

		picks[count] = row;
		count += !*flag;
		*flag = 1;
	}
	groups = ARENA_NEW(scratch, uint32_t, count);
	vector_kernels()->gather(update->groups, sizeof *groups, picks, count, groups);
	*values = vector_gather(values, picks, count, scratch);
	*rows = count;
	return groups;
}

const uint32_t *
update_counts(const Update *update)
{
	Grouping *grouping = update->grouping;
	uint32_t *counts;

	if (grouping->counts || grouping->bound == 0 || grouping->bound > FEW_GROUPS ||
		grouping->bound * ROWS_PER_COUNTED_GROUP > update->rows)
		return grouping->counts;
	counts = ARENA_NEW(update->arenas.scratch, uint32_t, FEW_GROUPS);
	aggregate_kernels()->count_groups(update->groups, grouping->bound, update->rows, counts);
	return grouping->counts = counts;
}
