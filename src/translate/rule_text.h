/*
 * rule_text.h
 *		What the rules of functions that take text have in common.
 */
#ifndef DRILL_RULE_TEXT_H
#define DRILL_RULE_TEXT_H

#include "translate/function.h"

static inline Scalar *
rule_argument(const FunctionCall *call, int position)
{
	return list_nth(call->args, position);
}

/* False for NULL too. */
static inline bool
rule_is_constant(const Scalar *scalar)
{
	return scalar->kind == SCALAR_CONSTANT && !scalar->is_null;
}

/* An argument's UTF-8 text, or NULL if it is NULL or no constant. */
extern char *rule_constant_text(const FunctionCall *call, int position);

/* Borrows the text. */
extern Scalar *rule_text_constant(const char *text);

/* Whether workers find the characters that PostgreSQL would.  If not, the call is refused. */
extern bool rule_can_search(FunctionCall *call);

#endif
