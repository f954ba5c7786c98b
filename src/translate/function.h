/*
 * function.h
 *		Turns calls of PostgreSQL's functions, operators and casts into Scalars.
 *
 * A call is shipped only if the table in proto/function/ names its function.
 * Whatever can refuse returns NULL, and sets *refusal to a lowercase fragment
 * that EXPLAIN can show.
 */
#ifndef DRILL_TRANSLATE_FUNCTION_H
#define DRILL_TRANSLATE_FUNCTION_H

#include "plan/scalar.h"
#include "translate/environment.h"

/*
 * A function, or an operator by its function (opfuncid), casts such as
 * int8(integer) and numeric(numeric, typmod) among them.  type is what
 * PostgreSQL declares for the result; for a numeric, the Scalar's own type is
 * often tighter.  collation is the call's inputcollid.
 */
extern Scalar *function_translate(PlanEnvironment *environment, Oid function, DataType type,
								  List *args, Oid collation, const char **refusal);

/* A CoerceViaIO: one side is text or char(n). */
extern Scalar *function_cast_via_text(PlanEnvironment *environment, Scalar *value, DataType type,
									  const char **refusal);

/* A function of core.def that has no OID, such as FN_GREATEST or FN_NOT_DISTINCT. */
extern Scalar *function_translate_core(PlanEnvironment *environment, FunctionId id, DataType type,
									   List *args, Oid collation, const char **refusal);

/*
 * "value op ANY (items)" or, without any, "value op ALL (items)", where
 * function is the operator's.  Equality with constants becomes FN_IN.
 */
extern Scalar *function_translate_list(PlanEnvironment *environment, Oid function, bool any,
									   Scalar *value, List *items, Oid collation,
									   const char **refusal);

/*
 * FN_ADD, FN_SUBTRACT, FN_MULTIPLY or FN_DIVIDE over integers, floats and
 * numerics in any mix, coerced and typed as PostgreSQL's operators would be.
 */
extern Scalar *function_arithmetic(FunctionId id, Scalar *left, Scalar *right);

/* sum / count, which cannot fail: where the count is 0, the sum is NULL. */
extern Scalar *function_average(Scalar *sum, Scalar *count);

/* A cast among numbers and booleans.  It cannot fail where every value is known to fit. */
extern Scalar *function_cast_number(Scalar *value, DataType type);

/* What a rule is given.  The arguments of a FUNCTION_SAME_TYPES function are not yet coerced. */
typedef struct FunctionCall
{
	Oid function;
	FunctionId id;
	DataType type;
	List *args;
	Oid collation;
	PlanEnvironment *environment;
	const char *refusal;
} FunctionCall;

/* A rule returns any Scalar, function_finish(call) after changing *call, or function_refuse(). */
typedef Scalar *(*FunctionRule)(FunctionCall *call);

#define BUILTINS_WITH_RULE(id, rule, ...) extern Scalar *rule(FunctionCall *call);
#include "proto/function/all.def"

/*
 * What a row with no rule does.  It coerces as FUNCTION_SAME_TYPES asks, and
 * with FUNCTION_COLLATED and a text argument, numbers the collation.
 */
extern Scalar *function_finish(FunctionCall *call);

/* Sets call->refusal, and returns NULL. */
extern Scalar *function_refuse(FunctionCall *call, const char *format, ...)
	pg_attribute_printf(2, 3);

#endif
