/*
 * fragmenter.c
 *		Cuts a plan tree at its exchanges, and numbers it as Drill does.
 *
 * Major fragments are numbered breadth-first from the root, and so are the
 * operators of each, right input first.
 */
#include "postgres.h"

#include "foreman/parallelizer.h"
#include "plan/describe.h"
#include "plan/each.h"

static Rel *
gather_create(Rel *input)
{
	Rel *gather = rel_create(REL_EXCHANGE, input);

	gather->exchange = DRILL__EXCHANGE_KIND__UNION;
	gather->single = true;
	gather->output = input->output;
	gather->estimated_rows = input->estimated_rows;
	return gather;
}

/* Whatever the settings, a table on the workers' own disks makes its fragment as wide as they. */
static bool
may_be_wide(const QueryPlan *plan)
{
	return plan->most_width > 1 || list_length(plan->cluster->workers) > 1;
}

/*
 * The backend sends an upload to one collector.  Where more need it, a worker
 * passes it on.  The Rel changes in place, because exchanges may share it.
 */
static void
relay_upload(const QueryPlan *plan, const Rel *exchange)
{
	Rel *upload = rel_input(exchange);
	Rel *moved;

	if (upload->kind != REL_UPLOAD || exchange->exchange == DRILL__EXCHANGE_KIND__UNION ||
		(!may_be_wide(plan) && exchange->exchange != DRILL__EXCHANGE_KIND__SHARE))
		return;
	moved = palloc(sizeof *moved);
	*moved = *upload;
	*upload = *gather_create(moved);
}

static MajorFragment *
fragment_add(QueryPlan *plan, Rel *top)
{
	MajorFragment *fragment = palloc0(sizeof *fragment);

	fragment->number = list_length(plan->fragments);
	fragment->top = top;
	fragment->in_backend = fragment->number == 0 || top->kind == REL_UPLOAD;
	plan->fragments = lappend(plan->fragments, fragment);
	return fragment;
}

static MajorFragment *
fragment_for(QueryPlan *plan, Rel *top)
{
	for_each_item (MajorFragment, fragment, plan->fragments)
		if (fragment->top == top)
			return fragment;
	return fragment_add(plan, top);
}

static void
cut_at(QueryPlan *plan, Rel *exchange)
{
	MajorFragment *sender;

	relay_upload(plan, exchange);
	sender = fragment_for(plan, rel_input(exchange));
	sender->readers = lappend(sender->readers, exchange);
	exchange->sending_major = sender->number;
}

static void
fragment_fill(QueryPlan *plan, MajorFragment *fragment)
{
	fragment->operators = list_make1(fragment->top);
	for (int i = 0; i < list_length(fragment->operators); i++)
	{
		Rel *rel = list_nth(fragment->operators, i);

		rel->major = fragment->number;
		rel->operator_id = i + 1;
		if (rel->kind == REL_EXCHANGE)
			cut_at(plan, rel);
		else
			for (int input = list_length(rel->inputs) - 1; input >= 0; input--)
				fragment->operators = lappend(fragment->operators, list_nth(rel->inputs, input));
	}
	fragment->totals = palloc0((list_length(fragment->operators) + 1) * sizeof(OperatorTotal));
}

const char *
fragment_sender_name(const MajorFragment *fragment)
{
	return fragment->readers == NIL ? "Screen" : rel_sender_name(linitial(fragment->readers));
}

static bool
root_needs_worker(const QueryPlan *plan, const Rel *root)
{
	return root->exchange == DRILL__EXCHANGE_KIND__MERGE && may_be_wide(plan) &&
		   !rel_input(root)->single;
}

QueryPlan *
foreman_plan(Rel *root, const Cluster *cluster)
{
	QueryPlan *plan = palloc0(sizeof *plan);

	if (root->kind != REL_EXCHANGE || rel_input(root)->kind == REL_UPLOAD)
		elog(ERROR, "the plan has no fragment for a worker");

	plan->cluster = cluster;
	plan->most_width = cluster_most_width(cluster);
	if (root_needs_worker(plan, root))
	{
		root->single = true;
		root = gather_create(root);
	}
	fragment_add(plan, root);
	for (int i = 0; i < list_length(plan->fragments); i++)
		fragment_fill(plan, list_nth(plan->fragments, i));
	parallelizer_run(plan);
	return plan;
}
