/*
 * bounds.c
 *		Works out from a scan's conditions what each column's values must be.
 *
 * A bound may be looser than its conditions, which still run, and never tighter.
 */
#include "operator/scan/bounds.h"

#include <math.h>

#include "expr/compare.h"
#include "expr/program.h"
#include "proto/decimal.h"
#include "proto/function.h"

/* Where ORs give more values than this, only their range is kept. */
#define MOST_UNITED_VALUES 64

#define DAY_MICROSECONDS INT64_C(86400000000)

/* The column whose bound is being worked out. */
typedef struct Subject
{
	uint32_t column;
	DataType type;
	Layout layout;
	const Environment *environment;
	Arena *arena;
} Subject;

/* The column's nearest values on each side of a constant: the same one if it can equal it. */
typedef struct Neighbours
{
	Cell below;
	Cell above;
	bool is_exact;
} Neighbours;

static const ColumnBound anything = {0};
static const ColumnBound not_null = {.rejects_nulls = true};
static const ColumnBound only_null = {.rejects_values = true};
static const ColumnBound nothing = {.rejects_nulls = true, .rejects_values = true};

static ColumnBound bound_of(const Subject *subject, const Drill__Expr *condition);

static bool
is_call(const Drill__Expr *expr, FunctionId function)
{
	return expr->kind == DRILL__EXPR_KIND__CALL && expr->index == function;
}

/* find_neighbours refuses the pairs of types between which such a cast may round or shift. */
static bool
is_plain_cast(const Drill__Expr *expr)
{
	if (expr->n_args != 1)
		return false;
	if (is_call(expr, FN_SAFE_CAST))
		return type_is_integer(type_plain(expr->args[0]->type->id));
	return is_call(expr, FN_WIDEN) || is_call(expr, FN_COMPARABLE_MOMENT);
}

static bool
is_subject(const Subject *subject, const Drill__Expr *expr)
{
	while (is_plain_cast(expr))
		expr = expr->args[0];
	return expr->kind == DRILL__EXPR_KIND__COLUMN && expr->index == subject->column;
}

static bool
is_null_with_subject(const Subject *subject, const Drill__Expr *expr)
{
	if (expr->kind != DRILL__EXPR_KIND__CALL || !(function_flags(expr->index) & FUNCTION_STRICT))
		return is_subject(subject, expr);
	for (size_t i = 0; i < expr->n_args; i++)
		if (is_null_with_subject(subject, expr->args[i]))
			return true;
	return false;
}

static int
compare_cells(const Subject *subject, const Cell *a, const Cell *b)
{
	if (subject->layout == LAYOUT_STRING)
		return string_compare(&a->string, &b->string);
	return comparator_for(subject->type)(a, b, NULL);
}

static bool
is_integer_layout(Layout layout)
{
	return layout == LAYOUT_INT32 || layout == LAYOUT_INT64 || layout == LAYOUT_INT128;
}

/* False if the layout cannot hold it. */
static bool
integer_cell(Int128 value, Layout layout, Cell *out)
{
	if (layout == LAYOUT_INT32)
		out->int32 = (int32_t) value;
	else if (layout == LAYOUT_INT64)
		out->int64 = (int64_t) value;
	else
		out->int128 = value;
	return format_bound_integer(out, layout) == value;
}

/* Of value / divisor. */
static bool
quotient_neighbours(Int128 value, Int128 divisor, Layout layout, Neighbours *out)
{
	Int128 remainder = value % divisor;
	Int128 below = value / divisor - (remainder < 0);

	out->is_exact = remainder == 0;
	return integer_cell(below, layout, &out->below) &&
		   integer_cell(below + !out->is_exact, layout, &out->above);
}

static bool
number_neighbours(const Subject *subject, DataType type, const Cell *constant, Neighbours *out)
{
	Layout layout = type_layout(type);
	int scale = type.id == TYPE_NUMERIC ? type.scale : 0;
	int column_scale = subject->type.id == TYPE_NUMERIC ? subject->type.scale : 0;
	Int128 value = layout == LAYOUT_STRING ? 0 : format_bound_integer(constant, layout);

	TRY(is_integer_layout(subject->layout));
	TRY(layout != LAYOUT_STRING || decimal_parse(&constant->string, &value, &scale));
	TRY(MAX(scale, column_scale) <= INT128_DIGITS);
	if (scale >= column_scale)
		return quotient_neighbours(value, decimal_powers[scale - column_scale], subject->layout,
								   out);
	return !__builtin_mul_overflow(value, decimal_powers[column_scale - scale], &value) &&
		   quotient_neighbours(value, 1, subject->layout, out);
}

static bool
real_neighbours(double constant, Neighbours *out)
{
	float nearest = (float) constant;

	out->below.float32 = nearest > constant ? nextafterf(nearest, -INFINITY) : nearest;
	out->above.float32 = nearest < constant ? nextafterf(nearest, INFINITY) : nearest;
	out->is_exact = nearest == constant;
	return !isnan(constant);
}

static bool
is_exact_number(DataType type)
{
	return type_is_integer(type) || type.id == TYPE_NUMERIC;
}

