/*
 * parallelizer.c
 *		Sizes and places fragments.
 *
 * A fragment depends on those that send to it, so these are placed first.  It
 * then starts on the worker where its largest input does, which keeps what it
 * can of an exchange in memory.
 */
#include "postgres.h"

#include <math.h>

#include "common/hashfn.h"
#include "miscadmin.h"

#include "foreman/parallelizer.h"
#include "plan/each.h"
#include "settings.h"

/* The rows that more minor fragments would share out. */
static double
rel_work(const Rel *rel)
{
	if (rel->kind == REL_SCAN)
		return rel->scan.table_rows;
	if (rel->kind == REL_EXCHANGE && rel->exchange == DRILL__EXCHANGE_KIND__BROADCAST)
		return 0;
	return rel->estimated_rows;
}

static int
choose_width(const MajorFragment *fragment, int most_width)
{
	double rows = 1;

	if (most_width == 1 || fragment->in_backend || fragment->top->single)
		return 1;
	for_each_item (Rel, rel, fragment->operators)
		rows = fmax(rows, rel_work(rel));
	return (int) fmin(ceil(rows / drill_settings.slice_target), most_width);
}

/* Counts round and round the cluster. */
static int
worker_at(const QueryPlan *plan, uint32 turn)
{
	return (int) (turn % plan->cluster->workers->length);
}

static void fragment_place(QueryPlan *plan, MajorFragment *fragment);

/* Where an operator's rows are, or -1.  A table always has the same worker, whose caches know it. */
static int
rel_home(QueryPlan *plan, const Rel *rel)
{
	MajorFragment *sender;

	if (rel->kind == REL_SCAN)
		return worker_at(plan, murmurhash32(rel->scan.relation));
	if (rel->kind != REL_EXCHANGE)
		return -1;
	sender = list_nth(plan->fragments, rel->sending_major);
	fragment_place(plan, sender);
	return sender->in_backend ? -1 : sender->workers[0];
}

static void
fragment_place(QueryPlan *plan, MajorFragment *fragment)
{
	int first = 0;
	double most_rows = -1;

	if (fragment->width > 0)
		return;
	check_stack_depth();
	for_each_item (const Rel, rel, fragment->operators)
	{
		int home = rel_home(plan, rel);

		if (home >= 0 && rel->estimated_rows > most_rows)
		{
			first = home;
			most_rows = rel->estimated_rows;
		}
	}

	fragment->width = choose_width(fragment, cluster_most_width(plan->cluster));
	fragment->workers = palloc(fragment->width * sizeof(int));
	for (int minor = 0; minor < fragment->width; minor++)
		fragment->workers[minor] = worker_at(plan, first + minor);
}

void
parallelizer_run(QueryPlan *plan)
{
	uint32 collectors = 0;

	fragment_place(plan, linitial(plan->fragments));
	for_each_item (MajorFragment, fragment, plan->fragments)
	{
		fragment->first_collector = collectors;
		collectors += list_length(fragment->readers) * cluster_most_width(plan->cluster);
	}
}
