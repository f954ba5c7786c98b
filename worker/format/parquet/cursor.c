/*
 * cursor.c
 *		Moves through a column chunk, and opens its dictionary and data pages.
 */
#include "format/parquet/cursor.h"

#include "format/parquet/decode_kernels.h"
#include "vector/vector_kernels.h"

void
cursor_init(Cursor *cursor, Decompressor *decompressor, ReadCounts *counts, Memory *memory)
{
	*cursor = (Cursor){
		.pages = {.decompressor = decompressor, .counts = counts, .input.memory = memory},
		.dictionary = {.bytes.memory = memory, .arena.memory = memory},
		.bytes.memory = memory,
		.arena.memory = memory,
	};
}

bool
cursor_start(Cursor *cursor, const File *file, const Footer *footer, const Chunk *chunk,
			 const Declared *declared, Error *err)
{
	if (cursor->bytes.capacity > PAGE_HUGE_BYTES)
		buffer_free(&cursor->bytes);
	cursor->declared = declared;
	cursor->is_text = (atomic_bool *) &chunk->is_text;
	cursor->has_unchecked_pages = false;
	cursor->dictionary.exists = false;
	cursor->dictionary.is_loaded = false;
	cursor->entries_ahead = chunk->value_count;
	cursor->header.value_count = 0;
	cursor->is_loaded = false;
	cursor->next_row = cursor->end_row = 0;
	return page_stream_start(&cursor->pages, file, footer, chunk, err);
}

bool
cursor_next_page(Cursor *cursor, Error *err)
{
	PageHeader *header = &cursor->header;

	cursor->pages.counts->pages_skipped += header->value_count > 0 && !cursor->is_loaded;
	cursor->has_unchecked_pages |=
		header->value_count > 0 && (!cursor->is_loaded || cursor->values.unchecked_size > 0);
	cursor->is_loaded = false;
	if (cursor->entries_ahead == 0)
		return error_damaged(err, "its pages hold fewer rows than the row group");
	do
	{
		TRY(page_next(&cursor->pages, header, err));
		if (header->type != PAGE_DICTIONARY)
			continue;
		if (cursor->dictionary.exists)
			return error_damaged(err, "a column chunk has two dictionaries");
		cursor->dictionary.exists = true;
		cursor->dictionary.header = *header;
	} while (header->type == PAGE_DICTIONARY || header->value_count == 0);

	if (header->value_count > cursor->entries_ahead)
		return error_damaged(err, "its pages hold more values than the row group");
	cursor->entries_ahead -= header->value_count;
	cursor->next_row = cursor->end_row;
	cursor->end_row += header->value_count;
	return true;
}

/* An entry that cannot be cast is an error only in a row that is read, so that is left to then. */
static void
declare_dictionary(Dictionary *dictionary, const Declared *declared)
{
	uint32_t count = dictionary->header.value_count;
	Vector cast = dictionary->vector;
	Error ignored;

	dictionary->is_declared = declared->recast == RECAST_NONE;
	if (dictionary->is_declared || count > BATCH_ROWS ||
		!declared_apply(declared, count, &dictionary->arena, &cast, &ignored))
		return;
	dictionary->vector = vector_flatten(&cast, count, &dictionary->arena);
	dictionary->is_declared = true;
}

static bool
load_dictionary(Cursor *cursor, Error *err)
{
	Dictionary *dictionary = &cursor->dictionary;
	const PageHeader *header = &dictionary->header;
	Vector *vector = &dictionary->vector;
	Bytes body;
	Values values;

	if (header->encoding != ENCODING_PLAIN && header->encoding != ENCODING_PLAIN_DICTIONARY)
		return error_damaged(err, "a dictionary has encoding %" PRId64, header->encoding);
	if (header->value_count / 8 > header->size)
		return error_damaged(err, "a dictionary holds fewer values than it claims");
	arena_reset(&dictionary->arena);
	TRY(page_load(&cursor->pages, header, &dictionary->bytes, &body, err));
	TRY(values_open(&values, &cursor->declared->leaf, ENCODING_PLAIN, body, header->value_count,
					&dictionary->arena, err));
	TRY(values_read(&values, selection_of_all(header->value_count), &dictionary->arena, vector,
					err));
	declare_dictionary(dictionary, cursor->declared);

	if (vector->layout == LAYOUT_INT64 && vector->magnitude_bits == 0)
		vector->magnitude_bits =
			vector_kernels()->magnitude_bits(vector->values, header->value_count);
	vector->form = VECTOR_DICTIONARY;
	vector->dictionary_size = header->value_count;
	vector->dictionary_id = vector_new_dictionary_id();
	dictionary->is_loaded = true;
	return true;
}

