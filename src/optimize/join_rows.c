/*
 * join_rows.c
 *		Estimates the rows that a set of joined leaves gives, whatever their order.
 *
 * Of two equated columns, the one with fewer values is taken to hold only
 * values of the other, as a foreign key does.
 */
#include "postgres.h"

#include "optimize/equality.h"
#include "optimize/estimate.h"
#include "optimize/join_graph.h"

/* An anti join that seems to match every row is still asked for a reason. */
#define LEAST_UNMATCHED 0.1

/* A table with fewer rows than this share of a key's values is a sample of them. */
#define SPARSEST_KEY 5

/* Two leaves joined on several columns, which are one key and not independent. */
typedef struct Composite
{
	int first;
	int second;
	double correction;
} Composite;

double
join_rows(const Rel *join, double left_rows)
{
	const Rel *right = rel_right(join);
	Bitmapset *right_ids = rel_column_ids(right);
	List *others = NIL;
	double matched = 1; /* the share of left rows whose key is on the right */
	double keys = 1;
	double passed;
	Equality equality;

	for_each_item (Scalar, condition, join->conditions)
		if (equality_split(condition, bms_difference(scalar_column_ids(condition), right_ids),
						   right_ids, &equality))
		{
			double distinct = estimate_distinct(equality.right, right->estimated_rows);

			matched = Min(matched, distinct / estimate_distinct(equality.left, left_rows));
			keys = Min(keys * distinct, right->estimated_rows);
		}
		else
			others = lappend(others, condition);
	passed = right->estimated_rows / keys * estimate_selectivity(others, right->estimated_rows);

	switch (join->join.kind)
	{
		case JOIN_KIND(SEMI):
			return left_rows * matched * Min(1, passed);
		case JOIN_KIND(ANTI):
			return left_rows * Max(LEAST_UNMATCHED, 1 - matched * Min(1, passed));
		case JOIN_KIND(LEFT):
			return left_rows * Max(1, matched * passed);
		case JOIN_KIND(FULL):
			return Max(left_rows * Max(1, matched * passed), right->estimated_rows);
		default:
			return left_rows;
	}
}

static const ClassMember *
member_at(const EqualClass *class, int leaf)
{
	for_each_item (ClassMember, member, class->members)
		if (member->leaf == leaf)
			return member;
	return NULL;
}

static void
find_composite(JoinGraph *graph, int first, int second)
{
	double product = 1;
	double largest = 1;
	double keys = Min(estimate_unfiltered_rows(graph->leaves[first].rel),
					  estimate_unfiltered_rows(graph->leaves[second].rel));

	for_each_item (EqualClass, class, graph->classes)
		if (leaves_cover(class->leaves, LEAF_BIT(first) | LEAF_BIT(second)))
		{
			double distinct =
				Max(member_at(class, first)->distinct, member_at(class, second)->distinct);

			product *= distinct;
			largest = Max(largest, distinct);
		}
	if (product > Max(largest, keys))
	{
		Composite *composite = palloc(sizeof *composite);

		*composite = (Composite){first, second, product / Max(largest, keys)};
		graph->composites = lappend(graph->composites, composite);
	}
}

static bool
range_covers(const Column *outer, const Column *inner)
{
	return outer && inner && outer->estimate.has_range && inner->estimate.has_range &&
		   outer->estimate.least <= inner->estimate.least &&
		   outer->estimate.greatest >= inner->estimate.greatest;
}

/*
 * Footers often tell only the range of a sparse key.  If a smaller table spans
 * that range, the key has no more values than that table has rows.
 */
static void
cap_by_referenced_tables(const JoinGraph *graph, const EqualClass *class)
{
	for_each_item (ClassMember, member, class->members)
		for_each_item (ClassMember, other, class->members)
		{
			const Rel *table = graph->leaves[other->leaf].rel;

			if (table->kind == REL_SCAN &&
				range_covers(other->value->column, member->value->column) &&
				table->scan.table_rows * SPARSEST_KEY > member->distinct)
				member->distinct = Min(member->distinct, table->scan.table_rows);
		}
}

static double
most_rows(const JoinGraph *graph, LeafSet set)
{
	double rows = 1;

	for (int i = 0; i < graph->leaf_count; i++)
		if (set & LEAF_BIT(i))
			rows = Max(rows, graph->leaves[i].rel->estimated_rows);
	return rows;
}

void
join_graph_estimate(JoinGraph *graph)
{
	for_each_item (EqualClass, class, graph->classes)
		for_each_item (ClassMember, member, class->members)
			member->distinct =
				estimate_distinct(member->value, graph->leaves[member->leaf].rel->estimated_rows);
	for_each_item (EqualClass, class, graph->classes)
		cap_by_referenced_tables(graph, class);
	for_each_item (Predicate, predicate, graph->predicates)
		predicate->selectivity = estimate_selectivity(list_make1(predicate->condition),
													  most_rows(graph, predicate->requires));
	graph->most_rows = most_rows(graph, ~(LeafSet) 0);
	for (int i = 0; i < graph->leaf_count; i++)
	{
		Leaf *leaf = &graph->leaves[i];
		double left_rows = most_rows(graph, leaf->requires);

		leaf->factor = leaf->attachment ? join_rows(leaf->attachment, left_rows) / left_rows
										: leaf->rel->estimated_rows;
		for (int earlier = 0; earlier < i; earlier++)
			find_composite(graph, earlier, i);
	}
}

static double
class_selectivity(const EqualClass *class, LeafSet set)
{
	double product = 1;
	double fewest = 0;

	for_each_item (ClassMember, member, class->members)
		if (set & LEAF_BIT(member->leaf))
		{
			product *= member->distinct;
			fewest = fewest == 0 ? member->distinct : Min(fewest, member->distinct);
		}
	return Max(fewest, 1) / product;
}

double
join_graph_rows(const JoinGraph *graph, LeafSet set)
{
	double rows = 1;
	LeafSet corrected = 0;

	for (int i = 0; i < graph->leaf_count; i++)
		if (set & LEAF_BIT(i))
			rows *= graph->leaves[i].factor;
	for_each_item (EqualClass, class, graph->classes)
		if (class->leaves & set)
			rows *= class_selectivity(class, set);
	for_each_item (Predicate, predicate, graph->predicates)
		if (leaves_cover(set, predicate->requires))
			rows *= predicate->selectivity;

	/* A leaf meets its key once, however many other leaves have that key. */
	for_each_item (Composite, composite, graph->composites)
		if (leaves_cover(set, LEAF_BIT(composite->first) | LEAF_BIT(composite->second)) &&
			!(corrected & LEAF_BIT(composite->second)))
		{
			rows *= composite->correction;
			corrected |= LEAF_BIT(composite->second);
		}
	return rows >= 1 ? Min(rows, 1e100) : 1;
}
