/*
 * optimize.c
 *		Applies the passes to a plan and to each shared definition in it.
 */
#include "postgres.h"

#include "optimize/shared.h"

static bool
remove_all_subqueries(Rel **root, Optimizer *optimizer)
{
	*root = remove_subqueries(normalize(*root), optimizer);
	return optimizer->refusal == NULL;
}

static Rel *
make_physical(Rel *rel, Optimizer *optimizer)
{
	rel = choose_operators(order_joins(rel, optimizer));
	return add_exchanges(rel, optimizer);
}

static Rel *
finish(Rel *rel, const List *output, Optimizer *optimizer)
{
	add_runtime_filters(rel, optimizer);
	return prune_columns(rel, output);
}

Rel *
optimize(Rel *root, List *output, const OptimizerSetup *setup, const char **refusal)
{
	Optimizer optimizer = {.setup = setup};
	List *definitions;

	if (!remove_all_subqueries(&root, &optimizer))
	{
		*refusal = optimizer.refusal;
		return NULL;
	}
	root = shared_inline(root);

	/* Conditions and needs flow from readers to definitions, and estimates the other way. */
	root = prune_columns(push_conditions(root, NIL), output);
	definitions = shared_definitions(root);
	for_each_item (SharedDefinition, definition, definitions)
	{
		shared_find_readers(definition, root, definitions);
		shared_replace(definition, push_conditions(definition->top, shared_conditions(definition)));
		shared_replace(definition, prune_columns(definition->top, shared_columns(definition)));
	}
	for (int i = list_length(definitions) - 1; i >= 0; i--)
	{
		SharedDefinition *definition = list_nth(definitions, i);

		shared_replace(definition, make_physical(definition->top, &optimizer));
	}
	root = make_physical(root, &optimizer);

	if (root->kind != REL_EXCHANGE || root->exchange != DRILL__EXCHANGE_KIND__UNION)
		root = exchange_create(root, DRILL__EXCHANGE_KIND__UNION, NIL);
	root = finish(root, output, &optimizer);
	definitions = shared_definitions(root);
	for_each_item (SharedDefinition, definition, definitions)
	{
		shared_find_readers(definition, root, definitions);
		shared_replace(definition, finish(definition->top, shared_columns(definition), &optimizer));
	}
	for_each_item (SharedDefinition, definition, definitions)
		shared_become_exchanges(definition);
	return root;
}
