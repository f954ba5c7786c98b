/*
 * call.c
 *		Sets up a function's result and runs its body.
 */
#include "expr/call.h"

#include "expr/mask_kernels.h"

static const FunctionBody bodies[FUNCTION_COUNT] = {
#define FUNCTION(id, label, body, flags) [id] = (body),
#include "proto/function/all.def"
};

void
call_set_null(Call *call, Vector *result, uint32_t row)
{
	for (uint32_t i = 0; result->nulls && i < call->arg_count; i++)
		if (result->nulls == call->args[i].nulls)
			result->nulls = memcpy(arena_take(call->arena, call->rows), result->nulls, call->rows);
	vector_set_null(result, row, call->rows, call->arena);
	if (result->layout == LAYOUT_STRING)
		((StringView *) result->values)[row] = string_view("", 0);
}

uint8_t *
call_null_rows(const Call *call)
{
	uint8_t *nulls = NULL;

	for (uint32_t i = 0; i < call->arg_count; i++)
	{
		uint8_t *more = call->args[i].nulls;

		if (call->args[i].form == VECTOR_CONSTANT || !more || more == nulls)
			continue;
		if (nulls)
		{
			more = ARENA_NEW(call->arena, uint8_t, call->rows);
			mask_kernels()->either(nulls, call->args[i].nulls, call->rows, more);
		}
		nulls = more;
	}
	return nulls;
}

static bool
has_constant_null(const Call *call)
{
	for (uint32_t i = 0; i < call->arg_count; i++)
		if (call->args[i].form == VECTOR_CONSTANT && vector_is_null(&call->args[i], 0))
			return true;
	return false;
}

static bool
all_constant(const Call *call)
{
	for (uint32_t i = 0; i < call->arg_count; i++)
		if (call->args[i].form != VECTOR_CONSTANT)
			return false;
	return true;
}

bool
call_run_body(FunctionBody body, bool strict, Call *call, Vector *result, Error *err)
{
	bool constant = all_constant(call);

	if (strict && has_constant_null(call))
	{
		*result = vector_constant(call->type, NULL, call->arena);
		return true;
	}
	if (constant)
		call->rows = 1;
	*result = vector_create(call->type, call->rows, call->arena);
	if (strict)
		result->nulls = call_null_rows(call);
	if (result->nulls && result->layout == LAYOUT_STRING)
		memset(result->values, 0, call->rows * sizeof(StringView));
	TRY(body(call, result, err));
	if (constant)
		result->form = VECTOR_CONSTANT;
	return true;
}

bool
call_run(FunctionId id, Call *call, Vector *result, Error *err)
{
	return call_run_body(bodies[id], function_flags(id) & FUNCTION_STRICT, call, result, err);
}
