/*
 * integer.c
 *		Bit operators, and functions of divisibility.
 */
#include "expr/number/numeric_call.h"
#include "expr/number/values.h"

/* Bits that do not fit the type are dropped. */
static inline void
store_bits(Vector *result, uint32_t row, uint64_t bits, TypeId type)
{
	if (type == TYPE_INT8)
		((int64_t *) result->values)[row] = (int64_t) bits;
	else
		((int32_t *) result->values)[row] = type == TYPE_INT2 ? (int16_t) bits : (int32_t) bits;
}

#define BITS_BODY(name, bits)                                                                      \
	bool name(Call *call, Vector *result, Error *err)                                              \
	{                                                                                              \
		for (uint32_t row = 0; row < call->rows; row++)                                            \
			store_bits(result, row, bits, call->type.id);                                          \
		return true;                                                                               \
	}

#define OPERAND(position) integer_at(&call->args[position], row)

/* PostgreSQL leaves a long shift to the processor, which uses the count's low bits. */
#define SHIFT (OPERAND(1) & (call->type.id == TYPE_INT8 ? 63 : 31))

BITS_BODY(function_bit_and, OPERAND(0) & OPERAND(1))
BITS_BODY(function_bit_or, OPERAND(0) | OPERAND(1))
BITS_BODY(function_bit_xor, OPERAND(0) ^ OPERAND(1))
BITS_BODY(function_bit_not, ~OPERAND(0))
BITS_BODY(function_shift_left, (uint64_t) OPERAND(0) << SHIFT)
BITS_BODY(function_shift_right, OPERAND(0) >> SHIFT)

static bool
whole_quotient_step(const Call *call, const Numeric *args, Numeric *out, Error *err)
{
	return numeric_divide_whole(&args[0], &args[1], call->arena, out, err);
}

bool
function_whole_quotient(Call *call, Vector *result, Error *err)
{
	return numeric_call(call, whole_quotient_step, result, err);
}

static bool
gcd_step(const Call *call, const Numeric *args, Numeric *out, Error *err)
{
	return numeric_gcd(&args[0], &args[1], call->arena, out, err);
}

bool
function_gcd(Call *call, Vector *result, Error *err)
{
	return numeric_call(call, gcd_step, result, err);
}

static bool
lcm_step(const Call *call, const Numeric *args, Numeric *out, Error *err)
{
	int scale = MAX(args[0].scale, args[1].scale);

	TRY(gcd_step(call, args, out, err));
	if (out->kind == NUMERIC_NAN || numeric_sign(out) == 0)
		return true;
	TRY(numeric_divide_whole(&args[0], out, call->arena, out, err));
	TRY(numeric_multiply(out, &args[1], call->arena, out, err));
	if (numeric_sign(out) < 0)
		*out = numeric_negate(out);
	return numeric_round(out, scale, ROUND_NEAREST, call->arena, out, err);
}

bool
function_lcm(Call *call, Vector *result, Error *err)
{
	return numeric_call(call, lcm_step, result, err);
}
