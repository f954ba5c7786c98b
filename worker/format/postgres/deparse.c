/*
 * deparse.c
 *		Spells the conditions that the source is sure to judge as a worker does.
 *
 * Only built-in comparisons of built-in types are sent, none of which depends
 * on a setting or can fail.  Constants are worked out here, and sent with
 * their types.
 */
#include "format/postgres/deparse.h"

#include "expr/cast.h"
#include "expr/program.h"
#include "format/postgres/decode.h"
#include "format/postgres/sql.h"
#include "proto/function.h"
#include "base/print.h"

static const char *const type_names[TYPE_COUNT] = {
	[TYPE_BOOL] = "bool",
	[TYPE_INT2] = "int2",
	[TYPE_INT4] = "int4",
	[TYPE_INT8] = "int8",
	[TYPE_FLOAT4] = "float4",
	[TYPE_FLOAT8] = "float8",
	[TYPE_NUMERIC] = "numeric",
	[TYPE_TEXT] = "text",
	[TYPE_BPCHAR] = "bpchar",
	[TYPE_BYTEA] = "bytea",
	[TYPE_UUID] = "uuid",
	[TYPE_DATE] = "date",
	[TYPE_TIME] = "time",
	[TYPE_TIMESTAMP] = "timestamp",
	[TYPE_TIMESTAMPTZ] = "timestamptz",
	[TYPE_INTERVAL] = "interval",
};

/* Longer ones would cost the source more to plan than they save. */
#define MOST_LITERAL_BYTES 10000

static const char *deparse_test(const Deparser *deparser, const Drill__Expr *expr, bool is_exact);

static bool
is_textual(TypeId id)
{
	return id == TYPE_TEXT || id == TYPE_BPCHAR;
}

/* Another encoding may lack a character, and older sources lack an infinite numeric. */
static bool
source_can_read(const Deparser *deparser, const StringView *text, TypeId id)
{
	if (is_textual(id))
		return deparser->source_is_utf8 || sql_is_ascii(string_bytes(text), text->length);
	return id != TYPE_NUMERIC || !memchr(string_bytes(text), 'I', text->length);
}

static const char *
literal(const Deparser *deparser, const Cell *value, DataType type)
{
	const Environment *plain;
	StringView text;
	Error ignored;

	TRY(type_names[type.id] && decode_is_in_range(value, type.id));
	if (is_textual(type.id))
		text = value->string;
	else
		TRY(environment_create(NULL, deparser->arena->memory, &plain, &ignored) &&
			cast_format(value, type, plain, deparser->arena, &text, &ignored));
	TRY(text.length <= MOST_LITERAL_BYTES && source_can_read(deparser, &text, type.id));
	return arena_printf(deparser->arena, "%s::%s",
						sql_bytes_literal(deparser->arena, string_bytes(&text), text.length),
						type_names[type.id]);
}

static const char *
constant(const Deparser *deparser, const Drill__Expr *expr)
{
	DataType type;
	Cell value = {.int128 = 0};

	TRY(type_decode(expr->type, &type) && type_names[type.id]);
	if (expr->kind == DRILL__EXPR_KIND__CONSTANT && !expr->has_value)
		return arena_printf(deparser->arena, "NULL::%s", type_names[type.id]);
	TRY(program_evaluate_constant(expr, type, deparser->environment, deparser->arena, &value));
	return literal(deparser, &value, type);
}

static bool
is_exact_number(uint32_t id)
{
	return type_is_integer(type_plain(id)) || id == TYPE_NUMERIC;
}

/* Whether the source's operators for the two types make this cast themselves. */
static bool
is_implied_cast(const Drill__Expr *expr)
{
	uint32_t to = expr->type->id;
	uint32_t from;

	TRY(expr->kind == DRILL__EXPR_KIND__CALL && expr->n_args == 1);
	from = expr->args[0]->type->id;
	if (expr->index == FN_COMPARABLE_MOMENT)
		return from == TYPE_DATE && to == TYPE_TIMESTAMP;
	if (expr->index == FN_SAFE_CAST)
		return type_is_integer(type_plain(from)) && is_exact_number(to);
	return expr->index == FN_WIDEN &&
		   (from == to || (is_exact_number(from) && is_exact_number(to)) ||
			(from == TYPE_FLOAT4 && to == TYPE_FLOAT8));
}

static const RemoteBinding *
column_of(const Deparser *deparser, const Drill__Expr *expr)
{
	while (is_implied_cast(expr))
		expr = expr->args[0];
	return expr->kind == DRILL__EXPR_KIND__COLUMN ? &deparser->bindings[expr->index] : NULL;
}

static const char *
operand(const Deparser *deparser, const Drill__Expr *expr)
{
	const RemoteBinding *column = column_of(deparser, expr);

	if (!column)
		return constant(deparser, expr);
	return column->is_comparable ? column->sql : NULL;
}

static bool
orders_as_bytes(const Deparser *deparser, const Drill__Expr *call)
{
	const Collation *collation;
	Error ignored;

	return deparser->source_is_utf8 &&
		   environment_collation(deparser->environment, call->collation, &collation, &ignored) &&
		   collation_is_bytewise(collation);
}

/*
 * Equality is bytewise under the column's own collation, which its indexes
 * have.  Two columns' collations may conflict.
 */
static const char *
comparison(const Deparser *deparser, const Drill__Expr *call, const char *operator)
{
	const char *left = operand(deparser, call->args[0]);
	const char *right = operand(deparser, call->args[1]);
	bool is_text = is_textual(call->args[0]->type->id);
	bool is_ordered = function_flags(call->index) & FUNCTION_COLLATED;
	bool has_two_columns = column_of(deparser, call->args[0]) && column_of(deparser, call->args[1]);

	TRY(left && right && (!is_text || !is_ordered || orders_as_bytes(deparser, call)));
	return arena_printf(deparser->arena, "%s %s %s%s", left, operator, right,
						is_text && (is_ordered || has_two_columns) ? " COLLATE \"C\"" : "");
}

