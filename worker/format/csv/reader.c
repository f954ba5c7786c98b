/*
 * reader.c
 *		Reads CSV and TSV files for a scan.
 *
 * Moving to a window splits and checks its records.  A value is converted only
 * when the scan asks for it.
 */
#include "expr/nested/json_print.h"
#include "expr/nested/json_syntax.h"
#include "format/csv/convert.h"
#include "format/csv/infer.h"
#include "format/csv/source.h"
#include "format/json/convert.h"
#include "format/reject.h"

/* With its offsets, a block stays in the second-level cache. */
#define BLOCK_BYTES ((size_t) 256 << 10)

typedef struct CsvReader
{
	Reader reader;
	const ReadRequest *request;
	const CsvSource *source;
	CsvRecords *records;
	Arena arena;
	Buffer json;

	const uint32_t *edges[BATCH_ROWS]; /* of the window's records */
	CsvField fields[BATCH_ROWS];
	uint32_t left[BATCH_ROWS];
} CsvReader;

static Reader *
csv_create_reader(const ReadRequest *request, Memory *memory)
{
	CsvReader *reader = MEMORY_NEW(memory, CsvReader, 1);

	reader->request = request;
	reader->records = csv_records_create(BLOCK_BYTES, memory);
	reader->arena.memory = reader->json.memory = memory;
	return &reader->reader;
}

static bool
csv_start(Reader *base, const Source *source, const Morsel *morsel, const ColumnBound *bounds,
		  size_t bound_count, Error *err)
{
	CsvReader *reader = (CsvReader *) base;

	reader->source = (const CsvSource *) source;
	return csv_source_start(reader->source, morsel, reader->records, err);
}

/* A blank line is a record only where there is one column. */
static bool
take_records(CsvReader *reader, uint32_t *rows, Error *err)
{
	CsvRecords *records = reader->records;
	uint32_t width = reader->source->dialect.width;
	bool are_plain = csv_records_are_plain(records);
	uint32_t count = 0;

	while (count < BATCH_ROWS && csv_records_remain(records))
	{
		CsvRecord record = csv_records_take(records);

		if (LIKELY(are_plain && record.field_count == width) ||
			csv_record_check(records, record, width, err))
			reader->edges[count++] = record.edges;
		else if (!csv_record_is_blank(records, record))
		{
			if (reject_needs_place(&reader->reader, err))
				csv_records_locate(records, record.edges[0] + 1, NULL, err);
			TRY(reject_record(&reader->reader, err));
		}
	}
	*rows = count;
	return true;
}

static bool
csv_advance(Reader *base, uint32_t *rows, Error *err)
{
	CsvReader *reader = (CsvReader *) base;

	arena_reset(&reader->arena);
	do
	{
		TRY(csv_records_remain(reader->records) || csv_records_load(reader->records, err));
		TRY(take_records(reader, rows, err));
	} while (*rows == 0 && reader->records->used > 0);
	base->counts.bytes_read += text_stream_take_bytes_read(reader->records->stream);
	return true;
}

/* Fills reader->fields, and marks the NULLs. */
static bool
gather_fields(CsvReader *reader, uint32_t position, const uint32_t *picks, uint32_t count,
			  Vector *out, Error *err)
{
	const CsvDialect *dialect = &reader->source->dialect;
	const char *block = reader->records->block.data;
	bool is_last = position == dialect->width - 1;
	CsvField null = dialect->null;

	for (uint32_t i = 0; i < count; i++)
	{
		CsvField field = csv_field(block, reader->edges[picks ? picks[i] : i], position, is_last);

		reader->fields[i] = field;
		if (UNLIKELY(csv_is_null(field, null)))
			vector_set_null(out, i, count, &reader->arena);
	}
	if (!reader->records->split.has_quote)
		return true;

	/* Unless quotes stray, a field that has any starts with one. */
	for (CsvField *field = reader->fields; field < reader->fields + count; field++)
		if (*field->bytes == dialect->text.syntax.quote || reader->records->split.has_stray_quote)
			TRY(csv_unquote(field, dialect->text.syntax, &reader->arena, err));
	return true;
}

/* An object with a string for each field, since CSV has no types. */
static bool
spell_record(CsvReader *reader, const uint32_t *edges, CsvField *out, Error *err)
{
	const CsvDialect *dialect = &reader->source->dialect;
	Buffer *json = &reader->json;
	char *copy;

	json->size = 0;
	for (uint32_t i = 0; i < dialect->width; i++)
	{
		CsvField field = csv_field(reader->records->block.data, edges, i, i == dialect->width - 1);

		TRY(buffer_append(json, i == 0 ? "{" : ",", 1, err));
		TRY(json_quote(dialect->names[i], strlen(dialect->names[i]), json, err));
		TRY(buffer_append(json, ":", 1, err));
		if (csv_is_null(field, dialect->null))
			TRY(buffer_append(json, "null", 4, err));
		else
			TRY(csv_unquote(&field, dialect->text.syntax, &reader->arena, err) &&
				json_quote(field.bytes, field.length, json, err));
	}
	TRY(buffer_append(json, "}", 1, err));
	if (json->size > STRING_MOST_BYTES)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "a record is too large for jsonb");
	TRY(copy = arena_alloc_bytes(&reader->arena, json->size, err));
	*out = (CsvField){memcpy(copy, json->data, json->size), json->size};
	return true;
}

