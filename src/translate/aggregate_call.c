/*
 * aggregate_call.c
 *		Spells PostgreSQL's aggregates with the primitives of proto/aggregate.h.
 *
 * An aggregate is shipped only if the table below names it.
 */
#include "postgres.h"

#include "utils/fmgroids.h"
#include "utils/regproc.h"

#include "compat/version.h"
#include "proto/array.h"
#include "translate/aggregate_call.h"
#include "translate/function.h"
#include "translate/zero_default.h"

/* A sum has so many more digits than its values.  Workers fail one that outgrows them. */
#define SUM_EXTRA_DIGITS 13

#define INT8_DIGITS 19

/* One aggregate being translated. */
typedef struct Spelling
{
	Translation *translation;
	Rel *rel;
	const AggregateUse *use;
	Scalar *arg; /* the first, or null */

	AggregateId primitive;
	FunctionId last_step;
} Spelling;

typedef Scalar *(*SpellingRule)(const Spelling *spelling);

static bool
can_be_ordered(DataType type)
{
	return type.id != TYPE_JSONB && type.id != TYPE_ARRAY && type.id != TYPE_OPAQUE;
}

static void *
refuse_type(const Spelling *spelling)
{
	return translation_refuse(spelling->translation, "aggregate %s on this type",
							  format_procedure(spelling->use->function));
}

static Column *
compute(const Spelling *spelling, Scalar *scalar)
{
	Rel *input = rel_input(spelling->rel);
	Column *column = rel_compute(&input, scalar, NULL);

	linitial(spelling->rel->inputs) = input;
	return column;
}

/* PostgreSQL computes no argument for a row that the filter drops. */
static Column *
compute_filtered(const Spelling *spelling, Scalar *scalar)
{
	Scalar *filter = spelling->use->filter;

	if (filter && scalar_can_fail(scalar))
		scalar = scalar_case(list_make3(filter, scalar, scalar_constant(scalar->type, NULL)));
	return compute(spelling, scalar);
}

/* Floats round, and equal values may be spelled differently, so order can show in their results. */
static bool
order_matters(AggregateId function, DataType type)
{
	switch (function)
	{
		case AGG_COUNT:
		case AGG_BIT_AND:
		case AGG_BIT_OR:
		case AGG_BIT_XOR:
			return false;
		case AGG_SUM:
			return type.id == TYPE_FLOAT4 || type.id == TYPE_FLOAT8;
		case AGG_MIN:
		case AGG_MAX:
			return !type_equality_is_bitwise(type);
		default:
			return true;
	}
}

static bool
repeats_matter(AggregateId function)
{
	return function != AGG_MIN && function != AGG_MAX && function != AGG_BIT_AND &&
		   function != AGG_BIT_OR;
}

static bool
order_can_fail(const List *order)
{
	ListCell *cell;

	foreach (cell, order)
		if (scalar_can_fail(((AggregateOrder *) lfirst(cell))->value))
			return true;
	return false;
}

static List *
compute_order(const Spelling *spelling)
{
	List *keys = NIL;
	ListCell *cell;

	foreach (cell, spelling->use->order)
	{
		const AggregateOrder *order = lfirst(cell);
		OrderKey *key = palloc(sizeof *key);

		*key = (OrderKey){compute_filtered(spelling, order->value), order->descending,
						  order->nulls_first, order->collation};
		keys = lappend(keys, key);
	}
	return keys;
}

static Scalar *
add_collated_call(const Spelling *spelling, AggregateId function, DataType type, List *args,
				  int collation)
{
	const AggregateUse *use = spelling->use;
	AggregateCall *call = palloc0(sizeof *call);
	ListCell *cell;

	call->function = function;
	call->type = type;
	call->collation = collation;
	call->distinct = use->distinct && repeats_matter(function);
	if (use->filter)
		call->filter = compute(spelling, use->filter);
	foreach (cell, args)
		call->args = lappend(call->args, compute_filtered(spelling, lfirst(cell)));

	/* An order that can fail is kept for its error, unless it is only DISTINCT's. */
	if (order_matters(function, type) || (!use->distinct && order_can_fail(use->order)))
		call->order = compute_order(spelling);
	return scalar_column(rel_add_call(spelling->rel, call));
}

