/*
 * reader.c
 *		Presents a chunk of copied rows as one window of a Format.
 *
 * A row is a count of fields, and then each field's length and bytes.
 */
#include "format/postgres/reader.h"

#include "format/postgres/decode.h"
#include "vector/vector_kernels.h"

#define ERROR_BAD_COPY "22P04"

typedef struct PostgresReader
{
	Reader base;
	const Drill__Scan *scan;
	const RemoteBinding *bindings;
	const Environment *environment;
	Arena arena;

	const CopyChunk *chunk;
	uint32_t *offsets; /* of all fields of the first column, then of the second, and so on */
} PostgresReader;

Reader *
postgres_reader_create(const Drill__Scan *scan, const RemoteBinding *bindings,
					   const Environment *environment, Memory *memory)
{
	PostgresReader *reader = MEMORY_NEW(memory, PostgresReader, 1);

	*reader = (PostgresReader){
		.scan = scan, .bindings = bindings, .environment = environment, .arena.memory = memory};
	return &reader->base;
}

void
postgres_reader_load(Reader *reader, const CopyChunk *chunk)
{
	((PostgresReader *) reader)->chunk = chunk;
}

static bool
find_fields(const CopyChunk *chunk, size_t width, uint32_t *offsets)
{
	const size_t size = chunk->size;
	const uint32_t rows = chunk->rows;
	size_t at = 0;

	for (uint32_t row = 0; row < rows; row++)
	{
		TRY(at < size && decode_uint16(chunk->bytes + at) == width);
		at += sizeof(uint16_t);
		for (size_t column = 0; column < width; column++)
		{
			uint32_t length;

			TRY(at < size);
			offsets[column * rows + row] = (uint32_t) at;
			length = decode_uint32(chunk->bytes + at);
			at += sizeof length + (length == FIELD_NULL ? 0 : length);
		}
	}
	return at == size;
}

static bool
advance(Reader *base, uint32_t *rows, Error *err)
{
	PostgresReader *reader = (PostgresReader *) base;
	size_t width = reader->scan->n_columns;

	arena_reset(&reader->arena);
	*rows = reader->chunk->rows;
	reader->offsets = ARENA_NEW(&reader->arena, uint32_t, width * *rows);
	return find_fields(reader->chunk, width, reader->offsets) ||
		   error_set(err, ERROR_BAD_COPY, "server \"%s\" sent a malformed row",
					 reader->scan->database->server);
}

static bool
read_column(Reader *base, uint32_t column, const uint32_t *picks, uint32_t count, Vector *out,
			Error *err)
{
	PostgresReader *reader = (PostgresReader *) base;
	const Drill__Database *database = reader->scan->database;
	const uint32_t *offsets = reader->offsets + (size_t) column * reader->chunk->rows;

	if (picks)
	{
		uint32_t *picked = ARENA_NEW(&reader->arena, uint32_t, count);

		vector_kernels()->gather(offsets, sizeof *offsets, picks, count, picked);
		offsets = picked;
	}
	return decode_column(&reader->bindings[column],
						 (CopiedFields){reader->chunk->bytes, offsets, count}, reader->environment,
						 &reader->arena, out, err) ||
		   error_context(err, "column \"%s\" of table \"%s\" on server \"%s\"",
						 reader->bindings[column].name, database->tables[0]->name->name,
						 database->server);
}

const Format postgres_format = {.name = "postgres", .advance = advance, .read = read_column};
