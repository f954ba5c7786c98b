/*
 * rule_nested.h
 *		What the rules for jsonb and arrays share with the translation of their syntax.
 */
#ifndef DRILL_RULE_NESTED_H
#define DRILL_RULE_NESTED_H

#include "translate/function.h"

/* Why workers might spell a jsonb, or order its keys, otherwise than PostgreSQL; or null. */
extern const char *nested_json_refusal(void);

/* The same for any type's text. */
extern const char *nested_output_refusal(DataType type);

/* Gives two arrays, or a value and an array, one layout for their elements. */
extern List *nested_with_same_elements(Scalar *first, Scalar *second);

#endif
