/*
 * optimize.c
 *		Applies the passes to a plan and to each shared definition in it.
 */
#include "postgres.h"

#include "optimize/shared.h"

/* Conditions flow from readers to definitions, so those come in that order. */
static Rel *
push_all_conditions(Rel *root)
{
	List *definitions;

	root = push_conditions(root, NIL);
	definitions = shared_definitions(root);
	for_each_item (SharedDefinition, definition, definitions)
	{
		shared_find_readers(definition, root, definitions);
		shared_replace(definition, push_conditions(definition->top, shared_conditions(definition)));
	}
	return root;
}

/* Returns the definitions, with their readers. */
static List *
prune_all_columns(Rel **root, const List *output)
{
	List *definitions;

	*root = prune_columns(*root, output);
	definitions = shared_definitions(*root);
	for_each_item (SharedDefinition, definition, definitions)
	{
		shared_find_readers(definition, *root, definitions);
		shared_replace(definition, prune_columns(definition->top, shared_columns(definition)));
	}
	return definitions;
}

static Rel *
make_physical(Rel *rel, Optimizer *optimizer)
{
	return add_exchanges(choose_operators(order_joins(rel, optimizer)), optimizer);
}

Rel *
optimize(Rel *root, List *output, const OptimizerSetup *setup, const char **refusal)
{
	Optimizer optimizer = {.setup = setup};
	List *definitions;

	root = remove_subqueries(normalize(root), &optimizer);
	if (optimizer.refusal)
	{
		*refusal = optimizer.refusal;
		return NULL;
	}
	for_each_item (SharedDefinition, definition, shared_definitions(root))
		roll_up(definition->top);
	roll_up(root);
	root = push_all_conditions(shared_inline(root));
	push_paths(root);
	prune_all_columns(&root, output);
	share_twins(root);
	definitions = prune_all_columns(&root, output);

	/* Estimates flow from definitions to their readers. */
	for (int i = list_length(definitions) - 1; i >= 0; i--)
	{
		SharedDefinition *definition = list_nth(definitions, i);

		shared_replace(definition, make_physical(definition->top, &optimizer));
	}
	root = make_physical(root, &optimizer);
	if (root->kind != REL_EXCHANGE || root->exchange != DRILL__EXCHANGE_KIND__UNION ||
		rel_input(root)->kind == REL_UPLOAD)
		root = exchange_create(root, DRILL__EXCHANGE_KIND__UNION, NIL);

	add_runtime_filters(root, &optimizer);
	for_each_item (SharedDefinition, definition, prune_all_columns(&root, output))
		shared_become_exchanges(definition);
	return root;
}
