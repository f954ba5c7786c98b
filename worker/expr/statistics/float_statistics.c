/*
 * float_statistics.c
 *		Means, variances and regressions of floats, from their moments.
 */
#include "expr/call.h"
#include "expr/statistics/moments.h"

/* Gives false where the statistic is NULL.  There is at least one row. */
typedef bool (*Statistic)(const Moments *moments, double *out);

static ALWAYS_INLINE bool
apply(Call *call, size_t moments_size, Statistic statistic, Vector *result, Error *err)
{
	double *values = result->values;

	if (call->arg_count != 1 || call->arg_types[0].id != TYPE_BYTEA || call->type.id != TYPE_FLOAT8)
		return error_bad_plan(err, "wrong types for a statistic");
	for_each_live_row (row, call, result)
	{
		Moments moments = {0};

		TRY(moments_read(&CALL_ARG(StringView, call, 0, row), moments_size, &moments, err));
		if (!statistic(&moments, &values[row]))
			call_set_null(call, result, row);
	}
	return true;
}

/* Defines a function body from a condition and a formula over the Moments m. */
#define STATISTIC(body, moments_size, is_defined, formula)                                         \
	static bool body##_formula(const Moments *m, double *out)                                      \
	{                                                                                              \
		*out = (formula);                                                                          \
		return (is_defined);                                                                       \
	}                                                                                              \
	bool body(Call *call, Vector *result, Error *err)                                              \
	{                                                                                              \
		return apply(call, moments_size, body##_formula, result, err);                             \
	}

#define OF_ONE MOMENTS_OF_ONE_SIZE
#define OF_TWO sizeof(Moments)

STATISTIC(function_float_avg, OF_ONE, true, m->x.sum / m->count)
STATISTIC(function_float_var_pop, OF_ONE, true, m->x.squares / m->count)
STATISTIC(function_float_var_samp, OF_ONE, m->count > 1, m->x.squares / (m->count - 1))
STATISTIC(function_float_stddev_pop, OF_ONE, true, sqrt(m->x.squares / m->count))
STATISTIC(function_float_stddev_samp, OF_ONE, m->count > 1, sqrt(m->x.squares / (m->count - 1)))

STATISTIC(function_covar_pop, OF_TWO, true, m->products / m->count)
STATISTIC(function_covar_samp, OF_TWO, m->count > 1, m->products / (m->count - 1))
STATISTIC(function_corr, OF_TWO, m->x.squares != 0 && m->y.squares != 0,
		  m->products / sqrt(m->x.squares * m->y.squares))
STATISTIC(function_regr_avgx, OF_TWO, true, m->x.sum / m->count)
STATISTIC(function_regr_avgy, OF_TWO, true, m->y.sum / m->count)
STATISTIC(function_regr_sxx, OF_TWO, true, m->x.squares)
STATISTIC(function_regr_syy, OF_TWO, true, m->y.squares)
STATISTIC(function_regr_sxy, OF_TWO, true, m->products)
STATISTIC(function_regr_r2, OF_TWO, m->x.squares != 0,
		  m->y.squares == 0 ? 1 : m->products * m->products / (m->x.squares * m->y.squares))
STATISTIC(function_regr_slope, OF_TWO, m->x.squares != 0, m->products / m->x.squares)
STATISTIC(function_regr_intercept, OF_TWO, m->x.squares != 0,
		  (m->y.sum - m->x.sum * m->products / m->x.squares) / m->count)