/* In another encoding, _ may stand for a byte or a character. */
static const char *
like(const Deparser *deparser, const Drill__Expr *call)
{
	const Drill__Expr *pattern = call->args[1];

	TRY(is_textual(call->args[0]->type->id) && pattern->kind == DRILL__EXPR_KIND__CONSTANT &&
		pattern->type->id == TYPE_TEXT && pattern->value.len > 0);
	TRY(deparser->source_is_utf8 || !memchr(pattern->value.data, '_', pattern->value.len));
	return comparison(deparser, call, "LIKE");
}

static const char *
membership(const Deparser *deparser, const char *subject, const char *const *items, size_t count)
{
	for (size_t i = 0; i < count; i++)
		TRY(items[i]);
	TRY(subject && count > 0);
	return arena_printf(deparser->arena, "%s IN (%s)", subject,
						sql_join(deparser->arena, items, count, ", "));
}

static const char *
in_list(const Deparser *deparser, const Drill__Expr *call)
{
	const char **items = ARENA_NEW(deparser->arena, const char *, call->n_args);

	for (size_t i = 0; i < call->n_args; i++)
		items[i] = operand(deparser, call->args[i]);
	return membership(deparser, items[0], items + 1, call->n_args - 1);
}

static const char *
null_test(const Deparser *deparser, const Drill__Expr *call)
{
	const RemoteBinding *column = column_of(deparser, call->args[0]);

	TRY(column);
	return arena_printf(deparser->arena, "%s %s", column->sql, function_label(call->index));
}

static const char *
negation(const Deparser *deparser, const Drill__Expr *call)
{
	const char *test = deparse_test(deparser, call->args[0], true);

	return test ? arena_printf(deparser->arena, "NOT (%s)", test) : NULL;
}

static const char *
deparse_call(const Deparser *deparser, const Drill__Expr *call)
{
	switch (call->index)
	{
		case FN_EQUAL:
		case FN_NOT_EQUAL:
		case FN_LESS:
		case FN_LESS_EQUAL:
		case FN_GREATER:
		case FN_GREATER_EQUAL:
		case FN_NOT_DISTINCT:
			return call->n_args == 2 ? comparison(deparser, call, function_label(call->index))
									 : NULL;
		case FN_LIKE:
			return call->n_args == 2 ? like(deparser, call) : NULL;
		case FN_IN:
			return call->n_args > 1 ? in_list(deparser, call) : NULL;
		case FN_IS_NULL:
		case FN_IS_NOT_NULL:
			return call->n_args == 1 ? null_test(deparser, call) : NULL;
		case FN_NOT:
			return call->n_args == 1 ? negation(deparser, call) : NULL;
		default:
			return NULL;
	}
}

/* Leaving a term out of an AND lets more rows through, which is wrong only under a NOT. */
static const char *
combination(const Deparser *deparser, Drill__Expr *const *terms, size_t count, bool is_and,
			bool is_exact)
{
	const char **parts = ARENA_NEW(deparser->arena, const char *, count);
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
	{
		parts[kept] = deparse_test(deparser, terms[i], is_exact);
		TRY(parts[kept] || (is_and && !is_exact));
		kept += parts[kept] != NULL;
	}
	return kept > 0 ? sql_join(deparser->arena, parts, kept, is_and ? " AND " : " OR ") : NULL;
}

static const char *
deparse_test(const Deparser *deparser, const Drill__Expr *expr, bool is_exact)
{
	bool is_and = expr->kind == DRILL__EXPR_KIND__AND;
	const char *terms;

	if (expr->kind == DRILL__EXPR_KIND__CALL)
		return deparse_call(deparser, expr);
	if (!is_and && expr->kind != DRILL__EXPR_KIND__OR)
		return operand(deparser, expr);
	terms = combination(deparser, expr->args, expr->n_args, is_and, is_exact);
	return terms ? arena_printf(deparser->arena, "(%s)", terms) : NULL;
}

const char *
deparse_conditions(const Deparser *deparser, Drill__Expr *const *conditions, size_t count)
{
	return combination(deparser, conditions, count, true, false);
}

const char *
deparse_both(Arena *arena, const char *a, const char *b)
{
	if (a && b)
		return arena_printf(arena, "%s AND %s", a, b);
	return a ? a : b;
}

static const char *
edge(const Deparser *deparser, const RemoteBinding *column, const char *operator,
	 const Cell * value)
{
	const char *text = literal(deparser, value, column->type);

	return text ? arena_printf(deparser->arena, "%s %s %s", column->sql, operator, text) : NULL;
}

const char *
deparse_bound(const Deparser *deparser, const ColumnBound *bound)
{
	const RemoteBinding *column = &deparser->bindings[bound->column];
	const char **items;

	TRY(bound->rejects_nulls);
	if (bound->rejects_values)
		return "false";
	TRY(column->is_comparable);
	if (bound->values)
	{
		items = ARENA_NEW(deparser->arena, const char *, bound->value_count);
		for (uint32_t i = 0; i < bound->value_count; i++)
			items[i] = literal(deparser, &bound->values[i], column->type);
		return membership(deparser, column->sql, items, bound->value_count);
	}
	TRY(!is_textual(column->type.id));
	return deparse_both(
		deparser->arena, bound->has_least ? edge(deparser, column, ">=", &bound->least) : NULL,
		bound->has_greatest ? edge(deparser, column, "<=", &bound->greatest) : NULL);
}
