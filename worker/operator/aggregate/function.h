/*
 * function.h
 *		Aggregate functions, as states that rows are added to.
 *
 * A state starts as zero bytes, at any multiple of 8, and may be moved with
 * memcpy.  What it points to is in the keep arena of a call that changed it.
 * Nothing here has state of its own, so lanes share an Accumulator.
 */
#ifndef DRILL_AGGREGATE_FUNCTION_H
#define DRILL_AGGREGATE_FUNCTION_H

#include "expr/compare.h"
#include "operator/fragment.h"
#include "proto/aggregate.h"

#define ACCUMULATOR_MOST_ARGS 2

/* An AggregateCall, checked and bound to the code for its types. */
typedef struct Accumulator
{
	const struct AggregateMethods *methods;
	const Drill__AggregateCall *call;
	DataType type;
	DataType arg_types[ACCUMULATOR_MOST_ARGS];
	size_t state_size; /* a multiple of 8 */
	bool holds_string; /* a state starts with a StateString, and points to nothing else */

	const Collation *collation;
	Comparator compare; /* of the first argument, or null */
	const Operator *owner;
	const Fragment *fragment;
	const void *detail; /* the methods' own */
} Accumulator;

/* Whoever copies the bytes elsewhere, and keeps them there, also makes room null. */
typedef struct StateString
{
	StringView view;
	char *room; /* where the state may write other strings */
} StateString;

/* State i is at base + i * stride. */
typedef struct States
{
	char *base;
	size_t stride;
} States;

#define STATE_AT(type, states, i) ((type *) ((states).base + (size_t) (i) * (states).stride))

typedef struct StateArenas
{
	Arena *keep;	/* lasts as long as the states do */
	Arena *scratch; /* for results; the caller resets it once it has used them */
} StateArenas;

/* Rows from starts[i] to before starts[i + 1] go to groups[i]. */
typedef struct GroupRuns
{
	const uint32_t *starts;
	const uint32_t *groups;
	uint32_t count;
} GroupRuns;

/* Which state each row goes to. */
typedef struct Grouping
{
	/* May be a null pointer if bound is 1. */
	const uint32_t *groups;

	/* If not 0, all groups are below it, and all states below it exist.  A low one is faster. */
	uint32_t bound;

	/* Null at first.  Rows per group, kept here by one accumulator for the next. */
	const uint32_t *counts;

	/* If it has any, it says the same as groups. */
	GroupRuns runs;
} Grouping;

/* Fails for a function that only windows have.  What it allocates is in self->memory. */
MUST_CHECK bool accumulator_bind(Accumulator *out, const Drill__AggregateCall *call,
								 const Operator *self, const DataType *input_types,
								 uint32_t input_width, Error *err);

/*
 * Adds rows in their order, minding the call's filter and NULLs.  Only the
 * columns that the call names need be set, in any form.  Nothing is borrowed.
 */
MUST_CHECK bool accumulator_update(const Accumulator *accumulator, States states,
								   const Batch *batch, Grouping *grouping, StateArenas arenas,
								   Error *err);

/*
 * For each i in turn, adds the rows of from[sources[i]] after those of
 * into[targets[i]].  The two may be one array, and from stays as it is, so
 * prefixes and segment trees can be built with this.  Only a call with DISTINCT
 * or an order uses its sources up.
 */
MUST_CHECK bool accumulator_merge(const Accumulator *accumulator, States into,
								  const uint32_t *targets, States from, const uint32_t *sources,
								  uint32_t count, StateArenas arenas, Error *err);

/*
 * The results of the first count states, at most BATCH_ROWS, as a flat vector.
 * It may borrow from them until they next change.  They can be added to again,
 * unless the call has DISTINCT or an order.
 */
MUST_CHECK bool accumulator_finish(const Accumulator *accumulator, States states, uint32_t count,
								   Arena *scratch, Vector *out, Error *err);

/* Whether its states may point to memory, other than through a StateString. */
bool accumulator_collects(const Accumulator *accumulator);

/* How such states are spilled, or else a null pointer. */
const struct Collection *accumulator_collection(const Accumulator *accumulator, Memory *memory);

#endif