static Scalar *
add_call(const Spelling *spelling, AggregateId function, DataType type, List *args)
{
	return add_collated_call(spelling, function, type, args, 0);
}

static Scalar *
spell_count(const Spelling *spelling)
{
	Scalar *arg = spelling->arg;
	bool counts_rows =
		!arg || (arg->kind == SCALAR_CONSTANT && !arg->is_null && !spelling->use->distinct);

	return add_call(spelling, AGG_COUNT, type_plain(TYPE_INT8),
					counts_rows ? NIL : list_make1(arg));
}

static DataType
sum_type(DataType value)
{
	int32 digits = value.precision + SUM_EXTRA_DIGITS;

	if (value.id == TYPE_INT2 || value.id == TYPE_INT4)
		return type_plain(TYPE_INT8);
	if (value.id == TYPE_INT8)
		return type_numeric(INT8_DIGITS + SUM_EXTRA_DIGITS, 0);
	if (value.id != TYPE_NUMERIC || value.precision == 0)
		return value;

	/* A worker's sum of 128 bits gives one to a flag, so it cannot have all their digits. */
	return type_numeric(digits == INT128_DIGITS ? digits + 1 : digits, value.scale);
}

static Scalar *
add_sum(const Spelling *spelling, Scalar *value)
{
	return add_call(spelling, AGG_SUM, sum_type(value->type), list_make1(value));
}

static Scalar *
spell_sum(const Spelling *spelling)
{
	ZeroDefault parts;
	Spelling zeros = *spelling;
	Scalar *zero = scalar_constant(type_numeric(1, 0), &(Cell){.int64 = 0});
	Scalar *sum;
	Scalar *has_zero;

	if (spelling->use->distinct || !zero_default_split(spelling->arg, &parts))
		return add_sum(spelling, spelling->arg);

	/* Zeros show in a sum only where there is nothing else. */
	sum = add_sum(spelling, parts.value);
	zeros.arg = parts.is_zero;
	has_zero = scalar_test(FN_GREATER, list_make2(spell_count(&zeros), scalar_int8(0)));
	return scalar_coalesce(list_make2(
		sum, scalar_case(list_make3(has_zero, zero, scalar_constant(zero->type, NULL)))));
}

static Scalar *
as_numeric(Scalar *value)
{
	if (value->type.id == TYPE_NUMERIC)
		return value;
	return function_cast_number(value, type_plain(TYPE_NUMERIC));
}

static Scalar *
as_float8(Scalar *value)
{
	if (value->type.id == TYPE_FLOAT8)
		return value;
	return function_cast_number(value, type_plain(TYPE_FLOAT8));
}

/*
 * Workers sum finite intervals alone.  Any infinities decide the result, and
 * adding the least of them to the greatest fails if they have both signs.
 */
static Scalar *
spell_interval_sum(const Spelling *spelling)
{
	Scalar *value = spelling->arg;
	Scalar *null;
	Scalar *is_finite;
	List *infinite;
	List *extremes;

	if (!COMPAT_INFINITE_INTERVALS)
		return add_sum(spelling, value);
	null = scalar_constant(value->type, NULL);
	value = scalar_column(compute_filtered(spelling, value));
	is_finite = scalar_test(FN_IS_FINITE, list_make1(value));
	infinite = list_make1(scalar_case(list_make3(is_finite, null, value)));
	extremes = list_make1(add_call(spelling, AGG_MIN, value->type, infinite));
	extremes = lappend(extremes, add_call(spelling, AGG_MAX, value->type, infinite));
	return scalar_coalesce(
		list_make2(scalar_call(FN_ADD_INTERVAL, value->type, extremes, 0),
				   add_sum(spelling, scalar_case(list_make3(is_finite, value, null)))));
}

/* With no rows the sum is NULL, so there is no division by zero. */
static Scalar *
spell_exact_average(const Spelling *spelling)
{
	Scalar *sum = spell_sum(spelling);

	return function_average(as_numeric(sum), spell_count(spelling));
}

