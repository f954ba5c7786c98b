/*
 * reader.c
 *		Parquet as a Format.  A morsel is a row group, or a portion of a large one.
 *
 * The modules below report only what is wrong.  The names of the file and
 * the column are added here.
 */
#include <stdlib.h>

#include "format/parquet/assemble.h"
#include "format/parquet/describe.h"
#include "format/parquet/extents.h"
#include "format/parquet/flat.h"
#include "format/parquet/portion.h"
#include "format/parquet/prune.h"

/* A window has fewer rows if its columns would take more than this. */
#define WINDOW_BYTES (4 << 20)

/* Even one value this large, in every row of a window, does no harm. */
#define LEAST_WIDE_CHUNK (4 * WINDOW_BYTES / BATCH_ROWS)

/* A window ends where a page does, to spare a copy, unless that makes it shorter than this. */
#define LEAST_CUT_WINDOW (BATCH_ROWS / 4)

/* Common writers look at the size of a page only after so many values. */
#define LEAST_PAGE_VALUES 1024

/* They end it at a megabyte, and a reader has it both as stored and decompressed. */
#define USUAL_PAGE_BYTES (2 << 20)

typedef struct ParquetSource
{
	Source source;
	const Footer *footer;
	const Portion *portions; /* by the number of their morsel */
	Binding *bindings;
	const Environment *neutral; /* for spelling JSON, which no setting may change */
} ParquetSource;

/* Files may differ in how many leaves a column has. */
typedef struct ColumnState
{
	Entries **leaves;
	uint32_t capacity;
} ColumnState;

typedef struct ParquetReader
{
	Reader reader;
	Memory *memory;
	Decompressor *decompressor;
	Arena window; /* for the vectors of the current window */
	Buffer text;
	ColumnState *columns;
	uint32_t column_count;

	const ParquetSource *source;
	const RowGroup *group;
	Buffer useless; /* the spans of rows to skip, by their first row */
	size_t next_useless;
	uint32_t most_rows;
	int64_t end_row;   /* of the morsel */
	int64_t first_row; /* of the window */
	uint32_t rows;
} ParquetReader;

/* Always false.  column may be null. */
static bool
name_place(const File *file, const char *column, Error *err)
{
	char cause[sizeof err->message];

	if (strcmp(err->sqlstate, ERROR_OUT_OF_MEMORY) == 0 || strstr(err->message, file->entry.path))
		return false;
	memcpy(cause, err->message, sizeof cause);
	if (column)
		return ERROR_PART(err->message, "cannot read column \"%s\" of file \"%s\": %s", column,
						  file->entry.path, cause);
	return ERROR_PART(err->message, "cannot read file \"%s\": %s", file->entry.path, cause);
}

static bool
parquet_describe(const File *file, const ReadRequest *request, bool infer, Memory *memory,
				 FileFacts *out, Error *err)
{
	return describe_file(file, infer, memory, out, err) || name_place(file, NULL, err);
}

static double
estimate_page(const Footer *footer, const Chunk *chunk)
{
	double size = (double) MAX(chunk->uncompressed_size, 0) + (double) chunk->pages.size;
	double least = size * LEAST_PAGE_VALUES / (double) MAX(chunk->value_count, LEAST_PAGE_VALUES);

	return footer->has_whole_chunk_pages ? size : MAX(least, MIN(size, USUAL_PAGE_BYTES));
}

/* A page is decompressed whole, and one of long values can take hundreds of megabytes. */
static size_t
estimate_page_bytes(const ParquetSource *source, uint32_t column_count)
{
	double most = 0;

	for (size_t i = 0; i < source->source.morsel_count; i++)
	{
		double bytes = 0;

		for (const Binding *binding = source->bindings; binding < source->bindings + column_count;
			 binding++)
			for (uint32_t leaf = 0; leaf < binding->leaf_count; leaf++)
				bytes +=
					estimate_page(source->footer,
								  &source->portions[i].group->chunks[binding->leaves[leaf].number]);
		most = MAX(most, bytes);
	}
	return most > WINDOW_BYTES ? (size_t) MIN(most, (double) UINT32_MAX) : 0;
}