/* False unless expr has one value, that a bound can be made of. */
static bool
find_neighbours(const Subject *subject, const Drill__Expr *expr, Neighbours *out)
{
	TypeId id = subject->type.id;
	DataType type;
	Cell constant = {.int128 = 0};

	TRY(type_decode(expr->type, &type) &&
		program_evaluate_constant(expr, type, subject->environment, subject->arena, &constant));
	*out = (Neighbours){.below.int128 = 0};
	if (is_exact_number(subject->type) && is_exact_number(type))
		return number_neighbours(subject, type, &constant, out);
	if (id == TYPE_DATE && type.id == TYPE_TIMESTAMP)
		return constant.int64 != INT64_MIN && constant.int64 != INT64_MAX &&
			   quotient_neighbours(constant.int64, DAY_MICROSECONDS, subject->layout, out);
	if (id == TYPE_FLOAT4 && (type.id == TYPE_FLOAT4 || type.id == TYPE_FLOAT8))
		return real_neighbours(type.id == TYPE_FLOAT4 ? constant.float32 : constant.float64, out);

	*out = (Neighbours){constant, constant, true};
	return type.id == id && id != TYPE_INTERVAL && comparator_for(type) &&
		   !(id == TYPE_FLOAT8 && isnan(constant.float64));
}

/* The strings that start with these bytes and then have none above the last one. */
static ColumnBound
bound_prefix(const Subject *subject, const char *prefix, uint32_t length, unsigned char last)
{
	char *greatest = arena_take(subject->arena, length + 1);

	memcpy(greatest, prefix, length);
	greatest[length] = (char) last;
	return (ColumnBound){.rejects_nulls = true,
						 .has_least = true,
						 .has_greatest = true,
						 .least.string = string_view(greatest, length),
						 .greatest.string = string_view(greatest, length + 1)};
}

static ColumnBound
bound_equal(const Subject *subject, const Drill__Expr *constant)
{
	Neighbours near;
	ColumnBound bound = not_null;

	if (constant->kind == DRILL__EXPR_KIND__CONSTANT && !constant->has_value)
		return nothing;
	if (!find_neighbours(subject, constant, &near))
		return not_null;
	if (!near.is_exact)
		return nothing;
	if (subject->type.id == TYPE_BPCHAR)
	{
		StringView text = string_without_padding(&near.below.string);

		return bound_prefix(subject, string_bytes(&text), text.length, ' ' + 1);
	}
	bound.has_least = bound.has_greatest = true;
	bound.least = bound.greatest = near.below;
	if (type_equality_is_bitwise(subject->type))
	{
		bound.values = memcpy(ARENA_NEW(subject->arena, Cell, 1), &near.below, sizeof(Cell));
		bound.value_count = 1;
	}
	return bound;
}

/* For LIKE and starts_with.  No UTF-8 text has the byte 0xff. */
static ColumnBound
bound_start(const Subject *subject, const Drill__Expr *call)
{
	const Drill__Expr *pattern = call->args[1];
	uint32_t length = 0;

	if (subject->type.id != TYPE_TEXT || pattern->kind != DRILL__EXPR_KIND__CONSTANT)
		return not_null;
	while (length < pattern->value.len &&
		   (call->index == FN_STARTS_WITH || !strchr("%_\\", pattern->value.data[length])))
		length++;
	return length > 0 ? bound_prefix(subject, (const char *) pattern->value.data, length, 0xff)
					  : not_null;
}

static bool
orders_as_bytes(const Subject *subject, uint32_t collation_number)
{
	const Collation *collation;
	Error ignored; /* the condition has compiled, so there is none */

	if (subject->type.id != TYPE_TEXT)
		return subject->type.id != TYPE_BPCHAR;
	return environment_collation(subject->environment, collation_number, &collation, &ignored) &&
		   collation_is_bytewise(collation);
}

/* For <, <=, > and >=. */
static ColumnBound
bound_order(const Subject *subject, const Drill__Expr *call, bool subject_first)
{
	bool is_least = (call->index == FN_GREATER || call->index == FN_GREATER_EQUAL) == subject_first;
	bool is_strict = call->index == FN_GREATER || call->index == FN_LESS;
	ColumnBound bound = not_null;
	Neighbours near;
	Cell edge;
	Int128 next;

	if (!orders_as_bytes(subject, call->collation) ||
		!find_neighbours(subject, call->args[subject_first], &near))
		return bound;
	edge = is_least ? near.above : near.below;
	if (is_strict && near.is_exact && is_integer_layout(subject->layout) &&
		(__builtin_add_overflow(format_bound_integer(&edge, subject->layout), is_least ? 1 : -1,
								&next) ||
		 !integer_cell(next, subject->layout, &edge)))
		return nothing;
	bound.has_least = is_least;
	bound.has_greatest = !is_least;
	bound.least = bound.greatest = edge;
	return bound;
}

