/*
 * schema.c
 *		Parses the schema of an Avro file.
 *
 * As the specification says, a logical type that is unknown or does not suit
 * its underlying type is ignored.
 */
#include "format/avro/schema.h"

#include <stdio.h>
#include <stdlib.h>

#include "expr/nested/json_syntax.h"
#include "expr/nested/json_text.h"
#include "format/widen.h"
#include "vector/hash.h"

#define MOST_DEPTH 200
#define MOST_PRECISION 1000

#define invalid_schema(err, format, ...)                                                           \
	error_set(err, ERROR_CORRUPT, "invalid schema: " format, ##__VA_ARGS__)

typedef struct Definition
{
	const char *name; /* with its namespace */
	const AvroNode *node;
	struct Definition *next;
} Definition;

typedef struct Parser
{
	Arena nodes;
	Arena scratch;
	Definition **buckets;
	size_t bucket_count;
	int depth;
	Error *err;
} Parser;

static const struct
{
	const char *name;
	TypeId type;
} kinds[] = {
	[AVRO_NULL] = {"null", TYPE_TEXT},		[AVRO_BOOLEAN] = {"boolean", TYPE_BOOL},
	[AVRO_INT] = {"int", TYPE_INT4},		[AVRO_LONG] = {"long", TYPE_INT8},
	[AVRO_FLOAT] = {"float", TYPE_FLOAT4},	[AVRO_DOUBLE] = {"double", TYPE_FLOAT8},
	[AVRO_BYTES] = {"bytes", TYPE_BYTEA},	[AVRO_STRING] = {"string", TYPE_TEXT},
	[AVRO_FIXED] = {"fixed", TYPE_BYTEA},	[AVRO_ENUM] = {"enum", TYPE_TEXT},
	[AVRO_RECORD] = {"record", TYPE_JSONB}, [AVRO_ARRAY] = {"array", TYPE_JSONB},
	[AVRO_MAP] = {"map", TYPE_JSONB},		[AVRO_UNION] = {"", TYPE_JSONB},
};

static const struct
{
	const char *name;
	AvroKind kind;
	uint32_t size; /* of a fixed */
	TypeId type;
	int32_t nanoseconds;
} logical_types[] = {
	{"big-decimal", AVRO_BYTES, 0, TYPE_NUMERIC, 0},
	{"uuid", AVRO_STRING, 0, TYPE_UUID, 0},
	{"uuid", AVRO_FIXED, 16, TYPE_UUID, 0},
	{"duration", AVRO_FIXED, 12, TYPE_INTERVAL, 0},
	{"date", AVRO_INT, 0, TYPE_DATE, 0},
	{"time-millis", AVRO_INT, 0, TYPE_TIME, 1000000},
	{"time-micros", AVRO_LONG, 0, TYPE_TIME, 1000},
	{"timestamp-millis", AVRO_LONG, 0, TYPE_TIMESTAMPTZ, 1000000},
	{"timestamp-micros", AVRO_LONG, 0, TYPE_TIMESTAMPTZ, 1000},
	{"timestamp-nanos", AVRO_LONG, 0, TYPE_TIMESTAMPTZ, 1},
	{"local-timestamp-millis", AVRO_LONG, 0, TYPE_TIMESTAMP, 1000000},
	{"local-timestamp-micros", AVRO_LONG, 0, TYPE_TIMESTAMP, 1000},
	{"local-timestamp-nanos", AVRO_LONG, 0, TYPE_TIMESTAMP, 1},
};

static bool parse_node(Parser *parser, Json json, const char *space, const AvroNode **out);

static bool
has_kind(Json json, JsonKind kind)
{
	return json.start && json_kind(json) == kind;
}

static bool
find_member(Parser *parser, Json object, const char *key, Json *out)
{
	return json_member(object, key, strlen(key), &parser->scratch, out, parser->err);
}

static bool
copy_string(Parser *parser, Json json, const char *what, const char **out)
{
	StringView view;
	char *copy;

	if (!has_kind(json, JSON_STRING))
		return invalid_schema(parser->err, "expected a string for \"%s\"", what);
	TRY(json_unescape(json, &parser->scratch, &view, parser->err));
	TRY(*out = copy = arena_alloc_bytes(&parser->nodes, view.length + 1, parser->err));
	*(char *) mempcpy(copy, string_bytes(&view), view.length) = '\0';
	return true;
}

/* Leaves *out as it is if there is no such string. */
static bool
optional_string(Parser *parser, Json object, const char *key, const char **out)
{
	Json json;

	TRY(find_member(parser, object, key, &json));
	return !has_kind(json, JSON_STRING) || copy_string(parser, json, key, out);
}

static bool
optional_number(Parser *parser, Json object, const char *key, long *out)
{
	Json json;

	TRY(find_member(parser, object, key, &json));
	if (has_kind(json, JSON_NUMBER))
		*out = strtol(json.start, NULL, 10);
	return true;
}

static bool
qualify(Parser *parser, const char *space, const char **name)
{
	char *full;

	if (strchr(*name, '.') || !*space)
		return true;
	TRY(full = arena_alloc_bytes(&parser->scratch, strlen(space) + strlen(*name) + 2, parser->err));
	sprintf(full, "%s.%s", space, *name);
	*name = full;
	return true;
}

static Definition **
bucket_of(const Parser *parser, const char *name)
{
	return &parser->buckets[hash_bytes(name, strlen(name)) % parser->bucket_count];
}

static const AvroNode *
look_up(const Parser *parser, const char *name)
{
	for (const Definition *entry = *bucket_of(parser, name); entry; entry = entry->next)
		if (strcmp(entry->name, name) == 0)
			return entry->node;
	return NULL;
}

/* Also moves *space to the namespace of the types inside it. */
static bool
define(Parser *parser, Json object, const AvroNode *node, const char **space)
{
	const char *name = "";
	Definition *entry;
	char *prefix;
	size_t length;

	TRY(optional_string(parser, object, "name", &name));
	TRY(optional_string(parser, object, "namespace", space));
	TRY(qualify(parser, *space, &name));
	TRY(entry = arena_alloc(&parser->scratch, sizeof *entry, parser->err));
	*entry = (Definition){name, node, *bucket_of(parser, name)};
	*bucket_of(parser, name) = entry;

	length = strrchr(name, '.') ? strrchr(name, '.') - name : 0;
	TRY(*space = prefix = arena_alloc_bytes(&parser->scratch, length + 1, parser->err));
	*(char *) mempcpy(prefix, name, length) = '\0';
	return true;
}

static bool
make_room(Parser *parser, AvroNode *node, uint32_t count)
{
	node->count = count;
	TRY(node->names = arena_alloc(&parser->nodes, (count + 1) * sizeof(void *), parser->err));
	TRY(node->children = arena_alloc(&parser->nodes, (count + 1) * sizeof(void *), parser->err));
	return true;
}

static bool
parse_item(Parser *parser, Json item, const char *space, AvroNode *node, uint32_t i)
{
	Json name = {0};
	Json type;

	if (node->kind == AVRO_ENUM)
		return copy_string(parser, item, "symbols", &node->names[i]);
	if (node->kind == AVRO_UNION)
		return parse_node(parser, item, space, &node->children[i]) &&
			   (node->children[i]->kind != AVRO_UNION ||
				invalid_schema(parser->err, "a union is a branch of another"));
	TRY(!has_kind(item, JSON_OBJECT) || find_member(parser, item, "name", &name));
	return copy_string(parser, name, "name", &node->names[i]) &&
		   find_member(parser, item, "type", &type) &&
		   parse_node(parser, type, space, &node->children[i]);
}

/* An enum's symbols, a record's fields or a union's branches. */
static bool
parse_list(Parser *parser, Json list, const char *space, AvroNode *node)
{
	uint32_t count = 0;
	Json item;

	if (!has_kind(list, JSON_ARRAY))
		return invalid_schema(parser->err, "a record has no fields, or an enum no symbols");
	for (JsonCursor cursor = json_cursor(list); json_next(&cursor, &item);)
		count++;
	TRY(make_room(parser, node, count));
	count = 0;
	for (JsonCursor cursor = json_cursor(list); json_next(&cursor, &item); count++)
		TRY(parse_item(parser, item, space, node, count));
	return true;
}

static bool
create_node(Parser *parser, AvroKind kind, AvroNode **out)
{
	TRY(*out = arena_alloc(&parser->nodes, sizeof **out, parser->err));
	**out = (AvroNode){kind, type_plain(kinds[kind].type), .untyped = kind == AVRO_NULL,
					   .is_empty = kind == AVRO_NULL};
	return true;
}

static bool
parse_union(Parser *parser, Json list, const char *space, const AvroNode **out)
{
	TypeSet types = {0};
	const char *no_name;
	AvroNode *node;

	TRY(create_node(parser, AVRO_UNION, &node) && parse_list(parser, list, space, node));
	node->untyped = true;
	for (uint32_t i = 0; i < node->count; i++)
	{
		const AvroNode *branch = node->children[i];

		widen_add(&types, &(FieldFacts){.type = branch->type, .untyped = branch->untyped}, true);
		node->untyped &= branch->untyped;
	}
	node->type = widen_result(&types, &no_name);
	*out = node;
	return true;
}

static bool
parse_logical_type(Parser *parser, Json object, AvroNode *node)
{
	const char *name = "";
	long precision = 0;
	long scale = 0;

	TRY(optional_string(parser, object, "logicalType", &name));
	for (size_t i = 0; i < LENGTH_OF(logical_types); i++)
		if (logical_types[i].kind == node->kind && logical_types[i].size == node->count &&
			strcmp(logical_types[i].name, name) == 0)
		{
			node->type = type_plain(logical_types[i].type);
			node->nanoseconds = logical_types[i].nanoseconds;
		}
	if (strcmp(name, "decimal") != 0 || node->type.id != TYPE_BYTEA)
		return true;
	TRY(optional_number(parser, object, "precision", &precision));
	TRY(optional_number(parser, object, "scale", &scale));
	if (precision > 0 && precision <= MOST_PRECISION && scale >= 0 && scale <= precision)
		node->type = type_numeric((int32_t) precision, (int32_t) scale);
	return true;
}

static bool
parse_record(Parser *parser, Json object, const char *space, AvroNode *node)
{
	bool is_empty = true;
	Json fields;

	TRY(find_member(parser, object, "fields", &fields) && parse_list(parser, fields, space, node));
	for (uint32_t i = 0; i < node->count; i++)
		is_empty &= node->children[i]->is_empty;
	node->is_empty = is_empty;
	return true;
}

static bool
parse_collection(Parser *parser, Json object, const char *space, AvroNode *node)
{
	const AvroNode *item;
	Json json;

	TRY(find_member(parser, object, node->kind == AVRO_MAP ? "values" : "items", &json));
	TRY(make_room(parser, node, 1) && parse_node(parser, json, space, node->children));
	item = node->children[0];
	if (node->kind == AVRO_ARRAY && item->type.id != TYPE_JSONB && item->type.id != TYPE_ARRAY)
	{
		node->type = type_array_of(item->type);
		node->untyped = item->untyped;
	}
	return true;
}

static bool
parse_attributes(Parser *parser, Json object, const char *space, AvroNode *node)
{
	long size = -1;
	Json symbols;

	if (node->kind == AVRO_FIXED || node->kind == AVRO_ENUM || node->kind == AVRO_RECORD)
		TRY(define(parser, object, node, &space));
	switch (node->kind)
	{
		case AVRO_RECORD:
			return parse_record(parser, object, space, node);
		case AVRO_ARRAY:
		case AVRO_MAP:
			return parse_collection(parser, object, space, node);
		case AVRO_ENUM:
			return find_member(parser, object, "symbols", &symbols) &&
				   parse_list(parser, symbols, space, node);
		case AVRO_FIXED:
			TRY(optional_number(parser, object, "size", &size));
			if (size < 0 || size > STRING_MOST_BYTES)
				return invalid_schema(parser->err, "a fixed has no valid size");
			node->count = size;
			node->is_empty = size == 0;
			return parse_logical_type(parser, object, node);
		default:
			return parse_logical_type(parser, object, node);
	}
}

/* The object, if there is one, has the type's attributes. */
static bool
parse_named(Parser *parser, Json string, Json object, const char *space, const AvroNode **out)
{
	const char *name;
	const char *full;
	AvroNode *node;

	TRY(copy_string(parser, string, "type", &name));
	if (object.start && strcmp(name, "error") == 0)
		name = "record";
	for (AvroKind kind = 0; kind <= (object.start ? AVRO_MAP : AVRO_STRING); kind++)
	{
		if (strcmp(kinds[kind].name, name) != 0)
			continue;
		TRY(create_node(parser, kind, &node));
		*out = node;
		return !object.start || parse_attributes(parser, object, space, node);
	}
	full = name;
	TRY(qualify(parser, space, &full));
	*out = look_up(parser, full) ? look_up(parser, full) : look_up(parser, name);
	return *out || invalid_schema(parser->err, "type \"%s\" is not defined", name);
}

static bool
parse_node(Parser *parser, Json json, const char *space, const AvroNode **out)
{
	Json type;

	if (++parser->depth > MOST_DEPTH)
		return error_set(parser->err, ERROR_LIMIT_EXCEEDED,
						 "the schema is nested more than %d deep", MOST_DEPTH);
	if (has_kind(json, JSON_ARRAY))
		TRY(parse_union(parser, json, space, out));
	else if (!has_kind(json, JSON_OBJECT))
		TRY(parse_named(parser, json, (Json){0}, space, out));
	else
	{
		TRY(find_member(parser, json, "type", &type));
		TRY(has_kind(type, JSON_STRING) ? parse_named(parser, type, json, space, out)
										: parse_node(parser, type, space, out));
	}
	parser->depth--;
	return true;
}

static bool
parse_text(Parser *parser, const char *text, size_t size, const AvroNode **out)
{
	StringView view;
	char *copy;

	TRY(copy = arena_alloc_bytes(&parser->scratch, size + 1, parser->err));
	*(char *) mempcpy(copy, text, size) = '\0';

	/* The defaults of bytes often have this escape, which jsonb refuses.  They are never read. */
	for (char *nul = copy; (nul = strstr(nul, "\\u0000"));)
		nul[strlen("\\u000")] = '1';
	if (!json_check(copy, size, &parser->scratch, parser->err))
		return strcmp(parser->err->sqlstate, ERROR_OUT_OF_MEMORY) != 0 &&
			   invalid_schema(parser->err, "it is not JSON");
	parser->bucket_count = size / 64 + 1;
	TRY(parser->buckets = memory_alloc_zeroed(parser->scratch.memory,
											  parser->bucket_count * sizeof(void *), parser->err));
	view = string_view(copy, size);
	return parse_node(parser, json_of(&view), "", out);
}

bool
avro_schema_parse(const char *text, size_t size, Memory *memory, const AvroNode **out, Error *err)
{
	Parser parser = {.nodes.memory = memory,
					 .scratch.memory = memory_create(memory, "schema", MEMORY_UNLIMITED),
					 .err = err};
	bool is_parsed = parse_text(&parser, text, size, out);

	memory_destroy(parser.scratch.memory);
	return is_parsed;
}
