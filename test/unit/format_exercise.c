/*
 * format_exercise.c
 *		Reads a file in memory in every way that a scan can.
 */
#include "format_exercise.h"

#include <assert.h>

#include "format/reject.h"
#include "storage/folder.h"
#include "vector/hash.h"

/* A few bytes can rightly claim billions of NULLs, so reading stops early. */
#define MOST_ROWS 20000
#define MOST_FIELDS 64
#define MEMORY_LIMIT (64 << 20)

typedef struct MemoryFile
{
	File file;
	const uint8_t *bytes;
} MemoryFile;

typedef struct OptionChoices
{
	char *name;
	char *values[5]; /* a null pointer leaves the option out */
} OptionChoices;

/* In any combination, they are options that a table can have. */
static const OptionChoices option_choices[] = {
	{"on_error", {"ignore", "ignore", "ignore"}},
	{"sample_size", {"1", "5"}},
	{"delimiter", {",", "\t", " "}},
	{"header", {"true", "false"}},
	{"quote", {"\"", "'", ""}},
	{"escape", {"\\", "\\", "\""}},
	{"null", {"NaN", "\\N"}},
	{"encoding", {"WIN1252", "SJIS"}},
	{"skip_rows", {"2"}},
};

typedef struct Exercise
{
	const Format *format;
	const Format *reading; /* the same, or what stands before it to leave out bad records */
	ReadRequest request;   /* with no columns */
	Memory *memory;
	const File *file;
	Arena arena;
	DataType type;
	const Source *source;
	Reader *reader;
	uint64_t *hashes; /* of each row of the current morsel */
	Cell some_value;
	uint64_t random;
	uint64_t digest;
	Error *err;
} Exercise;

static bool
read_memory(const File *file, uint64_t offset, size_t size, void *out, Error *err)
{
	memcpy(out, ((const MemoryFile *) file)->bytes + offset, size);
	return true;
}

/* Touches the values under NULLs too, as kernels do. */
static void
hash_rows(Exercise *exercise, const Vector *vector, uint32_t rows, uint64_t *out)
{
	Vector flat;

	for (uint32_t row = 0; row < rows; row++)
	{
		assert(vector->form != VECTOR_DICTIONARY || vector->codes[row] < vector->dictionary_size);
		if (vector->layout == LAYOUT_INT64 && vector->magnitude_bits > 0)
		{
			Int128 value = VECTOR_AT(int64_t, vector, row);

			assert((value < 0 ? -value : value) <= (Int128) 1 << vector->magnitude_bits);
		}
	}
	arena_reset(&exercise->arena);
	flat = vector_canonical(vector, exercise->type, rows, &exercise->arena);
	for (uint32_t row = 0; row < rows; row++)
	{
		Cell cell = vector_cell(&flat, row);
		ProtobufCBinaryData bytes = cell_bytes(&cell, flat.layout);

		out[row] = hash_bytes(bytes.data, bytes.len) * !vector_is_null(&flat, row);
		if (out[row] != 0 && (flat.layout != LAYOUT_STRING || bytes.len <= STRING_INLINE))
			exercise->some_value = cell;
	}
}

static bool
read_whole(Exercise *exercise, const Morsel *morsel, const ColumnBound *bound)
{
	uint32_t rows = 1;

	TRY(exercise->reading->start(exercise->reader, exercise->source, morsel, bound, bound != NULL,
								 exercise->err));
	for (uint32_t done = 0; done < MOST_ROWS; done += rows)
	{
		Vector vector;

		TRY(exercise->reading->advance(exercise->reader, &rows, exercise->err));
		if (rows == 0)
			break;
		TRY(exercise->reading->read(exercise->reader, 0, NULL, rows, &vector, exercise->err));
		hash_rows(exercise, &vector, rows, exercise->hashes + done);
		for (uint32_t row = 0; row < rows; row++)
			exercise->digest = hash_combine(exercise->digest, exercise->hashes[done + row]);
	}
	return true;
}

static bool
read_picks(Exercise *exercise, const Morsel *morsel, uint32_t one_in)
{
	uint32_t rows = 1;

	TRY(exercise->reading->start(exercise->reader, exercise->source, morsel, NULL, 0,
								 exercise->err));
	for (uint32_t done = 0; done < MOST_ROWS && rows > 0; done += rows)
	{
		uint32_t picks[BATCH_ROWS];
		uint64_t hashes[BATCH_ROWS];
		uint32_t count = 0;
		Vector vector;

		TRY(exercise->reading->advance(exercise->reader, &rows, exercise->err));
		for (uint32_t row = 0; row < MIN(rows, MOST_ROWS - done); row++)
			if (hash_word(++exercise->random) % one_in == 0)
				picks[count++] = row;
		if (count == 0)
			continue;
		TRY(exercise->reading->read(exercise->reader, 0, picks, count, &vector, exercise->err));
		hash_rows(exercise, &vector, count, hashes);
		for (uint32_t i = 0; i < count; i++)
			assert(hashes[i] == exercise->hashes[done + picks[i]]);
	}
	return true;
}

