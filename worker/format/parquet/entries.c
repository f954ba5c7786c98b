/*
 * entries.c
 *		Collects one leaf's levels and values for some rows.
 *
 * A row is an entry of repetition level 0 and all up to the next such, and
 * may go on from one page into the next.
 */
#include "format/parquet/entries.h"

#include "format/parquet/decode_kernels.h"

/* How many levels are unpacked at a time. */
#define BLOCK BATCH_ROWS

#define LEAST_LEAP 16

/* The state of one entries_collect. */
typedef struct Collector
{
	Entries *entries;
	int64_t first_row;
	Selection rows;
	uint32_t rows_found;
	bool is_in_wanted_row;
	bool is_done;
	Arena *arena;
} Collector;

Entries *
entries_create(Decompressor *decompressor, ReadCounts *counts, Memory *memory, Error *err)
{
	Entries *entries;

	TRY(entries = memory_alloc_zeroed(memory, sizeof *entries, err));
	cursor_init(&entries->cursor, decompressor, counts, memory);
	entries->ahead.memory = entries->values.memory = memory;
	entries->repetitions.memory = entries->definitions.memory = memory;
	return entries;
}

bool
entries_start(Entries *entries, const File *file, const Footer *footer, const Chunk *chunk,
			  const Declared *declared, Error *err)
{
	entries->ahead_next = entries->ahead_count = entries->packed_count = 0;
	entries->rows_begun = 0;
	entries->value_width = layout_width(type_layout(declared->type));
	return cursor_start(&entries->cursor, file, footer, chunk, declared, err);
}

/* The next row to find, counted in the row group. */
static int64_t
wanted_row(const Collector *collector)
{
	if (collector->rows_found == collector->rows.count)
		return INT64_MAX;
	return collector->first_row + selection_at(collector->rows, collector->rows_found);
}

/* Loads the next page that may hold a wanted entry, or else sets is_done. */
static bool
load_page(Collector *collector, Error *err)
{
	Entries *entries = collector->entries;
	Cursor *cursor = &entries->cursor;
	bool repeats = cursor->declared->leaf.max_repetition > 0;

	if (wanted_row(collector) == INT64_MAX && (!repeats || cursor->entries_ahead == 0))
	{
		collector->is_done = true;
		return true;
	}
	do
		TRY(cursor_next_page(cursor, err));
	while (!repeats && cursor->end_row <= wanted_row(collector));
	if (!repeats)
		entries->rows_begun = cursor->next_row;
	entries->packed_count = cursor->header.value_count;
	return cursor_load(cursor, err);
}

static bool
unpack_block(Entries *entries, Error *err)
{
	Cursor *cursor = &entries->cursor;
	const Leaf *leaf = &cursor->declared->leaf;
	uint32_t count = MIN(entries->packed_count, BLOCK);
	uint32_t levels[BLOCK + UNPACK_SLACK];

	TRY(buffer_reserve(&entries->ahead, (size_t) 2 * count, err));
	TRY(cursor_read_levels(&cursor->repetitions, count, leaf->max_repetition, levels, err));
	decode_kernels()->narrow(levels, count, (uint8_t *) entries->ahead.data);
	TRY(cursor_read_levels(&cursor->definitions, count, leaf->max_definition, levels, err));
	decode_kernels()->narrow(levels, count, (uint8_t *) entries->ahead.data + count);
	if (entries->rows_begun == 0 && entries->ahead.data[0] != 0)
		return error_damaged(err, "a column chunk starts in the middle of a row");
	entries->packed_count -= count;
	entries->ahead_next = 0;
	entries->ahead_count = count;
	return true;
}

static bool
append_values(Entries *entries, Selection selection, Arena *arena, Error *err)
{
	Vector vector;
	bool borrows_page;
	size_t size = selection.count * entries->value_width;

	TRY(cursor_read_values(&entries->cursor, selection, arena, &vector, err));
	borrows_page = vector.form != VECTOR_DICTIONARY;
	vector = vector_canonical(&vector, entries->cursor.declared->type, selection.count, arena);
	TRY(buffer_append(&entries->values, vector.values, size, err));
	if (borrows_page && vector.layout == LAYOUT_STRING)
	{
		StringView *end = (StringView *) (entries->values.data + entries->values.size);

		for (StringView *string = end - selection.count; string < end; string++)
			TRY(string_keep(string, arena, err));
	}
	return true;
}

