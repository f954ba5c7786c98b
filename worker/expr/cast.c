/*
 * cast.c
 *		Hands each cast to the family of its types.
 */
#include "expr/cast.h"

#include "expr/datetime/cast.h"
#include "expr/nested/cast.h"
#include "expr/nested/json_print.h"
#include "expr/nested/json_syntax.h"
#include "expr/number/cast.h"
#include "expr/number/errors.h"
#include "expr/number/literal.h"
#include "expr/number/numeric.h"
#include "expr/number/spelling.h"
#include "expr/text/cast.h"
#include "proto/decimal.h"

/* The types that one module reads and spells. */
typedef enum Family
{
	FAMILY_PLAIN_NUMBER,
	FAMILY_NUMERIC,
	FAMILY_TEXT,
	FAMILY_DATETIME,
	FAMILY_NESTED,
	FAMILY_OPAQUE
} Family;

static Family
family_of(TypeId id)
{
	static const Family families[TYPE_COUNT] = {
		[TYPE_NUMERIC] = FAMILY_NUMERIC,
		[TYPE_TEXT] = FAMILY_TEXT,
		[TYPE_BPCHAR] = FAMILY_TEXT,
		[TYPE_BYTEA] = FAMILY_TEXT,
		[TYPE_UUID] = FAMILY_TEXT,
		[TYPE_DATE] = FAMILY_DATETIME,
		[TYPE_TIME] = FAMILY_DATETIME,
		[TYPE_TIMESTAMP] = FAMILY_DATETIME,
		[TYPE_TIMESTAMPTZ] = FAMILY_DATETIME,
		[TYPE_INTERVAL] = FAMILY_DATETIME,
		[TYPE_JSONB] = FAMILY_NESTED,
		[TYPE_ARRAY] = FAMILY_NESTED,
		[TYPE_OPAQUE] = FAMILY_OPAQUE,
	};

	return families[id];
}

static bool
is_text(DataType type)
{
	return type.id == TYPE_TEXT || type.id == TYPE_BPCHAR;
}

static bool
no_such_cast(TypeId from, TypeId to, Error *err)
{
	return error_set(err, ERROR_TYPE_MISMATCH, "cannot cast type %s to %s", type_name(from),
					 type_name(to));
}

static ALWAYS_INLINE bool
parse_plain_number(const char *text, uint32_t length, DataType type, Arena *arena, Cell *out,
				   Error *err)
{
	Numeric value;

	if (type.id != TYPE_NUMERIC)
		return spelling_parse(text, length, type.id, arena, out, err);
	return numeric_parse(text, length, arena, &value, err) &&
		   numeric_to_cell(&value, type, arena, out, err);
}

static bool
is_misspelled(const Error *err)
{
	return strcmp(err->sqlstate, ERROR_INVALID_TEXT) == 0;
}

/* Takes the error of the first try.  Any new one quotes the text as it was written. */
static bool
parse_rare_number(const char *text, uint32_t length, DataType type, const Environment *environment,
				  Arena *arena, Cell *out, Error *err)
{
	StringView plain;

	TRY(is_misspelled(err) && (type.id == TYPE_NUMERIC || type_is_integer(type)));
	TRY(literal_respell(text, length, environment, arena, &plain, err));
	if (parse_plain_number(string_bytes(&plain), plain.length, type, arena, out, err))
		return true;
	if (is_misspelled(err))
		return error_input_syntax(err, type.id, text, length);
	return type.id != TYPE_NUMERIC && error_input_range(err, type.id, text, length);
}

bool
cast_parse(const char *text, uint32_t length, DataType type, const Environment *environment,
		   Arena *arena, Cell *out, Error *err)
{
	switch (family_of(type.id))
	{
		case FAMILY_PLAIN_NUMBER:
		case FAMILY_NUMERIC:
			return LIKELY(parse_plain_number(text, length, type, arena, out, err)) ||
				   parse_rare_number(text, length, type, environment, arena, out, err);
		case FAMILY_TEXT:
			return text_parse(text, length, type, arena, out, err);
		case FAMILY_DATETIME:
			return datetime_parse(text, length, type.id, environment, out, err);
		case FAMILY_OPAQUE:
			out->string = string_view(text, length);
			return true;
		default:
			out->string = string_view(text, length);
			return type.id == TYPE_JSONB
					   ? json_check(text, length, arena, err)
					   : array_parse(text, length, type, environment, arena, out, err);
	}
}

static bool
format_numeric(const Vector *vector, uint32_t row, Arena *arena, StringView *out, Error *err)
{
	Numeric value;

	if (vector->layout != LAYOUT_STRING)
		return numeric_read(vector, row, arena, &value, err) &&
			   numeric_to_text(&value, arena, out, err);
	*out = VECTOR_AT(StringView, vector, row);
	return true;
}

bool
cast_format(const Cell *value, DataType type, const Environment *environment, Arena *arena,
			StringView *out, Error *err)
{
	char text[SPELLING_SIZE];

	switch (family_of(type.id))
	{
		case FAMILY_PLAIN_NUMBER:
			*out = string_view(text, spelling_format(value, type.id, text));
			return string_keep(out, arena, err);
		case FAMILY_NUMERIC:
			return format_numeric(&(Vector){.layout = type_layout(type),
											.scale = type.scale,
											.values = (void *) value},
								  0, arena, out, err);
		case FAMILY_TEXT:
			return text_format(value, type.id, environment, arena, out, err);
		case FAMILY_DATETIME:
			return datetime_format(value, type.id, environment, arena, out, err);
		case FAMILY_OPAQUE:
			*out = value->string;
			return true;
		default:
			return type.id == TYPE_JSONB
					   ? json_print(json_of(&value->string), arena, out, err)
					   : array_format(&value->string, type, environment, arena, out, err);
	}
}

