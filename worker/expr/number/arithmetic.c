/*
 * arithmetic.c
 *		+, -, *, / and % of integers, floats and numerics.
 *
 * A kernel works out all rows.  Only if it has doubts are they gone through
 * one by one, to see whether one that is not NULL has really failed.
 */
#include <math.h>

#include "expr/number/numeric_call.h"
#include "expr/number/scaled.h"
#include "expr/number/values.h"

static bool
check_integers(Operation operation, int64_t a, int64_t b, TypeId type, Error *err)
{
	Int128 exact;

	if (operation >= OPERATION_DIVIDE && b == 0)
		return error_division_by_zero(err);
	if (operation == OPERATION_ADD)
		exact = (Int128) a + b;
	else if (operation == OPERATION_SUBTRACT)
		exact = (Int128) a - b;
	else if (operation == OPERATION_MULTIPLY)
		exact = (Int128) a * b;
	else
		exact = operation == OPERATION_DIVIDE && b == -1 ? -(Int128) a : 0;
	return integer_fits(exact, type) || error_integer_range(err, type);
}

static bool
check_floats(Operation operation, double a, double b, double result, Error *err)
{
	if (operation == OPERATION_DIVIDE && b == 0 && !isnan(a))
		return error_division_by_zero(err);
	if (isinf(result) && !isinf(a) && !isinf(b))
		return error_float_overflow(err);
	if (operation >= OPERATION_MULTIPLY && result == 0 && a != 0 && b != 0 && !isinf(b))
		return error_float_underflow(err);
	return true;
}

/* What can be told of the result's magnitude without looking at it, or 0. */
static int
integer_result_bits(Operation operation, const Vector *a, const Vector *b)
{
	if (a->magnitude_bits == 0 || b->magnitude_bits == 0)
		return 0;
	if (operation == OPERATION_MULTIPLY)
		return a->magnitude_bits + b->magnitude_bits;
	if (operation >= OPERATION_DIVIDE)
		return a->magnitude_bits;
	return MAX(a->magnitude_bits, b->magnitude_bits) + 1;
}

static bool
integer_arithmetic(Operation operation, Call *call, Vector *result, Error *err)
{
	const Vector *a = &call->args[0];
	const Vector *b = &call->args[1];
	TypeId type = call->type.id;
	int bits = integer_result_bits(operation, a, b);
	bool fits = bits > 0 && bits < 64 && integer_fits((Int128) 1 << bits, type);
	bool doubt =
		arithmetic_kernels()->checked[result->layout][operation](a, b, call->rows, result->values);

	result->magnitude_bits = fits ? bits : 0;
	if (doubt || (type == TYPE_INT2 && !fits))
		for_each_live_row (row, call, result)
			TRY(check_integers(operation, integer_at(a, row), integer_at(b, row), type, err));
	return true;
}

static bool
float_arithmetic(Operation operation, Call *call, Vector *result, Error *err)
{
	const Vector *a = &call->args[0];
	const Vector *b = &call->args[1];
	ArithmeticKernel kernel = arithmetic_kernels()->checked[result->layout][operation];

	if (!kernel)
		return error_bad_plan(err, "floats have no remainder");
	if (kernel(a, b, call->rows, result->values))
		for_each_live_row (row, call, result)
			TRY(check_floats(operation, float_at(a, row), float_at(b, row), float_at(result, row),
							 err));
	return true;
}

static bool
divide_numerics(NumericStep step, Call *call, Vector *result, Error *err)
{
	Numeric *quotients = ARENA_NEW(call->arena, Numeric, call->rows);
	Vector a = call->args[0];
	Vector b = call->args[1];

	if (scaled_narrow(&a, call->rows, call->arena) && scaled_narrow(&b, call->rows, call->arena) &&
		numeric_divide_int64(&a, &b, result->nulls, call->rows, quotients))
		return numeric_to_vector(quotients, result->nulls, call->rows, call->arena, result, err);
	return numeric_call(call, step, result, err);
}

static bool
arithmetic(Operation operation, NumericStep step, Call *call, Vector *result, Error *err)
{
	if (type_is_integer(call->type))
		return integer_arithmetic(operation, call, result, err);
	if (call->type.id != TYPE_NUMERIC)
		return float_arithmetic(operation, call, result, err);
	if (operation == OPERATION_DIVIDE)
		return divide_numerics(step, call, result, err);
	if (operation <= OPERATION_MULTIPLY &&
		scaled_arithmetic(operation, call->args[0], call->args[1], call->type, call->rows,
						  call->arena, result))
		return true;
	return numeric_call(call, step, result, err);
}

#define ARITHMETIC_BODY(name, operation, step, exact)                                              \
	static bool step(const Call *call, const Numeric *args, Numeric *out, Error *err)              \
	{                                                                                              \
		return exact(&args[0], &args[1], call->arena, out, err);                                   \
	}                                                                                              \
	bool name(Call *call, Vector *result, Error *err)                                              \
	{                                                                                              \
		return arithmetic(operation, step, call, result, err);                                     \
	}

ARITHMETIC_BODY(function_add, OPERATION_ADD, add_step, numeric_add)
ARITHMETIC_BODY(function_subtract, OPERATION_SUBTRACT, subtract_step, numeric_subtract)
ARITHMETIC_BODY(function_multiply, OPERATION_MULTIPLY, multiply_step, numeric_multiply)
ARITHMETIC_BODY(function_divide, OPERATION_DIVIDE, divide_step, numeric_divide)
ARITHMETIC_BODY(function_modulo, OPERATION_MODULO, modulo_step, numeric_modulo)