static bool
parquet_open(const File *file, const ReadRequest *request, Memory *memory, Source **out, Error *err)
{
	Arena arena = {.memory = memory};
	ParquetSource *source = ARENA_NEW(&arena, ParquetSource, 1);

	*source = (ParquetSource){.source.file = file,
							  .bindings = ARENA_NEW(&arena, Binding, request->column_count)};
	TRY(footer_get(file, memory, &source->footer, err) || name_place(file, NULL, err));
	for (uint32_t i = 0; i < request->column_count; i++)
	{
		Binding *binding = &source->bindings[i];

		TRY(binding_create(&source->footer->schema, request, i, &arena, binding, err) ||
			name_place(file, binding->name, err));
		if (binding->kind > BINDING_FLAT && !source->neutral)
			TRY(environment_create(NULL, memory, &source->neutral, err));
	}
	*out = &source->source;
	TRY(portions_list(source->footer, &arena, &source->source, &source->portions, err));
	source->source.reader_bytes = estimate_page_bytes(source, request->column_count);
	return true;
}

static Reader *
parquet_create_reader(const ReadRequest *request, Memory *memory)
{
	ParquetReader *reader = MEMORY_NEW(memory, ParquetReader, 1);

	reader->memory = reader->window.memory = reader->text.memory = reader->useless.memory = memory;
	reader->decompressor = decompressor_create(memory);
	reader->columns = MEMORY_NEW(memory, ColumnState, request->column_count);
	reader->column_count = request->column_count;
	return &reader->reader;
}

static bool
provide_leaves(ParquetReader *reader, ColumnState *state, uint32_t count, Error *err)
{
	Entries **leaves;

	if (count <= state->capacity)
		return true;
	TRY(leaves = memory_alloc(reader->memory, count * sizeof(Entries *), err));
	for (uint32_t i = 0; i < count; i++)
		TRY(leaves[i] = i < state->capacity
							? state->leaves[i]
							: entries_create(reader->decompressor, &reader->reader.counts,
											 reader->memory, err));
	memory_free(state->leaves);
	*state = (ColumnState){leaves, count};
	return true;
}

/* Strings may take far more than their codes, and the dictionary's header shows by how much. */
static bool
add_decoded_size(Cursor *cursor, const Chunk *chunk, bool is_flat, double *bytes, Error *err)
{
	const Dictionary *dictionary = &cursor->dictionary;
	double size = (double) MAX(chunk->uncompressed_size, 0);

	if (cursor->declared->leaf.physical == PHYSICAL_BYTE_ARRAY &&
		chunk->uncompressed_size > LEAST_WIDE_CHUNK && is_flat)
	{
		TRY(cursor_next_page(cursor, err));
		if (dictionary->exists && dictionary->header.value_count > 0)
			size = MAX(size, (double) chunk->value_count * dictionary->header.size /
								 dictionary->header.value_count);
	}
	*bytes += size;
	return true;
}

static bool
start_column(ParquetReader *reader, uint32_t column, double *bytes, Error *err)
{
	const ParquetSource *source = reader->source;
	const Binding *binding = &source->bindings[column];
	ColumnState *state = &reader->columns[column];

	TRY(provide_leaves(reader, state, binding->leaf_count, err));
	for (uint32_t i = 0; i < binding->leaf_count; i++)
	{
		const Declared *declared = &binding->leaves[i].declared;
		const Chunk *chunk = &reader->group->chunks[binding->leaves[i].number];

		TRY(entries_start(state->leaves[i], source->source.file, source->footer, chunk, declared,
						  err));
		TRY(add_decoded_size(&state->leaves[i]->cursor, chunk, binding->kind == BINDING_FLAT, bytes,
							 err));
		if (binding->kind != BINDING_FLAT)
			*bytes += (double) chunk->value_count * sizeof(Cell);
	}
	return true;
}

