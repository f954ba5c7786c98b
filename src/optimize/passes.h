/*
 * passes.h
 *		The optimizer's rewrites, in the order that optimize.c applies them.
 *
 * Each takes the top of a tree and returns the new top.  One rule binds them
 * all: an expression that can fail never sees a row that it would not have
 * seen in PostgreSQL's plan.
 */
#ifndef DRILL_PASSES_H
#define DRILL_PASSES_H

#include "optimize/optimize.h"
#include "plan/walk.h"

typedef struct Optimizer
{
	const OptimizerSetup *setup;
	const char *refusal;
	List *opened;	/* shared definitions that have no subquery any more */
	List *filtered; /* those that have their runtime filters */
	int runtime_filters;
} Optimizer;

#define JOIN_KIND(name) DRILL__JOIN_KIND__##name

/* Replaces each input of rel by the result of a call, which may use "input". */
#define REWRITE_INPUTS(rel, call)                                                                  \
	for_each_item (Rel, input, (check_stack_depth(), (rel)->inputs))                               \
	lfirst(list_nth_cell((rel)->inputs, input_index)) = (call)

/* Leaves no condition in a scan, no RIGHT join, and no upload that a copy would repeat. */
extern Rel *normalize(Rel *rel);

/* Turns subqueries and lateral joins into plain joins, or sets the optimizer's refusal. */
extern Rel *remove_subqueries(Rel *rel, Optimizer *optimizer);

/* Computes each grouping set from a finer one. */
extern void roll_up(Rel *rel);

/* Moves conditions towards the scans, and applies the given ones too. */
extern Rel *push_conditions(Rel *rel, List *conditions);

/* Makes scans read only the parts of a jsonb that constant paths name. */
extern void push_paths(Rel *root);

/* Makes aggregates that do the same read one shared definition. */
extern void share_twins(Rel *root);

/* Orders joins, picks their build sides and keys, and estimates every Rel and Column. */
extern Rel *order_joins(Rel *rel, Optimizer *optimizer);

/* Turns a DISTINCT argument into a grouping, and a sort under a limit into a top-N. */
extern Rel *choose_operators(Rel *rel);

/* Adds exchanges below the top, and marks what runs at width one. */
extern Rel *add_exchanges(Rel *rel, Optimizer *optimizer);

/* Connects joins and top-N sorts to the scans that they can narrow. */
extern void add_runtime_filters(Rel *rel, Optimizer *optimizer);

/* Drops the columns that nothing needs, and sets each Rel's output.  The top's is exactly this. */
extern Rel *prune_columns(Rel *rel, const List *output);

/* For several passes. */

/* Moves most of an aggregate's work below the joins under it, if that pays. */
extern void aggregate_early(Rel *aggregate);

/* An exchange over rel. */
extern Rel *exchange_create(Rel *rel, Drill__ExchangeKind kind, List *keys);

/*
 * Puts below an aggregate a new one, with the same keys, that computes its
 * mergeable calls, and makes it merge those.  Returns the new one.
 */
extern Rel *aggregate_split(Rel *aggregate);

/* The call that combines a mergeable call's results. */
extern AggregateCall *call_merging(const AggregateCall *call, Column *results);

extern bool call_is_mergeable(const AggregateCall *call);
extern bool aggregate_is_mergeable(const Rel *aggregate);

#endif
