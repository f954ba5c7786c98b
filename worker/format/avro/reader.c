/*
 * reader.c
 *		Reads Avro container files for a scan.
 *
 * Moving to a window checks its records and notes where the wanted fields
 * start.  A value is decoded only when the scan asks for it.
 */
#include "format/avro/container.h"
#include "format/avro/convert.h"
#include "format/reject.h"

/* A window takes further blocks until it has so many bytes. */
#define WINDOW_BYTES ((size_t) 256 << 10)

typedef struct AvroSource
{
	Source source;
	const AvroFile *avro;
	int *positions; /* of each requested column's field, or -1 */
} AvroSource;

typedef struct AvroReader
{
	Reader reader;
	const ReadRequest *request;
	const AvroSource *source;
	AvroExpander *expander;
	AvroConverter converter;
	Arena arena;
	Buffer json;
	Buffer array;

	Buffer stored; /* the morsel */
	AvroCursor blocks;
	Buffer expanded;	   /* the window's blocks */
	size_t position;	   /* in it, of the next record */
	int64_t left_in_block; /* records */
	uint64_t first_record; /* of the window, counted in the file */
	uint32_t rows;

	Buffer field_offsets; /* for each of the file's fields, a column's offsets or null */
	uint32_t *offsets;	  /* BATCH_ROWS for each column, and then for the records themselves */
} AvroReader;

static bool
avro_describe(const File *file, const ReadRequest *request, bool infer, Memory *memory,
			  FileFacts *out, Error *err)
{
	const AvroFile *avro;

	TRY(avro_file_get(file, memory, &avro, err));
	*out = (FileFacts){.rows = (double) avro->rows, .field_count = avro->record->count};
	TRY(out->fields = memory_alloc(memory, out->field_count * sizeof(FieldFacts), err));
	for (uint32_t i = 0; i < out->field_count; i++)
	{
		const AvroNode *node = avro->record->children[i];

		out->fields[i] =
			(FieldFacts){avro->record->names[i], node->type, .untyped = node->untyped, .nulls = -1,
						 .distinct = -1,		 .bytes = -1};
	}
	return true;
}

static bool
avro_open(const File *file, const ReadRequest *request, Memory *memory, Source **out, Error *err)
{
	AvroSource *source = MEMORY_NEW(memory, AvroSource, 1);

	TRY(avro_file_get(file, memory, &source->avro, err));
	source->source = (Source){file, source->avro->morsels, source->avro->morsel_count, 0};
	source->positions = MEMORY_NEW(memory, int, request->column_count);
	for (uint32_t i = 0; i < request->column_count; i++)
	{
		const Drill__ScanColumn *column = request->columns[i];

		source->positions[i] =
			column->n_field > 0
				? avro_find_field(source->avro->record, column->field[0], column->exact_case)
				: -1;
	}
	*out = &source->source;
	return true;
}

static Reader *
avro_create_reader(const ReadRequest *request, Memory *memory)
{
	AvroReader *reader = MEMORY_NEW(memory, AvroReader, 1);

	reader->request = request;
	reader->expander = avro_expander_create(memory);
	reader->arena.memory = reader->json.memory = reader->array.memory = memory;
	reader->stored.memory = reader->expanded.memory = reader->field_offsets.memory = memory;
	reader->offsets =
		memory_take_unzeroed(memory, sizeof(uint32_t) * BATCH_ROWS * (request->column_count + 1));
	reader->converter = (AvroConverter){
		request->environment, {.arena = &reader->arena, .out = &reader->json}, &reader->array};
	return &reader->reader;
}

static uint32_t *
offsets_of(const AvroReader *reader, size_t column)
{
	return reader->offsets + column * BATCH_ROWS;
}

static bool
avro_start(Reader *base, const Source *source, const Morsel *morsel, const ColumnBound *bounds,
		   size_t bound_count, Error *err)
{
	AvroReader *reader = (AvroReader *) base;
	Speller *speller = &reader->converter.speller;
	size_t size = (((const AvroSource *) source)->avro->record->count + 1) * sizeof(uint32_t *);
	uint32_t **field_offsets;

	TRY(speller->environment ||
		environment_create(NULL, reader->arena.memory, &speller->environment, err));
	reader->source = (const AvroSource *) source;
	TRY(buffer_reserve(&reader->field_offsets, size, err));
	field_offsets = memset(reader->field_offsets.data, 0, size);
	for (uint32_t i = 0; i < reader->request->column_count; i++)
		if (reader->source->positions[i] >= 0)
			field_offsets[reader->source->positions[i]] = offsets_of(reader, i);

	TRY(buffer_reserve(&reader->stored, morsel->size, err));
	TRY(file_read(source->file, morsel->offset, morsel->size, reader->stored.data, err));
	base->counts.bytes_read += morsel->size;
	reader->blocks.next = (const uint8_t *) reader->stored.data;
	reader->blocks.end = reader->blocks.next + morsel->size;
	reader->first_record = morsel->number;
	reader->rows = reader->left_in_block = 0;
	return true;
}

