/*
 * order_joins.c
 *		Finds the cheapest order of joins, and builds the tree for it.
 *
 * A few leaves are searched exhaustively.  More are first merged greedily,
 * smallest result first, until few enough parts remain.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "optimize/equality.h"
#include "optimize/estimate.h"
#include "optimize/join_graph.h"

#define MOST_SEARCHED 10

/* Costs per row, against that of probing an array that fits the cache. */
#define COST_BUILD 5.0
#define COST_BUILD_COLUMN 0.6
#define COST_RUNTIME_FILTER 0.3
#define COST_OUTPUT 1.0
#define COST_CACHE_MISS 2.0
#define COST_FURTHER_KEY 3.0 /* one key can index an array, and several must be hashed */

/* Per row of the largest leaf: estimates above a cross join are too poor to pick one by. */
#define COST_CROSS 10.0

#define CACHED_ROWS 200000.0

typedef struct Part
{
	LeafSet leaves;
	double rows;
	double cost;
	int columns;
	const struct Part *left; /* null for a leaf */
	const struct Part *right;
} Part;

static const Leaf *
attached_leaf(const JoinGraph *graph, const Part *part)
{
	const Leaf *leaf = &graph->leaves[pg_rightmost_one_pos64(part->leaves)];

	return !part->left && leaf->attachment ? leaf : NULL;
}

static int
count_keys(const JoinGraph *graph, LeafSet left, LeafSet right)
{
	int keys = 0;

	for_each_item (EqualClass, class, graph->classes)
		keys += (class->leaves & left) && (class->leaves & right);
	for_each_item (Predicate, predicate, graph->predicates)
		keys += leaves_cover(left | right, predicate->requires) && (predicate->requires & left) &&
				(predicate->requires & right) && is_equality(predicate->condition);
	return keys;
}

/* Runtime filters keep most of the rows that have no match from reaching the table. */
static double
hash_join_cost(const Part *probe, const Part *build, int keys, double rows)
{
	double miss = COST_CACHE_MISS * build->rows / (build->rows + CACHED_ROWS);
	double probed = Min(probe->rows, rows * 2);

	return build->rows * (COST_BUILD + COST_BUILD_COLUMN * build->columns) +
		   probe->rows * COST_RUNTIME_FILTER + probed * (1 + (keys > 1) * COST_FURTHER_KEY + miss) +
		   rows * (COST_OUTPUT + miss * build->columns / 2);
}

/* Infinite if the two cannot be joined this way round. */
static double
join_cost(const JoinGraph *graph, const Part *left, const Part *right, double rows)
{
	const Leaf *attached = attached_leaf(graph, right);
	const Part *build = left->rows < right->rows ? left : right;
	const Part *probe = build == left ? right : left;
	double cost = left->cost + right->cost;
	int keys;

	if (attached_leaf(graph, left) || (attached && !leaves_cover(left->leaves, attached->requires)))
		return INFINITY;
	keys = attached ? 1 : count_keys(graph, left->leaves, right->leaves);
	if (keys > 0)
		return cost + hash_join_cost(probe, build, keys, rows);
	return cost + probe->rows * build->rows + (build->rows >= 2) * graph->most_rows * COST_CROSS;
}

static void
consider(const JoinGraph *graph, Part *best, const Part *left, const Part *right)
{
	double cost;

	if (left->cost + right->cost >= best->cost)
		return;
	cost = join_cost(graph, left, right, best->rows);
	if (cost < best->cost)
		*best = (Part){best->leaves, best->rows, cost, left->columns + right->columns, left, right};
}

/* Returns how many parts remain. */
static int
merge_greedily(const JoinGraph *graph, const Part **parts, int count)
{
	for (; count > MOST_SEARCHED; count--)
	{
		Part *best = palloc0(sizeof *best);
		double least = INFINITY;
		int into = 0;
		int from = 0;

		CHECK_FOR_INTERRUPTS();
		for (int i = 0; i < count; i++)
			for (int j = 0; j < count; j++)
			{
				LeafSet leaves = parts[i]->leaves | parts[j]->leaves;
				Part pair = {leaves, join_graph_rows(graph, leaves), .cost = INFINITY};

				if (i != j)
					consider(graph, &pair, parts[i], parts[j]);
				if (pair.cost - parts[i]->cost - parts[j]->cost < least)
				{
					least = pair.cost - parts[i]->cost - parts[j]->cost;
					*best = pair;
					into = Min(i, j);
					from = Max(i, j);
				}
			}
		parts[into] = best;
		parts[from] = parts[count - 1];
	}
	return count;
}

static const Part *
search(const JoinGraph *graph, const Part **parts, int count)
{
	uint32 all = (1U << count) - 1;
	Part *best = palloc0(sizeof *best * (all + 1));

	for (uint32 set = 1; set <= all; set++)
	{
		uint32 rest = set & (set - 1);

		if (rest == 0)
		{
			best[set] = *parts[pg_rightmost_one_pos32(set)];
			continue;
		}
		best[set].leaves = best[rest].leaves | best[set ^ rest].leaves;
		best[set].rows = join_graph_rows(graph, best[set].leaves);
		best[set].cost = INFINITY;
		for (uint32 left = (set - 1) & set; left != 0; left = (left - 1) & set)
			consider(graph, &best[set], &best[left], &best[set ^ left]);
	}
	return &best[all];
}