static bool
cast_unchanged(Call *call, Vector *result, Error *err)
{
	*result = call->args[0];
	return true;
}

static ALWAYS_INLINE bool
parse_rows(Call *call, Vector *result, TypeId id, size_t width, Error *err)
{
	for_each_live_row (row, call, result)
	{
		const StringView *text = &CALL_ARG(StringView, call, 0, row);
		Cell cell;

		if (!spelling_parse_short(text, id, &cell))
			TRY(cast_parse(string_bytes(text), text->length, call->type, call->environment,
						   call->arena, &cell, err));
		memcpy((char *) result->values + row * width, &cell, width);
	}
	return true;
}

/* Values taken from JSON come as text, so the commonest targets get loops of their own. */
static bool
cast_from_text(Call *call, Vector *result, Error *err)
{
	switch (call->type.id)
	{
		case TYPE_BOOL:
			return parse_rows(call, result, TYPE_BOOL, sizeof(uint8_t), err);
		case TYPE_INT4:
			return parse_rows(call, result, TYPE_INT4, sizeof(int32_t), err);
		case TYPE_INT8:
			return parse_rows(call, result, TYPE_INT8, sizeof(int64_t), err);
		default:
			return parse_rows(call, result, call->type.id, layout_width(result->layout), err);
	}
}

/* Here alone, the cast is not the output function. */
static void
spell_booleans(const Call *call, StringView *out)
{
	const StringView words[] = {string_view("false", 5), string_view("true", 4)};

	for (uint32_t row = 0; row < call->rows; row++)
		out[row] = words[CALL_ARG(uint8_t, call, 0, row) != 0];
}

static void
spell_integers(const Call *call, StringView *out)
{
	char *text = arena_take(call->arena, (size_t) call->rows * DECIMAL_TEXT_SIZE);
	bool is_wide = call->arg_types[0].id == TYPE_INT8;

	for (uint32_t row = 0; row < call->rows; row++)
	{
		uint32_t length = decimal_format(
			is_wide ? CALL_ARG(int64_t, call, 0, row) : CALL_ARG(int32_t, call, 0, row), 0, text);

		out[row] = string_view_padded(text, length);
		text += length;
	}
}

static bool
spell_row(const Call *call, uint32_t row, StringView *out, Error *err)
{
	Cell cell = vector_cell(&call->args[0], row);

	if (call->arg_types[0].id == TYPE_NUMERIC)
		return format_numeric(&call->args[0], row, call->arena, out, err);
	return cast_format(&cell, call->arg_types[0], call->environment, call->arena, out, err);
}

static bool
cast_to_text(Call *call, Vector *result, Error *err)
{
	const DataType text = type_plain(TYPE_TEXT);
	Vector spelled;
	Call fit = *call;

	if (call->arg_types[0].id == TYPE_BOOL)
		spell_booleans(call, result->values);
	else if (type_is_integer(call->arg_types[0]))
		spell_integers(call, result->values);
	else
		for_each_live_row (row, call, result)
			TRY(spell_row(call, row, (StringView *) result->values + row, err));
	if (call->type.precision == 0)
		return true;
	spelled = *result;
	fit.args = &spelled;
	fit.arg_types = &text;
	return call_run_body(text_cast, true, &fit, result, err);
}

/* A null pointer if there is no such cast. */
static FunctionBody
cast_body(DataType from, DataType to)
{
	if (type_equal(from, to))
		return cast_unchanged;
	if (is_text(from))
		return is_text(to) ? text_cast : cast_from_text;
	if (is_text(to) || to.id == TYPE_OPAQUE)
		return cast_to_text;
	if (from.id == TYPE_ARRAY && to.id == TYPE_ARRAY)
		return cast_exists(type_element(from), type_element(to)) ? array_cast : NULL;
	if (from.id == TYPE_JSONB)
		return family_of(to.id) <= FAMILY_NUMERIC ? json_cast : NULL;
	if (from.id == to.id && from.id != TYPE_NUMERIC)
		return cast_unchanged;
	if (family_of(from.id) == FAMILY_DATETIME && family_of(to.id) == FAMILY_DATETIME)
		return datetime_cast_exists(from.id, to.id) ? datetime_cast : NULL;
	return number_cast_exists(from, to) ? number_cast : NULL;
}

bool
cast_exists(DataType from, DataType to)
{
	return cast_body(from, to) != NULL;
}

bool
function_cast(Call *call, Vector *result, Error *err)
{
	FunctionBody body = cast_body(call->arg_types[0], call->type);

	return body ? body(call, result, err) : no_such_cast(call->arg_types[0].id, call->type.id, err);
}

bool
cast_vector(const Vector *input, DataType from, DataType to, uint32_t rows,
			const Environment *environment, Arena *arena, Vector *out, Error *err)
{
	Vector plain = *input;
	Call call = {.rows = rows,
				 .arg_count = 1,
				 .args = &plain,
				 .arg_types = &from,
				 .type = to,
				 .environment = environment,
				 .arena = arena,
				 .memory = arena->memory};

	if (type_equal(from, to) || rows == 0)
	{
		*out = rows > 0 ? *input : vector_create(to, 0, arena);
		return true;
	}
	if (plain.form == VECTOR_DICTIONARY)
		plain = vector_flatten(input, rows, arena);
	return call_run(FN_CAST, &call, out, err);
}