static bool
read_morsel(Exercise *exercise, const Morsel *morsel)
{
	Cell value;

	exercise->some_value = (Cell){.int128 = 0};
	TRY(read_whole(exercise, morsel, NULL));
	value = exercise->some_value;
	TRY(read_picks(exercise, morsel, 2) && read_picks(exercise, morsel, 30) &&
		read_picks(exercise, morsel, 3000));
	return read_whole(exercise, morsel,
					  &(ColumnBound){.rejects_nulls = true, .values = &value, .value_count = 1});
}

static bool
read_column(Exercise *exercise, Drill__ScanColumn *column, DataType type)
{
	Memory *memory = memory_create(exercise->memory, "column", MEMORY_UNLIMITED);
	ReadRequest request = exercise->request;
	Source *source;

	request.columns = &column;
	request.types = &type;
	request.column_count = 1;
	TRY(exercise->format->open(exercise->file, &request, memory, &source, exercise->err));
	exercise->type = type;
	exercise->source = source;
	exercise->reading = reject_is_asked(&request) ? &reject_format : exercise->format;
	exercise->reader = reject_is_asked(&request)
						   ? reject_create_reader(exercise->format, &request, memory)
						   : exercise->format->create_reader(&request, memory);
	for (size_t i = 0; i < MIN(source->morsel_count, 4); i++)
		TRY(read_morsel(exercise, &source->morsels[i]));
	memory_destroy(memory);
	return true;
}

static bool
read_field(Exercise *exercise, const FieldFacts *field)
{
	static char *subpaths[][2] = {{"a", "-1"}, {"1", "b"}};
	char *name = (char *) field->name;
	Drill__ScanColumn column = {.name = name, .n_field = 1, .field = &name};

	TRY(read_column(exercise, &column, field->type));
	for (size_t i = 0; field->type.id == TYPE_JSONB && i < 2 * LENGTH_OF(subpaths); i++)
	{
		column.subpath = subpaths[i / 2];
		column.n_subpath = 1 + i % 2;
		TRY(read_column(exercise, &column, type_plain(i % 2 ? TYPE_TEXT : TYPE_JSONB)));
	}
	return true;
}

static bool
read_fields(Exercise *exercise)
{
	ReadRequest *request = &exercise->request;
	FileFacts facts;

	TRY(environment_create(NULL, exercise->memory, &request->environment, exercise->err));
	TRY(exercise->format->describe(exercise->file, request, true, exercise->memory, &facts,
								   exercise->err));
	for (uint32_t i = 0; i < MIN(facts.field_count, MOST_FIELDS); i++)
		TRY(read_field(exercise, &facts.fields[i]));
	return read_column(exercise, &(Drill__ScanColumn){.name = "record"}, type_plain(TYPE_JSONB));
}

static bool
read_file(const Format *format, ReadRequest request, const uint8_t *bytes, size_t size,
		  uint64_t *digest, Error *err)
{
	static const Storage storage = {.read = read_memory};
	static uint64_t hashes[MOST_ROWS + BATCH_ROWS];
	MemoryFile file = {
		{.entry = {.path = EXERCISE_PATH, .size = size, .unsettled = true}, .storage = &storage},
		bytes};
	Memory *memory = memory_create(NULL, EXERCISE_PATH, MEMORY_LIMIT);
	Exercise exercise = {.format = format,
						 .request = request,
						 .memory = memory,
						 .file = &file.file,
						 .arena.memory = memory,
						 .hashes = hashes,
						 .err = err};
	bool is_read = read_fields(&exercise);

	*digest = exercise.digest;
	memory_destroy(memory);
	return is_read;
}

bool
format_exercise(const Format *format, const uint8_t *bytes, size_t size, uint64_t *digest,
				Error *err)
{
	return read_file(format, (ReadRequest){0}, bytes, size, digest, err);
}

static void
expect_values_or_named_error(const Format *format, ReadRequest request, const uint8_t *bytes,
							 size_t size)
{
	uint64_t digest;
	Error err;

	if (!read_file(format, request, bytes, size, &digest, &err))
		assert(strstr(err.message, EXERCISE_PATH) ||
			   strcmp(err.sqlstate, ERROR_OUT_OF_MEMORY) == 0 ||
			   strlen(err.message) == sizeof err.message - 1);
}

void
format_fuzz(const Format *format, const uint8_t *bytes, size_t size)
{
	expect_values_or_named_error(format, (ReadRequest){0}, bytes, size);
}

void
format_fuzz_options(const Format *format, const uint8_t *bytes, size_t size)
{
	Drill__Option options[LENGTH_OF(option_choices)];
	Drill__Option *chosen[LENGTH_OF(option_choices)];
	ReadRequest request = {.options = chosen};
	uint64_t hash = hash_bytes(bytes, size);

	for (size_t i = 0; i < LENGTH_OF(option_choices); i++)
	{
		const OptionChoices *choices = &option_choices[i];

		options[i] = (Drill__Option){.name = choices->name,
									 .value = choices->values[hash % LENGTH_OF(choices->values)]};
		hash /= LENGTH_OF(choices->values);
		if (options[i].value)
			chosen[request.option_count++] = &options[i];
	}
	expect_values_or_named_error(format, request, bytes, size);
}