static Scalar *
spell_interval_average(const Spelling *spelling)
{
	Scalar *sum = spell_interval_sum(spelling);
	const char *refusal = NULL;
	Scalar *average =
		function_translate(spelling->translation->environment, F_INTERVAL_DIV, sum->type,
						   list_make2(sum, as_float8(spell_count(spelling))), InvalidOid, &refusal);

	return average ? average : translation_refuse(spelling->translation, "%s", refusal);
}

static Scalar *
spell_exact_variance(const Spelling *spelling)
{
	Scalar *value = as_numeric(spelling->arg);
	Scalar *square = function_arithmetic(FN_MULTIPLY, value, value);
	Scalar *count = spell_count(spelling);
	Scalar *sum = spell_sum(spelling);
	Scalar *squares =
		add_call(spelling, AGG_SUM, sum_type(square->type),
				 spelling->use->distinct ? list_make2(square, spelling->arg) : list_make1(square));

	return scalar_call(spelling->last_step, type_plain(TYPE_NUMERIC),
					   list_make3(count, sum, squares), 0);
}

static Scalar *
spell_moments(const Spelling *spelling)
{
	List *args = NIL;
	Scalar *moments;
	ListCell *cell;

	foreach (cell, spelling->use->args)
		args = lappend(args, as_float8(lfirst(cell)));
	moments = add_call(spelling, spelling->primitive, type_plain(TYPE_BYTEA), args);
	return scalar_call(spelling->last_step, type_plain(TYPE_FLOAT8), list_make1(moments), 0);
}

static Scalar *
spell_pair_count(const Spelling *spelling)
{
	Scalar *y = linitial(spelling->use->args);
	Scalar *x = lsecond(spelling->use->args);
	Scalar *x_is_null = scalar_test(FN_IS_NULL, list_make1(x));
	Scalar *y_is_null = scalar_test(FN_IS_NULL, list_make1(y));

	/* A comparison, unlike OR, computes both sides, as PostgreSQL does. */
	Scalar *either =
		scalar_call(FN_GREATEST, type_plain(TYPE_BOOL), list_make2(x_is_null, y_is_null), 0);
	Scalar *pair = scalar_case(
		list_make3(either, scalar_constant(type_plain(TYPE_BOOL), NULL), scalar_bool(true)));

	if (spelling->use->distinct)
		return translation_refuse(spelling->translation, "regr_count with DISTINCT");
	return add_call(spelling, AGG_COUNT, type_plain(TYPE_INT8), list_make1(pair));
}

/* min, max and the others whose result is of the argument's type. */
static Scalar *
spell_fold(const Spelling *spelling)
{
	DataType type = spelling->arg->type;
	const char *refusal = NULL;
	int collation = 0;

	if (!can_be_ordered(type))
		return refuse_type(spelling);
	if (type.id == TYPE_TEXT || type.id == TYPE_BPCHAR)
		collation = plan_environment_collation(spelling->translation->environment,
											   spelling->use->collation, &refusal);
	if (collation < 0)
		return translation_refuse(spelling->translation, "%s", refusal);
	return add_collated_call(spelling, spelling->primitive, type, list_make1(spelling->arg),
							 collation);
}

/* With an order, users rely on the first value, which only PostgreSQL's own steps give. */
static Scalar *
spell_any_value(const Spelling *spelling)
{
	if (spelling->use->order != NIL || spelling->rel->kind == REL_WINDOW)
		return translation_refuse(spelling->translation, "any_value with an order or a window");
	return add_call(spelling, AGG_ANY, spelling->arg->type, list_make1(spelling->arg));
}

static Scalar *
spell_string_agg(const Spelling *spelling)
{
	return add_call(spelling, AGG_STRING_AGG, type_plain(spelling->arg->type.id),
					spelling->use->args);
}

static Scalar *
spell_array_agg(const Spelling *spelling)
{
	DataType type = spelling->arg->type;

	if (type.id == TYPE_ARRAY || type.id == TYPE_OPAQUE)
		return refuse_type(spelling);
	return add_call(spelling, AGG_ARRAY_AGG, type_array_of(type), list_make1(spelling->arg));
}

static bool
is_fraction(double value)
{
	return value >= 0 && value <= 1;
}

