/*
 * operator.h
 *		One node of a running fragment.
 *
 * A fragment has a lane for each thread.  Lanes call the same operators at
 * once, each with its own state, and share out the work at the leaves.  A
 * lane runs on one thread at a time, but not always the same one, and lanes
 * must never wait for each other: one thread may run them all in turn.
 *
 * A call does a bounded amount of work and returns, so that a lane can stop
 * between any two batches: for a cancel, another query, or lack of credit.
 * Rows that are in an order all come out on lane 0.
 */
#ifndef DRILL_OPERATOR_H
#define DRILL_OPERATOR_H

#include "expr/program.h"
#include "proto/plan.pb-c.h"

/* Failure is 0, so TRY and error_set work in functions that return this. */
typedef enum Progress
{
	PROGRESS_FAILED,
	PROGRESS_MORE, /* call again; next has given a batch, perhaps of no rows */
	PROGRESS_WAIT, /* nothing to do until someone calls fragment_wake */
	PROGRESS_DONE  /* no batch, and this lane does not call again */
} Progress;

#define OPERATOR_METRICS 12

typedef struct Fragment Fragment;
typedef struct Operator Operator;

typedef struct Metric
{
	const char *name;
	uint64_t value;
} Metric;

struct Operator
{
	/* Set before the kind's create function runs. */
	Fragment *fragment;
	const Drill__Operator *plan;
	Memory *memory; /* destroyed as soon as nothing more will be asked of the operator */
	int lanes;
	DataType *types;
	uint32_t width;
	Operator **inputs; /* one per input of the plan, each null until built */

	/* Set by it.  The batch lasts until the lane's next call. */
	Progress (*next)(Operator *self, int lane, Batch *out, Error *err);
	void *state;

	/* The profile, which outlives memory in the fragment's own account. */
	Memory *home;
	struct OperatorLane *profile;
	_Atomic size_t peak_memory;
	double progress;
	const char *remote_sql; /* what a scan asks of another database */
	Metric metrics[OPERATOR_METRICS];
};

/*
 * Each kind of operator has one of these, listed in build.c.  It checks its
 * message, builds its inputs and adds its phases, in the order they must run.
 */
typedef bool (*OperatorCreate)(Operator *self, Error *err);

MUST_CHECK bool scan_create(Operator *self, Error *err);
MUST_CHECK bool values_create(Operator *self, Error *err);
MUST_CHECK bool filter_create(Operator *self, Error *err);
MUST_CHECK bool project_create(Operator *self, Error *err);
MUST_CHECK bool aggregate_create(Operator *self, Error *err);
MUST_CHECK bool join_create(Operator *self, Error *err);
MUST_CHECK bool sort_create(Operator *self, Error *err);
MUST_CHECK bool limit_create(Operator *self, Error *err);
MUST_CHECK bool union_create(Operator *self, Error *err);
MUST_CHECK bool window_create(Operator *self, Error *err);
MUST_CHECK bool unnest_create(Operator *self, Error *err);
MUST_CHECK bool sender_create(Operator *self, Error *err);
MUST_CHECK bool receiver_create(Operator *self, Error *err);

/* Builds self->inputs[position], which adds the phases that it needs. */
MUST_CHECK bool operator_build_input(Operator *self, size_t position, Error *err);

/* Always call this and not next itself: it keeps the profile. */
MUST_CHECK Progress operator_next(Operator *self, int lane, Batch *out, Error *err);

/* The scope of expressions over an input's columns. */
ProgramScope operator_scope(const Operator *self, const Operator *input);

/* Checks that positions from the plan are all below width. */
MUST_CHECK bool operator_check_columns(const uint32_t *positions, size_t count, uint32_t width,
									   Error *err);

/* Checks that the operator outputs these columns of the input; with no positions, all of them. */
MUST_CHECK bool operator_check_output(const Operator *self, const Operator *input,
									  const uint32_t *positions, size_t count, Error *err);

/* Adds to a figure that EXPLAIN ANALYZE shows.  name is a constant.  It takes a lock. */
void operator_count(Operator *self, const char *name, uint64_t amount);

/* For a scan: it has dealt with this further share of its input.  It takes a lock. */
void operator_advance(Operator *self, double share);

/* Per-lane state is declared with this, so that lanes share no cache line. */
#define LANE_ALIGNED __attribute__((aligned(64)))

#endif
