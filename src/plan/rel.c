/*
 * rel.c
 *		Makes relational operators, and says which columns they give.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "plan/walk.h"

Rel *
rel_create(RelKind kind, Rel *input)
{
	Rel *rel = palloc0(sizeof *rel);

	rel->kind = kind;
	if (input)
	{
		rel->inputs = list_make1(input);
		rel->estimated_rows = input->estimated_rows;
		rel->single = input->single;
	}
	return rel;
}

Rel *
rel_filter(Rel *input, List *conditions)
{
	Rel *filter;

	if (conditions == NIL)
		return input;
	filter = rel_create(REL_FILTER, input);
	filter->conditions = conditions;
	return filter;
}

Rel *
rel_sort(Rel *input, List *order)
{
	Rel *sort;

	if (order == NIL)
		return input;
	sort = rel_create(REL_SORT, input);
	sort->order = order;
	return sort;
}

Rel *
rel_join(Drill__JoinKind kind, Rel *left, Rel *right, List *conditions)
{
	Rel *join = rel_create(REL_JOIN, left);

	join->inputs = lappend(join->inputs, right);
	join->join.kind = kind;
	join->conditions = conditions;
	if (kind == DRILL__JOIN_KIND__MARK)
		join->defined = list_make1(column_create(type_plain(TYPE_BOOL), "matched"));
	return join;
}

Rel *
rel_union(List *inputs, List *branches)
{
	Rel *rel = rel_create(REL_UNION, NULL);

	for_each_item (Column, first, linitial(branches))
	{
		DataType type = first->type;

		for_each_item (List, branch, branches)
			type = scalar_common_type(type, ((Column *) list_nth(branch, first_index))->type);
		rel->defined = lappend(rel->defined, column_create(type, first->name));
	}
	for_each_item (Rel, input, inputs)
	{
		List *widened = NIL;

		for_each_item (Column, column, list_nth(branches, input_index))
		{
			DataType type = ((Column *) list_nth(rel->defined, column_index))->type;

			widened =
				lappend(widened, rel_compute(&input, scalar_widen(scalar_column(column), type),
											 column->name));
		}
		rel->inputs = lappend(rel->inputs, input);
		rel->branches = lappend(rel->branches, widened);
	}
	return rel;
}

Rel *
rel_shared(Rel *definition, List *columns)
{
	Rel *rel = rel_create(REL_SHARED, NULL);

	rel->shared.definition = definition;
	rel->shared.columns = list_copy(columns);
	rel->estimated_rows = definition->estimated_rows;
	for_each_item (Column, column, columns)
		rel->defined = lappend(rel->defined, column_create(column->type, column->name));
	return rel;
}

void
rel_define(Rel **rel, Column *column, Scalar *scalar)
{
	if ((*rel)->kind != REL_PROJECT ||
		bms_overlap(scalar_column_ids(scalar), columns_ids((*rel)->defined)))
		*rel = rel_create(REL_PROJECT, *rel);
	(*rel)->defined = lappend((*rel)->defined, column);
	(*rel)->expressions = lappend((*rel)->expressions, scalar);
}

Column *
rel_compute(Rel **rel, Scalar *scalar, const char *name)
{
	Column *column;

	if (scalar->kind == SCALAR_COLUMN)
		return scalar->column;
	if ((*rel)->kind == REL_PROJECT)
		for_each_item (Scalar, expression, (*rel)->expressions)
			if (scalar_equal(expression, scalar))
				return list_nth((*rel)->defined, expression_index);
	column = column_create(scalar->type, name);
	rel_define(rel, column, scalar);
	return column;
}

Column *
rel_add_call(Rel *rel, AggregateCall *call)
{
	const char *name = aggregate_label(call->function);

	for_each_item (AggregateCall, other, rel->calls)
		if (calls_equal(call, other))
			return list_nth(rel->defined, other_index);
	if (call->args && ((Column *) linitial(call->args))->name)
		name = psprintf("%s(%s)", name, ((Column *) linitial(call->args))->name);
	rel->calls = lappend(rel->calls, memcpy(palloc(sizeof *call), call, sizeof *call));
	rel->defined = lappend(rel->defined, column_create(call->type, name));
	return llast(rel->defined);
}

bool
join_outputs_left(Drill__JoinKind kind)
{
	return kind != DRILL__JOIN_KIND__RIGHT_SEMI && kind != DRILL__JOIN_KIND__RIGHT_ANTI;
}

bool
join_outputs_right(Drill__JoinKind kind)
{
	return kind != DRILL__JOIN_KIND__SEMI && kind != DRILL__JOIN_KIND__ANTI &&
		   kind != DRILL__JOIN_KIND__MARK;
}

List *
rel_columns(const Rel *rel)
{
	List *columns = NIL;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (rel->kind == REL_AGGREGATE)
		columns = list_copy(rel->keys);
	else if (rel->kind == REL_JOIN)
	{
		if (join_outputs_left(rel->join.kind))
			columns = rel_columns(rel_input(rel));
		if (join_outputs_right(rel->join.kind))
			columns = list_concat(columns, rel_columns(rel_right(rel)));
	}
	else if (rel->kind != REL_UNION && rel->inputs)
		columns = rel_columns(rel_input(rel));
	return list_concat(columns, rel->defined);
}

Bitmapset *
rel_column_ids(const Rel *rel)
{
	return columns_ids(rel_columns(rel));
}
