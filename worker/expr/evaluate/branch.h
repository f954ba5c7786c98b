/*
 * branch.h
 *		The nodes that do not need every argument for every row.
 *
 * An argument that can fail is evaluated only for the rows that PostgreSQL
 * would give it.  A cheap one is evaluated for all rows, without branches,
 * unless few are left.
 */
#ifndef DRILL_BRANCH_H
#define DRILL_BRANCH_H

#include "expr/evaluate/frame.h"

/* AND and OR. */
MUST_CHECK bool branch_logic(Frame *frame, const Node *node, Vector *out, Error *err);

/* CASE and COALESCE. */
MUST_CHECK bool branch_choose(Frame *frame, const Node *node, Vector *out, Error *err);

/* Lists the rows for which all the arguments of an AND are true.  A NULL ends a row's turn too. */
MUST_CHECK bool branch_select(Frame *frame, const Node *node, const uint32_t **rows,
							  uint32_t *count, Error *err);

#endif
