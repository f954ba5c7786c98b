/*
 * convert.c
 *		Makes a column's value of an Avro one.
 *
 * A path is followed through records in the binary form.  Whatever it then
 * stands at is spelled as JSON if the path goes on, or the column is jsonb.
 */
#include "format/avro/convert.h"

#include "expr/cast.h"
#include "format/avro/scalar.h"
#include "format/format.h"
#include "format/json/convert.h"
#include "proto/array.h"

#define MOST_VALUE_BYTES ((size_t) 256 << 20)
#define UUID_SIZE 16

static bool spell(Speller *speller, AvroCursor *cursor, const AvroNode *node, int depth,
				  Error *err);

static bool
too_large(Error *err)
{
	return error_set(err, ERROR_LIMIT_EXCEEDED,
					 "a value is larger than %zu MB, or nested more than %d deep",
					 MOST_VALUE_BYTES >> 20, AVRO_MOST_DEPTH);
}

static bool
spell_record(Speller *speller, AvroCursor *cursor, const AvroNode *node, int depth, Error *err)
{
	TRY(speller_literal(speller, "{", err));
	for (uint32_t i = 0; i < node->count; i++)
	{
		TRY(i == 0 || speller_literal(speller, ",", err));
		TRY(speller_string(speller, node->names[i], strlen(node->names[i]), err));
		TRY(speller_literal(speller, ":", err));
		TRY(spell(speller, cursor, node->children[i], depth, err));
	}
	return speller_literal(speller, "}", err);
}

static bool
spell_items(Speller *speller, AvroCursor *cursor, const AvroNode *node, int depth, Error *err)
{
	bool is_map = node->kind == AVRO_MAP;
	int64_t left = 0;
	StringView key;

	TRY(speller_write(speller, is_map ? "{" : "[", 1, err));
	for (bool is_first = true; avro_take_item(cursor, &left); is_first = false)
	{
		TRY(is_first || speller_literal(speller, ",", err));
		if (is_map)
			TRY(avro_text(avro_take_bytes(cursor, NULL), &key, err) &&
				speller_string(speller, string_bytes(&key), key.length, err) &&
				speller_literal(speller, ":", err));
		TRY(spell(speller, cursor, node->children[0], depth, err));
	}
	return speller_write(speller, is_map ? "}" : "]", 1, err);
}

static bool
spell(Speller *speller, AvroCursor *cursor, const AvroNode *node, int depth, Error *err)
{
	Cell cell;

	if (speller->out->size > MOST_VALUE_BYTES || depth > AVRO_MOST_DEPTH)
		return too_large(err);
	node = avro_take_branch(cursor, node);
	if (node->kind == AVRO_NULL)
		return speller_literal(speller, "null", err);
	if (node->kind == AVRO_RECORD)
		return spell_record(speller, cursor, node, depth + 1, err);
	if (avro_is_container(node))
		return spell_items(speller, cursor, node, depth + 1, err);
	return avro_scalar(cursor, node, speller->arena, &cell, err) &&
		   speller_value(speller, &cell, node->type, err);
}

static bool
to_json(AvroConverter *converter, AvroCursor *cursor, const AvroNode *node, Json *out, Error *err)
{
	Buffer *text = converter->speller.out;
	char *copy;

	text->size = 0;
	TRY(spell(&converter->speller, cursor, node, 0, err));
	TRY(copy = arena_alloc_bytes(converter->speller.arena, text->size, err));
	*out = (Json){copy, mempcpy(copy, text->data, text->size)};
	return true;
}

static bool
cast_cell(const AvroConverter *converter, DataType from, DataType to, Cell *cell, Error *err)
{
	Arena *arena = converter->speller.arena;
	Vector input = vector_constant(from, cell, arena);
	Vector result;

	TRY(cast_vector(&input, from, to, 1, converter->environment, arena, &result, err));
	result = vector_canonical(&result, to, 1, arena);
	*cell = vector_cell(&result, 0);
	return true;
}

/* Text goes through the input function, which unlike a cast refuses what is too long. */
static bool
recast(const AvroConverter *converter, DataType from, DataType to, Cell *cell, Error *err)
{
	Arena *arena = converter->speller.arena;
	ProtobufCBinaryData bytes;
	char *copy;

	if (from.id == TYPE_INT4 && to.id == TYPE_INT8)
		return true;
	if (from.id == TYPE_BYTEA && to.id == TYPE_UUID && cell->string.length == UUID_SIZE)
		return true;
	if (from.id != TYPE_TEXT && from.id != TYPE_BYTEA)
	{
		if (to.id != TYPE_TEXT && to.id != TYPE_BPCHAR && to.id != TYPE_OPAQUE)
			return cast_cell(converter, from, to, cell, err);
		TRY(cast_cell(converter, from, type_plain(TYPE_TEXT), cell, err));
	}
	bytes = cell_bytes(cell, LAYOUT_STRING);
	if (bytes.len <= STRING_INLINE)
	{
		TRY(copy = arena_alloc_bytes(arena, bytes.len, err));
		bytes.data = memcpy(copy, bytes.data, bytes.len);
	}
	return (from.id != TYPE_BYTEA || avro_text(bytes, &cell->string, err)) &&
		   cast_parse((const char *) bytes.data, bytes.len, to, converter->environment, arena, cell,
					  err);
}

