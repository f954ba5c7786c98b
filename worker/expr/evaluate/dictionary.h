/*
 * dictionary.h
 *		Evaluates an expression of one column once per entry of its dictionary.
 */
#ifndef DRILL_EVALUATE_DICTIONARY_H
#define DRILL_EVALUATE_DICTIONARY_H

#include "expr/evaluate/frame.h"

/*
 * False if the rows must be evaluated instead: the column has no dictionary,
 * or one too large to pay, or an entry that fails and that no row may have.
 */
bool dictionary_evaluate(Frame *frame, const Node *node, Vector *out);

#endif
