/*
 * share_twins.c
 *		Runs an aggregate once where a query spells it out several times, as
 *		it does when it names a view twice.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "optimize/passes.h"

static List *
find_aggregates(Rel *rel, List *found)
{
	check_stack_depth();
	if (rel->kind == REL_AGGREGATE)
		found = lappend(found, rel);
	for_each_item (Rel, input, rel->inputs)
		found = find_aggregates(input, found);
	return found;
}

static void
read_definition(Rel *twin, Rel *definition, List *columns)
{
	List *own = rel_columns(twin);

	*twin = *rel_shared(definition, columns);
	twin->defined = own;
}

/* Returns whether it found any, which leaves the list out of date. */
static bool
share_first_twins(const List *aggregates)
{
	for_each_item (Rel, first, aggregates)
	{
		List *columns = rel_columns(first);
		Rel *definition = NULL;

		for_each_item (Rel, other, list_copy_tail(aggregates, first_index + 1))
			if (tree_equal(first, other))
			{
				definition = definition ? definition : rel_copy(first, &columns);
				read_definition(other, definition, columns);
			}
		if (definition)
		{
			read_definition(first, definition, columns);
			return true;
		}
	}
	return false;
}

void
share_twins(Rel *root)
{
	while (share_first_twins(find_aggregates(root, NIL)))
		CHECK_FOR_INTERRUPTS();
}
