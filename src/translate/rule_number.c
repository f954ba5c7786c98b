/*
 * rule_number.c
 *		Types arithmetic and casts of numbers, and finds the calls that cannot fail.
 *
 * A numeric result gets the scale that PostgreSQL gives every value, if there
 * is one, and a precision that no value can pass, if its operands have one.
 */
#include "postgres.h"

#include "utils/numeric.h"

#include "compat/version.h"
#include "proto/decimal.h"
#include "translate/rule_number.h"

/* PostgreSQL's bound on the scale of any result. */
#define MOST_SCALE 16383

/* The scale of a whole power, unless its base has a larger one. */
#define POWER_SCALE 16

static bool
is_float(DataType type)
{
	return type.id == TYPE_FLOAT4 || type.id == TYPE_FLOAT8;
}

static bool
is_bounded(DataType type)
{
	return type.id == TYPE_NUMERIC && type.precision > 0 && type.scale != SCALE_VARIES;
}

static int
whole_digits(DataType type)
{
	return Max(type.precision - type.scale, 0);
}

static DataType
numeric_type(bool bounded, int whole, int scale)
{
	if (scale == SCALE_VARIES || scale > MOST_SCALE)
		return type_plain(TYPE_NUMERIC);
	bounded &= whole + scale <= NUMERIC_MAX_PRECISION;
	return type_numeric(bounded ? Max(whole + scale, 1) : 0, scale);
}

/* The digits and scale of a constant integer, or of a numeric that fits 128 bits. */
static bool
exact_constant(const Scalar *scalar, Int128 *digits, int *scale)
{
	Layout layout = type_layout(scalar->type);

	if (scalar->kind != SCALAR_CONSTANT || scalar->is_null ||
		!(type_is_integer(scalar->type) || scalar->type.id == TYPE_NUMERIC))
		return false;
	if (layout == LAYOUT_STRING)
		return decimal_parse(&scalar->value.string, digits, scale);
	*scale = scalar->type.scale;
	if (layout == LAYOUT_INT32)
		*digits = scalar->value.int32;
	else
		*digits = layout == LAYOUT_INT64 ? scalar->value.int64 : scalar->value.int128;
	return true;
}

static int
digit_count(Int128 digits)
{
	return Max(decimal_digit_count(digits < 0 ? -digits : digits), 1);
}

static Scalar *
exact_constant_as(Int128 digits, int scale, DataType type)
{
	Layout layout = type_layout(type);

	for (; scale > type.scale && digits % 10 == 0; scale--)
		digits /= 10;
	if (scale > type.scale || digit_count(digits) + type.scale - scale > INT128_DIGITS)
		return NULL;
	digits *= decimal_powers[type.scale - scale];
	if (type.id == TYPE_NUMERIC && digit_count(digits) > type.precision)
		return NULL;
	if (layout == LAYOUT_INT128)
		return scalar_constant(type, &(Cell){.int128 = digits});
	if (layout == LAYOUT_INT64)
		return digits == (int64) digits ? scalar_constant(type, &(Cell){.int64 = (int64) digits})
										: NULL;
	if (digits != (type.id == TYPE_INT2 ? (int16) digits : (int32) digits))
		return NULL;
	return scalar_constant(type, &(Cell){.int32 = (int32) digits});
}

Scalar *
number_constant_as(const Scalar *constant, DataType type)
{
	Cell value = constant->value;
	Int128 digits;
	int scale;

	if (constant->type.id == TYPE_FLOAT8 && type.id == TYPE_FLOAT4 &&
		(float) value.float64 == value.float64)
		return scalar_constant(type, &(Cell){.float32 = (float) value.float64});
	if (constant->type.id == TYPE_FLOAT4 && type.id == TYPE_FLOAT8)
		return scalar_constant(type, &(Cell){.float64 = value.float32});
	if (number_is_number(type) && !is_float(type) && type_layout(type) != LAYOUT_STRING &&
		exact_constant(constant, &digits, &scale))
		return exact_constant_as(digits, scale, type);
	return NULL;
}

DataType
number_common_type(DataType a, DataType b)
{
	if (a.id != b.id && (is_float(a) || is_float(b)))
		return type_plain(TYPE_FLOAT8);
	return type_plain(Max(a.id, b.id));
}

/* The narrowest numeric that holds an integer. */
static DataType
integer_as_numeric(const Scalar *integer)
{
	static const int most_digits[] = {[TYPE_INT2] = 5, [TYPE_INT4] = 10, [TYPE_INT8] = 19};
	Int128 digits;
	int scale;

	return type_numeric(exact_constant(integer, &digits, &scale) ? digit_count(digits)
																 : most_digits[integer->type.id],
						0);
}

