/*
 * reader.c
 *		Reads JSON files for a scan.
 *
 * Moving to a window finds where each column is in its records.  A value is
 * converted only when the scan asks for it.
 */
#include "format/json/convert.h"
#include "format/json/fields.h"
#include "format/json/infer.h"
#include "format/reject.h"

typedef struct JsonColumn
{
	const Span *spans;
	size_t taken; /* steps of its path; the next may be an array's position */
} JsonColumn;

typedef struct JsonReader
{
	Reader reader;
	const ReadRequest *request;
	JsonRecords *records;
	FieldTree tree;
	const Span *whole; /* of each record */
	JsonColumn *columns;
	uint64_t rows_left; /* when a count is all that is wanted, and is known */
	bool only_counts;
	Arena arena;
} JsonReader;

static JsonColumn
bind_column(FieldTree *tree, const Drill__ScanColumn *column)
{
	size_t count = column->n_field + column->n_subpath;
	FieldNode *node = tree->root;
	size_t taken = 0;
	int64_t position;

	for (; taken < MIN(count, JSON_MOST_DEPTH); taken++)
	{
		bool in_field = taken < column->n_field;
		const char *step =
			in_field ? column->field[taken] : column->subpath[taken - column->n_field];

		if (taken > 0 && json_step_is_position(step, &position))
			break;
		node = field_tree_add(tree, node, step, !in_field || column->exact_case);
	}
	return (JsonColumn){field_tree_record(tree, node), taken};
}

static Reader *
json_create_reader(const ReadRequest *request, Memory *memory)
{
	JsonReader *reader = MEMORY_NEW(memory, JsonReader, 1);

	reader->request = request;
	reader->records = json_records_create(request, &reader->reader, memory);
	reader->arena.memory = memory;
	field_tree_init(&reader->tree, memory);
	reader->whole = field_tree_record(&reader->tree, reader->tree.root);
	reader->columns = MEMORY_NEW(memory, JsonColumn, request->column_count);
	for (uint32_t i = 0; i < request->column_count; i++)
		reader->columns[i] = bind_column(&reader->tree, request->columns[i]);
	return &reader->reader;
}

static bool
json_start(Reader *base, const Source *source, const Morsel *morsel, const ColumnBound *bounds,
		   size_t bound_count, Error *err)
{
	JsonReader *reader = (JsonReader *) base;
	const JsonSource *json = (const JsonSource *) source;
	uint64_t checked = json->facts->checked[morsel->number];

	reader->only_counts = reader->request->column_count == 0 && checked > 0;
	reader->rows_left = checked - 1;
	return reader->only_counts || json_records_start(reader->records, json, morsel, err);
}

static bool
json_advance(Reader *base, uint32_t *rows, Error *err)
{
	JsonReader *reader = (JsonReader *) base;

	if (reader->only_counts)
	{
		*rows = MIN(reader->rows_left, BATCH_ROWS);
		reader->rows_left -= *rows;
		return true;
	}
	arena_reset(&reader->arena);
	TRY(json_records_visit(reader->records, BATCH_ROWS, field_tree_visit, &reader->tree, rows,
						   err));
	base->counts.bytes_read += text_stream_take_bytes_read(reader->records->stream);
	return true;
}

/* Only an object has fields; silence about any other record would lose it. */
static bool
check_has_fields(Json record, Error *err)
{
	if (json_kind(record) == JSON_OBJECT || json_kind(record) == JSON_NULL)
		return true;
	return json_not_an_object(json_kind(record), err);
}

static bool
read_cell(JsonReader *reader, uint32_t position, uint32_t row, Cell *out, bool *is_null, Error *err)
{
	const JsonColumn *column = &reader->columns[position];
	const char *text = reader->records->tokens.text;
	Span span = column->spans[row];
	Json json = {text + span.start, text + span.end};

	*is_null = true;
	if (span.end == 0)
		return reader->request->columns[position]->n_field == 0 ||
			   check_has_fields((Json){text + reader->whole[row].start, NULL}, err);
	return json_convert_path(json, reader->request->columns[position], column->taken,
							 reader->request->types[position], reader->request->environment,
							 &reader->arena, out, is_null, err);
}

static bool
json_read(Reader *base, uint32_t column, const uint32_t *picks, uint32_t count, Vector *out,
		  Error *err)
{
	JsonReader *reader = (JsonReader *) base;
	size_t width;

	*out = vector_create(reader->request->types[column], count + sizeof(Cell), &reader->arena);
	width = layout_width(out->layout);
	for (uint32_t i = 0; i < count; i++)
	{
		uint32_t row = picks ? picks[i] : i;
		Span span = reader->columns[column].spans[row];
		Cell cell = {.int128 = 0};
		bool is_null;

		if (!read_cell(reader, column, row, &cell, &is_null, err))
		{
			if (reject_needs_place(base, err))
				json_records_locate(reader->records,
									span.end > 0 ? span.start : reader->whole[row].start,
									reader->request->columns[column]->name, err);
			TRY(reject_value(base, row, err));
			is_null = true;
		}

		/* A whole cell is one move; what it writes past its value, the next row overwrites. */
		memcpy((char *) out->values + i * width, &cell, sizeof cell);
		if (is_null)
			vector_set_null(out, i, count, &reader->arena);
	}
	return true;
}

const Format json_format = {
	.name = "json",
	.endings = (const char *const[]){TEXT_ENDINGS(".json"), TEXT_ENDINGS(".jsonl"),
									 TEXT_ENDINGS(".ndjson"), NULL},
	.morsel_name = "Ranges",
	.skipped_name = "Ranges Skipped",
	.schemaless = true,
	.skips_records = true,
	.describe = json_describe,
	.open = json_source_open,
	.create_reader = json_create_reader,
	.start = json_start,
	.advance = json_advance,
	.read = json_read,
};
