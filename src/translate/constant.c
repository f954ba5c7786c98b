/*
 * constant.c
 *		Evaluates the expressions that have one value throughout an execution.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"

#include "translate/constant.h"

static int folding_depth;

/* *test_is_bound says whether a CaseTestExpr would get its value inside the expression. */
static bool
varies(Node *node, bool *test_is_bound)
{
	bool bound = true;

	if (!node)
		return false;
	switch (nodeTag(node))
	{
		case T_Var:
		case T_Aggref:
		case T_GroupingFunc:
		case T_WindowFunc:
		case T_SubPlan:
		case T_CurrentOfExpr:
			return true;
		case T_Param:
			return ((Param *) node)->paramkind != PARAM_EXTERN;
		case T_CaseTestExpr:
			return !*test_is_bound;
		case T_CaseExpr:
			if (!((CaseExpr *) node)->arg)
				break;
			return varies((Node *) ((CaseExpr *) node)->arg, test_is_bound) ||
				   expression_tree_walker(node, varies, &bound);
		case T_ArrayCoerceExpr:
			return varies((Node *) ((ArrayCoerceExpr *) node)->arg, test_is_bound);
		default:
			break;
	}
	return expression_tree_walker(node, varies, test_is_bound);
}

bool
constant_is_foldable(const Expr *expression)
{
	Node *node = (Node *) expression;
	bool test_is_bound = false;

	return !varies(node, &test_is_bound) && !contain_volatile_functions(node) &&
		   !expression_returns_set(node);
}

static Const *
evaluate(const Expr *expression, ParamListInfo parameters)
{
	const Node *node = (const Node *) expression;
	Const *result = makeNullConst(exprType(node), exprTypmod(node), exprCollation(node));
	ExprContext *context = CreateStandaloneExprContext();
	Datum value;

	context->ecxt_param_list_info = parameters;
	value = ExecEvalExprSwitchContext(ExecInitExprWithParams((Expr *) expression, parameters),
									  context, &result->constisnull);
	if (!result->constisnull)
		result->constvalue = result->constlen == -1
								 ? PointerGetDatum(PG_DETOAST_DATUM_COPY(value))
								 : datumCopy(value, result->constbyval, result->constlen);
	FreeExprContext(context, true);
	return result;
}

static const Const *
evaluate_or_refuse(Translation *translation, const Expr *expression)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	const Const *volatile result = NULL;
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(memory);
	folding_depth++;
	PG_TRY();
	{
		result = evaluate(expression, translation->walk->statement->parameters);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	folding_depth--;
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;

	if (!error)
		return result;

	/* A cancel, a timeout or a deadlock is not the expression's fault, and would not come again. */
	if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION ||
		ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_TRANSACTION_ROLLBACK)
		ReThrowError(error);
	return translation_refuse(translation, "an expression that raises an error");
}

static bool
is_users(Oid function, void *context)
{
	return function >= FirstNormalObjectId;
}

static bool
calls_users_function(Node *node, void *context)
{
	return node && (check_functions_in_node(node, is_users, NULL) ||
					expression_tree_walker(node, calls_users_function, NULL));
}

/*
 * A function's query may call the function again, as in coalesce(max(x), f($1 - 1)).
 * Folding goes past the test that ends such a recursion.
 */
static bool
may_recurse(const Translation *translation, const Scope *scope, const Expr *expression)
{
	return (folding_depth > 0 ||
			(scope->is_conditional && translation->walk->statement->parameters)) &&
		   calls_users_function((Node *) expression, NULL);
}

static bool
find_parameter(Node *node, const Param **out)
{
	if (node && IsA(node, Param))
		*out = (const Param *) node;
	return node && (*out || expression_tree_walker(node, find_parameter, out));
}

const Param *
constant_missing_parameter(const Translation *translation, const Expr *expression)
{
	const Param *parameter = NULL;

	if (translation->walk->statement->lacks_parameters)
		find_parameter((Node *) expression, &parameter);
	return parameter;
}

const Const *
constant_fold(Translation *translation, const Scope *scope, const Expr *expression)
{
	if (IsA(expression, Const))
		return (const Const *) expression;
	if (constant_missing_parameter(translation, expression))
		return translation_refuse(translation, "a parameter whose value is not known yet");
	if (IsA(expression, Param))
		return evaluate(expression, translation->walk->statement->parameters);
	if (IsInParallelMode())
		return translation_refuse(translation, "a stable expression within a parallel query");
	if (may_recurse(translation, scope, expression))
		return translation_refuse(translation, "a function that may be calling itself");
	return evaluate_or_refuse(translation, expression);
}

bool
constant_is_folding(void)
{
	return folding_depth > 0;
}
