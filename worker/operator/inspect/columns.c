/*
 * columns.c
 *		Infers a table's columns: its files' fields, then its folders' keys and depths.
 *
 * Files are described in parallel, and the result does not depend on which
 * is done first.  Names that differ only in case are one column, unless some
 * file has both.  Where each worker has its own files, each finds their fields,
 * and one then unites those by the same rules.
 */
#include <pthread.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "expr/cast.h"
#include "operator/inspect/inspection.h"
#include "format/widen.h"
#include "operator/scan/path_column.h"

/* PostgreSQL's limit for a table. */
#define MOST_COLUMNS 1600
#define ERROR_TOO_MANY_COLUMNS "54011"

typedef struct Field
{
	const char *name;
	TypeSet types;
	uint64_t first_place; /* the first file that has it, and its position there */
	bool has_twin;		  /* in some file, beside a name that differs only in case */
	bool is_folder_key;
	size_t last_file;		/* counted from 1, so that twins can be found */
	struct Field *namesake; /* the first field that differs from it at most in case */
} Field;

typedef struct Schema
{
	Inspection *inspection;
	pthread_mutex_t lock;
	Field *fields;
	size_t count;
	bool options_differ;
	uint64_t plain_depths; /* a bit for each depth that has a folder with no key */
} Schema;

/* The spellings that give a folder's value a type, tried in order.  "007" stays text. */
static const struct
{
	const char *pattern;
	TypeId type;
} spellings[] = {
	{"^(-?[1-9][0-9]*|0[0-9]?)$", TYPE_INT4},
	{"^-?[1-9][0-9]*$", TYPE_INT8},
	{"^-?(0|[1-9][0-9]*)(\\.[0-9]+)?$", TYPE_NUMERIC},
	{"^(true|false)$", TYPE_BOOL},
	{"^[0-9]{4}-[0-9]{2}-[0-9]{2}$", TYPE_DATE},
	{"^[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9]{2}:[0-9]{2}:[0-9]{2}(\\.[0-9]+)?$", TYPE_TIMESTAMP},
};

static regex_t compiled_spellings[LENGTH_OF(spellings)];

static bool
add_field(Schema *schema, const char *name, uint64_t place, Field **out, Error *err)
{
	Field *field = &schema->fields[schema->count];

	if (schema->count == MOST_COLUMNS)
	{
		error_set(err, ERROR_TOO_MANY_COLUMNS, "the files of \"%s\" have more than %d fields",
				  schema->inspection->table.message->path, MOST_COLUMNS);
		return error_hint(err, "Name the columns that you need in CREATE FOREIGN TABLE.");
	}
	field->name = memory_strdup(schema->inspection->table.memory, name);
	field->first_place = place;
	field->namesake = schema->fields;
	while (strcasecmp(field->namesake->name, name) != 0)
		field->namesake++;
	schema->count++;
	*out = field;
	return true;
}

/* Files mostly agree, so the search starts where this file has the field. */
static Field *
find_field(const Schema *schema, const char *name, size_t likely,
		   int (*compare)(const char *, const char *))
{
	for (size_t i = 0; i < schema->count; i++)
	{
		Field *field = &schema->fields[(likely + i) % schema->count];

		if (compare(field->name, name) == 0)
			return field;
	}
	return NULL;
}

static bool
add_file_fields(Schema *schema, size_t file, const FileFacts *facts, bool schemaless, Error *err)
{
	for (uint32_t i = 0; i < facts->field_count; i++)
	{
		FieldFacts found = facts->fields[i];
		uint64_t place = (uint64_t) file << 32 | i;
		Field *field = find_field(schema, found.name, i, strcmp);

		TRY(field || add_field(schema, found.name, place, &field, err));
		field->first_place = MIN(field->first_place, place);
		field->namesake->has_twin |= field->namesake->last_file == file + 1;
		field->namesake->last_file = file + 1;
		if (found.type_name && !field->types.opaque_name)
			found.type_name = memory_strdup(schema->inspection->table.memory, found.type_name);
		widen_add(&field->types, &found, schemaless);
	}
	return true;
}

static bool
same_options(const Drill__InspectReply *reply, const FileFacts *facts)
{
	TRY(reply->n_options == facts->option_count);
	for (size_t i = 0; i < reply->n_options; i++)
		TRY(strcmp(reply->options[i]->name, facts->options[i].name) == 0 &&
			strcmp(reply->options[i]->value, facts->options[i].value) == 0);
	return true;
}

/* Where files differ, none is recorded, and a scan works each file's out again. */
static void
add_file_options(Schema *schema, const FileFacts *facts)
{
	Drill__InspectReply *reply = schema->inspection->reply;
	Memory *memory = schema->inspection->table.memory;

	if (facts->option_count == 0 || schema->options_differ || same_options(reply, facts))
		return;
	schema->options_differ = reply->n_options > 0;
	reply->n_options = schema->options_differ ? 0 : facts->option_count;
	reply->options = MEMORY_NEW(memory, Drill__Option *, reply->n_options);
	for (size_t i = 0; i < reply->n_options; i++)
	{
		reply->options[i] = MEMORY_NEW(memory, Drill__Option, 1);
		*reply->options[i] = facts->options[i];
		reply->options[i]->value = memory_strdup(memory, facts->options[i].value);
	}
}

