/*
 * optimize.h
 *		Rewrites a translated tree into the one that workers run.
 */
#ifndef DRILL_OPTIMIZE_H
#define DRILL_OPTIMIZE_H

#include "plan/rel.h"

typedef struct TableEstimate
{
	double rows;
	double bytes;
	ColumnEstimate *columns; /* by attribute number, less one */
	bool is_local;			 /* its files are on the workers' own disks */
} TableEstimate;

typedef struct OptimizerSetup
{
	const TableEstimate *(*estimate_table)(const Rel *scan);

	/* How many minor fragments a major one can have at most. */
	int most_width;
	double slice_target;
	double broadcast_threshold;
} OptimizerSetup;

/*
 * Returns a tree whose top is an exchange to the backend, of the given Columns
 * in their order, each as often as it is listed.  In it:
 *
 * - there is no subquery and no outer reference;
 * - an upload is the direct input of an exchange, and all of its fragment;
 * - a REL_SHARED has become a SHARE exchange, and the exchanges that read one
 *	 definition have the same Rel as their input;
 * - a fragment must have width one if its top Rel is marked single.  Any other
 *	 is right at any width.
 *
 * Returns null, and sets *refusal, if a subquery cannot be made a join.
 * Either way the given tree is used up.
 */
extern Rel *optimize(Rel *root, List *output, const OptimizerSetup *setup, const char **refusal);

#endif
