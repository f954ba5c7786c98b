/*
 * methods.h
 *		What each kind of aggregate state implements; function.h is its face.
 */
#ifndef DRILL_AGGREGATE_METHODS_H
#define DRILL_AGGREGATE_METHODS_H

#include "operator/aggregate/collection.h"

/* The rows of a batch that pass the filter and have no NULL in a strict argument; at least one. */
typedef struct Update
{
	const Accumulator *accumulator;
	States states;
	StateArenas arenas;

	const Batch *batch;
	const uint32_t *picks; /* which of its rows they are; a null pointer for all */
	uint32_t rows;
	const uint32_t *groups;
	Grouping *grouping;
} Update;

/* The arguments of accumulator_merge. */
typedef struct Merge
{
	const Accumulator *accumulator;
	States into;
	const uint32_t *targets;
	States from;
	const uint32_t *sources;
	uint32_t count;
	StateArenas arenas;
} Merge;

#define MERGE_TARGET(type, merge, i) STATE_AT(type, (merge)->into, (merge)->targets[i])
#define MERGE_SOURCE(type, merge, i) STATE_AT(const type, (merge)->from, (merge)->sources[i])

/* Those of accumulator_finish. */
typedef struct Finish
{
	const Accumulator *accumulator;
	States states;
	uint32_t count;
	Arena *scratch;
} Finish;

typedef struct AggregateMethods
{
	size_t state_size;
	uint32_t strict_args; /* how many first arguments drop a row by being NULL */

	bool (*update)(const Update *update, Error *err);
	bool (*merge)(const Merge *merge, Error *err);

	/* out comes flat and canonical, with room for the values and a 0 in nulls for each. */
	bool (*finish)(const Finish *finish, Vector *out, Error *err);

	/* A null pointer unless states point to memory. */
	Collection (*describe_collection)(const Accumulator *accumulator, Memory *memory);
} AggregateMethods;

/* Each gives the methods for a call of its functions, or null if the arguments do not suit. */
const AggregateMethods *count_methods(const Accumulator *accumulator);
const AggregateMethods *sum_methods(const Accumulator *accumulator);
const AggregateMethods *inexact_sum_methods(const Accumulator *accumulator);
const AggregateMethods *extreme_methods(const Accumulator *accumulator);
const AggregateMethods *moments_methods(const Accumulator *accumulator);
const AggregateMethods *concatenate_methods(const Accumulator *accumulator);
const AggregateMethods *ordered_set_methods(const Accumulator *accumulator);

/* A long string is copied to room, which later ones reuse if they fit.  See StateString. */
typedef struct ChosenValue
{
	Cell value;
	char *room;
	uint32_t room_size;
	bool has_rows;
} ChosenValue;
_Static_assert(offsetof(ChosenValue, room) == offsetof(StateString, room), "must start alike");

MUST_CHECK bool chosen_value_set(ChosenValue *state, const Cell *value, Layout layout, Arena *keep,
								 Error *err);

bool extreme_holds_string(const Accumulator *accumulator);

/* These bind a call with DISTINCT or an order, given the same call bound without them. */
bool distinct_set_suits(const Accumulator *plain);
void distinct_set_bind(Accumulator *out, const Accumulator *plain, Memory *memory);
MUST_CHECK bool sorted_input_bind(Accumulator *out, const Accumulator *plain, const Operator *self,
								  const DataType *input_types, Error *err);

/* Adds rows whose arguments are the first columns of a batch, whatever the call names. */
MUST_CHECK bool accumulator_update_args(const Accumulator *accumulator, States states,
										const Batch *args, const uint32_t *groups,
										StateArenas arenas, Error *err);

/* The update's rows of a column of the batch, in any form. */
Vector update_column(const Update *update, uint32_t column);

/* The same of an argument: flat in its own layout, or in its type's. */
Vector update_flat_arg(const Update *update, uint32_t position);
Vector update_canonical_arg(const Update *update, uint32_t position);

/*
 * For where repeats do not matter: narrows a dictionary vector of the update's
 * rows, and *rows, to each group's first with each code.  Returns their groups.
 */
const uint32_t *update_drop_repeats(const Update *update, Vector *values, uint32_t *rows);

/* The rows of each group below grouping->bound, or null if the groups are too many for that to pay. */
const uint32_t *update_counts(const Update *update);

/* memcpy for the width of a layout, without a call. */
static inline void
cell_copy(void *to, const void *from, size_t width)
{
	if (width == 16)
		memcpy(to, from, 16);
	else if (width == 8)
		memcpy(to, from, 8);
	else if (width == 4)
		memcpy(to, from, 4);
	else
		memcpy(to, from, 1);
}

/* Sets one value of a result. */
static inline void
finish_store(Vector *out, uint32_t i, const Cell *cell)
{
	size_t width = layout_width(out->layout);

	cell_copy((char *) out->values + i * width, cell, width);
}

static inline void
finish_store_null(Vector *out, uint32_t i)
{
	finish_store(out, i, &(Cell){.int128 = 0});
	out->nulls[i] = 1;
}

#endif