/* PostgreSQL rejects any other even with no rows, when a worker would not see it. */
static bool
is_constant_fractions(const Scalar *scalar)
{
	ArrayCursor cursor;
	Cell element;
	bool is_null;

	if (scalar->kind != SCALAR_CONSTANT || scalar->is_null)
		return false;
	if (scalar->type.id != TYPE_ARRAY)
		return is_fraction(scalar->value.float64);
	cursor = array_cursor(&scalar->value.string, LAYOUT_FLOAT64);
	while (array_cursor_next(&cursor, &element, &is_null))
		if (!is_null && !is_fraction(element.float64))
			return false;
	return true;
}

static Scalar *
spell_percentile(const Spelling *spelling)
{
	Scalar *fractions = linitial(spelling->use->direct_args);
	DataType type = spelling->arg->type;

	if (COMPAT_INFINITE_INTERVALS && spelling->primitive == AGG_PERCENTILE_CONT &&
		type.id == TYPE_INTERVAL)
		return refuse_type(spelling);
	if (!is_constant_fractions(fractions))
		return translation_refuse(spelling->translation,
								  "a percentile that is not a constant between 0 and 1");
	return add_call(spelling, spelling->primitive,
					fractions->type.id == TYPE_ARRAY ? type_array_of(type) : type,
					list_make2(spelling->arg, fractions));
}

#define MOST_OIDS 12

/* The forms of an aggregate for each kind of number, as fmgroids.h names them. */
#define INTEGERS(name) name##_INT2, name##_INT4, name##_INT8
#define EXACT(name) INTEGERS(name), name##_NUMERIC
#define FLOATS(name) name##_FLOAT4, name##_FLOAT8
#define TIMES(name) name##_DATE, name##_TIME, name##_TIMESTAMP, name##_TIMESTAMPTZ, name##_INTERVAL

