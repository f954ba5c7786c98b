/*
 * exchanges.c
 *		Puts exchanges where an operator needs rows that other workers have.
 *
 * Rows are either all in one place, which Rel.single says, or spread over a
 * fragment's width, perhaps by the hash of some keys.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "optimize/passes.h"

#define EXCHANGE(kind) DRILL__EXCHANGE_KIND__##kind

/* A first phase of aggregation is skipped unless it leaves at most this share of the rows. */
#define WORTHWHILE_REDUCTION 0.9

Rel *
exchange_create(Rel *rel, Drill__ExchangeKind kind, List *keys)
{
	Rel *exchange = rel_create(REL_EXCHANGE, rel);

	exchange->exchange = kind;
	exchange->keys = keys;
	exchange->single = kind == EXCHANGE(UNION) || kind == EXCHANGE(MERGE);
	return exchange;
}

static Rel *
gathered(Rel *rel)
{
	return rel->single ? rel : exchange_create(rel, EXCHANGE(UNION), NIL);
}

/* The keys by whose hash the rows are spread, if that is known. */
static List *
hash_keys(const Rel *rel)
{
	check_stack_depth();
	if (rel->kind == REL_EXCHANGE)
		return rel->keys;
	if (rel->kind == REL_UNION || rel->inputs == NIL)
		return NIL;
	if (rel->kind != REL_JOIN)
		return hash_keys(rel_input(rel));
	if (rel->join.kind == JOIN_KIND(FULL))
		return NIL;
	if (rel->join.kind == JOIN_KIND(RIGHT) || !join_outputs_left(rel->join.kind))
		return hash_keys(rel_right(rel));
	return hash_keys(rel_input(rel));
}

/* Whether rows that agree on the keys are in one place. */
static bool
is_grouped_by(const Rel *rel, const List *keys)
{
	List *hashed = hash_keys(rel);

	return rel->single || (hashed && list_difference_ptr(hashed, keys) == NIL);
}

static Rel *
grouped_by(Rel *rel, List *keys)
{
	if (is_grouped_by(rel, keys))
		return rel;
	return keys ? exchange_create(rel, EXCHANGE(HASH), keys) : gathered(rel);
}

static Rel *
with_input(Rel *rel, Rel *input)
{
	linitial(rel->inputs) = input;
	rel->single = input->single;
	return rel;
}

static Rel *
distribute_aggregate(Rel *aggregate, const OptimizerSetup *setup)
{
	Rel *input = rel_input(aggregate);
	bool reduces = aggregate->estimated_rows < input->estimated_rows * WORTHWHILE_REDUCTION;

	if (!is_grouped_by(input, aggregate->keys) && aggregate_is_mergeable(aggregate) &&
		(reduces || aggregate->keys == NIL))
	{
		input = aggregate_split(aggregate);
		input->partial = aggregate->keys != NIL;
		input->estimated_rows = aggregate->estimated_rows * setup->most_width;
	}
	return with_input(aggregate, grouped_by(input, aggregate->keys));
}

/* Whether every minor fragment can join its own left rows to all the right ones. */
static bool
can_broadcast(const Rel *join)
{
	return join_outputs_left(join->join.kind) && join->join.kind != JOIN_KIND(RIGHT) &&
		   join->join.kind != JOIN_KIND(FULL);
}

static Rel *
hashed_by(Rel *rel, List *keys)
{
	if (!rel->single && columns_equal(hash_keys(rel), keys))
		return rel;
	return exchange_create(rel, EXCHANGE(HASH), keys);
}

static Rel *
distribute_join(Rel *join, const OptimizerSetup *setup)
{
	Rel *left = rel_input(join);
	Rel *right = rel_right(join);
	bool can_hash = join->join.keys != NIL && !join->join.null_aware;
	bool small = right->estimated_rows <= setup->broadcast_threshold &&
				 right->estimated_rows * (setup->most_width - 1) <= left->estimated_rows;
	List *left_keys = NIL;
	List *right_keys = NIL;

	for_each_item (JoinKey, key, join->join.keys)
	{
		left_keys = lappend(left_keys, key->left);
		right_keys = lappend(right_keys, key->right);
	}

	if (!left->single && can_broadcast(join) && (small || !can_hash))
		right = exchange_create(right, EXCHANGE(BROADCAST), NIL);
	else if (!left->single && can_hash)
	{
		left = hashed_by(left, left_keys);
		right = hashed_by(right, right_keys);
	}
	else
	{
		left = gathered(left);
		right = gathered(right);
	}
	lsecond(join->inputs) = right;
	return with_input(join, left);
}

static Rel *
distribute_union(Rel *rel)
{
	rel->single = true;
	for_each_item (Rel, input, rel->inputs)
		rel->single &= input->single;

	/* In a wide fragment, each minor would repeat what is meant to run once. */
	if (!rel->single)
		REWRITE_INPUTS(rel, input->single ? exchange_create(input, EXCHANGE(SHARE), NIL) : input);
	return rel;
}

static Rel *
distribute_limit(Rel *limit)
{
	Rel *input = rel_input(limit);

	if (!input->single && limit->count)
	{
		input = rel_create(REL_LIMIT, input);
		input->offset = limit->offset;
		input->count = limit->count;
		input->partial = true;
		input->estimated_rows = limit->estimated_rows;
	}
	return with_input(limit, gathered(input));
}

static Rel *
merged(Rel *sort)
{
	Rel *merge;

	if (sort->single)
		return sort;
	merge = exchange_create(sort, EXCHANGE(MERGE), NIL);
	merge->order = sort->order;
	return merge;
}

Rel *
add_exchanges(Rel *rel, Optimizer *optimizer)
{
	const OptimizerSetup *setup = optimizer->setup;

	REWRITE_INPUTS(rel, add_exchanges(input, optimizer));
	rel->single = rel->inputs == NIL || rel_input(rel)->single;
	switch (rel->kind)
	{
		case REL_SCAN:
			rel->single = !rel->scan.is_local &&
						  (setup->most_width <= 1 || rel->scan.table_rows <= setup->slice_target);
			return rel;
		case REL_SHARED:
			rel->single = rel->shared.definition->single;
			return rel;
		case REL_UPLOAD:
			return exchange_create(rel, EXCHANGE(UNION), NIL);
		case REL_AGGREGATE:
			return distribute_aggregate(rel, setup);
		case REL_WINDOW:
			return with_input(rel, grouped_by(rel_input(rel), rel->keys));
		case REL_JOIN:
			return distribute_join(rel, setup);
		case REL_UNION:
			return distribute_union(rel);
		case REL_SORT:
			return merged(rel);
		case REL_LIMIT:
			return distribute_limit(rel);
		default:
			return rel;
	}
}