/* False for a column that is not one flat leaf. */
static bool
find_bounded_chunk(ParquetReader *reader, const ColumnBound *bound, BoundedChunk *out)
{
	const Binding *binding = &reader->source->bindings[bound->column];

	TRY(binding->kind == BINDING_FLAT);
	*out = (BoundedChunk){
		.bound = bound,
		.file = reader->source->source.file,
		.footer = reader->source->footer,
		.chunk = &reader->group->chunks[binding->leaves->number],
		.rows = reader->group->rows,
		.declared = &binding->leaves->declared,
		.counts = &reader->reader.counts,
		.arena = &reader->window,
	};
	return true;
}

/* By the footer alone.  It also makes the morsel the reader's current one. */
static bool
parquet_rules_out(Reader *base, const Source *source, const Morsel *morsel,
				  const ColumnBound *bounds, size_t count)
{
	ParquetReader *reader = (ParquetReader *) base;

	reader->source = (const ParquetSource *) source;
	reader->group = reader->source->portions[morsel->number].group;
	reader->first_row = reader->source->portions[morsel->number].first_row;
	reader->end_row = reader->source->portions[morsel->number].end_row;
	arena_reset(&reader->window);
	for (const ColumnBound *bound = bounds; count > 0; bound++, count--)
	{
		BoundedChunk bounded;

		if (reader->source->bindings[bound->column].kind == BINDING_MISSING && bound->rejects_nulls)
			return true;
		if (find_bounded_chunk(reader, bound, &bounded) &&
			prune_by_statistics(&bounded, &bounded.chunk->statistics, bounded.rows))
			return true;
	}
	return false;
}

static bool
parquet_foresee(Reader *base, const Source *source, const Morsel *morsel, const ColumnBound *bounds,
				size_t bound_count, Buffer *ranges, Error *err)
{
	ParquetReader *reader = (ParquetReader *) base;
	BoundedChunk bounded;

	if (parquet_rules_out(base, source, morsel, bounds, bound_count))
		return true;
	for (uint32_t i = 0; i < reader->column_count; i++)
	{
		const Binding *binding = &reader->source->bindings[i];

		for (uint32_t leaf = 0; leaf < binding->leaf_count; leaf++)
			TRY(extents_add_pages(&reader->group->chunks[binding->leaves[leaf].number], ranges,
								  err));
	}
	for (size_t i = 0; i < bound_count; i++)
		if (find_bounded_chunk(reader, &bounds[i], &bounded))
			TRY(extents_add_page_index(bounded.chunk, ranges, err));
	return true;
}

static int
compare_spans(const void *a, const void *b)
{
	int64_t difference = ((const RowSpan *) a)->first - ((const RowSpan *) b)->first;

	return (difference > 0) - (difference < 0);
}

/* Uses what takes a read of its own: Bloom filters, dictionaries and the page index. */
static bool
find_useless_rows(ParquetReader *reader, const ColumnBound *bounds, size_t count, Error *err)
{
	for (const ColumnBound *bound = bounds; count > 0; bound++, count--)
	{
		BoundedChunk bounded;
		bool is_useless;

		if (!find_bounded_chunk(reader, bound, &bounded))
			continue;
		if (!prune_by_membership(&bounded, &reader->columns[bound->column].leaves[0]->cursor,
								 &is_useless, err) ||
			(!is_useless && !prune_pages(&bounded, &reader->useless, err)))
			return name_place(bounded.file, reader->source->bindings[bound->column].name, err);
		if (is_useless)
		{
			reader->first_row = reader->end_row;
			return true;
		}
	}
	if (reader->useless.size > 0)
		qsort(reader->useless.data, reader->useless.size / sizeof(RowSpan), sizeof(RowSpan),
			  compare_spans);
	return true;
}

