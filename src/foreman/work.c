/*
 * work.c
 *		Adds up the rows of a plan's operators.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "foreman/work.h"
#include "plan/each.h"

/* A row that a scan leaves out costs this much of one that it gives. */
#define SKIPPED_ROW_WORK 0.25

#define MOST_WORK 1e18

/* The share of an input that is read, given the share of the output that is. */
static double
input_share(const Rel *rel, int position, double share)
{
	switch (rel->kind)
	{
		case REL_LIMIT:
			return share * fmin(1, rel->estimated_rows / fmax(rel_input(rel)->estimated_rows, 1));
		case REL_JOIN:
			return position == 0 ? share : 1;
		case REL_AGGREGATE:
		case REL_SORT:
		case REL_WINDOW:
			return 1;
		default:
			return share;
	}
}

/* Notes in shares how much of each sending fragment is read. */
static double
tree_work(const Rel *rel, double share, double *shares)
{
	double work = rel->estimated_rows * share;

	check_stack_depth();
	if (rel->kind == REL_SCAN)
		return work + rel->scan.table_rows * share * SKIPPED_ROW_WORK;
	if (rel->kind == REL_EXCHANGE)
	{
		shares[rel->sending_major] = rel->exchange == DRILL__EXCHANGE_KIND__SHARE ? 1 : share;
		return work;
	}
	for_each_item (const Rel, input, rel->inputs)
		work += tree_work(input, input_share(rel, input_index, share), shares);
	return work;
}

uint64
work_estimate(const QueryPlan *plan)
{
	double *shares = palloc0(list_length(plan->fragments) * sizeof(double));
	double work = 0;

	/* A fragment comes after its first reader. */
	shares[0] = 1;
	for_each_item (const MajorFragment, fragment, plan->fragments)
	{
		double rows = tree_work(fragment->top, shares[fragment->number], shares);

		if (!fragment->in_backend)
			work += rows / fragment->width;
	}
	pfree(shares);
	return (uint64) fmin(work, MOST_WORK);
}
