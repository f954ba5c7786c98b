/*
 * normalize.c
 *		Gives the tree the few shapes that later passes expect.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "optimize/passes.h"

/* The backend runs an upload once, so copies of it have to share it. */
static Rel *
share_upload(Rel *upload)
{
	List *columns = upload->defined;
	Rel *definition = rel_copy(upload, &columns);
	Rel *reader = rel_shared(definition, columns);

	reader->defined = upload->defined;
	return reader;
}

static void
normalize_subqueries(const List *scalars)
{
	check_stack_depth();
	for_each_item (Scalar, scalar, scalars)
	{
		if (scalar->query)
			scalar->query = normalize(scalar->query);
		normalize_subqueries(scalar->args);
	}
}

Rel *
normalize(Rel *rel)
{
	List *conditions = NIL;

	REWRITE_INPUTS(rel, normalize(input));
	normalize_subqueries(rel_scalars(rel));
	for_each_item (Scalar, condition, rel->conditions)
		conditions = list_concat(conditions, scalar_conjuncts(condition));
	rel->conditions = conditions;

	if (rel->kind == REL_UPLOAD)
		*rel = *share_upload(rel);
	else if (rel->kind == REL_JOIN && rel->join.kind == JOIN_KIND(RIGHT))
	{
		rel->join.kind = JOIN_KIND(LEFT);
		rel->inputs = list_make2(rel_right(rel), rel_input(rel));
	}
	else if (rel->kind == REL_SCAN)
	{
		rel->conditions = NIL;
		return rel_filter(rel, conditions);
	}
	return rel;
}
