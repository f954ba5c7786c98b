/*
 * json_extract.c
 *		The functions that take a part of a jsonb, or describe it.
 */
#include "expr/call.h"
#include "expr/nested/json_print.h"
#include "proto/array.h"

/* Sets a row of a jsonb or text result.  A null start gives NULL. */
static bool
set_result(Call *call, Vector *result, uint32_t row, Json json, Error *err)
{
	StringView *out = (StringView *) result->values + row;

	if (!json.start || (call->type.id == TYPE_TEXT && json_kind(json) == JSON_NULL))
		call_set_null(call, result, row);
	else if (call->type.id == TYPE_TEXT)
		return json_as_text(json, call->arena, out, err);
	else
		*out = json_view(json);
	return true;
}

/* To this operator alone, a scalar is an array of itself. */
static Json
child_at(Json json, int32_t position)
{
	Json child = {NULL, NULL};

	if (json_kind(json) == JSON_ARRAY)
		json_element(json, position, &child);
	else if (json_kind(json) != JSON_OBJECT && (position == 0 || position == -1))
		child = json;
	return child;
}

bool
function_json_child(Call *call, Vector *result, Error *err)
{
	for_each_live_row (row, call, result)
	{
		Json json = json_of(&CALL_ARG(StringView, call, 0, row));
		Json child = {NULL, NULL};

		if (call->arg_types[1].id != TYPE_TEXT)
			child = child_at(json, CALL_ARG(int32_t, call, 1, row));
		else if (json_kind(json) == JSON_OBJECT)
		{
			const StringView *key = &CALL_ARG(StringView, call, 1, row);

			TRY(json_member(json, string_bytes(key), key->length, call->arena, &child, err));
		}
		TRY(set_result(call, result, row, child, err));
	}
	return true;
}

typedef struct Path
{
	char **steps; /* null if one of them is NULL */
	size_t count;
} Path;

static bool
read_path(const StringView *array, Arena *arena, Path *out, Error *err)
{
	ArrayCursor cursor = array_cursor(array, LAYOUT_STRING);
	Cell step;
	bool is_null;

	out->count = 0;
	TRY(out->steps = arena_alloc(arena, sizeof(char *) * (array_count(array) + 1), err));
	while (array_cursor_next(&cursor, &step, &is_null))
	{
		char *text;

		if (is_null)
		{
			out->steps = NULL;
			break;
		}
		TRY(text = arena_alloc_bytes(arena, step.string.length + 1, err));
		memcpy(text, string_bytes(&step.string), step.string.length);
		text[step.string.length] = '\0';
		out->steps[out->count++] = text;
	}
	return true;
}

bool
function_json_path(Call *call, Vector *result, Error *err)
{
	const StringView *last = NULL;
	Path path = {NULL, 0};

	for_each_live_row (row, call, result)
	{
		const StringView *array = &CALL_ARG(StringView, call, 1, row);
		Json json = json_of(&CALL_ARG(StringView, call, 0, row));

		if (array != last)
			TRY(read_path(last = array, call->arena, &path, err));
		if (path.steps)
			TRY(json_follow(&json, path.steps, path.count, call->arena, err));
		else
			json.start = NULL;
		TRY(set_result(call, result, row, json, err));
	}
	return true;
}

bool
function_json_type(Call *call, Vector *result, Error *err)
{
	for_each_live_row (row, call, result)
	{
		const char *name = json_kind_name(json_kind(json_of(&CALL_ARG(StringView, call, 0, row))));

		((StringView *) result->values)[row] = string_view(name, strlen(name));
	}
	return true;
}

bool
function_json_length(Call *call, Vector *result, Error *err)
{
	for_each_live_row (row, call, result)
	{
		Json json = json_of(&CALL_ARG(StringView, call, 0, row));
		JsonCursor cursor = json_cursor(json);
		int32_t count = 0;

		if (json_kind(json) != JSON_ARRAY)
			return error_set(err, ERROR_INVALID_PARAMETER, "cannot get array length of a %s",
							 json_kind(json) == JSON_OBJECT ? "non-array" : "scalar");
		for (Json element; json_next(&cursor, &element);)
			count++;
		((int32_t *) result->values)[row] = count;
	}
	return true;
}
