/*
 * scalar.c
 *		Makes and examines scalar expressions.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "plan/walk.h"
#include "proto/decimal.h"

static int column_count;

void
column_numbering_reset(void)
{
	column_count = 0;
}

Column *
column_create(DataType type, const char *name)
{
	Column *column = palloc(sizeof *column);

	*column = (Column){column_count++, type, name, {-1, -1, -1, false, 0, 0}, 0};
	return column;
}

Bitmapset *
columns_ids(const List *columns)
{
	Bitmapset *ids = NULL;

	for_each_item (Column, column, columns)
		ids = bms_add_member(ids, column->id);
	return ids;
}

static Scalar *
scalar_create(ScalarKind kind, DataType type, List *args)
{
	Scalar *scalar = palloc0(sizeof *scalar);

	scalar->kind = kind;
	scalar->type = type;
	scalar->args = args;
	return scalar;
}

Scalar *
scalar_column(Column *column)
{
	Scalar *scalar = scalar_create(SCALAR_COLUMN, column->type, NIL);

	scalar->column = column;
	return scalar;
}

Scalar *
scalar_constant(DataType type, const Cell *value)
{
	Scalar *scalar = scalar_create(SCALAR_CONSTANT, type, NIL);

	scalar->is_null = value == NULL;
	if (value)
		memcpy(&scalar->value, value, layout_width(type_layout(type)));
	return scalar;
}

Scalar *
scalar_bool(bool value)
{
	return scalar_constant(type_plain(TYPE_BOOL), &(Cell){.boolean = value});
}

Scalar *
scalar_int8(int64 value)
{
	return scalar_constant(type_plain(TYPE_INT8), &(Cell){.int64 = value});
}

Scalar *
scalar_parameter(DataType type, int parameter)
{
	Scalar *scalar = scalar_create(SCALAR_PARAMETER, type, NIL);

	scalar->parameter = parameter;
	return scalar;
}

Scalar *
scalar_call(FunctionId function, DataType type, List *args, int collation)
{
	Scalar *scalar = scalar_create(SCALAR_CALL, type, args);

	scalar->function = function;
	scalar->collation = collation;
	return scalar;
}

Scalar *
scalar_test(FunctionId function, List *args)
{
	return scalar_call(function, type_plain(TYPE_BOOL), args, 0);
}

static Scalar *
connective(ScalarKind kind, List *args)
{
	List *terms = NIL;

	if (list_length(args) <= 1)
		return args ? linitial(args) : scalar_bool(kind == SCALAR_AND);
	for_each_item (Scalar, arg, args)
		terms = arg->kind == kind ? list_concat(terms, arg->args) : lappend(terms, arg);
	return scalar_create(kind, type_plain(TYPE_BOOL), terms);
}

Scalar *
scalar_and(List *args)
{
	return connective(SCALAR_AND, args);
}

Scalar *
scalar_or(List *args)
{
	return connective(SCALAR_OR, args);
}

static bool
is_null_constant(const Scalar *scalar)
{
	return scalar->kind == SCALAR_CONSTANT && scalar->is_null;
}

/* In a CASE, every other argument is a condition. */
static bool
is_result(ScalarKind kind, const List *args, int position)
{
	return kind == SCALAR_COALESCE || position % 2 == 1 || position == list_length(args) - 1;
}

static Scalar *
choice(ScalarKind kind, List *args)
{
	DataType type = ((Scalar *) llast(args))->type;
	bool typed = false;
	List *widened = NIL;

	/* A NULL has no scale to keep. */
	for_each_item (Scalar, arg, args)
		if (is_result(kind, args, arg_index) && !is_null_constant(arg))
		{
			type = typed ? scalar_common_type(type, arg->type) : arg->type;
			typed = true;
		}
	for_each_item (Scalar, arg, args)
		widened =
			lappend(widened, is_result(kind, args, arg_index) ? scalar_widen(arg, type) : arg);
	return list_length(args) == 1 ? linitial(widened) : scalar_create(kind, type, widened);
}

Scalar *
scalar_case(List *args)
{
	return choice(SCALAR_CASE, args);
}

Scalar *
scalar_coalesce(List *args)
{
	return choice(SCALAR_COALESCE, args);
}

Scalar *
scalar_subquery(SubqueryKind kind, Rel *query, Scalar *argument)
{
	DataType type = kind == SUBQUERY_VALUE ? argument->type : type_plain(TYPE_BOOL);
	Scalar *scalar = scalar_create(SCALAR_SUBQUERY, type, argument ? list_make1(argument) : NIL);

	scalar->subquery_kind = kind;
	scalar->query = query;
	return scalar;
}

DataType
scalar_common_type(DataType a, DataType b)
{
	bool numeric = a.id == TYPE_NUMERIC || (a.id == TYPE_ARRAY && a.element == TYPE_NUMERIC);

	if (type_equal(a, b))
		return a;
	if (a.scale != b.scale)
		a.scale = SCALE_VARIES;
	if (numeric && a.scale != SCALE_VARIES && a.precision > 0 && b.precision > 0)
		a.precision = Max(a.precision, b.precision);
	else
		a.precision = 0;
	return a;
}

