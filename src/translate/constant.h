/*
 * constant.h
 *		Evaluates the expressions that have one value throughout an execution.
 *
 * These are made of constants, the statement's parameters and stable
 * functions.  Workers get their values, and prune files by them.
 */
#ifndef DRILL_CONSTANT_H
#define DRILL_CONSTANT_H

#include "translate/walk.h"

extern bool constant_is_foldable(const Expr *expression);

/* In a plan that is only explained, a parameter that keeps the expression from being folded. */
extern const Param *constant_missing_parameter(const Translation *translation,
											   const Expr *expression);

/* Refuses if that raises an error, which PostgreSQL might never come to. */
extern const Const *constant_fold(Translation *translation, const Scope *scope,
								  const Expr *expression);

/* Whether a function that is being folded has started the current statement. */
extern bool constant_is_folding(void);

#endif