/* Whether every value has its own in the new type, with the same display scale or a fixed one. */
static bool
widens(DataType from, DataType to)
{
	if (to.id == TYPE_NUMERIC)
		return from.id == TYPE_NUMERIC &&
			   (to.scale == SCALE_VARIES ||
				(is_bounded(from) && from.scale <= to.scale &&
				 (to.precision == 0 || whole_digits(from) <= whole_digits(to))));
	if (to.id == TYPE_FLOAT8)
		return from.id == TYPE_INT2 || from.id == TYPE_INT4 || from.id == TYPE_FLOAT4;
	if (to.id == TYPE_FLOAT4)
		return from.id == TYPE_INT2;
	return type_is_integer(from) && type_is_integer(to) && from.id < to.id;
}

/* Casts that may merge values, and so are no FN_WIDEN, but cannot fail. */
static bool
is_safe_cast(DataType from, DataType to)
{
	if (is_float(to))
		return type_is_integer(from) || (is_bounded(from) && from.precision < INT128_DIGITS);
	if (to.id == TYPE_NUMERIC)
		return to.precision == 0 || (is_bounded(from) && whole_digits(from) < whole_digits(to));
	return from.id == TYPE_BOOL || to.id == TYPE_BOOL;
}

Scalar *
function_cast_number(Scalar *value, DataType type)
{
	if (type.id == TYPE_NUMERIC && type_is_integer(value->type))
		value = scalar_widen(value, integer_as_numeric(value));
	if (value->type.id == type.id && (type.id != TYPE_NUMERIC || type.scale == SCALE_VARIES))
		return value;
	if (type_equal(value->type, type) || widens(value->type, type))
		return scalar_widen(value, type);
	return scalar_call(is_safe_cast(value->type, type) ? FN_SAFE_CAST : FN_CAST, type,
					   list_make1(value), 0);
}

Scalar *
rule_number_cast(FunctionCall *call)
{
	return function_cast_number(linitial(call->args), type_plain(call->type.id));
}

static Scalar *
int4_constant(int32 value)
{
	return scalar_constant(type_plain(TYPE_INT4), &(Cell){.int32 = value});
}

Scalar *
rule_numeric_modifier(FunctionCall *call)
{
	Scalar *value = linitial(call->args);
	const Scalar *modifier = lsecond(call->args);
	int32 packed = modifier->value.int32 - VARHDRSZ;
	int precision = packed >> 16;
	int scale = ((packed & 0x7ff) ^ 0x400) - 0x400; /* eleven bits, signed */

	if (modifier->kind != SCALAR_CONSTANT || modifier->is_null)
		return function_refuse(call, "the precision of a numeric is not a constant");
	if (packed < 0)
		return value;
	if (is_bounded(value->type) && scale >= 0 && scale <= precision)
		return function_cast_number(value, type_numeric(precision, scale));
	return scalar_call(FN_NUMERIC_FIT, type_numeric(0, Max(scale, 0)),
					   list_make3(value, int4_constant(precision), int4_constant(scale)), 0);
}

static DataType
numeric_result(FunctionId id, DataType a, DataType b)
{
	bool bounded = is_bounded(a) && is_bounded(b);

	/* Infinity has no scale, and the remainder of a division by it keeps the dividend's. */
	if (a.scale == SCALE_VARIES || b.scale == SCALE_VARIES || id == FN_DIVIDE ||
		(id == FN_MODULO && !is_bounded(b) && a.scale < b.scale))
		return type_plain(TYPE_NUMERIC);
	if (id == FN_MULTIPLY)
		return numeric_type(bounded, whole_digits(a) + whole_digits(b), a.scale + b.scale);
	if (id == FN_MODULO)
		return numeric_type(bounded, Min(whole_digits(a), whole_digits(b)), Max(a.scale, b.scale));
	return numeric_type(bounded, Max(whole_digits(a), whole_digits(b)) + 1, Max(a.scale, b.scale));
}

static bool
cannot_fail(FunctionId id, const Scalar *left, const Scalar *right)
{
	Int128 divisor;
	int scale;

	if (id != FN_DIVIDE && id != FN_MODULO)
		return is_bounded(left->type) && is_bounded(right->type);
	if (!exact_constant(right, &divisor, &scale) || divisor == 0)
		return false;
	return id == FN_MODULO ||
		   (type_is_integer(left->type) ? divisor != -1 : is_bounded(left->type));
}

/* A result of a CASE or COALESCE as it was before it was widened, if it had bounds; else null. */
static Scalar *
bounded_branch(const Scalar *branch)
{
	Scalar *original = scalar_is_call(branch, FN_WIDEN) ? linitial(branch->args) : NULL;
	Int128 digits;
	int scale;

	if (exact_constant(branch, &digits, &scale))
		return exact_constant_as(digits, scale,
								 type_numeric(Max(digit_count(digits), scale), scale));
	return original && is_bounded(original->type) ? original : NULL;
}