static const struct
{
	SpellingRule rule;
	AggregateId primitive;
	FunctionId last_step;
	Oid functions[MOST_OIDS];
} aggregates[] = {
	{spell_count, .functions = {F_COUNT_, F_COUNT_ANY}},
	{spell_sum, .functions = {EXACT(F_SUM), FLOATS(F_SUM)}},
	{spell_interval_sum, .functions = {F_SUM_INTERVAL}},
	{spell_exact_average, .functions = {EXACT(F_AVG)}},
	{spell_interval_average, .functions = {F_AVG_INTERVAL}},

	{spell_fold, AGG_MIN, .functions = {EXACT(F_MIN), FLOATS(F_MIN), TIMES(F_MIN)}},
	{spell_fold, AGG_MIN,
	 .functions = {F_MIN_TEXT, F_MIN_BPCHAR, COMPAT_F_MIN_BYTEA, F_BOOL_AND, F_EVERY}},
	{spell_fold, AGG_MAX, .functions = {EXACT(F_MAX), FLOATS(F_MAX), TIMES(F_MAX)}},
	{spell_fold, AGG_MAX, .functions = {F_MAX_TEXT, F_MAX_BPCHAR, COMPAT_F_MAX_BYTEA, F_BOOL_OR}},
	{spell_any_value, .functions = {COMPAT_F_ANY_VALUE}},
	{spell_fold, AGG_BIT_AND, .functions = {INTEGERS(F_BIT_AND)}},
	{spell_fold, AGG_BIT_OR, .functions = {INTEGERS(F_BIT_OR)}},
	{spell_fold, AGG_BIT_XOR, .functions = {INTEGERS(F_BIT_XOR)}},

	{spell_exact_variance, .last_step = FN_NUMERIC_VAR_POP, {EXACT(F_VAR_POP)}},
	{spell_exact_variance,
	 .last_step = FN_NUMERIC_VAR_SAMP,
	 {EXACT(F_VAR_SAMP), EXACT(F_VARIANCE)}},
	{spell_exact_variance, .last_step = FN_NUMERIC_STDDEV_POP, {EXACT(F_STDDEV_POP)}},
	{spell_exact_variance,
	 .last_step = FN_NUMERIC_STDDEV_SAMP,
	 {EXACT(F_STDDEV_SAMP), EXACT(F_STDDEV)}},

	{spell_moments, AGG_MEAN, FN_FLOAT_AVG, {FLOATS(F_AVG)}},
	{spell_moments, AGG_MOMENTS, FN_FLOAT_VAR_POP, {FLOATS(F_VAR_POP)}},
	{spell_moments, AGG_MOMENTS, FN_FLOAT_VAR_SAMP, {FLOATS(F_VAR_SAMP), FLOATS(F_VARIANCE)}},
	{spell_moments, AGG_MOMENTS, FN_FLOAT_STDDEV_POP, {FLOATS(F_STDDEV_POP)}},
	{spell_moments, AGG_MOMENTS, FN_FLOAT_STDDEV_SAMP, {FLOATS(F_STDDEV_SAMP), FLOATS(F_STDDEV)}},
	{spell_moments, AGG_CO_MOMENTS, FN_COVAR_POP, {F_COVAR_POP}},
	{spell_moments, AGG_CO_MOMENTS, FN_COVAR_SAMP, {F_COVAR_SAMP}},
	{spell_moments, AGG_CO_MOMENTS, FN_CORR, {F_CORR}},
	{spell_moments, AGG_CO_MOMENTS, FN_REGR_AVGX, {F_REGR_AVGX}},
	{spell_moments, AGG_CO_MOMENTS, FN_REGR_AVGY, {F_REGR_AVGY}},
	{spell_moments, AGG_CO_MOMENTS, FN_REGR_SXX, {F_REGR_SXX}},
	{spell_moments, AGG_CO_MOMENTS, FN_REGR_SYY, {F_REGR_SYY}},
	{spell_moments, AGG_CO_MOMENTS, FN_REGR_SXY, {F_REGR_SXY}},
	{spell_moments, AGG_CO_MOMENTS, FN_REGR_R2, {F_REGR_R2}},
	{spell_moments, AGG_CO_MOMENTS, FN_REGR_SLOPE, {F_REGR_SLOPE}},
	{spell_moments, AGG_CO_MOMENTS, FN_REGR_INTERCEPT, {F_REGR_INTERCEPT}},
	{spell_pair_count, .functions = {F_REGR_COUNT}},

	{spell_string_agg, .functions = {F_STRING_AGG_TEXT_TEXT, F_STRING_AGG_BYTEA_BYTEA}},
	{spell_array_agg, .functions = {F_ARRAY_AGG_ANYNONARRAY}},

	{spell_percentile, AGG_PERCENTILE_CONT,
	 .functions = {F_PERCENTILE_CONT_FLOAT8_FLOAT8, F_PERCENTILE_CONT__FLOAT8_FLOAT8,
				   F_PERCENTILE_CONT_FLOAT8_INTERVAL, F_PERCENTILE_CONT__FLOAT8_INTERVAL}},
	{spell_percentile, AGG_PERCENTILE_DISC,
	 .functions = {F_PERCENTILE_DISC_FLOAT8_ANYELEMENT, F_PERCENTILE_DISC__FLOAT8_ANYELEMENT}},
	{spell_fold, AGG_MODE, .functions = {F_MODE}},
};

/* With DISTINCT the order names every argument, so this covers their equality too. */
static bool
order_is_known(const List *order)
{
	ListCell *cell;

	foreach (cell, order)
		if (!can_be_ordered(((AggregateOrder *) lfirst(cell))->value->type))
			return false;
	return true;
}

Scalar *
aggregate_call_translate(Translation *translation, Rel *rel, const AggregateUse *use)
{
	Spelling spelling = {translation, rel, use, .arg = use->args ? linitial(use->args) : NULL};

	if (!order_is_known(use->order))
		return refuse_type(&spelling);
	for (size_t i = 0; i < lengthof(aggregates); i++)
		for (int j = 0; j < MOST_OIDS; j++)
			if (aggregates[i].functions[j] == use->function)
			{
				spelling.primitive = aggregates[i].primitive;
				spelling.last_step = aggregates[i].last_step;
				return aggregates[i].rule(&spelling);
			}
	return translation_refuse(translation, "aggregate %s", format_procedure(use->function));
}