/* Of an integer, or a numeric in an integer layout. */
static bool
scaled_integer(const Scalar *constant, Int128 *value)
{
	Layout layout = type_layout(constant->type);

	if (layout == LAYOUT_INT32)
		*value = constant->value.int32;
	else
		*value = layout == LAYOUT_INT64 ? constant->value.int64 : constant->value.int128;
	return type_is_integer(constant->type) ||
		   (constant->type.id == TYPE_NUMERIC && layout != LAYOUT_STRING);
}

static bool
fold_widening(const Scalar *constant, DataType type, Cell *out)
{
	DataType from = constant->type;
	Layout layout = type_layout(type);
	int scale = type.scale == SCALE_VARIES ? from.scale : type.scale;
	Int128 value;

	if (!scaled_integer(constant, &value) || !(type_is_integer(type) || type.id == TYPE_NUMERIC))
	{
		*out = constant->value;
		return from.id == type.id && from.id != TYPE_ARRAY && scale == from.scale &&
			   type_layout(from) == layout && (from.id != TYPE_BPCHAR || type.precision == 0);
	}
	if (scale < from.scale || scale > INT128_DIGITS ||
		__builtin_mul_overflow(value, decimal_powers[scale - from.scale], &value))
		return false;

	/* On a little-endian machine this sets the narrower integers too. */
	out->int128 = value;
	if (layout == LAYOUT_STRING)
	{
		char *text = palloc(DECIMAL_TEXT_SIZE);

		out->string = string_view(text, decimal_format(value, scale, text));
	}
	return true;
}

Scalar *
scalar_widen(Scalar *scalar, DataType type)
{
	Cell folded;

	if (type_equal(scalar->type, type))
		return scalar;
	if (is_null_constant(scalar))
		return scalar_constant(type, NULL);
	if (scalar->kind == SCALAR_CONSTANT && fold_widening(scalar, type, &folded))
		return scalar_constant(type, &folded);
	return scalar_call(FN_WIDEN, type, list_make1(scalar), 0);
}

bool
scalar_is_call(const Scalar *scalar, FunctionId function)
{
	return scalar->kind == SCALAR_CALL && scalar->function == function;
}

static bool
constants_equal(const Scalar *a, const Scalar *b)
{
	if (a->is_null || b->is_null)
		return a->is_null == b->is_null;
	if (type_layout(a->type) == LAYOUT_STRING)
		return string_equal(&a->value.string, &b->value.string);
	return memcmp(&a->value, &b->value, layout_width(type_layout(a->type))) == 0;
}

bool
scalar_equal(const Scalar *a, const Scalar *b)
{
	check_stack_depth();
	if (a == b)
		return true;
	if (a->kind != b->kind || !type_equal(a->type, b->type) || a->column != b->column ||
		a->parameter != b->parameter || a->function != b->function ||
		a->collation != b->collation || a->query != b->query ||
		a->subquery_kind != b->subquery_kind || list_length(a->args) != list_length(b->args))
		return false;
	if (a->kind == SCALAR_CONSTANT)
		return constants_equal(a, b);
	for_each_item (Scalar, arg, a->args)
		if (!scalar_equal(arg, list_nth(b->args, arg_index)))
			return false;
	return true;
}

bool
scalar_has_subquery(const Scalar *scalar)
{
	check_stack_depth();
	for_each_item (Scalar, arg, scalar->args)
		if (scalar_has_subquery(arg))
			return true;
	return scalar->kind == SCALAR_SUBQUERY;
}

bool
scalar_can_fail(const Scalar *scalar)
{
	check_stack_depth();
	if (scalar->kind == SCALAR_CALL && (function_flags(scalar->function) & FUNCTION_CAN_FAIL))
		return true;
	if (scalar->kind == SCALAR_SUBQUERY &&
		(tree_can_fail(scalar->query) ||
		 (scalar->subquery_kind == SUBQUERY_VALUE && !rel_has_at_most_one_row(scalar->query))))
		return true;
	for_each_item (Scalar, arg, scalar->args)
		if (scalar_can_fail(arg))
			return true;
	return false;
}

List *
scalar_conjuncts(Scalar *scalar)
{
	return scalar->kind == SCALAR_AND ? list_copy(scalar->args) : list_make1(scalar);
}

Bitmapset *
scalar_column_ids(const Scalar *scalar)
{
	Bitmapset *ids;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (scalar->kind == SCALAR_COLUMN)
		return bms_make_singleton(scalar->column->id);
	ids = scalars_column_ids(scalar->args);
	if (scalar->kind == SCALAR_SUBQUERY)
		ids = bms_join(bms_del_members(ids, rel_column_ids(scalar->query)),
					   rel_outer_ids(scalar->query));
	return ids;
}

Bitmapset *
scalars_column_ids(const List *scalars)
{
	Bitmapset *ids = NULL;

	for_each_item (Scalar, scalar, scalars)
		ids = bms_join(ids, scalar_column_ids(scalar));
	return ids;
}

Scalar *
scalar_map_args(Scalar *scalar, ScalarMap map, void *context)
{
	Scalar *result = scalar;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	for_each_item (Scalar, arg, scalar->args)
	{
		Scalar *mapped = map(arg, context);

		if (mapped != arg && result == scalar)
		{
			result = memcpy(palloc(sizeof *scalar), scalar, sizeof *scalar);
			result->args = list_copy(scalar->args);
		}
		if (mapped != arg)
			lfirst(list_nth_cell(result->args, arg_index)) = mapped;
	}
	return result;
}
