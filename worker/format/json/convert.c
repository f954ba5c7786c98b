/*
 * convert.c
 *		Makes a column's value of a JSON one, as jsonb_populate_record does.
 */
#include "format/json/convert.h"

#include "expr/cast.h"
#include "expr/nested/json_print.h"
#include "format/format.h"
#include "proto/array.h"

/* The common case of an integer column, without the detour through text. */
static bool
read_short_integer(Json json, TypeId id, Cell *out)
{
	bool negative = *json.start == '-';
	int most_digits = id == TYPE_INT8 ? 18 : id == TYPE_INT4 ? 9 : 4;
	int64_t value = 0;

	if (json.end - json.start - negative > most_digits)
		return false;
	for (const char *next = json.start + negative; next < json.end; next++)
	{
		if (*next < '0' || *next > '9')
			return false;
		value = value * 10 + (*next - '0');
	}

	/* On a little-endian machine this sets the narrower integer too. */
	out->int64 = negative ? -value : value;
	return true;
}

static bool
convert_array(Json json, DataType type, const Environment *environment, Arena *arena, Cell *out,
			  Error *err)
{
	Layout layout = type_layout(type_element(type));
	JsonCursor cursor = json_cursor(json);
	size_t capacity = 0;
	size_t size = 0;
	char *bytes = NULL;

	if (json_kind(json) != JSON_ARRAY)
		return error_set(err, ERROR_INVALID_TEXT, "expected JSON array");
	for (Json element; json_next(&cursor, &element);)
	{
		Cell cell;
		const Cell *value = json_kind(element) == JSON_NULL ? NULL : &cell;

		if (json_kind(element) == JSON_ARRAY)
		{
			error_write(err, ERROR_UNSUPPORTED, "cannot read an array of arrays as an array");
			return error_hint(err, "Declare the column as jsonb.");
		}
		if (value)
			TRY(json_convert(element, type_element(type), environment, arena, &cell, err));
		if (!bytes || size + array_element_size(value, layout) > capacity)
		{
			char *larger;

			capacity = (size + array_element_size(value, layout)) * 2 + (json.end - element.end);
			TRY(larger = arena_alloc_bytes(arena, capacity, err));
			bytes = size > 0 ? memcpy(larger, bytes, size) : larger;
		}
		size = array_element_write(bytes + size, value, layout) - bytes;
	}
	if (size > STRING_MOST_BYTES)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "an array is too large");
	out->string = string_view(bytes, size);
	return true;
}

bool
json_convert(Json json, DataType type, const Environment *environment, Arena *arena, Cell *out,
			 Error *err)
{
	StringView text;

	if (type_is_integer(type) && read_short_integer(json, type.id, out))
		return true;
	if (type.id == TYPE_JSONB)
	{
		out->string = string_view_padded(json.start, json.end - json.start);
		return true;
	}
	if (type.id == TYPE_ARRAY)
		return convert_array(json, type, environment, arena, out, err);
	if (type.id == TYPE_TEXT && type.precision == 0)
		return json_as_text(json, arena, &out->string, err);
	return json_as_text(json, arena, &text, err) &&
		   cast_parse(string_bytes(&text), text.length, type, environment, arena, out, err);
}

static bool
follow_key(Json *json, const char *key, Arena *arena, Error *err)
{
	JsonMember *members;
	const char **names;
	size_t count;
	int found;

	TRY(json_members(*json, arena, &members, &count, err));
	TRY(names = arena_alloc(arena, count * sizeof *names, err));
	for (size_t i = 0; i < count; i++)
	{
		const StringView *name = &members[i].key;
		char *copy;

		TRY(names[i] = copy = arena_alloc_bytes(arena, name->length + 1, err));
		*(char *) mempcpy(copy, string_bytes(name), name->length) = '\0';
	}
	found = format_match_name(key, names, count);
	*json = found < 0 ? (Json){0} : members[found].value;
	return true;
}

bool
json_convert_path(Json json, const Drill__ScanColumn *column, size_t taken, DataType type,
				  const Environment *environment, Arena *arena, Cell *out, bool *is_null,
				  Error *err)
{
	size_t in_subpath = taken - MIN(taken, column->n_field);
	bool shows_null = type.id == TYPE_JSONB && (column->n_subpath > 0 || column->n_field == 0);

	for (; json.start && taken < column->n_field; taken++)
	{
		Json parent = json;

		TRY(json_follow(&json, column->field + taken, 1, arena, err));
		if (!json.start && json_kind(parent) == JSON_OBJECT && !column->exact_case)
		{
			json = parent;
			TRY(follow_key(&json, column->field[taken], arena, err));
		}
	}
	if (json.start && in_subpath < column->n_subpath)
		TRY(json_follow(&json, column->subpath + in_subpath, column->n_subpath - in_subpath, arena,
						err));
	*is_null = !json.start || (json_kind(json) == JSON_NULL && !shows_null);
	return *is_null || json_convert(json, type, environment, arena, out, err);
}
