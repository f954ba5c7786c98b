/*
 * domain.c
 *		Runs a correlated query once, for all values of its outer columns.
 *
 * The distinct values are joined in at the query's leaves, and every operator
 * above then works on each value's rows apart.  This is the general method of
 * Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).
 */
#include "postgres.h"

#include "miscadmin.h"

#include "optimize/decorrelate.h"
#include "plan/types.h"

/* Each subquery over rows that cannot be shared multiplies the size of their tree. */
#define MOST_COPIED_RELS 100

/* A tree that is needed in several places. */
typedef struct Original
{
	Rel *rel;
	List *columns;
} Original;

typedef struct Domain
{
	Original values;
	List *outer; /* the Columns that its values stand for */
	Bitmapset *outer_ids;
	bool refused;
} Domain;

/* A tree that itself uses outer columns cannot be shared. */
static Rel *
instantiate(const Original *original, List **columns)
{
	Rel *reader;

	*columns = original->columns;
	if (!bms_is_empty(rel_outer_ids(original->rel)))
		return rel_copy(original->rel, columns);
	reader = rel_shared(original->rel, original->columns);
	*columns = list_copy(reader->defined);
	return reader;
}

static List *
same_values(const List *left, const List *right)
{
	List *conditions = NIL;

	for_each_item (Column, column, left)
	{
		List *pair = list_make2(column, list_nth(right, column_index));

		conditions = lappend(conditions, scalar_test(FN_NOT_DISTINCT, columns_scalars(pair)));
	}
	return conditions;
}

/* *values becomes the Columns of the result that stand for the outer ones. */
static Rel *push_domain(Rel *rel, Domain *domain, List **values);

static bool
is_correlated(const Rel *rel, const Domain *domain)
{
	return bms_overlap(rel_outer_ids(rel), domain->outer_ids);
}

static Rel *
push_into_join(Rel *join, Domain *domain, List **values)
{
	Drill__JoinKind kind = join->join.kind;
	List *right_values = NIL;
	List *left_values;
	Rel *top = join;

	if (kind == JOIN_KIND(INNER) && !is_correlated(rel_input(join), domain))
		join->inputs = list_make2(rel_right(join), rel_input(join));
	linitial(join->inputs) = push_domain(rel_input(join), domain, &left_values);
	*values = left_values;
	if (kind == JOIN_KIND(FULL) || is_correlated(rel_right(join), domain))
		lsecond(join->inputs) = push_domain(rel_right(join), domain, &right_values);
	rel_rename(join, domain->outer, left_values);
	if (right_values)
		join->conditions = list_concat(same_values(left_values, right_values), join->conditions);

	if (kind == JOIN_KIND(FULL))
	{
		*values = NIL;
		for_each_item (Column, left, left_values)
		{
			List *pair = list_make2(left, list_nth(right_values, left_index));

			*values = lappend(
				*values, rel_compute(&top, scalar_coalesce(columns_scalars(pair)), left->name));
		}
	}
	return top;
}

static Rel *
push_into_union(Rel *rel, Domain *domain, List **values)
{
	List *branches = NIL;

	for_each_item (Rel, input, rel->inputs)
	{
		lfirst(list_nth_cell(rel->inputs, input_index)) = push_domain(input, domain, values);
		branches = lappend(branches, list_copy(*values));
	}
	for_each_item (List, branch, rel->branches)
	{
		List *own = list_nth(branches, branch_index);
		Rel scratch = {.keys = branch};

		rel_rename(&scratch, domain->outer, own);
		lfirst(list_nth_cell(branches, branch_index)) = list_concat(scratch.keys, own);
	}
	rel->branches = branches;

	*values = NIL;
	for_each_item (Column, outer, domain->outer)
		*values = lappend(*values, column_create(outer->type, outer->name));
	rel->defined = list_concat_copy(rel->defined, *values);
	return rel;
}

/* An aggregate with no keys owes a row to each value, even one that has no rows. */
static Rel *
fill_empty_groups(Rel *aggregate, Domain *domain, List **values)
{
	Rel *all = instantiate(&domain->values, values);
	Rel *top = rel_join(JOIN_KIND(LEFT), all, aggregate, same_values(*values, aggregate->keys));

	restore_empty_counts(aggregate, &top);
	return top;
}

