/*
 * infer.c
 *		Finds the fields of a JSON file, and the types that hold their values.
 */
#include "format/json/infer.h"

#include <stdlib.h>

#include "base/pool.h"
#include "format/guess.h"
#include "format/json/records.h"
#include "format/reject.h"
#include "format/widen.h"
#include "proto/option.h"
#include "vector/hash.h"

/* PostgreSQL's limit on a table's columns. */
#define MOST_FIELDS 1600
#define SLOTS 4096

typedef struct Field
{
	StringView name;
	uint32_t scalars; /* bits of TypeIds */
	uint32_t elements;
	bool has_array;
} Field;

/* The fields of one morsel, in the order that they came. */
typedef struct FieldSet
{
	Arena names;
	Buffer fields;
	uint32_t count;
	uint16_t *slots; /* one more than a position in fields */
} FieldSet;

typedef struct Survey
{
	FieldSet *set;
	const Environment *environment;
	Arena scratch;
	size_t failed_at; /* an offset in the block */
	bool failed;
	bool ignores_errors;
	Error *err;
} Survey;

typedef struct Inference
{
	const JsonSource *source;
	const ReadRequest *request;
	Memory *memory;
	uint64_t most_records;
	FieldSet *sets;
} Inference;

bool
json_not_an_object(JsonKind kind, Error *err)
{
	error_write(err, ERROR_INVALID_TEXT, "the record is a JSON %s, not an object",
				json_kind_name(kind));
	return error_hint(err, "Read it with drill.read(), or into a jsonb column with the option "
						   "field '$'.");
}

static Field *
find_field(FieldSet *set, StringView name, Error *err)
{
	size_t slot = hash_string(&name) % SLOTS;

	if (!set->slots)
		set->slots = MEMORY_NEW(set->names.memory, uint16_t, SLOTS);
	for (; set->slots[slot] > 0; slot = (slot + 1) % SLOTS)
		if (string_equal(&((Field *) set->fields.data)[set->slots[slot] - 1].name, &name))
			return (Field *) set->fields.data + set->slots[slot] - 1;
	if (set->count == MOST_FIELDS)
	{
		error_write(err, ERROR_LIMIT_EXCEEDED, "records have more than %d different keys",
					MOST_FIELDS);
		(void) error_hint(err, "Read them with drill.read(), or declare the columns you need.");
		return NULL;
	}
	TRY(string_keep(&name, &set->names, err));
	TRY(buffer_append(&set->fields, &(Field){.name = name}, sizeof(Field), err));
	set->slots[slot] = ++set->count;
	return (Field *) set->fields.data + set->count - 1;
}

/* Adds a value's type to the bits of those seen.  Text stays text, so it needs no more guesses. */
static void
note_type(Survey *survey, Json value, uint32_t *seen)
{
	size_t length = value.end - value.start;
	TypeId type = TYPE_JSONB;

	if (json_kind(value) == JSON_NULL)
		return;
	if (json_kind(value) == JSON_BOOLEAN)
		type = TYPE_BOOL;
	else if (json_kind(value) == JSON_NUMBER)
		type = guess_number(value.start, length);
	else if (json_kind(value) == JSON_STRING && (*seen & 1U << TYPE_TEXT))
		type = TYPE_TEXT;
	else if (json_kind(value) == JSON_STRING)
		type = guess_moment(value.start + 1, length - 2, survey->environment, &survey->scratch);
	*seen |= 1U << type;
}

static bool
note_member(Survey *survey, Json key, Json value)
{
	StringView name;
	Field *field;
	Json element;

	TRY(json_unescape(key, &survey->scratch, &name, survey->err));
	TRY(field = find_field(survey->set, name, survey->err));
	if (json_kind(value) != JSON_ARRAY)
	{
		note_type(survey, value, &field->scalars);
		return true;
	}
	field->has_array = true;
	for (JsonCursor cursor = json_cursor(value);
		 !(field->elements & 1U << TYPE_JSONB) && json_next(&cursor, &element);)
		note_type(survey, element, &field->elements);
	return true;
}

static Json
value_at(const char *text, const uint32_t *token, const uint32_t *after)
{
	return (Json){text + *token, text + json_value_end(text, token, after)};
}

static bool
note_record(Survey *survey, const char *text, const uint32_t *token)
{
	JsonKind kind = json_kind((Json){text + *token, NULL});

	if (kind != JSON_OBJECT)
		return kind == JSON_NULL || json_not_an_object(kind, survey->err);
	for (token++; text[*token] == '"';)
	{
		const uint32_t *after = json_skip_value(text, token + 2);

		TRY(note_member(survey, value_at(text, token, token + 1),
						value_at(text, token + 2, after)));
		token = after + (text[*after] == ',');
	}
	return true;
}