static bool
add_file(void *argument, size_t position, Error *err)
{
	Schema *schema = argument;
	Memory *memory = memory_create(schema->inspection->table.memory, "file", MEMORY_UNLIMITED);
	const File *file;
	const Format *format;
	FileFacts facts;
	bool added;

	TRY(inspection_describe(schema->inspection, position, true, memory, &file, &format, &facts,
							err));
	pthread_mutex_lock(&schema->lock);
	added = add_file_fields(schema, position, &facts, format->schemaless, err);
	add_file_options(schema, &facts);
	pthread_mutex_unlock(&schema->lock);
	memory_destroy(memory);
	return added;
}

static void
compile_spellings(void)
{
	for (size_t i = 0; i < LENGTH_OF(spellings); i++)
		if (regcomp(&compiled_spellings[i], spellings[i].pattern, REG_EXTENDED | REG_NOSUB) != 0)
			abort();
}

static DataType
type_of_folder_value(const char *text, const Environment *environment, Arena *scratch)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	Error ignored;
	Cell value;

	pthread_once(&once, compile_spellings);
	for (size_t i = 0; i < LENGTH_OF(spellings); i++)
		if (regexec(&compiled_spellings[i], text, 0, NULL, 0) == 0 &&
			cast_parse(text, (uint32_t) strlen(text), type_plain(spellings[i].type), environment,
					   scratch, &value, &ignored))
			return type_plain(spellings[i].type);
	return type_plain(TYPE_TEXT);
}

/* Where the files have the field too, they know its type better than a spelling tells. */
static bool
add_folder_key(Schema *schema, const PathFolder *folder, Arena *scratch, Error *err)
{
	Field *field = find_field(schema, folder->key, schema->count - 1, strcasecmp);
	FieldFacts facts = {0};

	if (!field)
	{
		TRY(add_field(schema, folder->key, UINT64_MAX - MOST_COLUMNS + schema->count, &field, err));
		field->is_folder_key = true;
	}
	if (!field->is_folder_key || !folder->value)
		return true;
	facts.type =
		type_of_folder_value(folder->value, schema->inspection->table.request.environment, scratch);
	widen_add(&field->types, &facts, false);
	return true;
}

static bool
add_folders(Schema *schema, Error *err)
{
	const Listing *listing = &schema->inspection->listing;
	Arena scratch = {.memory = schema->inspection->table.memory};

	for (size_t i = 0; i < listing->count; i++)
	{
		PathParts parts;

		arena_reset(&scratch);
		path_split(listing->files[i].name, false, &scratch, &parts);
		for (uint32_t depth = 0; depth < parts.folder_count; depth++)
		{
			if (parts.folders[depth].key)
				TRY(add_folder_key(schema, &parts.folders[depth], &scratch, err));
			else
				schema->plain_depths |= UINT64_C(1) << depth;
		}
	}
	return true;
}

/* Leaves each merged field with no name. */
static void
merge_namesakes(Schema *schema)
{
	for (Field *field = schema->fields; field < schema->fields + schema->count; field++)
	{
		Field *kept = field->namesake;

		if (kept == field || kept->has_twin)
			continue;
		widen_merge(&kept->types, &field->types);
		if (field->first_place < kept->first_place)
		{
			kept->name = field->name;
			kept->first_place = field->first_place;
		}
		field->name = NULL;
	}
}

static int
compare_places(const void *a, const void *b)
{
	uint64_t first = ((const Field *) a)->first_place;
	uint64_t second = ((const Field *) b)->first_place;

	return (first > second) - (first < second);
}

static Drill__InferredColumn *
reply_column(Inspection *inspection, const char *name, const TypeSet *types)
{
	Drill__InferredColumn *column = ARENA_NEW(&inspection->arena, Drill__InferredColumn, 1);
	const char *type_name;

	drill__inferred_column__init(column);
	column->name = (char *) name;
	column->type = ARENA_NEW(&inspection->arena, Drill__Type, 1);
	type_encode(widen_result(types, &type_name), column->type);
	column->type_name = (char *) type_name;
	return inspection->reply->columns[inspection->reply->n_columns++] = column;
}

static Schema
schema_create(Inspection *inspection)
{
	return (Schema){.inspection = inspection,
					.lock = PTHREAD_MUTEX_INITIALIZER,
					.fields = MEMORY_NEW(inspection->table.memory, Field, MOST_COLUMNS)};
}

static bool
find_fields(Schema *schema, Error *err)
{
	Inspection *inspection = schema->inspection;

	TRY(inspection_list(inspection, 0, err));
	inspection->finds_nothing = inspection->listing.count == 0;
	if (inspection->finds_nothing)
		return error_set(err, ERROR_NO_SUCH_FILE, "folder \"%s\" has no file to take columns from",
						 inspection->table.location.path);
	TRY(inspection_for_each(inspection, inspection->listing.count, add_file, schema, err));
	return add_folders(schema, err);
}