/* Of the whole record, or of a path into a field that holds JSON. */
static bool
convert_nested(CsvReader *reader, uint32_t number, CsvField field, Cell *out, bool *is_null,
			   Error *err)
{
	const Drill__ScanColumn *column = reader->request->columns[number];
	const Environment *environment = reader->request->environment;
	Json json = {field.bytes, field.bytes + field.length};

	if (column->n_field > 0)
	{
		TRY(csv_convert(field, type_plain(TYPE_JSONB), environment, &reader->arena, out, is_null,
						err));
		if (*is_null)
			return true;
		while (json_is_space(*json.start))
			json.start++;
		while (json_is_space(json.end[-1]))
			json.end--;
	}
	return json_convert_path(json, column, MIN(column->n_field, 1), reader->request->types[number],
							 environment, &reader->arena, out, is_null, err);
}

static bool
is_nested(const Drill__ScanColumn *column)
{
	return column->n_field != 1 || column->n_subpath > 0;
}

/* Converts the fields that reader->left lists, one by one. */
static bool
convert_left(CsvReader *reader, uint32_t number, const uint32_t *picks, uint32_t count,
			 uint32_t left_count, Vector *out, Error *err)
{
	const ReadRequest *request = reader->request;
	const Drill__ScanColumn *column = request->columns[number];
	uint32_t position = column->n_field > 0 ? reader->source->positions[number] : 0;
	size_t width = layout_width(out->layout);

	for (const uint32_t *i = reader->left; i < reader->left + left_count; i++)
	{
		uint32_t row = picks ? picks[*i] : *i;
		Cell cell = {.int128 = 0};
		bool is_null;

		if (!(is_nested(column)
				  ? convert_nested(reader, number, reader->fields[*i], &cell, &is_null, err)
				  : csv_convert(reader->fields[*i], request->types[number], request->environment,
								&reader->arena, &cell, &is_null, err)))
		{
			if (reject_needs_place(&reader->reader, err))
				csv_records_locate(reader->records, reader->edges[row][position] + 1, column->name,
								   err);
			TRY(reject_value(&reader->reader, row, err));
			is_null = true;
		}
		memcpy((char *) out->values + *i * width, &cell, width);
		if (is_null)
			vector_set_null(out, *i, count, &reader->arena);
	}
	return true;
}

static bool
csv_read(Reader *base, uint32_t number, const uint32_t *picks, uint32_t count, Vector *out,
		 Error *err)
{
	CsvReader *reader = (CsvReader *) base;
	const Drill__ScanColumn *column = reader->request->columns[number];
	DataType type = reader->request->types[number];
	uint32_t position = reader->source->positions[number];
	uint32_t left_count = 0;

	if (column->n_field > 0 && position == CSV_NO_FIELD)
	{
		*out = vector_constant(type, NULL, &reader->arena);
		return true;
	}
	*out = vector_create(type, count, &reader->arena);
	TRY(column->n_field == 0 || gather_fields(reader, position, picks, count, out, err));
	for (uint32_t i = 0; column->n_field == 0 && i < count; i++)
		TRY(spell_record(reader, reader->edges[picks ? picks[i] : i], &reader->fields[i], err));

	if (!is_nested(column) && type.id == TYPE_NUMERIC)
	{
		if (csv_convert_decimals(reader->fields, count, type, out))
			return true;

		/* That wrote over the zeros under NULLs. */
		memset(out->values, 0, count * layout_width(out->layout));
	}
	if (!is_nested(column))
		left_count = csv_convert_usual(reader->fields, count, type, out, reader->left);
	for (uint32_t i = 0; is_nested(column) && i < count; i++)
		if (!vector_is_null(out, i))
			reader->left[left_count++] = i;
	return convert_left(reader, number, picks, count, left_count, out, err);
}

const Format csv_format = {
	.name = "csv",
	.endings = (const char *const[]){TEXT_ENDINGS(".csv"), TEXT_ENDINGS(".tsv"), NULL},
	.morsel_name = "Ranges",
	.skipped_name = "Ranges Skipped",
	.skips_records = true,
	.positional = true,
	.describe = csv_describe,
	.open = csv_source_open,
	.create_reader = csv_create_reader,
	.start = csv_start,
	.advance = csv_advance,
	.read = csv_read,
};