static const uint32_t *
survey_record(void *context, const JsonTokens *tokens, const uint32_t *token, uint32_t row)
{
	Survey *survey = context;
	const uint32_t *after = json_skip_value(tokens->text, token);

	if (after <= tokens->end && !survey->failed && !note_record(survey, tokens->text, token))
	{
		survey->failed = !survey->ignores_errors || !reject_can_ignore(survey->err);
		survey->failed_at = *token;
	}
	return after;
}

static bool
survey_records(const Inference *inference, size_t number, Memory *memory, Error *err)
{
	JsonRecords *records = json_records_create(inference->request, NULL, memory);
	Survey survey = {&inference->sets[number], inference->request->environment,
					 .scratch.memory = memory, .ignores_errors = records->ignores_errors,
					 .err = err};
	uint32_t rows = 1;

	TRY(json_records_start(records, inference->source, &inference->source->source.morsels[number],
						   err));
	for (uint64_t left = inference->most_records; left > 0 && rows > 0; left -= rows)
	{
		arena_reset(&survey.scratch);
		TRY(format_note_progress(inference->request, text_stream_take_bytes_read(records->stream),
								 err));
		TRY(json_records_visit(records, MIN(left, BATCH_ROWS), survey_record, &survey, &rows, err));
		if (survey.failed)
			return json_records_locate(records, survey.failed_at, NULL, err);
	}
	return true;
}

static bool
survey_morsel(void *argument, size_t number, Error *err)
{
	const Inference *inference = argument;
	Memory *memory = memory_create(inference->memory, "inference", MEMORY_UNLIMITED);
	FieldSet *set = &inference->sets[number];
	bool surveyed;

	set->names.memory = set->fields.memory = inference->memory;
	surveyed = survey_records(inference, number, memory, err);
	memory_free(set->slots);
	memory_destroy(memory);
	return surveyed;
}

static FieldFacts
field_facts(const Field *field, Memory *memory)
{
	TypeSet types = {.scalars = field->scalars,
					 .elements = field->elements,
					 .has_untyped_array = field->has_array,
					 .is_schemaless = true,
					 .is_unbounded = true};
	FieldFacts facts = {
		.untyped = !field->scalars && !field->elements, .nulls = -1, .distinct = -1, .bytes = -1};

	facts.name = memcpy(memory_take(memory, field->name.length + 1), string_bytes(&field->name),
						field->name.length);
	facts.type = widen_result(&types, &facts.type_name);
	return facts;
}

static bool
unite_sets(const FieldSet *sets, size_t count, Memory *memory, FileFacts *out, Error *err)
{
	FieldSet all = {.names.memory = memory, .fields.memory = memory};

	for (const FieldSet *set = sets; set < sets + count; set++)
		for (uint32_t i = 0; i < set->count; i++)
		{
			const Field *part = (const Field *) set->fields.data + i;
			Field *field;

			TRY(field = find_field(&all, part->name, err));
			field->scalars |= part->scalars;
			field->elements |= part->elements;
			field->has_array |= part->has_array;
		}
	out->fields = MEMORY_NEW(memory, FieldFacts, all.count);
	for (out->field_count = 0; out->field_count < all.count; out->field_count++)
		out->fields[out->field_count] =
			field_facts((const Field *) all.fields.data + out->field_count, memory);
	return true;
}

bool
json_describe(const File *file, const ReadRequest *request, bool infer, Memory *memory,
			  FileFacts *out, Error *err)
{
	const char *sample = option_find(request->options, request->option_count, "sample_size");
	Inference inference = {.request = request, .memory = memory, .most_records = UINT64_MAX};
	Source *source;
	size_t count;

	TRY(json_source_open(file, request, memory, &source, err));
	inference.source = (const JsonSource *) source;
	*out = (FileFacts){.rows = (double) file->entry.size / inference.source->facts->record_bytes};
	if (!infer)
		return true;

	/* A sample is the first records of as many morsels as it takes. */
	count = source->morsel_count;
	if (sample && count > 0)
	{
		inference.most_records = strtoull(sample, NULL, 10);
		count =
			MIN(count, 1 + (size_t) ((double) inference.most_records / out->rows * (double) count));
	}
	TRY(inference.sets = memory_alloc_zeroed(memory, sizeof(FieldSet) * count, err));
	TRY(pool_for_each(count, survey_morsel, &inference, err));
	return unite_sets(inference.sets, count, memory, out, err);
}