/* A join above a sort would lose its order, and what can fail must wait for the values. */
static bool
can_join_domain(Rel *rel, const Domain *domain)
{
	if (is_correlated(rel, domain) || rel_ordering_sort(rel))
		return false;
	return rel->inputs == NIL || !tree_can_fail(rel);
}

static Rel *
push_domain(Rel *rel, Domain *domain, List **values)
{
	bool has_keys = rel->keys != NIL;

	check_stack_depth();

	if (can_join_domain(rel, domain))
		return rel_join(JOIN_KIND(INNER), rel, instantiate(&domain->values, values), NIL);
	if (rel->kind == REL_JOIN)
		return push_into_join(rel, domain, values);
	if (rel->kind == REL_UNION)
		return push_into_union(rel, domain, values);

	linitial(rel->inputs) = push_domain(rel_input(rel), domain, values);
	rel_rename(rel, domain->outer, *values);
	if (rel->kind == REL_AGGREGATE || rel->kind == REL_WINDOW)
		rel->keys = list_concat_unique_ptr(rel->keys, *values);
	if (rel->kind == REL_AGGREGATE && !has_keys)
		return fill_empty_groups(rel, domain, values);
	if (rel->kind == REL_LIMIT && limit_is_constant(rel))
		return limit_each_group(rel, *values);
	domain->refused |= rel->kind == REL_LIMIT;
	return rel;
}

/* Values that are equal yet differ, as 1.0 and 1.00 do, stay apart by their row's number. */
static Column *
number_rows(Rel **rel)
{
	*rel = rel_create(REL_WINDOW, *rel);
	return rel_add_call(
		*rel, &(AggregateCall){.function = AGG_ROW_NUMBER, .type = type_plain(TYPE_INT8)});
}

/* Leaves the outer rows under their own Columns, and returns an original to take more from. */
static Original
duplicate_outer(Rel **outer)
{
	List *columns = rel_columns(*outer);
	Original original = {NULL, columns};

	original.rel = rel_copy(*outer, &original.columns);
	if (bms_is_empty(rel_outer_ids(*outer)))
	{
		*outer = rel_shared(original.rel, original.columns);
		(*outer)->defined = columns;
	}
	return original;
}

static int
count_rels(const Rel *rel)
{
	int count = 1;

	check_stack_depth();
	for_each_item (Rel, input, rel->inputs)
		count += count_rels(input);
	return count;
}

static Original
distinct_values(Correlation *correlation, const List *outer_columns, List *guard)
{
	List *columns = rel_columns(correlation->outer);
	Original rows = duplicate_outer(&correlation->outer);
	List *copies;
	Rel *source = rel_filter(instantiate(&rows, &copies), list_copy(guard));
	Rel *values = rel_create(outer_columns ? REL_AGGREGATE : REL_LIMIT, source);

	values->keys = list_copy(outer_columns);
	values->count = outer_columns ? NULL : scalar_int8(1);
	rel_rename(values, columns, copies);
	if (guard)
		rel_rename(source, columns, copies);
	return (Original){values, values->keys};
}

bool
run_over_domain(Correlation *correlation, const Bitmapset *outer_ids, List *guard)
{
	Domain domain = {.outer = columns_among(rel_columns(correlation->outer), outer_ids)};
	bool bitwise = true;
	List *values;

	for_each_item (Column, column, domain.outer)
	{
		if (!type_is_comparable(column->type))
			return false;
		bitwise &= type_equality_is_bitwise(column->type);
	}

	/* Such rows are copied, not shared.  Copies would number their rows differently. */
	if (!bms_is_empty(rel_outer_ids(correlation->outer)) &&
		(!bitwise || count_rels(correlation->outer) > MOST_COPIED_RELS))
		return false;
	if (!bitwise)
		domain.outer = lappend(domain.outer, number_rows(&correlation->outer));
	domain.outer_ids = columns_ids(domain.outer);
	domain.values = distinct_values(correlation, domain.outer, guard);

	correlation->query = push_domain(correlation->query, &domain, &values);
	correlation->conditions = same_values(domain.outer, values);
	return !domain.refused;
}
