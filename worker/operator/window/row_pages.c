/*
 * row_pages.c
 *		Keeps a file of pages for each column, and one for the breaks.
 */
#include "operator/window/row_pages.h"

#include "operator/fragment.h"
#include "operator/sort/radix_sort.h"
#include "operator/store/spill_run.h"

/* A page is closed once it has either. */
#define PAGE_BYTES ((size_t) 32 << 10)
#define PAGE_ROWS BATCH_ROWS

#define BREAKS_PER_PAGE (4 * BATCH_ROWS)

typedef struct PagedColumn
{
	SpillWriter writer;
	Buffer ends; /* the position after each page */
	uint32_t open_rows;

	/* The page in memory, whose strings are in the reader. */
	SpillReader reader;
	uint32_t first;
	uint32_t count;
	Vector values;
	Arena arena;
} PagedColumn;

struct RowPages
{
	const Operator *owner;
	Memory *memory;
	const DataType *types;
	uint32_t width;
	uint32_t rows;
	PagedColumn *columns;

	SpillFile *break_file;
	Buffer breaks;
	size_t break_page; /* which one that is, plus 1 */
};

RowPages *
row_pages_create(const Operator *owner, const DataType *types, uint32_t width)
{
	Memory *memory = memory_create(owner->memory, "pages", MEMORY_UNLIMITED);
	RowPages *pages = MEMORY_NEW(memory, RowPages, 1);

	*pages = (RowPages){.owner = owner,
						.memory = memory,
						.types = types,
						.width = width,
						.columns = MEMORY_NEW(memory, PagedColumn, width),
						.break_file = spill_file_create(memory),
						.breaks.memory = memory};
	for (uint32_t i = 0; i < width; i++)
	{
		SpillFile *file = spill_file_create(memory);

		/* The writer is to end no frame by itself. */
		pages->columns[i] = (PagedColumn){.writer = spill_writer(file, 1, FRAME_MOST_BYTES, memory),
										  .ends.memory = memory,
										  .reader = spill_reader(file, &types[i], 1, memory),
										  .arena.memory = memory};
	}
	return pages;
}

void
row_pages_destroy(RowPages *pages)
{
	if (pages)
		memory_destroy(pages->memory);
}

static bool
close_page(PagedColumn *column, uint32_t end, Error *err)
{
	if (column->open_rows == 0)
		return true;
	column->open_rows = 0;
	TRY(spill_writer_flush(&column->writer, err));
	return buffer_append(&column->ends, &end, sizeof end, err);
}

static bool
append_values(PagedColumn *column, const Batch *batch, uint32_t position, Error *err)
{
	for (uint32_t first = 0, rows; first < batch->rows; first += rows)
	{
		Vector slice = vector_slice(batch->columns, first);

		rows = batch_piece(batch, 1, first, PAGE_BYTES).rows;
		TRY(spill_writer_add(&column->writer, &(Batch){rows, &slice}, err));
		column->open_rows += rows;
		if (column->open_rows >= PAGE_ROWS || column->writer.frame.size >= PAGE_BYTES)
			TRY(close_page(column, position + first + rows, err));
	}
	return true;
}

static bool
write_breaks(RowPages *pages, Error *err)
{
	size_t size = pages->breaks.size;

	pages->breaks.size = 0;
	return size == 0 || spill_write(pages->break_file, pages->breaks.data, size, NULL, err);
}

bool
row_pages_append(RowPages *pages, const Batch *batch, const uint8_t *breaks, Error *err)
{
	if (pages->rows > TABLE_MOST_ROWS - batch->rows)
		return error_set(err, ERROR_LIMIT_EXCEEDED,
						 "cannot keep more than %d rows in one bucket of a window on one worker",
						 TABLE_MOST_ROWS);
	for (uint32_t i = 0; i < pages->width; i++)
		TRY(append_values(&pages->columns[i], &(Batch){batch->rows, &batch->columns[i]},
						  pages->rows, err));
	pages->rows += batch->rows;

	for (uint32_t first = 0, count; first < batch->rows; first += count)
	{
		count = MIN(batch->rows - first, BREAKS_PER_PAGE - pages->breaks.size);
		TRY(buffer_append(&pages->breaks, breaks + first, count, err));
		if (pages->breaks.size == BREAKS_PER_PAGE)
			TRY(write_breaks(pages, err));
	}
	return true;
}

bool
row_pages_finish(RowPages *pages, Error *err)
{
	for (uint32_t i = 0; i < pages->width; i++)
	{
		TRY(close_page(&pages->columns[i], pages->rows, err));
		TRY(spill_writer_finish(&pages->columns[i].writer, err));
	}
	return write_breaks(pages, err);
}

uint32_t
row_pages_count(const RowPages *pages)
{
	return pages->rows;
}

size_t
row_pages_row_bytes(const RowPages *pages)
{
	size_t bytes = 0;

	for (uint32_t i = 0; i < pages->width; i++)
		bytes += spill_file_bytes(pages->columns[i].reader.file);
	return bytes / MAX(pages->rows, 1);
}