/* The member that promises the fewest values, which makes the best runtime filter. */
static Scalar *
class_value(const EqualClass *class, LeafSet set)
{
	const ClassMember *best = NULL;

	for_each_item (ClassMember, member, class->members)
		if ((set & LEAF_BIT(member->leaf)) && (!best || member->distinct < best->distinct))
			best = member;
	return best ? best->value : NULL;
}

/* The conditions that can first be tested where these two meet. */
static List *
new_conditions(const JoinGraph *graph, const Part *part)
{
	List *conditions = NIL;

	for_each_item (EqualClass, class, graph->classes)
	{
		Scalar *left = class_value(class, part->left->leaves);
		Scalar *right = class_value(class, part->right->leaves);

		if (left && right)
			conditions = lappend(conditions, scalar_test(FN_EQUAL, list_make2(left, right)));
	}
	for_each_item (Predicate, predicate, graph->predicates)
		if (leaves_cover(part->leaves, predicate->requires) &&
			!leaves_cover(part->left->leaves, predicate->requires) &&
			(attached_leaf(graph, part->right) ||
			 !leaves_cover(part->right->leaves, predicate->requires)))
			conditions = lappend(conditions, predicate->condition);
	return conditions;
}

/* The smaller side is built, where the kind of join has a mirror image. */
static void
finish_join(Rel *join, double rows)
{
	static const Drill__JoinKind mirrors[] = {
		[JOIN_KIND(INNER)] = JOIN_KIND(INNER),	   [JOIN_KIND(LEFT)] = JOIN_KIND(RIGHT),
		[JOIN_KIND(FULL)] = JOIN_KIND(FULL),	   [JOIN_KIND(SEMI)] = JOIN_KIND(RIGHT_SEMI),
		[JOIN_KIND(ANTI)] = JOIN_KIND(RIGHT_ANTI),
	};

	if (join->join.kind < lengthof(mirrors) &&
		rel_input(join)->estimated_rows < rel_right(join)->estimated_rows)
	{
		join->join.kind = mirrors[join->join.kind];
		join->inputs = list_make2(rel_right(join), rel_input(join));
	}
	join->estimated_rows = rows;
	join_extract_keys(join);
}

static Rel *
build_tree(const JoinGraph *graph, const Part *part)
{
	const Leaf *attached;
	Rel *left;
	Rel *join;

	if (!part->left)
		return graph->leaves[pg_rightmost_one_pos64(part->leaves)].rel;

	left = build_tree(graph, part->left);
	attached = attached_leaf(graph, part->right);
	if (!attached)
	{
		join = rel_join(JOIN_KIND(INNER), left, build_tree(graph, part->right),
						new_conditions(graph, part));
		finish_join(join, part->rows);
		return join;
	}
	join = attached->attachment;
	linitial(join->inputs) = left;
	finish_join(join, Max(1, left->estimated_rows * attached->factor));
	join = rel_filter(join, new_conditions(graph, part));
	join->estimated_rows = part->rows;
	return join;
}

/* Equated columns keep only the values that all of them have. */
static void
narrow_classes(const JoinGraph *graph)
{
	for_each_item (EqualClass, class, graph->classes)
	{
		double fewest = INFINITY;

		for_each_item (ClassMember, member, class->members)
			fewest = Min(fewest, member->distinct);
		for_each_item (ClassMember, member, class->members)
			if (member->value->column)
				member->value->column->estimate.distinct = fewest;
	}
}

/* A leaf's column has no more values than the leaf has rows, however often a join repeats them. */
static void
cap_distinct(const Rel *leaf)
{
	for_each_item (Column, column, rel_columns(leaf))
		column->unjoined_distinct = column->estimate.distinct =
			estimate_distinct(scalar_column(column), leaf->estimated_rows);
}

static Rel *
reorder(Rel *join, Optimizer *optimizer)
{
	JoinGraph *graph = join_graph_create(join, optimizer);
	Part *leaves = palloc(sizeof *leaves * graph->leaf_count);
	const Part *parts[MOST_LEAVES];
	int count;

	join_graph_estimate(graph);
	for (int i = 0; i < graph->leaf_count; i++)
	{
		leaves[i] = (Part){LEAF_BIT(i), graph->leaves[i].rel->estimated_rows,
						   .columns = list_length(graph->leaves[i].rel->output)};
		parts[i] = &leaves[i];
		cap_distinct(graph->leaves[i].rel);
	}
	count = merge_greedily(graph, parts, graph->leaf_count);
	join = build_tree(graph, search(graph, parts, count));
	narrow_classes(graph);
	return join;
}

Rel *
order_joins(Rel *rel, Optimizer *optimizer)
{
	const Rel *below = rel->kind == REL_FILTER ? rel_input(rel) : rel;

	if (below->kind == REL_JOIN && below->join.kind != JOIN_KIND(FULL))
		return reorder(rel, optimizer);

	REWRITE_INPUTS(rel, order_joins(input, optimizer));
	if (rel->kind == REL_JOIN)
		finish_join(rel, join_rows(rel, rel_input(rel)->estimated_rows));
	else
		estimate_rel(rel, optimizer);
	return rel;
}
