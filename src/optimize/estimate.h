/*
 * estimate.h
 *		Estimates rows and distinct values, from footers alone.
 */
#ifndef DRILL_ESTIMATE_H
#define DRILL_ESTIMATE_H

#include "optimize/passes.h"

/* Sets the estimates of a Rel that is not a join, and of its Columns.  Its inputs have theirs. */
extern void estimate_rel(Rel *rel, const Optimizer *optimizer);

/* The distinct values of a scalar over so many rows; at least 1. */
extern double estimate_distinct(const Scalar *scalar, double rows);

/* The distinct combinations of some Columns. */
extern double estimate_groups(const List *keys, double rows);

/* The share of rows that pass all the conditions. */
extern double estimate_selectivity(const List *conditions, double rows);

/* Narrows the estimates of the columns that the conditions test. */
extern void estimate_narrow(const List *conditions, double rows);

/* The rows that a tree would give without its conditions. */
extern double estimate_unfiltered_rows(const Rel *rel);

#endif
