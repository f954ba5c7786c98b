/*
 * expression.h
 *		Translates the expressions of plan nodes into Scalars.
 */
#ifndef DRILL_TRANSLATE_EXPRESSION_H
#define DRILL_TRANSLATE_EXPRESSION_H

#include "translate/walk.h"

/* The result may be opaque, even where workers know the type, as a heap table's arrays are. */
extern Scalar *expression_translate(Translation *translation, const Scope *scope,
									const Expr *expression);

/* The same, for a value that workers will look into. */
extern Scalar *expression_translate_operand(Translation *translation, const Scope *scope,
											const Expr *expression);

/* These append to *out.  Conditions are split at AND. */
extern bool expression_translate_operands(Translation *translation, const Scope *scope,
										  const List *expressions, List **out);
extern bool expression_translate_conditions(Translation *translation, const Scope *scope,
											const List *conditions, List **out);

/* A call of a function by its OID, which the user must be allowed to execute. */
extern Scalar *expression_call(Translation *translation, Oid function, DataType type, List *args,
							   Oid collation);
extern bool expression_may_execute(Translation *translation, Oid function);

/* Whether the Scalars can be results of one CASE or UNION. */
extern bool expression_types_agree(Translation *translation, const List *scalars);

/* subquery.c */
extern Scalar *subquery_translate(Translation *translation, const Scope *scope,
								  const SubPlan *subplan);
extern Scalar *subquery_translate_parameter(Translation *translation, const Scope *scope,
											const Param *parameter);

/* "value op ANY (ARRAY(SELECT ...))", or ALL.  False if the array is anything else. */
extern bool subquery_is_array(const Translation *translation, const Expr *array);
extern Scalar *subquery_translate_array_test(Translation *translation, Scalar *value,
											 const ScalarArrayOpExpr *test);

/* A reader of a CTE or an init plan that runs once however many there are, as walk_whole gives it. */
extern Stream *subquery_share(Translation *translation, int plan_id);

#endif