/* Where the stretch of wanted, or of unwanted, entries that starts at ahead_next ends. */
static uint32_t
find_stretch(Collector *collector)
{
	Entries *entries = collector->entries;
	const uint8_t *repetitions = (const uint8_t *) entries->ahead.data;
	uint32_t end = entries->ahead_next;
	int64_t first = entries->rows_begun;
	int64_t row = first;
	int64_t stop = wanted_row(collector); /* the first row of the other kind */

	if (repetitions[end] == 0)
		collector->is_in_wanted_row = row == stop;
	if (collector->is_in_wanted_row && !collector->rows.picks)
		stop = collector->first_row + collector->rows.count;
	else if (collector->is_in_wanted_row)
		stop = row + (repetitions[end] == 0);

	/* An entry starts one row at most, so as many as there are rows to go can be taken at once. */
	while (stop - row >= LEAST_LEAP && end < entries->ahead_count)
	{
		uint32_t leap = (uint32_t) MIN(stop - row, entries->ahead_count - end);

		row += decode_kernels()->count_equal(repetitions + end, leap, 0);
		end += leap;
	}
	for (; end < entries->ahead_count && row + (repetitions[end] == 0) <= stop; end++)
		row += repetitions[end] == 0;
	if (collector->is_in_wanted_row)
		collector->rows_found += row - first;
	entries->rows_begun = row;
	return end;
}

/* Goes through the unpacked levels until they, or the wanted rows, end. */
static bool
collect_block(Collector *collector, Error *err)
{
	Entries *entries = collector->entries;
	const uint8_t *repetitions = (const uint8_t *) entries->ahead.data;
	const uint8_t *definitions = repetitions + entries->ahead_count;
	uint32_t picks[BLOCK];
	uint32_t pick_count = 0;
	uint32_t passed = 0;
	uint32_t span = 0;

	while (entries->ahead_next < entries->ahead_count)
	{
		uint32_t first = entries->ahead_next;
		uint32_t count;
		uint32_t values;

		collector->is_done = repetitions[first] == 0 && wanted_row(collector) == INT64_MAX;
		if (collector->is_done)
			break;
		entries->ahead_next = find_stretch(collector);
		count = entries->ahead_next - first;
		values = decode_kernels()->count_equal(definitions + first, count,
											   entries->cursor.declared->leaf.max_definition);
		if (collector->is_in_wanted_row)
		{
			TRY(buffer_append(&entries->repetitions, repetitions + first, count, err));
			TRY(buffer_append(&entries->definitions, definitions + first, count, err));
			for (uint32_t i = 0; (collector->rows.picks || passed > 0) && i < values; i++)
				picks[pick_count + i] = passed + i;
			pick_count += values;
			span = values > 0 ? passed + values : span;
		}
		passed += values;
	}
	if (pick_count > 0)
		TRY(append_values(entries, (Selection){span > pick_count ? picks : NULL, pick_count, span},
						  collector->arena, err));
	return values_skip(&entries->cursor.values, passed - span, err);
}

bool
entries_collect(Entries *entries, int64_t first_row, Selection rows, Arena *arena, Error *err)
{
	Collector collector = {
		.entries = entries, .first_row = first_row, .rows = rows, .arena = arena};

	entries->repetitions.size = entries->definitions.size = entries->values.size = 0;
	entries->next = entries->next_value = 0;
	while (!collector.is_done)
	{
		if (entries->ahead_next < entries->ahead_count)
			TRY(collect_block(&collector, err));
		else if (entries->packed_count > 0)
			TRY(unpack_block(entries, err));
		else
			TRY(load_page(&collector, err));
	}

	/* A wanted row has an entry, so the buffers exist and have their slack. */
	entries->repetitions.data[entries->repetitions.size] = 0;
	entries->definitions.data[entries->definitions.size] = 0;
	return true;
}