static void
reply_columns(Schema *schema)
{
	Inspection *inspection = schema->inspection;

	merge_namesakes(schema);
	qsort(schema->fields, schema->count, sizeof(Field), compare_places);

	inspection->reply->columns =
		ARENA_NEW(&inspection->arena, Drill__InferredColumn *, schema->count + LISTING_MOST_DEPTH);
	for (size_t i = 0; i < schema->count; i++)
		if (schema->fields[i].name)
			reply_column(inspection, schema->fields[i].name, &schema->fields[i].types);
	for (int depth = 0; depth < LISTING_MOST_DEPTH; depth++)
	{
		char *name = arena_take(&inspection->arena, sizeof "dir00");

		snprintf(name, sizeof "dir00", "dir%d", depth);
		if (schema->plain_depths >> depth & 1)
			reply_column(inspection, name, &(TypeSet){0})->meta = name;
	}
}

bool
inspect_columns(Inspection *inspection, Error *err)
{
	Schema schema = schema_create(inspection);

	TRY(find_fields(&schema, err));
	reply_columns(&schema);
	return true;
}

static Drill__FoundField *
field_encode(const Field *field, Arena *arena)
{
	Drill__FoundField *message = ARENA_NEW(arena, Drill__FoundField, 1);

	drill__found_field__init(message);
	message->name = (char *) field->name;
	message->has_twin = field->has_twin;
	message->is_folder_key = field->is_folder_key;
	message->scalars = field->types.scalars;
	message->elements = field->types.elements;
	message->has_untyped_array = field->types.has_untyped_array;
	message->is_schemaless = field->types.is_schemaless;
	message->has_plain_text = field->types.has_plain_text;
	message->is_unbounded = field->types.is_unbounded;
	message->whole_digits = field->types.whole_digits;
	message->scale = field->types.scale;
	message->opaque_name = (char *) field->types.opaque_name;
	message->opaque_names_differ = field->types.opaque_names_differ;
	return message;
}

static TypeSet
types_decode(const Drill__FoundField *message)
{
	return (TypeSet){.scalars = message->scalars,
					 .elements = message->elements,
					 .has_untyped_array = message->has_untyped_array,
					 .is_schemaless = message->is_schemaless,
					 .has_plain_text = message->has_plain_text,
					 .is_unbounded = message->is_unbounded,
					 .whole_digits = message->whole_digits,
					 .scale = message->scale,
					 .opaque_name = message->opaque_name,
					 .opaque_names_differ = message->opaque_names_differ};
}

bool
inspect_fields(Inspection *inspection, Error *err)
{
	Schema schema = schema_create(inspection);
	Drill__InspectReply *reply = inspection->reply;

	TRY(find_fields(&schema, err));
	qsort(schema.fields, schema.count, sizeof(Field), compare_places);
	reply->fields = ARENA_NEW(&inspection->arena, Drill__FoundField *, schema.count);
	for (size_t i = 0; i < schema.count; i++)
		reply->fields[reply->n_fields++] = field_encode(&schema.fields[i], &inspection->arena);
	reply->has_plain_depths = reply->has_options_differ = true;
	reply->plain_depths = schema.plain_depths;
	reply->options_differ = schema.options_differ;
	return true;
}

/* Adds either the fields of a worker's files, or the keys of its folders. */
static bool
add_found_fields(Schema *schema, const Drill__InspectReply *part, bool keys, Error *err)
{
	for (size_t i = 0; i < part->n_fields; i++)
	{
		const Drill__FoundField *found = part->fields[i];
		TypeSet types = types_decode(found);
		Field *field;

		if (found->is_folder_key != keys)
			continue;
		field = find_field(schema, found->name, i, keys ? strcasecmp : strcmp);
		if (!field)
		{
			TRY(add_field(schema, found->name, schema->count, &field, err));
			field->is_folder_key = keys;
		}
		field->namesake->has_twin |= found->has_twin;
		if (field->is_folder_key == keys)
			widen_merge(&field->types, &types);
	}
	return true;
}

static void
add_found_options(Schema *schema, const Drill__InspectReply *part)
{
	FileFacts facts = {.options =
						   ARENA_NEW(&schema->inspection->arena, Drill__Option, part->n_options),
					   .option_count = (uint32_t) part->n_options};

	for (size_t i = 0; i < part->n_options; i++)
		facts.options[i] = *part->options[i];
	add_file_options(schema, &facts);
	schema->options_differ |= part->options_differ;
	if (schema->options_differ)
		schema->inspection->reply->n_options = 0;
}

bool
inspect_united_fields(Inspection *inspection, Error *err)
{
	const Drill__InspectRequest *request = inspection->request;
	Schema schema = schema_create(inspection);

	for (size_t i = 0; i < request->n_parts; i++)
	{
		TRY(add_found_fields(&schema, request->parts[i], false, err));
		add_found_options(&schema, request->parts[i]);
		schema.plain_depths |= request->parts[i]->plain_depths;
	}
	for (size_t i = 0; i < request->n_parts; i++)
		TRY(add_found_fields(&schema, request->parts[i], true, err));
	reply_columns(&schema);
	return true;
}
