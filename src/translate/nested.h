/*
 * nested.h
 *		Translates SQL's syntax for arrays and subscripts, and set-returning functions.
 */
#ifndef DRILL_TRANSLATE_NESTED_H
#define DRILL_TRANSLATE_NESTED_H

#include "translate/walk.h"

/* nested.c */

extern Scalar *nested_translate_subscript(Translation *translation, const Scope *scope,
										  const SubscriptingRef *subscript);
extern Scalar *nested_translate_array(Translation *translation, const Scope *scope,
									  const ArrayExpr *array);
extern Scalar *nested_translate_array_cast(Translation *translation, const Scope *scope,
										   const ArrayCoerceExpr *cast);

/* "value = ANY (array)" or "value <> ALL (array)", where the array varies. */
extern Scalar *nested_translate_array_test(Translation *translation, const Scope *scope,
										   Scalar *value, const ScalarArrayOpExpr *test);

/* unnest.c */

/*
 * Whether a join's right side starts from a set-returning function of the left
 * row.  The right side is then translated on top of the left, which the join
 * puts in the walk's lateral, and no join is left to do.
 */
extern bool unnest_continues_left(const Plan *plan);

extern NodeTranslator unnest_translate_scan, unnest_translate_targets;

#endif
