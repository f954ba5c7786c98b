/*
 * maths.c
 *		Roots, powers, logarithms and trigonometry, from the C library as in PostgreSQL.
 */
#include <math.h>

#include "expr/number/numeric_call.h"
#include "expr/number/values.h"

#define RADIANS_PER_DEGREE 0.0174532925199432957692

/* The root of a numeric has at least so many significant digits, and at most this scale. */
#define ROOT_DIGITS 16
#define ROOT_MOST_SCALE 1000

/* In the checks below, y is the last argument. */

static bool
check_nothing(double x, double y, double result, Error *err)
{
	return true;
}

/* For functions that give NaN outside their domain. */
static bool
check_domain(double x, double y, double result, Error *err)
{
	return !isnan(result) || isnan(x) ||
		   error_set(err, ERROR_OUT_OF_RANGE, "input is out of range");
}

static bool
check_root(double x, double y, double result, Error *err)
{
	return !(x < 0) || error_negative_root(err);
}

static bool
check_logarithm(double x, double y, double result, Error *err)
{
	return !(x <= 0) || error_set(err, ERROR_LOGARITHM, "cannot take logarithm of %s",
								  x == 0 ? "zero" : "a negative number");
}

/* For functions that are finite and not 0 wherever their arguments are. */
static bool
check_range(double x, double y, double result, Error *err)
{
	if (!isfinite(x) || !isfinite(y) || x == 0)
		return true;
	if (isinf(result))
		return error_float_overflow(err);
	return result != 0 || error_float_underflow(err);
}

static bool
check_power(double x, double y, double result, Error *err)
{
	if (x == 0 && y < 0)
		return error_set(err, ERROR_POWER, "zero raised to a negative power is undefined");
	if (x < 0 && floor(y) < y)
		return error_set(err, ERROR_POWER,
						 "a negative number raised to a non-integer power yields a complex result");
	return check_range(x, y, result, err);
}

#define FLOAT_BODY(name, formula, check)                                                           \
	bool name(Call *call, Vector *result, Error *err)                                              \
	{                                                                                              \
		for_each_live_row (row, call, result)                                                      \
		{                                                                                          \
			double x = float_at(&call->args[0], row);                                              \
			double y = float_at(&call->args[call->arg_count - 1], row);                            \
			double value = (formula);                                                              \
                                                                                                   \
			TRY(check(x, y, value, err));                                                          \
			float_store(result, row, value);                                                       \
		}                                                                                          \
		return true;                                                                               \
	}

FLOAT_BODY(function_sqrt, sqrt(x), check_root)
FLOAT_BODY(function_cbrt, cbrt(x), check_nothing)
FLOAT_BODY(function_power, pow(x, y), check_power)
FLOAT_BODY(function_exp, exp(x), check_range)
FLOAT_BODY(function_ln, log(x), check_logarithm)
FLOAT_BODY(function_log10, log10(x), check_logarithm)
FLOAT_BODY(function_degrees, x / RADIANS_PER_DEGREE, check_range)
FLOAT_BODY(function_radians, (x * RADIANS_PER_DEGREE), check_range)
FLOAT_BODY(function_sin, sin(x), check_domain)
FLOAT_BODY(function_cos, cos(x), check_domain)
FLOAT_BODY(function_tan, tan(x), check_domain)
FLOAT_BODY(function_cot, 1 / tan(x), check_domain)
FLOAT_BODY(function_asin, asin(x), check_domain)
FLOAT_BODY(function_acos, acos(x), check_domain)
FLOAT_BODY(function_atan, atan(x), check_nothing)
FLOAT_BODY(function_atan2, atan2(x, y), check_nothing)
FLOAT_BODY(function_sinh, sinh(x), check_nothing)
FLOAT_BODY(function_cosh, cosh(x), check_nothing)
FLOAT_BODY(function_tanh, tanh(x), check_nothing)
FLOAT_BODY(function_asinh, asinh(x), check_nothing)
FLOAT_BODY(function_acosh, acosh(x), check_domain)
FLOAT_BODY(function_atanh, atanh(x), check_domain)

static bool
root_step(const Call *call, const Numeric *args, Numeric *out, Error *err)
{
	int weight = numeric_is_finite(args) ? numeric_weight(args) : 0;
	int scale = MAX(ROOT_DIGITS - (2 * weight + 1), args->scale);

	return numeric_sqrt(args, MIN(scale, ROOT_MOST_SCALE), call->arena, out, err);
}

bool
function_numeric_sqrt(Call *call, Vector *result, Error *err)
{
	return numeric_call(call, root_step, result, err);
}
