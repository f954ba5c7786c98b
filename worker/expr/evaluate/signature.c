/*
 * signature.c
 *		Checks that the nodes of a plan fit together, before any of them runs.
 */
#include "expr/cast.h"
#include "expr/compare.h"
#include "expr/evaluate/node.h"
#include "expr/evaluate/overloads.h"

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
is_element_of(DataType value, DataType array)
{
	return type_layout(value) == type_layout(type_element(array)) &&
		   (value.id == TYPE_NUMERIC) == (array.element == TYPE_NUMERIC);
}

static bool
args_are_elements(const Node *node)
{
	for (uint32_t i = 0; i < node->arg_count; i++)
		if (!is_element_of(node->arg_types[i], node->type))
			return false;
	return true;
}

static bool
call_is_well_typed(const Node *node)
{
	const DataType *args = node->arg_types;

	if (!overloads_accept(node->index, node->type, args, node->arg_count))
		return false;
	if ((function_flags(node->index) & FUNCTION_SAME_TYPES) &&
		!(args_have_type(node, args[0].id) && comparator_for(args[0])))
		return false;
	switch (node->index)
	{
		case FN_IN:
			return list_is_constant(node);
		case FN_CAST:
		case FN_SAFE_CAST:
		case FN_WIDEN:
			return cast_exists(args[0], node->type);
		case FN_ARRAY:
			return args_are_elements(node);
		case FN_ARRAY_HAS:
			return is_element_of(args[0], args[1]);
		case FN_ARRAY_CONTAINS:
		case FN_ARRAY_OVERLAPS:
			return is_element_of(type_element(args[0]), args[1]);
		case FN_ARRAY_ELEMENT:
			return is_element_of(node->type, args[0]);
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
