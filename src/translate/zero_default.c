/*
 * zero_default.c
 *		Takes the 0 out of a CASE or COALESCE of numerics.
 */
#include "postgres.h"

#include "translate/zero_default.h"

static bool
is_plain_zero(const Scalar *scalar)
{
	StringView zero = string_view("0", 1);

	return scalar->kind == SCALAR_CONSTANT && !scalar->is_null &&
		   string_equal(&scalar->value.string, &zero);
}

/* What it was before it was widened to a scale that varies, or null. */
static Scalar *
with_fixed_scale(const Scalar *scalar)
{
	Scalar *value = scalar_is_call(scalar, FN_WIDEN) ? linitial(scalar->args) : NULL;

	return value && value->type.id == TYPE_NUMERIC && value->type.scale != SCALE_VARIES ? value
																						: NULL;
}

static bool
split_case(const List *args, ZeroDefault *out)
{
	Scalar *no_boolean = scalar_constant(type_plain(TYPE_BOOL), NULL);
	List *values = NIL;
	List *zeros = NIL;

	for_each_item (Scalar, arg, args)
	{
		bool is_condition = arg_index % 2 == 0 && arg_index < list_length(args) - 1;
		Scalar *value = is_condition ? arg : with_fixed_scale(arg);

		if (!value && !is_plain_zero(arg))
			return false;
		values = lappend(values, value ? value : scalar_constant(arg->type, NULL));
		zeros = lappend(zeros, is_condition ? arg : value ? no_boolean : scalar_bool(true));
	}
	*out = (ZeroDefault){scalar_case(values), scalar_case(zeros)};
	return out->value->type.scale != SCALE_VARIES;
}

bool
zero_default_split(const Scalar *scalar, ZeroDefault *out)
{
	if (scalar->type.id != TYPE_NUMERIC || scalar->type.scale != SCALE_VARIES ||
		scalar_has_subquery(scalar))
		return false;
	if (scalar->kind == SCALAR_CASE)
		return split_case(scalar->args, out);
	if (scalar->kind != SCALAR_COALESCE || list_length(scalar->args) != 2 ||
		!is_plain_zero(lsecond(scalar->args)))
		return false;
	*out = (ZeroDefault){with_fixed_scale(linitial(scalar->args)), scalar_bool(true)};
	return out->value != NULL;
}
