/*
 * reject.c
 *		Leaves out bad records, and keeps count of them.
 */
#include "format/reject.h"

#include "proto/option.h"

typedef struct RejectReader
{
	Reader reader;
	const Format *format;
	Reader *behind;
	uint32_t column_count;
	Rejects rejects;
	uint32_t collected_places;

	Arena arena;
	Vector *columns; /* at the good rows */
	uint8_t is_bad[BATCH_ROWS];
} RejectReader;

bool
reject_is_asked(const ReadRequest *request)
{
	const char *on_error = option_find(request->options, request->option_count, "on_error");

	return on_error && strcmp(on_error, "ignore") == 0;
}

static bool
can_ignore(const Reader *reader, const Error *err)
{
	return reader->rejecter && reject_can_ignore(err);
}

bool
reject_needs_place(const Reader *reader, const Error *err)
{
	return !can_ignore(reader, err) || reader->rejecter->rejects.place_count < REJECT_MOST_PLACES;
}

bool
reject_record(Reader *reader, const Error *err)
{
	Rejects *rejects;

	TRY(can_ignore(reader, err));
	rejects = &reader->rejecter->rejects;
	rejects->count++;
	if (rejects->place_count < REJECT_MOST_PLACES)
		memcpy(rejects->places[rejects->place_count++], err->message, REJECT_PLACE_SIZE);
	return true;
}

bool
reject_value(Reader *reader, uint32_t row, const Error *err)
{
	TRY(can_ignore(reader, err));
	if (reader->rejecter->is_bad[row])
		return true;
	reader->rejecter->is_bad[row] = true;
	return reject_record(reader, err);
}

Reader *
reject_create_reader(const Format *format, const ReadRequest *request, Memory *memory)
{
	RejectReader *reader = MEMORY_NEW(memory, RejectReader, 1);

	reader->format = format;
	reader->behind = format->create_reader(request, memory);
	reader->behind->rejecter = reader;
	reader->column_count = request->column_count;
	reader->columns = MEMORY_NEW(memory, Vector, request->column_count);
	reader->arena.memory = memory;
	return &reader->reader;
}

void
reject_collect(Reader *base, Rejects *total)
{
	RejectReader *reader = (RejectReader *) base;

	total->count += reader->rejects.count;
	reader->rejects.count = 0;
	while (reader->collected_places < reader->rejects.place_count &&
		   total->place_count < REJECT_MOST_PLACES)
		memcpy(total->places[total->place_count++],
			   reader->rejects.places[reader->collected_places++], REJECT_PLACE_SIZE);
}

/* With no bounds, since rows that they skipped would go unchecked. */
static bool
reject_start(Reader *base, const Source *source, const Morsel *morsel, const ColumnBound *bounds,
			 size_t bound_count, Error *err)
{
	RejectReader *reader = (RejectReader *) base;

	return reader->format->start(reader->behind, source, morsel, NULL, 0, err);
}

static bool
keep_good_rows(RejectReader *reader, uint32_t rows, uint32_t *good_count, Error *err)
{
	uint32_t *good = ARENA_NEW(&reader->arena, uint32_t, rows);

	memset(reader->is_bad, 0, rows);
	for (uint32_t i = 0; i < reader->column_count; i++)
		TRY(reader->format->read(reader->behind, i, NULL, rows, &reader->columns[i], err));
	for (uint32_t row = 0; row < rows; row++)
		if (!reader->is_bad[row])
			good[(*good_count)++] = row;
	for (uint32_t i = 0; *good_count < rows && i < reader->column_count; i++)
		reader->columns[i] = vector_gather(&reader->columns[i], good, *good_count, &reader->arena);
	return true;
}

static bool
reject_advance(Reader *base, uint32_t *rows, Error *err)
{
	RejectReader *reader = (RejectReader *) base;

	for (*rows = 0; *rows == 0;)
	{
		uint32_t found;

		arena_reset(&reader->arena);
		TRY(reader->format->advance(reader->behind, &found, err));
		base->counts = reader->behind->counts;
		if (found == 0)
			break;
		TRY(keep_good_rows(reader, found, rows, err));
	}
	return true;
}

static bool
reject_read(Reader *base, uint32_t column, const uint32_t *picks, uint32_t count, Vector *out,
			Error *err)
{
	RejectReader *reader = (RejectReader *) base;
	const Vector *whole = &reader->columns[column];

	*out = picks ? vector_gather(whole, picks, count, &reader->arena) : *whole;
	return true;
}

const Format reject_format = {
	.start = reject_start, .advance = reject_advance, .read = reject_read};
