/*
 * parallelizer.c
 *		Sizes and places fragments.
 *
 * Each table ranks the workers by rendezvous hashing, and a fragment takes the
 * first few of its largest table's ranking, whose caches know that table.  A
 * fragment with no scan follows its largest input, which keeps what it can of
 * an exchange in memory.  So those that send to a fragment are placed first.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "catalog/table.h"
#include "cluster/roster.h"
#include "foreman/parallelizer.h"
#include "foreman/rendezvous.h"
#include "plan/each.h"
#include "settings.h"

typedef struct Candidate
{
	int position; /* in the cluster */
	uint64 identity;
	uint64 score;
} Candidate;

typedef struct Parallelizer
{
	QueryPlan *plan;
	Candidate *candidates;
	int count;
	int most_width;

	/* By major fragment. */
	bool *is_placed;
	uint64 *keys;
} Parallelizer;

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

/* Files on the workers' own disks need a minor fragment on each, whatever the caps. */
static int
choose_width(const Parallelizer *parallelizer, const MajorFragment *fragment)
{
	double rows = 1;
	int least = 1;

	if (fragment->in_backend || fragment->top->single)
		return 1;
	for_each_item (Rel, rel, fragment->operators)
	{
		rows = fmax(rows, rel_work(rel));
		if (rel->kind == REL_SCAN && rel->scan.is_local)
			least = parallelizer->count;
	}
	return Max(least,
			   (int) fmin(ceil(rows / drill_settings.slice_target), parallelizer->most_width));
}

static void fragment_place(Parallelizer *parallelizer, MajorFragment *fragment);

/* A table counts with all its rows, so that its workers do not depend on a filter. */
static uint64
choose_key(Parallelizer *parallelizer, const MajorFragment *fragment)
{
	const Rel *scan = NULL;
	uint64 key = 0;
	double most_rows = -1;

	for_each_item (const Rel, rel, fragment->operators)
	{
		MajorFragment *sender;

		if (rel->kind == REL_SCAN && (!scan || rel->scan.table_rows > scan->scan.table_rows))
			scan = rel;
		if (rel->kind != REL_EXCHANGE)
			continue;
		sender = list_nth(parallelizer->plan->fragments, rel->sending_major);
		fragment_place(parallelizer, sender);
		if (!sender->in_backend && rel->estimated_rows > most_rows)
		{
			key = parallelizer->keys[sender->number];
			most_rows = rel->estimated_rows;
		}
	}
	return scan && parallelizer->count > 1 ? rendezvous_key(table_scan_name(scan), 0) : key;
}

static int
compare_scores(const void *a, const void *b)
{
	uint64 first = ((const Candidate *) a)->score;
	uint64 second = ((const Candidate *) b)->score;

	return (first < second) - (first > second);
}

static void
fragment_place(Parallelizer *parallelizer, MajorFragment *fragment)
{
	Candidate *candidates = parallelizer->candidates;
	uint64 key;
	int width;

	if (parallelizer->is_placed[fragment->number])
		return;
	check_stack_depth();
	parallelizer->is_placed[fragment->number] = true;
	key = parallelizer->keys[fragment->number] = choose_key(parallelizer, fragment);
	for (int i = 0; i < parallelizer->count; i++)
		candidates[i].score = rendezvous_score(key, candidates[i].identity);
	qsort(candidates, parallelizer->count, sizeof(Candidate), compare_scores);

	/* The record of a failure reads the workers, so the width changes only once they have room. */
	width = choose_width(parallelizer, fragment);
	fragment->workers =
		fragment->workers
			? repalloc(fragment->workers, width * sizeof(int))
			: MemoryContextAlloc(GetMemoryChunkContext(parallelizer->plan), width * sizeof(int));
	fragment->width = width;
	for (int minor = 0; minor < fragment->width; minor++)
		fragment->workers[minor] = candidates[minor % parallelizer->count].position;
}

/* Before there is an attempt, all members are taken to be up. */
static void
list_candidates(Parallelizer *parallelizer)
{
	const QueryPlan *plan = parallelizer->plan;
	Candidate *next = palloc(list_length(plan->cluster->workers) * sizeof(Candidate));

	parallelizer->candidates = next;
	if (plan->roster)
		for_each_item (const Member, member, plan->roster->workers)
			*next++ = (Candidate){member->position, member->identity, 0};
	else
		for_each_item (const WorkerAddress, address, plan->cluster->workers)
			*next++ = (Candidate){address_index, address->identity, 0};
	parallelizer->count = (int) (next - parallelizer->candidates);
	parallelizer->most_width =
		Min(plan->most_width, drill_settings.max_width_per_node * parallelizer->count);
}

static void
number_collectors(QueryPlan *plan)
{
	uint32 collectors = 0;

	for_each_item (MajorFragment, fragment, plan->fragments)
	{
		int widest = 0;

		for_each_item (const Rel, reader, fragment->readers)
			widest =
				Max(widest, ((MajorFragment *) list_nth(plan->fragments, reader->major))->width);
		fragment->first_collector = collectors;
		collectors += list_length(fragment->readers) * widest;
	}
}

void
parallelizer_run(QueryPlan *plan)
{
	int fragment_count = list_length(plan->fragments);
	Parallelizer parallelizer = {.plan = plan,
								 .is_placed = palloc0(fragment_count * sizeof(bool)),
								 .keys = palloc(fragment_count * sizeof(uint64))};

	list_candidates(&parallelizer);
	fragment_place(&parallelizer, linitial(plan->fragments));
	number_collectors(plan);
}
