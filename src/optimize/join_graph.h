/*
 * join_graph.h
 *		A tree of joins, taken apart so that it can be put together in any order.
 */
#ifndef DRILL_JOIN_GRAPH_H
#define DRILL_JOIN_GRAPH_H

#include "optimize/passes.h"

/* One bit per leaf. */
typedef uint64 LeafSet;

#define MOST_LEAVES 64
#define LEAF_BIT(number) ((LeafSet) 1 << (number))

typedef struct Leaf
{
	Rel *rel;
	Bitmapset *ids;

	/*
	 * For the right side of a join that is not an inner one: that join.  The
	 * leaf is joined only by it, to a set that has the leaves it requires.
	 */
	Rel *attachment;
	LeafSet requires;
	double factor; /* by which it changes the rows of that set */
} Leaf;

typedef struct ClassMember
{
	Scalar *value;
	int leaf;
	double distinct;
} ClassMember;

/* Values that inner joins make equal. */
typedef struct EqualClass
{
	List *members;
	LeafSet leaves;
} EqualClass;

/* Any other condition of an inner join. */
typedef struct Predicate
{
	Scalar *condition;
	LeafSet requires;
	double selectivity;
} Predicate;

typedef struct JoinGraph
{
	Leaf leaves[MOST_LEAVES];
	int leaf_count;
	List *classes;
	List *predicates; /* in the order that they must be tested */

	/* The estimator's. */
	List *composites;
	double most_rows; /* of any leaf */
} JoinGraph;

/* Takes apart a join that is not FULL.  Its leaves go through order_joins. */
extern JoinGraph *join_graph_create(Rel *join, Optimizer *optimizer);

/* Call once, before asking for the rows of any set. */
extern void join_graph_estimate(JoinGraph *graph);
extern double join_graph_rows(const JoinGraph *graph, LeafSet set);

/* The rows of a join that is not an inner one, over the given rows of its left side. */
extern double join_rows(const Rel *join, double left_rows);

static inline bool
leaves_cover(LeafSet set, LeafSet required)
{
	return (required & ~set) == 0;
}

#endif
