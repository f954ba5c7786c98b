/*
 * logic.c
 *		NOT and the tests for NULL.  The latter may be given dictionary vectors.
 */
#include "expr/call.h"
#include "expr/mask_kernels.h"

bool
function_not(Call *call, Vector *result, Error *err)
{
	mask_kernels()->invert(call->args[0].values, call->rows, result->values);
	return true;
}

bool
function_is_null(Call *call, Vector *result, Error *err)
{
	if (call->args[0].nulls)
		result->values = call->args[0].nulls;
	else
		memset(result->values, 0, call->rows);
	return true;
}

bool
function_is_not_null(Call *call, Vector *result, Error *err)
{
	if (call->args[0].nulls)
		mask_kernels()->invert(call->args[0].nulls, call->rows, result->values);
	else
		memset(result->values, 1, call->rows);
	return true;
}
