/*
 * cast.c
 *		Casts what is inside a jsonb or an array, by the casts of plain values.
 */
#include "expr/nested/cast.h"

#include "expr/cast.h"
#include "expr/nested/array_build.h"
#include "expr/nested/json_text.h"
#include "expr/number/numeric.h"

static bool
check_kind(Json json, JsonKind wanted, TypeId target, Error *err)
{
	JsonKind kind = json_kind(json);

	return kind == wanted ||
		   error_set(err, ERROR_INVALID_PARAMETER, "cannot cast jsonb %s to type %s",
					 kind == JSON_NUMBER ? "numeric" : json_kind_name(kind), type_name(target));
}

static void
pass_nulls(Call *call, Vector *result)
{
	for_each_live_row (row, call, result)
		if (json_kind(json_of(&CALL_ARG(StringView, call, 0, row))) == JSON_NULL)
			call_set_null(call, result, row);
}

static bool
cast_booleans(Call *call, Vector *result, Error *err)
{
	uint8_t *out = memset(result->values, 0, call->rows);

	for_each_live_row (row, call, result)
	{
		Json json = json_of(&CALL_ARG(StringView, call, 0, row));

		TRY(check_kind(json, JSON_BOOLEAN, TYPE_BOOL, err));
		out[row] = *json.start == 't';
	}
	return true;
}

bool
json_cast(Call *call, Vector *result, Error *err)
{
	Numeric *values;
	Vector numbers;

	if (environment_has(call->environment, DRILL__BEHAVIOR__JSON_NULL_CASTS))
		pass_nulls(call, result);
	if (call->type.id == TYPE_BOOL)
		return cast_booleans(call, result, err);
	values = ARENA_NEW(call->arena, Numeric, call->rows);
	for_each_live_row (row, call, result)
	{
		Json json = json_of(&CALL_ARG(StringView, call, 0, row));

		TRY(check_kind(json, JSON_NUMBER, call->type.id, err));
		TRY(numeric_parse(json.start, json.end - json.start, call->arena, &values[row], err));
	}
	return numeric_to_vector(values, result->nulls, call->rows, call->arena, &numbers, err) &&
		   cast_vector(&numbers, type_plain(TYPE_NUMERIC), call->type, call->rows,
					   call->environment, call->arena, result, err);
}

/* Casts the next count elements, and appends them. */
static bool
cast_elements(const Call *call, ArrayCursor *cursor, uint32_t count, Buffer *out, Error *err)
{
	DataType from = type_element(call->arg_types[0]);
	DataType to = type_element(call->type);
	Vector elements = vector_create(from, count, call->arena);
	Vector converted;

	for (uint32_t i = 0; i < count; i++)
	{
		Cell element;
		bool is_null;

		if (array_cursor_next(cursor, &element, &is_null) && !is_null)
			array_element_store(&elements, i, &element);
		else
			vector_set_null(&elements, i, count, call->arena);
	}
	TRY(cast_vector(&elements, from, to, count, call->environment, call->arena, &converted, err));
	converted = vector_canonical(&converted, to, count, call->arena);
	for (uint32_t i = 0; i < count; i++)
		TRY(array_append_row(out, &converted, i, err));
	return memory_check(call->arena->memory, err);
}

bool
array_cast(Call *call, Vector *result, Error *err)
{
	SCOPED(buffer_free) Buffer out = {.memory = call->arena->memory};

	for_each_live_row (row, call, result)
	{
		const StringView *array = &CALL_ARG(StringView, call, 0, row);
		ArrayCursor cursor = array_cursor(array, type_layout(type_element(call->arg_types[0])));

		for (uint32_t left = array_count(array); left > 0; left -= MIN(left, BATCH_ROWS))
			TRY(cast_elements(call, &cursor, MIN(left, BATCH_ROWS), &out, err));
		TRY(array_finish(&out, call->arena, (StringView *) result->values + row, err));
	}
	return true;
}
