/*
 * graph.c
 *		Builds the graph of nodes from expression messages.
 */
#include "expr/evaluate/node.h"
#include "expr/number/scaled.h"
#include "vector/hash.h"

#define ERROR_TOO_COMPLEX "54001"

typedef struct Builder
{
	const ProgramScope *scope;
	Graph *graph;
	Arena arena;
	const Node **slots; /* a hash table of all nodes */
	size_t slot_mask;
} Builder;

static bool
count_messages(Drill__Expr *const *messages, size_t count, int depth, size_t *total, Error *err)
{
	if (count > 0 && depth > EXPRESSION_MOST_DEPTH)
		return error_set(err, ERROR_TOO_COMPLEX, "expression is nested more than %d levels deep",
						 EXPRESSION_MOST_DEPTH);
	*total += count;
	for (size_t i = 0; i < count; i++)
		TRY(count_messages(messages[i]->args, messages[i]->n_args, depth + 1, total, err));
	return true;
}

static ProtobufCBinaryData
constant_bytes(const Node *node)
{
	if (node->kind != DRILL__EXPR_KIND__CONSTANT || vector_is_null(&node->constant, 0))
		return (ProtobufCBinaryData){0, (uint8_t *) ""};
	return cell_bytes(node->constant.values, node->constant.layout);
}

static bool
nodes_equal(const Node *a, const Node *b)
{
	ProtobufCBinaryData a_bytes = constant_bytes(a);
	ProtobufCBinaryData b_bytes = constant_bytes(b);

	return a->hash == b->hash && a->kind == b->kind && a->index == b->index &&
		   type_equal(a->type, b->type) && a->collation == b->collation &&
		   a->arg_count == b->arg_count &&
		   memcmp(a->args, b->args, a->arg_count * sizeof(Node *)) == 0 &&
		   vector_is_null(&a->constant, 0) == vector_is_null(&b->constant, 0) &&
		   a->constant.layout == b->constant.layout && a->constant.scale == b->constant.scale &&
		   a_bytes.len == b_bytes.len && memcmp(a_bytes.data, b_bytes.data, a_bytes.len) == 0;
}

static bool
is_strict(const Node *node)
{
	uint32_t strict_args = 0;

	for (uint32_t i = 0; i < node->arg_count; i++)
		strict_args += node->args[i]->strict;
	switch (node->kind)
	{
		case DRILL__EXPR_KIND__COLUMN:
			return true;
		case DRILL__EXPR_KIND__CALL:
			return strict_args > 0 &&
				   (node->index == FN_IN || (function_flags(node->index) & FUNCTION_STRICT));
		case DRILL__EXPR_KIND__AND:
		case DRILL__EXPR_KIND__OR:
			return strict_args > 0 && strict_args == node->arg_count;
		default:
			return false;
	}
}

static bool
is_costly_call(const Node *node)
{
	if (function_flags(node->index) & FUNCTION_COSTLY)
		return true;
	return node->arg_count > 0 && type_layout(node->arg_types[0]) == LAYOUT_STRING &&
		   node->index != FN_IS_NULL && node->index != FN_IS_NOT_NULL;
}

/* Works out what follows from a node's arguments. */
static void
summarize(Node *node)
{
	ProtobufCBinaryData bytes = constant_bytes(node);

	node->column = node->kind == DRILL__EXPR_KIND__COLUMN ? (int32_t) node->index : NODE_NO_COLUMN;
	node->hash =
		hash_combine(hash_bytes(bytes.data, bytes.len), (uint64_t) node->index << 8 | node->kind);
	for (uint32_t i = 0; i < node->arg_count; i++)
	{
		const Node *arg = node->args[i];

		node->arg_types[i] = arg->type;
		node->hash = hash_combine(node->hash, arg->number);
		node->can_fail |= arg->can_fail;
		node->costly |= arg->costly && arg->column != NODE_NO_COLUMN;
		if (arg->column != NODE_NO_COLUMN && arg->column != node->column)
			node->column = node->column == NODE_NO_COLUMN ? arg->column : NODE_MANY_COLUMNS;
	}
	if (node->kind == DRILL__EXPR_KIND__CALL)
	{
		node->can_fail |= (function_flags(node->index) & FUNCTION_CAN_FAIL) != 0;
		node->costly |= is_costly_call(node);
	}
	node->strict = is_strict(node);
}

static Node *
node_create(Builder *builder, Drill__ExprKind kind, DataType type, size_t most_args)
{
	Node *node = ARENA_NEW(&builder->arena, Node, 1);

	*node = (Node){.kind = kind,
				   .type = type,
				   .args = ARENA_NEW(&builder->arena, const Node *, most_args),
				   .arg_types = ARENA_NEW(&builder->arena, DataType, most_args)};
	return node;
}

/* Returns the graph's own node that equals this one. */
static const Node *
node_intern(Builder *builder, Node *node)
{
	size_t slot;

	summarize(node);
	for (slot = node->hash & builder->slot_mask; builder->slots[slot];
		 slot = (slot + 1) & builder->slot_mask)
		if (nodes_equal(builder->slots[slot], node))
			return builder->slots[slot];
	node->number = builder->graph->node_count++;
	builder->slots[slot] = node;
	return node;
}

/* How far apart the operands that group_operands joins may be. */
#define GROUP_REACH 32

static bool
belong_together(const Node *a, const Node *b)
{
	return a->column >= 0 && a->column == b->column && !a->can_fail && !b->can_fail;
}