static size_t
find_page(const PagedColumn *column, uint32_t position)
{
	const uint32_t *ends = (const uint32_t *) column->ends.data;
	size_t low = 0;

	for (size_t high = column->ends.size / sizeof *ends; low < high;)
	{
		size_t middle = (low + high) / 2;

		if (ends[middle] <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool
load_page(PagedColumn *column, DataType type, uint32_t position, Error *err)
{
	const uint32_t *ends = (const uint32_t *) column->ends.data;
	size_t page = find_page(column, position);
	Batch batch;

	column->first = page > 0 ? ends[page - 1] : 0;
	column->count = ends[page] - column->first;
	column->reader.next = page;
	arena_reset(&column->arena);
	column->values = vector_create(type, column->count, &column->arena);
	column->values.nulls = ARENA_NEW(&column->arena, uint8_t, column->count);
	for (uint32_t row = 0; row < column->count; row += batch.rows)
	{
		Vector flat;

		TRY(spill_reader_next(&column->reader, &batch, err));
		flat = vector_canonical(batch.columns, type, batch.rows, &column->arena);
		column_copy(&column->values, row, &flat, 0, batch.rows);
	}
	return true;
}

/* The numbers below count, by their positions, so that no page is read twice. */
static const uint32_t *
order_of_visits(const uint32_t *positions, uint32_t count, Arena *arena)
{
	SortArrays arrays = {.rows = ARENA_NEW(arena, uint32_t, count)};
	bool ascends = true;

	for (uint32_t i = 0; i < count; i++)
	{
		arrays.rows[i] = i;
		ascends &= i == 0 || positions[i - 1] <= positions[i];
	}
	if (ascends)
		return arrays.rows;
	arrays.words = ARENA_NEW(arena, uint64_t, count);
	arrays.spare_words = ARENA_NEW(arena, uint64_t, count);
	arrays.spare_rows = ARENA_NEW(arena, uint32_t, count);
	for (uint32_t i = 0; i < count; i++)
		arrays.words[i] = positions[i];
	radix_sort(&arrays, 0, count);
	return arrays.rows;
}

/* Serves the visits from *next on that fall in the page in memory. */
static ALWAYS_INLINE void
copy_from_page(const PagedColumn *column, const uint32_t *positions, const uint32_t *visits,
			   uint32_t count, uint32_t *next, Vector *out, size_t width)
{
	const Vector page = column->values;
	uint32_t at = *next;

	for (uint32_t row; at < count && (row = positions[visits[at]] - column->first) < column->count;
		 at++)
	{
		memcpy((char *) out->values + visits[at] * width, (char *) page.values + row * width,
			   width);
		out->nulls[visits[at]] = page.nulls[row];
	}
	*next = at;
}

/* A position that is asked for many times has its string copied once. */
static bool
keep_strings(StringView *views, const uint32_t *positions, const uint32_t *visits, uint32_t count,
			 Arena *arena, Error *err)
{
	for (uint32_t i = 0; i < count; i++)
		if (i > 0 && positions[visits[i]] == positions[visits[i - 1]])
			views[visits[i]] = views[visits[i - 1]];
		else
			TRY(string_keep(&views[visits[i]], arena, err));
	return true;
}

bool
row_pages_gather(RowPages *pages, uint32_t number, const uint32_t *positions, uint32_t count,
				 Arena *arena, Vector *out, Error *err)
{
	PagedColumn *column = &pages->columns[number];
	const uint32_t *visits = order_of_visits(positions, count, arena);
	size_t width = layout_width(type_layout(pages->types[number]));

	*out = vector_create(pages->types[number], count, arena);
	out->nulls = ARENA_NEW(arena, uint8_t, count);
	for (uint32_t next = 0; next < count;)
	{
		uint32_t first = next;

		TRY(fragment_check(pages->owner->fragment, err));
		if (positions[visits[next]] - column->first >= column->count)
			TRY(load_page(column, pages->types[number], positions[visits[next]], err));
		if (width == 4)
			copy_from_page(column, positions, visits, count, &next, out, 4);
		else if (width == 8)
			copy_from_page(column, positions, visits, count, &next, out, 8);
		else
			copy_from_page(column, positions, visits, count, &next, out, width);
		if (out->layout == LAYOUT_STRING)
			TRY(keep_strings(out->values, positions, visits + first, next - first, arena, err));
	}
	if (!memchr(out->nulls, 1, count))
		out->nulls = NULL;
	return true;
}

const uint8_t *
row_pages_breaks(RowPages *pages, uint32_t position, uint32_t *count, Error *err)
{
	size_t page = position / BREAKS_PER_PAGE;

	if (pages->break_page != page + 1)
	{
		TRY(fragment_check(pages->owner->fragment, err));
		TRY(spill_read_buffer(pages->break_file, page, &pages->breaks, err));
		pages->break_page = page + 1;
	}
	*count = pages->breaks.size - position % BREAKS_PER_PAGE;
	return (const uint8_t *) pages->breaks.data + position % BREAKS_PER_PAGE;
}