/*
 * The results of "coalesce(discount, 0)" differ in scale, so they are text.  But a sum
 * shows the larger scale of its terms, so beside a term that has at least their scale they
 * can all take that one.  Returns the term itself if they cannot.
 */
static Scalar *
term_at_scale(Scalar *term, int scale)
{
	bool is_case = term->kind == SCALAR_CASE;
	List *args = NIL;

	if (term->type.scale != SCALE_VARIES || scale == SCALE_VARIES ||
		!(is_case || term->kind == SCALAR_COALESCE))
		return term;
	for_each_item (Scalar, arg, term->args)
	{
		bool is_condition =
			is_case && arg_index % 2 == 0 && arg_index < list_length(term->args) - 1;
		Scalar *branch;

		if (is_condition || (arg->kind == SCALAR_CONSTANT && arg->is_null))
		{
			args = lappend(
				args, is_condition ? arg : scalar_constant(numeric_type(true, 0, scale), NULL));
			continue;
		}
		branch = bounded_branch(arg);
		if (!branch || branch->type.scale > scale)
			return term;
		args = lappend(args,
					   scalar_widen(branch, numeric_type(true, whole_digits(branch->type), scale)));
	}
	return is_case ? scalar_case(args) : scalar_coalesce(args);
}

Scalar *
function_arithmetic(FunctionId id, Scalar *left, Scalar *right)
{
	static const FunctionId safe[] = {[FN_ADD] = FN_SAFE_ADD,
									  [FN_SUBTRACT] = FN_SAFE_SUBTRACT,
									  [FN_MULTIPLY] = FN_SAFE_MULTIPLY,
									  [FN_DIVIDE] = FN_SAFE_DIVIDE,
									  [FN_MODULO] = FN_SAFE_MODULO};
	DataType type = number_common_type(left->type, right->type);

	left = function_cast_number(left, type);
	right = function_cast_number(right, type);
	if (type.id == TYPE_NUMERIC && (id == FN_ADD || id == FN_SUBTRACT))
	{
		left = term_at_scale(left, right->type.scale);
		right = term_at_scale(right, left->type.scale);
	}
	if (type.id == TYPE_NUMERIC)
		type = numeric_result(id, left->type, right->type);
	return scalar_call(cannot_fail(id, left, right) ? safe[id] : id, type, list_make2(left, right),
					   0);
}

Scalar *
function_average(Scalar *sum, Scalar *count)
{
	const Scalar *quotient = function_arithmetic(FN_DIVIDE, sum, count);

	/* A float's quotient can still underflow. */
	return scalar_call(is_float(quotient->type) ? FN_DIVIDE : FN_SAFE_DIVIDE, quotient->type,
					   quotient->args, 0);
}

Scalar *
rule_arithmetic(FunctionCall *call)
{
	return function_arithmetic(call->id, linitial(call->args), lsecond(call->args));
}

Scalar *
rule_sign_change(FunctionCall *call)
{
	call->type = ((Scalar *) linitial(call->args))->type;
	if (!type_is_integer(call->type))
		call->id = call->id == FN_ABS ? FN_SAFE_ABS : FN_SAFE_NEGATE;
	return function_finish(call);
}

Scalar *
rule_unary_plus(FunctionCall *call)
{
	return linitial(call->args);
}

Scalar *
rule_rounding(FunctionCall *call)
{
	DataType from = ((Scalar *) linitial(call->args))->type;
	Int128 places = 0;
	int unused;

	if (from.id != TYPE_NUMERIC)
		return function_finish(call);
	if (list_length(call->args) > 1 && !exact_constant(lsecond(call->args), &places, &unused))
		call->type = type_plain(TYPE_NUMERIC);
	else
		call->type =
			numeric_type(is_bounded(from), call->id == FN_SIGN ? 1 : whole_digits(from) + 1,
						 (int) Max(places, 0));
	return function_finish(call);
}

Scalar *
rule_numeric_power(FunctionCall *call)
{
	Scalar *base = linitial(call->args);
	Int128 exponent;
	int scale;

	if (COMPAT_POWER_SCALE_VARIES)
		return function_refuse(call, "workers do not have the powers of numerics");
	if (!exact_constant(lsecond(call->args), &exponent, &scale) || exponent != 2 || scale != 0 ||
		base->type.scale == SCALE_VARIES || 2 * base->type.scale > POWER_SCALE)
		return function_refuse(call,
							   "workers have only the powers of numerics that are exact squares");
	call->id = FN_ROUND;
	call->args =
		list_make2(function_arithmetic(FN_MULTIPLY, base, base), int4_constant(POWER_SCALE));
	return rule_rounding(call);
}
