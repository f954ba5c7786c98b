/*
 * shared.c
 *		Definitions that several REL_SHARED read, as CTEs are.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "optimize/shared.h"

typedef struct Census
{
	List *tops;	   /* each after those that it reads */
	List *readers; /* the definition of each reader */
} Census;

static void
take_census(Rel *rel, Census *census)
{
	check_stack_depth();
	for_each_item (Rel, input, rel->inputs)
		take_census(input, census);
	if (rel->kind != REL_SHARED)
		return;
	if (!list_member_ptr(census->tops, rel->shared.definition))
	{
		take_census(rel->shared.definition, census);
		census->tops = lappend(census->tops, rel->shared.definition);
	}
	census->readers = lappend(census->readers, rel->shared.definition);
}

/* Makes the reader a projection that renames the input's columns. */
static void
read_from(Rel *reader, Rel *input)
{
	reader->kind = REL_PROJECT;
	reader->inputs = list_make1(input);
	reader->expressions = columns_scalars(reader->shared.columns);
	reader->shared.definition = NULL;
	reader->shared.columns = NIL;
}

static void
inline_readers(Rel *rel, const List *readers)
{
	int count = 0;

	check_stack_depth();
	for_each_item (Rel, input, rel->inputs)
		inline_readers(input, readers);
	if (rel->kind != REL_SHARED)
		return;
	for_each_item (Rel, definition, readers)
		count += definition == rel->shared.definition;
	if (count == 1)
		read_from(rel, rel->shared.definition);
}

Rel *
shared_inline(Rel *root)
{
	Census census = {NIL, NIL};

	take_census(root, &census);
	for_each_item (Rel, top, lappend(census.tops, root))
		inline_readers(top, census.readers);
	return root;
}

List *
shared_definitions(Rel *root)
{
	Census census = {NIL, NIL};
	List *definitions = NIL;

	take_census(root, &census);
	for_each_item (Rel, top, census.tops)
	{
		SharedDefinition *definition = palloc0(sizeof *definition);

		definition->top = top;
		definitions = lcons(definition, definitions);
	}
	return definitions;
}

static void
find_readers(Rel *rel, List *filter, SharedDefinition *definition)
{
	check_stack_depth();
	for_each_item (Rel, input, rel->inputs)
		find_readers(input, rel->kind == REL_FILTER ? rel->conditions : NIL, definition);
	if (rel->kind == REL_SHARED && rel->shared.definition == definition->top)
	{
		definition->readers = lappend(definition->readers, rel);
		definition->filters = lappend(definition->filters, filter);
	}
}

void
shared_find_readers(SharedDefinition *definition, Rel *root, const List *definitions)
{
	find_readers(root, NIL, definition);
	for_each_item (SharedDefinition, other, definitions)
		find_readers(other->top, NIL, definition);
}

/* A reader's conditions on one column alone, over the definition's own column. */
static List *
conditions_on(const Column *column, const Rel *reader, const List *filter)
{
	int position = list_position(reader->shared.columns, column);
	List *conditions = NIL;
	Bitmapset *ids;

	if (position < 0)
		return NIL;
	ids = bms_make_singleton(((Column *) list_nth(reader->defined, position))->id);
	for_each_item (Scalar, condition, filter)
		if (!scalar_can_fail(condition) && bms_equal(scalar_column_ids(condition), ids))
			conditions =
				lappend(conditions, scalar_substitute(condition, reader->defined,
													  columns_scalars(reader->shared.columns)));
	return conditions;
}

static List *
add_unique(List *scalars, Scalar *scalar)
{
	for_each_item (Scalar, other, scalars)
		if (scalar_equal(other, scalar))
			return scalars;
	return lappend(scalars, scalar);
}

/* One condition per column is weaker than one for all, but each can sink as far as its column. */
List *
shared_conditions(const SharedDefinition *definition)
{
	List *conditions = NIL;

	for_each_item (Column, column, shared_columns(definition))
	{
		List *choices = NIL;
		bool all_choose = true;

		for_each_item (Rel, reader, definition->readers)
		{
			List *own = conditions_on(column, reader, list_nth(definition->filters, reader_index));

			all_choose &= own != NIL;
			choices = add_unique(choices, scalar_and(own));
		}
		if (all_choose)
			conditions = lappend(conditions, scalar_or(choices));
	}
	return conditions;
}

List *
shared_columns(const SharedDefinition *definition)
{
	List *columns = NIL;

	for_each_item (Rel, reader, definition->readers)
		columns = list_concat_unique_ptr(columns, reader->shared.columns);
	return columns;
}

void
shared_replace(SharedDefinition *definition, Rel *top)
{
	definition->top = top;
	for_each_item (Rel, reader, definition->readers)
		reader->shared.definition = top;
}

void
shared_become_exchanges(const SharedDefinition *definition)
{
	for_each_item (Rel, reader, definition->readers)
	{
		Rel *exchange = exchange_create(definition->top, DRILL__EXCHANGE_KIND__SHARE, NIL);

		exchange->single = reader->single;
		exchange->output = definition->top->output;
		read_from(reader, exchange);
	}
}