static bool convert_value(AvroConverter *converter, AvroCursor *cursor, const AvroNode *node,
						  DataType type, Cell *out, bool *is_null, Error *err);

static bool
convert_array(AvroConverter *converter, AvroCursor *cursor, const AvroNode *item, DataType type,
			  Cell *out, Error *err)
{
	Buffer *array = converter->array;
	Layout layout = type_layout(type);
	int64_t left = 0;

	for (array->size = 0; avro_take_item(cursor, &left);)
	{
		const Cell *element;
		bool is_null;
		Cell cell;

		TRY(convert_value(converter, cursor, item, type, &cell, &is_null, err));
		element = is_null ? NULL : &cell;
		TRY(buffer_reserve(array, array->size + array_element_size(element, layout), err));
		array->size = array_element_write(array->data + array->size, element, layout) - array->data;
		if (array->size > MOST_VALUE_BYTES)
			return too_large(err);
	}
	out->string = string_view(array->data, array->size);
	return string_keep(&out->string, converter->speller.arena, err);
}

static bool
convert_value(AvroConverter *converter, AvroCursor *cursor, const AvroNode *node, DataType type,
			  Cell *out, bool *is_null, Error *err)
{
	Arena *arena = converter->speller.arena;
	bool is_only_text = node->type.id == TYPE_TEXT;
	Json json;

	node = avro_take_branch(cursor, node);
	*is_null = node->kind == AVRO_NULL;
	if (*is_null)
		return true;
	if (node->kind == AVRO_ARRAY && type.id == TYPE_ARRAY)
		return convert_array(converter, cursor, node->children[0], type_element(type), out, err);

	/* A field of strings that is declared as jsonb holds JSON text. */
	if (avro_is_container(node) || (type.id == TYPE_JSONB && !is_only_text))
		return to_json(converter, cursor, node, &json, err) &&
			   json_convert(json, type, converter->environment, arena, out, err);
	if (node->kind == AVRO_STRING && type.id == TYPE_BYTEA)
		return cell_from_bytes(avro_take_bytes(cursor, node), LAYOUT_STRING, out);
	return avro_scalar(cursor, node, arena, out, err) &&
		   (type_equal(node->type, type) || recast(converter, node->type, type, out, err));
}

int
avro_find_field(const AvroNode *record, const char *key, bool exact_case)
{
	int found = format_match_name(key, record->names, record->count);

	return found >= 0 && exact_case && strcmp(record->names[found], key) != 0 ? -1 : found;
}

/* Moves on through records, and counts the steps that it takes.  *node is null if one is missing. */
static bool
follow_records(AvroCursor *cursor, const AvroNode **node, const Drill__ScanColumn *column,
			   size_t *taken, Error *err)
{
	for (; *node && *taken < column->n_field + column->n_subpath; ++*taken)
	{
		bool is_subpath = *taken >= column->n_field;
		const char *key =
			is_subpath ? column->subpath[*taken - column->n_field] : column->field[*taken];
		int position;

		if (is_subpath && *taken == column->n_field && *taken > 0 && (*node)->type.id == TYPE_TEXT)
			break;
		*node = avro_take_branch(cursor, *node);
		if ((*node)->kind != AVRO_RECORD)
			break;
		position = avro_find_field(*node, key, is_subpath || column->exact_case);
		for (int i = 0; i < position; i++)
			TRY(avro_skip(cursor, (*node)->children[i], 0, err));
		*node = position < 0 ? NULL : (*node)->children[position];
	}
	return true;
}

bool
avro_convert(AvroConverter *converter, AvroCursor cursor, const AvroNode *node,
			 const Drill__ScanColumn *column, DataType type, Cell *out, bool *is_null, Error *err)
{
	size_t taken = MIN(column->n_field, 1);
	Json json;

	TRY(follow_records(&cursor, &node, column, &taken, err));
	*is_null = !node;
	if (!node)
		return true;
	if (taken == column->n_field && column->n_subpath == 0 && taken > 0)
		return convert_value(converter, &cursor, node, type, out, is_null, err);
	if (taken == column->n_field && taken > 0 && node->type.id == TYPE_TEXT)
	{
		StringView *text = ARENA_NEW(converter->speller.arena, StringView, 1);

		TRY(convert_value(converter, &cursor, node, type_plain(TYPE_JSONB), out, is_null, err));
		if (*is_null)
			return true;
		*text = out->string;
		json = json_of(text);
	}
	else
		TRY(to_json(converter, &cursor, node, &json, err));
	return json_convert_path(json, column, taken, type, converter->environment,
							 converter->speller.arena, out, is_null, err);
}
