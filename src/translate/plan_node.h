/*
 * plan_node.h
 *		What each kind of PostgreSQL plan node is made of.
 *
 * Plans here are finished: a Var of an upper node names a position in an
 * input's target list.  Sets of such positions count from 1.
 */
#ifndef DRILL_PLAN_NODE_H
#define DRILL_PLAN_NODE_H

#include "nodes/plannodes.h"

/* Its inputs, the outer one first.  Subplans of expressions are not among them. */
extern List *plan_node_inputs(const Plan *plan);

/* A copy that shares all its parts with the node; null for a kind that we never change. */
extern Plan *plan_node_copy(const Plan *plan);

/* Such a copy, with other inputs. */
extern Plan *plan_node_with_inputs(const Plan *plan, List *inputs);

/* All the expressions of the node itself. */
extern List *plan_node_expressions(const Plan *plan);

/* The range table entry that it scans, or 0. */
extern Index plan_node_relation(const Plan *plan);

extern Bitmapset *plan_node_all_outputs(const Plan *plan);

/*
 * Whether an entry of a target list must be computed, when the parent uses
 * the given positions.  Only a plain column can be left out unnoticed.
 */
extern bool plan_node_computes(const TargetEntry *entry, const Bitmapset *needed);

/* The outputs of an input that the node uses, when its own parent uses "needed". */
extern Bitmapset *plan_node_input_needs(const Plan *plan, const Plan *input,
										const Bitmapset *needed);

/* False if no data can make the subtree raise an error, short of an overflowing sum. */
extern bool plan_node_may_fail(const Plan *plan);

/* The SubPlans and executor Params in an expression, or in a List of them. */
extern List *expression_references(const void *expression);

/* Its Vars, Aggrefs, GroupingFuncs and WindowFuncs, each once, without what is inside them. */
extern List *expression_leaves(const void *expression);

/* The leaves of some conditions, and of the targets that the node must compute. */
extern List *plan_node_leaves(const Plan *plan, const List *conditions, const Bitmapset *needed);

#endif
