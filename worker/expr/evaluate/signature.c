/*
 * signature.c
 *		Checks that the nodes of a plan fit together, before any of them runs.
 */
#include "expr/cast.h"
#include "expr/compare.h"
#include "expr/evaluate/node.h"
#include "expr/number/values.h"

static bool
args_have_type(const Node *node, TypeId id)
{
	for (uint32_t i = 0; i < node->arg_count; i++)
		if (node->args[i]->type.id != id)
			return false;
	return true;
}

static bool
case_is_well_typed(const Node *node)
{
	for (uint32_t i = 0; i < node->arg_count; i++)
	{
		bool is_condition = i % 2 == 0 && i + 1 < node->arg_count;

		if (node->args[i]->type.id != (is_condition ? TYPE_BOOL : node->type.id))
			return false;
	}
	return node->arg_count % 2 == 1;
}

static bool
list_is_constant(const Node *node)
{
	for (uint32_t i = 1; i < node->arg_count; i++)
		if (node->args[i]->column != NODE_NO_COLUMN)
			return false;
	return true;
}

static bool
call_is_well_typed(const Node *node)
{
	unsigned flags = function_flags(node->index);
	bool is_test = node->type.id == TYPE_BOOL;
	DataType first;

	if (node->arg_count == 0)
		return !(flags & (FUNCTION_STRICT | FUNCTION_SAME_TYPES)) && node->index > FN_WIDEN;
	first = node->args[0]->type;
	if ((flags & FUNCTION_SAME_TYPES) && !args_have_type(node, first.id))
		return false;
	switch (node->index)
	{
		case FN_EQUAL:
		case FN_NOT_EQUAL:
		case FN_LESS:
		case FN_LESS_EQUAL:
		case FN_GREATER:
		case FN_GREATER_EQUAL:
		case FN_NOT_DISTINCT:
			return is_test && node->arg_count == 2 && comparator_for(first);
		case FN_IN:
			return is_test && list_is_constant(node) && comparator_for(first);
		case FN_GREATEST:
		case FN_LEAST:
			return node->type.id == first.id && comparator_for(first);
		case FN_NOT:
			return is_test && first.id == TYPE_BOOL;
		case FN_IS_NULL:
		case FN_IS_NOT_NULL:
			return is_test;
		case FN_CAST:
		case FN_SAFE_CAST:
		case FN_WIDEN:
			return cast_exists(first, node->type);
		case FN_ADD:
		case FN_SUBTRACT:
		case FN_MULTIPLY:
		case FN_DIVIDE:
		case FN_MODULO:
		case FN_SAFE_ADD:
		case FN_SAFE_SUBTRACT:
		case FN_SAFE_MULTIPLY:
		case FN_SAFE_DIVIDE:
		case FN_SAFE_MODULO:
			return node->arg_count == 2 && node->type.id == first.id && type_is_number(first);
		default:
			return true;
	}
}

bool
node_is_well_typed(const Node *node)
{
	switch (node->kind)
	{
		case DRILL__EXPR_KIND__COLUMN:
		case DRILL__EXPR_KIND__CONSTANT:
			return node->arg_count == 0;
		case DRILL__EXPR_KIND__CALL:
			return call_is_well_typed(node);
		case DRILL__EXPR_KIND__AND:
		case DRILL__EXPR_KIND__OR:
			return node->type.id == TYPE_BOOL && args_have_type(node, TYPE_BOOL);
		case DRILL__EXPR_KIND__CASE:
			return case_is_well_typed(node);
		case DRILL__EXPR_KIND__COALESCE:
			return node->arg_count > 0 && args_have_type(node, node->type.id);
		default:
			return false;
	}
}