/*
 * Joins the operands of an AND or OR that read the same column, so that a
 * dictionary is looked up once for them all.  None moves past one that can
 * fail, which therefore sees the same rows as before.
 */
static void
group_operands(Builder *builder, Node *node)
{
	const Node **args = node->args;
	uint32_t count = node->arg_count;

	node->arg_count = 0;
	for (uint32_t first = 0; first < count; first++)
	{
		const Node *members[GROUP_REACH] = {args[first]};
		uint32_t size = 1;
		Node *group;

		if (!members[0])
			continue;
		for (uint32_t i = first + 1; i < MIN(count, first + GROUP_REACH); i++)
			if (args[i] && args[i]->can_fail)
				break;
			else if (args[i] && belong_together(members[0], args[i]))
			{
				members[size++] = args[i];
				args[i] = NULL;
			}
		if (size > 1)
		{
			group = node_create(builder, node->kind, node->type, size);
			group->arg_count = size;
			memcpy(group->args, members, size * sizeof(Node *));
			members[0] = node_intern(builder, group);
		}
		args[node->arg_count++] = members[0];
	}
}

static bool
read_constant(Builder *builder, const Drill__Expr *message, Node *node, Error *err)
{
	Cell cell = {.int128 = 0};

	if (message->has_value && !cell_from_bytes(message->value, type_layout(node->type), &cell))
		return error_bad_plan(err, "a constant does not fit its type");
	node->constant =
		vector_constant(node->type, message->has_value ? &cell : NULL, &builder->arena);
	if (message->has_value && (node->type.id == TYPE_NUMERIC || type_is_integer(node->type)))
		node->constant = scaled_narrow_constant(&node->constant, &builder->arena);
	return true;
}

static bool
read_details(Builder *builder, const Drill__Expr *message, Node *node, Error *err)
{
	const ProgramScope *scope = builder->scope;

	switch (message->kind)
	{
		case DRILL__EXPR_KIND__COLUMN:
			if (message->index >= scope->width || scope->types[message->index].id != node->type.id)
				return error_bad_plan(err, "an expression names no column of its type");
			node->index = message->index;
			builder->graph->uses_column[node->index] = true;
			return true;
		case DRILL__EXPR_KIND__CONSTANT:
			return read_constant(builder, message, node, err);
		case DRILL__EXPR_KIND__CALL:
			if (message->index >= FUNCTION_COUNT)
				return error_bad_plan(err, "unknown function");
			node->index = message->index;
			return environment_collation(scope->environment, message->collation, &node->collation,
										 err);
		default:
			return true;
	}
}

static const Node *
build_node(Builder *builder, const Drill__Expr *message, Error *err)
{
	Node *node = node_create(builder, message->kind, type_plain(TYPE_BOOL), message->n_args);

	if (!type_decode(message->type, &node->type))
		TRY(error_bad_plan(err, "unknown type"));
	TRY(read_details(builder, message, node, err));
	for (; node->arg_count < message->n_args; node->arg_count++)
	{
		TRY(node->args[node->arg_count] = build_node(builder, message->args[node->arg_count], err));
		node->arg_types[node->arg_count] = node->args[node->arg_count]->type;
	}
	if (!node_is_well_typed(node))
		TRY(error_bad_plan(err, "an expression has the wrong arguments"));
	if (node->kind == DRILL__EXPR_KIND__AND || node->kind == DRILL__EXPR_KIND__OR)
	{
		group_operands(builder, node);
		if (node->arg_count == 1)
			return node->args[0];
	}
	return node_intern(builder, node);
}

static size_t
add_conjuncts(const Node *term, const Node **out)
{
	size_t count = 0;

	/* An AND of one column stays whole, for the sake of its dictionary. */
	if (term->kind != DRILL__EXPR_KIND__AND || term->column != NODE_MANY_COLUMNS)
	{
		*out = term;
		return 1;
	}
	for (uint32_t i = 0; i < term->arg_count; i++)
		count += add_conjuncts(term->args[i], out + count);
	return count;
}

static const Node *
build_condition(Builder *builder, size_t most_terms)
{
	const Graph *graph = builder->graph;
	Node *node;

	for (size_t i = 0; i < graph->root_count; i++)
		if (graph->roots[i]->type.id != TYPE_BOOL)
			return NULL;
	node = node_create(builder, DRILL__EXPR_KIND__AND, type_plain(TYPE_BOOL), most_terms);
	for (size_t i = 0; i < graph->root_count; i++)
		node->arg_count += add_conjuncts(graph->roots[i], node->args + node->arg_count);
	group_operands(builder, node);
	return node_intern(builder, node);
}

bool
graph_build(Drill__Expr *const *expressions, size_t count, const ProgramScope *scope, Graph *out,
			Error *err)
{
	Builder builder = {.scope = scope, .graph = out, .arena = {.memory = scope->memory}};
	size_t messages = 0;
	size_t slots = 8;

	TRY(count_messages(expressions, count, 1, &messages, err));

	/* Grouping adds fewer nodes than there are messages. */
	while (slots < messages * 4)
		slots *= 2;
	builder.slots = MEMORY_NEW(scope->memory, const Node *, slots);
	builder.slot_mask = slots - 1;
	*out = (Graph){.roots = MEMORY_NEW(scope->memory, const Node *, count),
				   .root_count = count,
				   .uses_column = MEMORY_NEW(scope->memory, bool, scope->width)};
	for (size_t i = 0; i < count; i++)
		TRY(out->roots[i] = build_node(&builder, expressions[i], err));
	out->condition = build_condition(&builder, messages);
	memory_free(builder.slots);
	return true;
}
