/*
 * rewrite.h
 *		Replaces each largest subtree of a plan that workers can run with one node.
 */
#ifndef DRILL_REWRITE_H
#define DRILL_REWRITE_H

#include "translate/statement.h"

/*
 * The statement to execute in place of the planned one, which may be cached
 * and is left as it is.  They share the range table, and so the permission
 * checks.  flags are the executor's.
 */
extern PlannedStmt *rewrite_statement(const Statement *statement, int flags);

#endif