static ColumnBound
intersect(const Subject *subject, ColumnBound a, ColumnBound b)
{
	a.rejects_nulls |= b.rejects_nulls;
	a.rejects_values |= b.rejects_values;
	if (b.has_least && (!a.has_least || compare_cells(subject, &b.least, &a.least) > 0))
		a.least = b.least;
	if (b.has_greatest && (!a.has_greatest || compare_cells(subject, &b.greatest, &a.greatest) < 0))
		a.greatest = b.greatest;
	a.has_least |= b.has_least;
	a.has_greatest |= b.has_greatest;
	if (b.values && (!a.values || b.value_count < a.value_count))
	{
		a.values = b.values;
		a.value_count = b.value_count;
	}
	return a;
}

/* room has space for so many values, and may already hold those of a. */
static ColumnBound
unite(const Subject *subject, ColumnBound a, ColumnBound b, Cell *room, size_t space)
{
	a.rejects_nulls = b.rejects_nulls = a.rejects_nulls && b.rejects_nulls;
	if (a.rejects_values || b.rejects_values)
		return a.rejects_values ? b : a;

	a.has_least &= b.has_least;
	a.has_greatest &= b.has_greatest;
	if (a.has_least && compare_cells(subject, &b.least, &a.least) < 0)
		a.least = b.least;
	if (a.has_greatest && compare_cells(subject, &b.greatest, &a.greatest) > 0)
		a.greatest = b.greatest;
	if (!a.values || !b.values || (size_t) a.value_count + b.value_count > space)
	{
		a.values = NULL;
		a.value_count = 0;
		return a;
	}
	if (a.values != room)
		a.values = memcpy(room, a.values, a.value_count * sizeof(Cell));
	memcpy(room + a.value_count, b.values, b.value_count * sizeof(Cell));
	a.value_count += b.value_count;
	return a;
}

/* For OR, and for IN with the list's constants. */
static ColumnBound
bound_any(const Subject *subject, Drill__Expr *const *terms, size_t count,
		  ColumnBound (*bound_term)(const Subject *, const Drill__Expr *))
{
	size_t space = MAX(count, MOST_UNITED_VALUES);
	Cell *room = NULL;
	ColumnBound bound = nothing;

	for (size_t i = 0; i < count; i++)
	{
		ColumnBound term = bound_term(subject, terms[i]);

		if (term.values && !room)
			room = ARENA_NEW(subject->arena, Cell, space);
		bound = unite(subject, bound, term, room, space);
	}
	return bound;
}

static ColumnBound
bound_all(const Subject *subject, Drill__Expr *const *terms, size_t count)
{
	ColumnBound bound = anything;

	for (size_t i = 0; i < count; i++)
		bound = intersect(subject, bound, bound_of(subject, terms[i]));
	return bound;
}

static ColumnBound
bound_boolean(bool value)
{
	return (ColumnBound){.rejects_nulls = true,
						 .has_least = true,
						 .has_greatest = true,
						 .least.boolean = value,
						 .greatest.boolean = value};
}

static ColumnBound
bound_call(const Subject *subject, const Drill__Expr *call)
{
	bool first = call->n_args > 0 && is_subject(subject, call->args[0]);
	bool compared = call->n_args == 2 && (first || is_subject(subject, call->args[1]));

	switch (call->index)
	{
		case FN_EQUAL:
			if (compared)
				return bound_equal(subject, call->args[first]);
			break;
		case FN_LESS:
		case FN_LESS_EQUAL:
		case FN_GREATER:
		case FN_GREATER_EQUAL:
			if (compared)
				return bound_order(subject, call, first);
			break;
		case FN_LIKE:
		case FN_STARTS_WITH:
			if (compared && first)
				return bound_start(subject, call);
			break;
		case FN_IN:
			if (first)
				return bound_any(subject, call->args + 1, call->n_args - 1, bound_equal);
			break;
		case FN_NOT:
			if (first && subject->type.id == TYPE_BOOL)
				return bound_boolean(false);
			break;
		case FN_IS_NULL:
			return first ? only_null : anything;
		case FN_IS_NOT_NULL:
			return first ? not_null : anything;
		default:
			break;
	}
	return is_null_with_subject(subject, call) ? not_null : anything;
}

static ColumnBound
bound_of(const Subject *subject, const Drill__Expr *condition)
{
	switch (condition->kind)
	{
		case DRILL__EXPR_KIND__COLUMN:
			return is_subject(subject, condition) ? bound_boolean(true) : anything;
		case DRILL__EXPR_KIND__AND:
			return bound_all(subject, condition->args, condition->n_args);
		case DRILL__EXPR_KIND__OR:
			return bound_any(subject, condition->args, condition->n_args, bound_of);
		case DRILL__EXPR_KIND__CALL:
			return bound_call(subject, condition);
		default:
			return anything;
	}
}

size_t
bounds_derive(const Table *table, Arena *arena, ColumnBound *out)
{
	size_t count = 0;

	for (uint32_t column = 0; column < table->width; column++)
	{
		DataType type = table->types[column];
		Subject subject = {column, type, type_layout(type), table->request.environment, arena};
		ColumnBound bound =
			bound_all(&subject, table->message->conditions, table->message->n_conditions);

		bound.column = column;
		if (bound.rejects_nulls || bound.rejects_values || bound.has_least || bound.has_greatest)
			out[count++] = bound;
	}
	return count;
}
