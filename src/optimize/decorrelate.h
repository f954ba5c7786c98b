/*
 * decorrelate.h
 *		Joins a query to the rows whose columns it uses.
 *
 * There are two ways.  Where it can, the query gives up the conditions that
 * use those columns, and they become the join's.  Otherwise it is run once for
 * the whole "domain": the distinct values of those columns.
 */
#ifndef DRILL_DECORRELATE_H
#define DRILL_DECORRELATE_H

#include "optimize/passes.h"

/* The two sides of a join to be made, and the conditions that match their rows. */
typedef struct Correlation
{
	Rel *outer;
	Rel *query;
	List *conditions;
} Correlation;

/* Whether pull_correlation can free the query of these columns. */
extern bool correlation_can_be_pulled(const Rel *query, const Bitmapset *outer_ids);
extern void pull_correlation(Correlation *correlation, const Bitmapset *outer_ids);

/* The query runs only for outer rows that pass the guard.  False if a column cannot be a key. */
extern bool run_over_domain(Correlation *correlation, const Bitmapset *outer_ids, List *guard);

/*
 * For an aggregate with no keys that has been given some, and whose missing
 * groups a LEFT join at *top has filled with NULLs: makes its counts 0 there.
 */
extern void restore_empty_counts(Rel *aggregate, Rel **top);

/* A limit for each group of rows with equal keys.  Its bounds must be constant. */
extern bool limit_is_constant(const Rel *limit);
extern Rel *limit_each_group(Rel *limit, List *keys);

#endif
