/*
 * node.h
 *		Expressions as the evaluator holds them: a graph in which equal parts are one node.
 */
#ifndef DRILL_NODE_H
#define DRILL_NODE_H

#include "expr/call.h"
#include "expr/program.h"

#define NODE_NO_COLUMN (-1)
#define NODE_MANY_COLUMNS (-2)

typedef struct Node
{
	Drill__ExprKind kind;
	DataType type;
	uint32_t number; /* in its graph */
	uint32_t index;	 /* as in expr.proto */
	const Collation *collation;
	Vector constant;

	uint32_t arg_count;
	const struct Node **args;
	DataType *arg_types;

	/* These describe the node together with all below it. */
	int32_t column; /* the only one that it reads, or one of the two values above */
	bool strict;	/* NULL wherever that column is */
	bool can_fail;
	bool costly;
	uint64_t hash;
} Node;

typedef struct Graph
{
	const Node **roots;
	size_t root_count;
	const Node *condition; /* the AND of the roots, if all are boolean */
	uint32_t node_count;
	bool *uses_column;
} Graph;

/* Checks the messages, which must outlive the graph. */
MUST_CHECK bool graph_build(Drill__Expr *const *expressions, size_t count,
							const ProgramScope *scope, Graph *out, Error *err);

/* Whether the node's type and those of its arguments suit its kind and function. */
bool node_is_well_typed(const Node *node);

#endif