void
cursor_shed_dictionary(Cursor *cursor)
{
	Dictionary *dictionary = &cursor->dictionary;

	if (dictionary->bytes.capacity <= PAGE_HUGE_BYTES ||
		encoding_uses_dictionary(cursor->header.encoding))
		return;
	buffer_free(&dictionary->bytes);
	dictionary->is_loaded = false;
}

bool
cursor_peek_dictionary(Cursor *cursor, Error *err)
{
	TRY(cursor->end_row > 0 || cursor_next_page(cursor, err));
	return !cursor->dictionary.exists || cursor->dictionary.is_loaded ||
		   load_dictionary(cursor, err);
}

static uint32_t
level_width(uint8_t greatest)
{
	return greatest == 0 ? 0 : 32 - __builtin_clz(greatest);
}

static bool
error_invalid_levels(Error *err)
{
	return error_damaged(err, "a page has invalid repetition or definition levels");
}

/* The deprecated BIT_PACKED encoding fills bytes from their high bits down. */
static bool
open_old_levels(Cursor *cursor, Bytes *body, uint32_t width, Hybrid *out, Error *err)
{
	uint64_t count = cursor->header.value_count;
	Bytes packed;
	uint8_t *levels;

	if (!bytes_take(body, (count * width + 7) / 8, &packed))
		return error_invalid_levels(err);
	TRY(levels = arena_alloc(&cursor->arena, count, err));
	for (uint64_t i = 0; i < count; i++)
	{
		uint32_t bits = __builtin_bswap16(load_uint16(packed.next + i * width / 8));

		levels[i] = (bits << i * width % 8 & UINT16_MAX) >> (16 - width);
	}
	*out = hybrid_open_packed((Bytes){levels, levels + count}, 8);
	return true;
}

/* Version 1 has an encoding for levels and version 2 a size. */
static bool
open_levels(Cursor *cursor, Bytes *body, uint8_t greatest, int64_t encoding, uint32_t size,
			Hybrid *out, Error *err)
{
	Bytes runs = {0};

	if (cursor->header.type == PAGE_DATA_V2)
		TRY(bytes_take(body, size, &runs) || error_invalid_levels(err));
	else if (greatest > 0 && encoding == ENCODING_BIT_PACKED)
		return open_old_levels(cursor, body, level_width(greatest), out, err);
	else if (greatest > 0)
		TRY((encoding == ENCODING_RLE && bytes_take_prefixed(body, &runs)) ||
			error_invalid_levels(err));
	*out = hybrid_open(runs, level_width(greatest));
	return true;
}

bool
cursor_load(Cursor *cursor, Error *err)
{
	const PageHeader *header = &cursor->header;
	const Leaf *leaf = &cursor->declared->leaf;
	Dictionary *dictionary = &cursor->dictionary;
	Bytes body;

	if (encoding_uses_dictionary(header->encoding) && dictionary->exists && !dictionary->is_loaded)
		TRY(load_dictionary(cursor, err));
	arena_reset(&cursor->arena);
	TRY(page_load(&cursor->pages, header, &cursor->bytes, &body, err));
	TRY(open_levels(cursor, &body, leaf->max_repetition, header->repetition_encoding,
					header->repetition_size, &cursor->repetitions, err));
	TRY(open_levels(cursor, &body, leaf->max_definition, header->definition_encoding,
					header->definition_size, &cursor->definitions, err));
	TRY(values_open(&cursor->values, leaf, header->encoding, body, header->value_count,
					&cursor->arena, err));
	cursor->values.dictionary = &dictionary->vector;
	cursor->values.is_known_text = *cursor->is_text;
	cursor->is_loaded = true;
	return true;
}

bool
cursor_read_levels(Hybrid *levels, uint32_t count, uint32_t most, uint32_t *out, Error *err)
{
	const DecodeKernels *kernels = decode_kernels();
	bool can_exceed = (UINT64_C(1) << levels->width) - 1 > most;

	return (kernels->unpack(levels, count, out) &&
			(!can_exceed || kernels->greatest(out, count) <= most)) ||
		   error_invalid_levels(err);
}

bool
cursor_read_values(Cursor *cursor, Selection selection, Arena *arena, Vector *out, Error *err)
{
	bool has_codes = cursor->values.kind == VALUES_CODES;

	if (has_codes && !cursor->dictionary.is_loaded)
		return error_damaged(err, "a page has codes but there is no dictionary");
	TRY(values_read(&cursor->values, selection, arena, out, err));
	if (cursor->values.kind == VALUES_STRINGS && cursor->values.unchecked_size == 0 &&
		cursor->entries_ahead == 0 && !cursor->has_unchecked_pages)
		*cursor->is_text = true;
	return (has_codes && cursor->dictionary.is_declared) ||
		   declared_apply(cursor->declared, selection.count, arena, out, err);
}
