/*
 * fields.h
 *		Finds where the wanted fields are in each record.
 *
 * The paths of all columns form one tree, so a record's tokens are passed once.
 */
#ifndef DRILL_JSON_FIELDS_H
#define DRILL_JSON_FIELDS_H

#include "format/json/records.h"

/* Offsets in the block.  end is 0 where the record has no such field. */
typedef struct Span
{
	uint32_t start;
	uint32_t end;
} Span;

typedef struct FieldNode FieldNode;

typedef struct FieldTree
{
	FieldNode *root;
	const uint32_t *end; /* of the tokens being read */
	Arena arena;
	Arena keys; /* those that had to be unescaped */
} FieldTree;

void field_tree_init(FieldTree *tree, Memory *memory);

/* The node for a key of another.  Unless exact, the only key that differs in case will do. */
FieldNode *field_tree_add(FieldTree *tree, FieldNode *parent, const char *key, bool exact);

/* Has the node's place in each row of a window recorded, and returns where. */
const Span *field_tree_record(FieldTree *tree, FieldNode *node);

/* A RecordVisitor, whose context is the tree. */
const uint32_t *field_tree_visit(void *context, const JsonTokens *tokens, const uint32_t *token,
								 uint32_t row);

#endif
