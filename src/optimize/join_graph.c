/*
 * join_graph.c
 *		Takes a tree of joins apart.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "optimize/equality.h"
#include "optimize/join_graph.h"

typedef struct Builder
{
	JoinGraph *graph;
	Optimizer *optimizer;
	int promised; /* leaves that are there, or that joins above have yet to add */
} Builder;

static LeafSet
leaves_of(const JoinGraph *graph, const Bitmapset *ids)
{
	LeafSet set = 0;

	for (int i = 0; i < graph->leaf_count; i++)
		if (bms_overlap(graph->leaves[i].ids, ids))
			set |= LEAF_BIT(i);
	return set;
}

static LeafSet
add_leaf(Builder *builder, Rel *rel)
{
	Leaf *leaf = &builder->graph->leaves[builder->graph->leaf_count];

	leaf->rel = order_joins(rel, builder->optimizer);
	leaf->ids = rel_column_ids(leaf->rel);
	return LEAF_BIT(builder->graph->leaf_count++);
}

/* The class that has the value, which is made if there is none. */
static EqualClass *
class_of(JoinGraph *graph, Scalar *value, LeafSet leaf)
{
	EqualClass *fresh = palloc(sizeof *fresh);
	ClassMember *own = palloc(sizeof *own);

	for_each_item (EqualClass, class, graph->classes)
		for_each_item (ClassMember, member, class->members)
			if (scalar_equal(member->value, value))
				return class;
	*own = (ClassMember){value, pg_rightmost_one_pos64(leaf), 1};
	*fresh = (EqualClass){list_make1(own), leaf};
	graph->classes = lappend(graph->classes, fresh);
	return fresh;
}

/* A class has one member per leaf, since only a join can test its equalities. */
static bool
add_to_class(JoinGraph *graph, Scalar *condition)
{
	EqualClass *classes[2];
	LeafSet sides[2];

	if (!scalar_is_call(condition, FN_EQUAL) || !is_equality(condition) ||
		scalar_can_fail(condition))
		return false;
	for (int side = 0; side < 2; side++)
	{
		sides[side] = leaves_of(graph, scalar_column_ids(list_nth(condition->args, side)));
		if (pg_popcount64(sides[side]) != 1 ||
			graph->leaves[pg_rightmost_one_pos64(sides[side])].attachment)
			return false;
	}
	for (int side = 0; side < 2; side++)
		classes[side] = class_of(graph, list_nth(condition->args, side), sides[side]);
	if (classes[0] == classes[1])
		return sides[0] != sides[1];
	if (classes[0]->leaves & classes[1]->leaves)
		return false;

	classes[0]->members = list_concat(classes[0]->members, classes[1]->members);
	classes[0]->leaves |= classes[1]->leaves;
	graph->classes = list_delete_ptr(graph->classes, classes[1]);
	return true;
}

/* One that can fail waits for all the leaves that were below it. */
static void
add_conditions(JoinGraph *graph, const List *conditions, LeafSet below)
{
	for_each_item (Scalar, condition, conditions)
		if (!add_to_class(graph, condition))
		{
			Predicate *predicate = palloc0(sizeof *predicate);
			LeafSet used = leaves_of(graph, scalar_column_ids(condition));
			bool on_inner_leaf =
				pg_popcount64(used) == 1 && !graph->leaves[pg_rightmost_one_pos64(used)].attachment;

			predicate->condition = condition;
			predicate->requires =
				scalar_can_fail(condition) || used == 0 || on_inner_leaf ? below : used;
			graph->predicates = lappend(graph->predicates, predicate);
		}
}

/*
 * PostgreSQL computes the sides of an equality for all rows of its inputs in
 * order to hash them.  Doing the same leaves an equality that cannot fail.
 */
static void
compute_failing_keys(Rel *join)
{
	Equality equality;

	join->conditions = list_copy(join->conditions);
	for_each_item (Scalar, condition, join->conditions)
	{
		if (!is_equality(condition))
			break;
		if (!scalar_can_fail(condition) ||
			!equality_split(condition, rel_column_ids(rel_input(join)),
							rel_column_ids(rel_right(join)), &equality))
			continue;
		if (scalar_can_fail(equality.left))
			equality.left =
				scalar_column(rel_compute((Rel **) &linitial(join->inputs), equality.left, "key"));
		if (scalar_can_fail(equality.right))
			equality.right =
				scalar_column(rel_compute((Rel **) &lsecond(join->inputs), equality.right, "key"));
		lfirst(list_nth_cell(join->conditions, condition_index)) = equality_condition(&equality);
	}
}

static LeafSet add_tree(Builder *builder, Rel *rel);

static LeafSet
add_attachment(Builder *builder, Rel *join)
{
	JoinGraph *graph = builder->graph;
	LeafSet left = add_tree(builder, rel_input(join));
	LeafSet used = leaves_of(graph, rel_used_ids(join));
	LeafSet own = add_leaf(builder, rel_right(join));
	Leaf *leaf = &graph->leaves[graph->leaf_count - 1];

	lsecond(join->inputs) = leaf->rel;
	leaf->attachment = join;
	leaf->requires = rel_can_fail(join) || used == 0 ? left : used;
	leaf->ids = bms_join(leaf->ids, columns_ids(join->defined));
	return left | own;
}

static bool
is_reorderable(const Rel *rel)
{
	if (rel->kind == REL_FILTER)
		return is_reorderable(rel_input(rel));
	return rel->kind == REL_JOIN && rel->join.kind != JOIN_KIND(FULL);
}

static LeafSet
add_tree(Builder *builder, Rel *rel)
{
	LeafSet below;

	check_stack_depth();
	if (!is_reorderable(rel) || builder->promised == MOST_LEAVES)
		return add_leaf(builder, rel);
	if (rel->kind == REL_FILTER)
		below = add_tree(builder, rel_input(rel));
	else
	{
		builder->promised++;
		compute_failing_keys(rel);
		if (rel->join.kind != JOIN_KIND(INNER))
			return add_attachment(builder, rel);
		below = add_tree(builder, rel_input(rel));
		below |= add_tree(builder, rel_right(rel));
	}
	add_conditions(builder->graph, rel->conditions, below);
	return below;
}

JoinGraph *
join_graph_create(Rel *join, Optimizer *optimizer)
{
	Builder builder = {palloc0(sizeof(JoinGraph)), optimizer, 1};

	add_tree(&builder, join);
	return builder.graph;
}