/* Moves first_row past the useless rows there, and returns where the next ones start. */
static int64_t
pass_useless_rows(ParquetReader *reader)
{
	const RowSpan *spans = (const RowSpan *) reader->useless.data;

	for (; reader->next_useless < reader->useless.size / sizeof *spans; reader->next_useless++)
	{
		const RowSpan *span = &spans[reader->next_useless];

		if (span->first > reader->first_row)
			return MIN(span->first, reader->end_row);
		reader->first_row = MAX(reader->first_row, MIN(span->end, reader->end_row));
	}
	return reader->end_row;
}

static bool
parquet_start(Reader *base, const Source *source, const Morsel *morsel, const ColumnBound *bounds,
			  size_t bound_count, Error *err)
{
	ParquetReader *reader = (ParquetReader *) base;
	double bytes = 1;

	reader->rows = 0;
	reader->useless.size = reader->next_useless = 0;
	if (parquet_rules_out(base, source, morsel, bounds, bound_count))
		reader->first_row = reader->end_row;
	else
	{
		for (uint32_t i = 0; i < reader->column_count; i++)
			TRY(start_column(reader, i, &bytes, err) ||
				name_place(source->file, reader->source->bindings[i].name, err));
		TRY(find_useless_rows(reader, bounds, bound_count, err));
		pass_useless_rows(reader);
	}
	base->counts.morsels_skipped += reader->first_row == reader->end_row;
	reader->most_rows =
		(uint32_t) MIN(BATCH_ROWS, 1 + (double) reader->group->rows * WINDOW_BYTES / bytes);
	return true;
}

static uint32_t
cut_at_page_ends(const ParquetReader *reader, uint32_t rows)
{
	int64_t least = reader->most_rows < LEAST_CUT_WINDOW ? 1 : LEAST_CUT_WINDOW;

	for (uint32_t i = 0; i < reader->column_count && rows > least; i++)
	{
		int64_t left;

		if (reader->source->bindings[i].kind != BINDING_FLAT)
			continue;
		left = reader->columns[i].leaves[0]->cursor.end_row - reader->first_row;
		if (left >= least && left < rows)
			rows = (uint32_t) left;
	}
	return rows;
}

static bool
parquet_advance(Reader *base, uint32_t *rows, Error *err)
{
	ParquetReader *reader = (ParquetReader *) base;
	int64_t end;

	arena_reset(&reader->window);
	reader->first_row += reader->rows;
	end = pass_useless_rows(reader);
	*rows = reader->rows =
		cut_at_page_ends(reader, (uint32_t) MIN(end - reader->first_row, reader->most_rows));
	return true;
}

static bool
parquet_read(Reader *base, uint32_t column, const uint32_t *picks, uint32_t count, Vector *out,
			 Error *err)
{
	ParquetReader *reader = (ParquetReader *) base;
	const Binding *binding = &reader->source->bindings[column];
	Entries **leaves = reader->columns[column].leaves;
	Selection rows;
	bool is_done;

	if (binding->kind == BINDING_MISSING || (picks && count == 0))
	{
		*out = vector_constant(binding->type, NULL, &reader->window);
		return true;
	}
	rows = picks ? selection_of_picks(picks, count) : selection_of_all(reader->rows);
	if (binding->kind == BINDING_FLAT)
		is_done = flat_read(&leaves[0]->cursor, reader->first_row, rows, &reader->window, out, err);
	else
	{
		Speller speller = {reader->source->neutral, &reader->window, &reader->text};

		is_done = assemble_column(binding, leaves, reader->first_row, rows, &speller, out, err);
	}
	return is_done || name_place(reader->source->source.file, binding->name, err);
}

static const char *const endings[] = {".parquet", ".parq", ".pq", NULL};

const Format parquet_format = {
	.name = "parquet",
	.endings = endings,
	.morsel_name = "Row Groups",
	.skipped_name = "Row Groups Skipped",
	.describe = parquet_describe,
	.open = parquet_open,
	.create_reader = parquet_create_reader,
	.rules_out = parquet_rules_out,
	.foresee = parquet_foresee,
	.start = parquet_start,
	.advance = parquet_advance,
	.read = parquet_read,
};
