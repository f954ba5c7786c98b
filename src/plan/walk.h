/*
 * walk.h
 *		Visits and rewrites what a Rel refers to, whatever its kind.
 *
 * The rel_ functions deal with one node, and the tree_ ones with all below it.
 */
#ifndef DRILL_WALK_H
#define DRILL_WALK_H

#include "plan/rel.h"

/* Passes its conditions and expressions through map.  Lists are replaced, not changed. */
extern void rel_map_scalars(Rel *rel, ScalarMap map, void *context);
extern List *rel_scalars(const Rel *rel);

/* The ids of the columns that it reads. */
extern Bitmapset *rel_used_ids(const Rel *rel);

/* Makes it read each of the Columns in to in place of the one in from. */
extern void rel_rename(Rel *rel, const List *from, const List *to);

/* Replaces each of the Columns by a Scalar.  There must be no subquery in it. */
extern Scalar *scalar_substitute(Scalar *scalar, const List *columns, const List *values);

/* A Scalar for each Column. */
extern List *columns_scalars(const List *columns);

/* The Columns whose ids are in the set. */
extern List *columns_among(const List *columns, const Bitmapset *ids);

extern bool columns_equal(const List *a, const List *b);

/* Of two AggregateCalls. */
extern bool calls_equal(const void *first, const void *second);

/* Whether two trees, whose joins have no keys yet, give the same rel_columns. */
extern bool tree_equal(const Rel *a, const Rel *b);

/* Whether some rows would make it raise an error. */
extern bool rel_can_fail(const Rel *rel);
extern bool tree_can_fail(const Rel *rel);

/* The sort whose order its rows come in, or null. */
extern Rel *rel_ordering_sort(Rel *rel);

extern bool rel_has_at_most_one_row(const Rel *rel);

#endif
