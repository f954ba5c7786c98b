/*
 * rule_comparison.h
 *		Rules for the comparisons that have no function of their own in PostgreSQL.
 */
#ifndef DRILL_RULE_COMPARISON_H
#define DRILL_RULE_COMPARISON_H

#include "translate/function.h"

/* Whether "value = ANY (items)" can be an FN_IN. */
extern bool comparison_suits_list(const Scalar *value, const List *items);

extern Scalar *rule_in_list(FunctionCall *call);

/* GREATEST and LEAST. */
extern Scalar *rule_extreme(FunctionCall *call);

#endif