/* Always false. */
static bool
locate(const AvroReader *reader, uint32_t row, const char *column, Error *err)
{
	return ERROR_PART(err->message, "file \"%s\", record %" PRIu64 "%s%s%s: %s",
					  reader->source->source.file->entry.path, reader->first_record + row + 1,
					  column ? ", column \"" : "", column ? column : "", column ? "\"" : "",
					  err->message);
}

static bool
add_block(AvroReader *reader, Error *err)
{
	const AvroFile *avro = reader->source->avro;
	ProtobufCBinaryData block;

	if (!avro_read_long(&reader->blocks, &reader->left_in_block) ||
		!avro_read_bytes(&reader->blocks, &block) ||
		reader->blocks.end - reader->blocks.next < AVRO_SYNC_SIZE)
		return file_changed(reader->source->source.file->entry.path, err);
	reader->blocks.next += AVRO_SYNC_SIZE;
	if (avro->record->is_empty && reader->left_in_block > AVRO_MOST_EMPTY_VALUES)
		return error_set(err, ERROR_LIMIT_EXCEEDED,
						 "a block has more than %d records that take no bytes",
						 AVRO_MOST_EMPTY_VALUES);
	return (block.len == 0 && reader->expanded.data) ||
		   avro_expand(reader->expander, avro->codec, block, &reader->expanded, err);
}

static bool
take_records(AvroReader *reader, Error *err)
{
	const uint8_t *base = (const uint8_t *) reader->expanded.data;
	AvroCursor cursor = {base + reader->position, base + reader->expanded.size, 0};
	uint32_t *starts = offsets_of(reader, reader->request->column_count);

	for (; reader->left_in_block > 0 && reader->rows < BATCH_ROWS; reader->left_in_block--)
	{
		starts[reader->rows] = cursor.next - base;
		TRY(avro_mark_fields(&cursor, reader->source->avro->record, base,
							 (uint32_t **) reader->field_offsets.data, reader->rows, err));
		reader->rows++;
	}
	reader->position = cursor.next - base;
	if (reader->left_in_block <= 0 && cursor.next < cursor.end)
		return error_set(err, ERROR_CORRUPT, "a block has more records than it says");
	return true;
}

static bool
fill_window(AvroReader *reader, Error *err)
{
	if (reader->left_in_block > 0)
		return take_records(reader, err);
	reader->expanded.size = reader->position = 0;
	while (reader->rows < BATCH_ROWS && reader->expanded.size < WINDOW_BYTES &&
		   reader->blocks.next < reader->blocks.end)
		TRY(add_block(reader, err) && take_records(reader, err));
	return true;
}

static bool
avro_advance(Reader *base, uint32_t *rows, Error *err)
{
	AvroReader *reader = (AvroReader *) base;

	arena_reset(&reader->arena);
	reader->first_record += reader->rows;
	reader->rows = 0;
	if (!fill_window(reader, err))
		return locate(reader, reader->rows, NULL, err);
	*rows = reader->rows;
	return true;
}

static bool
avro_read(Reader *base, uint32_t number, const uint32_t *picks, uint32_t count, Vector *out,
		  Error *err)
{
	AvroReader *reader = (AvroReader *) base;
	const Drill__ScanColumn *column = reader->request->columns[number];
	DataType type = reader->request->types[number];
	int position = reader->source->positions[number];
	const AvroNode *node = reader->source->avro->root;
	const uint32_t *offsets = offsets_of(reader, reader->request->column_count);
	const uint8_t *bytes = (const uint8_t *) reader->expanded.data;
	size_t width = layout_width(type_layout(type));

	if (column->n_field > 0 && position < 0)
	{
		*out = vector_constant(type, NULL, &reader->arena);
		return true;
	}
	if (column->n_field > 0)
	{
		node = reader->source->avro->record->children[position];
		offsets = ((uint32_t **) reader->field_offsets.data)[position];
	}
	*out = vector_create(type, count + sizeof(Cell), &reader->arena);
	for (uint32_t i = 0; i < count; i++)
	{
		uint32_t row = picks ? picks[i] : i;
		AvroCursor cursor = {bytes + offsets[row], bytes + reader->expanded.size, 0};
		Cell cell = {.int128 = 0};
		bool is_null;

		if (!avro_convert(&reader->converter, cursor, node, column, type, &cell, &is_null, err))
		{
			locate(reader, row, column->name, err);
			TRY(reject_value(base, row, err));
			is_null = true;
		}
		memcpy((char *) out->values + i * width, &cell, sizeof cell);
		if (is_null)
			vector_set_null(out, i, count, &reader->arena);
	}
	return memory_check(reader->arena.memory, err);
}

const Format avro_format = {
	.name = "avro",
	.endings = (const char *const[]){".avro", NULL},
	.morsel_name = "Ranges",
	.skipped_name = "Ranges Skipped",
	.skips_records = true,
	.describe = avro_describe,
	.open = avro_open,
	.create_reader = avro_create_reader,
	.start = avro_start,
	.advance = avro_advance,
	.read = avro_read,
};
