/*
 * footer.c
 *		Reads and parses FileMetaData.  Field numbers are those of parquet.thrift.
 */
#include "format/parquet/footer.h"

#include "format/remembered.h"

#define MAGIC_SIZE 4
#define TRAILER_SIZE 8

/* A ColumnChunk's required fields take more than this. */
#define LEAST_CHUNK_BYTES 8

/* Far more than any file holds, and safe to add up. */
#define MOST_ROWS (INT64_C(1) << 48)

enum
{
	ORDER_OF_TYPE = 1,
	ORDER_IEEE_754
};

static bool
error_invalid_footer(Error *err)
{
	return error_damaged(err, "the footer is invalid");
}

static void
parse_statistics(Thrift *thrift, Statistics *out)
{
	Bytes bounds[7] = {0};

	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		if (field.id == 1 || field.id == 2 || field.id == 5 || field.id == 6)
			bounds[field.id] = thrift_binary(thrift, field);
		else if (field.id == 3)
			out->nulls = thrift_integer(thrift, field);
		else if (field.id == 4)
			out->distinct = thrift_integer(thrift, field);
		else if (field.id == 9)
			out->nans = thrift_integer(thrift, field);
		else
			thrift_skip(thrift, field);
	}
	out->is_legacy = !bounds[5].next && !bounds[6].next;
	out->greatest = bounds[out->is_legacy ? 1 : 5];
	out->least = bounds[out->is_legacy ? 2 : 6];
}

/*
 * RLE_DICTIONARY comes with PLAIN for the dictionary page itself, which hides
 * whether a data page is PLAIN too.  So any PLAIN counts against.
 */
static bool
parse_encodings(Thrift *thrift, ThriftField list)
{
	ThriftField element;
	bool has_codes = false;
	bool has_other = false;

	for (uint32_t left = thrift_list(thrift, list, &element); left > 0; left--)
	{
		int64_t encoding = thrift_integer(thrift, element);

		if (encoding_uses_dictionary(encoding))
			has_codes = true;
		else if (encoding != ENCODING_RLE && encoding != ENCODING_BIT_PACKED)
			has_other = true;
	}
	return has_codes && !has_other;
}

static void
parse_encoding_stats(Thrift *thrift, ThriftField list, Chunk *chunk)
{
	ThriftField element;
	uint32_t left = thrift_list(thrift, list, &element);

	chunk->is_all_coded = left > 0;
	for (; left > 0; left--)
	{
		int64_t members[4]; /* page type, encoding and count */

		thrift_integers(thrift, element, members, LENGTH_OF(members));
		if (members[1] != PAGE_DICTIONARY && !encoding_uses_dictionary(members[2]))
			chunk->is_all_coded = false;
		chunk->page_count += (int32_t) members[3];
	}
}

static void
parse_column_metadata(Thrift *thrift, Chunk *chunk)
{
	int64_t dictionary_offset = 0;
	int64_t *const integers[] = {
		[4] = &chunk->codec,
		[5] = &chunk->value_count,
		[6] = &chunk->uncompressed_size,
		[7] = &chunk->pages.size,
		[9] = &chunk->pages.offset,
		[11] = &dictionary_offset,
		[14] = &chunk->bloom_filter.offset,
	};

	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		if ((size_t) field.id < LENGTH_OF(integers) && integers[field.id])
			*integers[field.id] = thrift_integer(thrift, field);
		else if (field.id == 2)
			chunk->is_all_coded = parse_encodings(thrift, field);
		else if (field.id == 13)
			parse_encoding_stats(thrift, field, chunk);
		else if (field.id != 12)
			thrift_skip(thrift, field);
		else if (thrift_enter(thrift, field))
			parse_statistics(thrift, &chunk->statistics);
	}

	/* Some writers store 0 for "no dictionary". */
	if (dictionary_offset >= MAGIC_SIZE &&
		(dictionary_offset < chunk->pages.offset || chunk->pages.offset == 0))
		chunk->pages.offset = dictionary_offset;
}

static void
parse_chunk(Thrift *thrift, Chunk *chunk)
{
	int64_t *const integers[] = {
		[4] = &chunk->offset_index.offset,
		[5] = &chunk->offset_index.size,
		[6] = &chunk->column_index.offset,
		[7] = &chunk->column_index.size,
	};

	*chunk = (Chunk){.value_count = -1, .statistics = {.nulls = -1, .nans = -1, .distinct = -1}};
	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		chunk->is_encrypted |= field.id == 8;
		if ((size_t) field.id < LENGTH_OF(integers) && integers[field.id])
			*integers[field.id] = thrift_integer(thrift, field);
		else if (field.id == 1)
			chunk->is_elsewhere = bytes_size(thrift_binary(thrift, field)) > 0;
		else if (field.id != 3)
			thrift_skip(thrift, field);
		else if (thrift_enter(thrift, field))
			parse_column_metadata(thrift, chunk);
	}
}

static bool
parse_chunks(Thrift *thrift, ThriftField list, const Schema *schema, Arena *arena, RowGroup *group,
			 Error *err)
{
	ThriftField element;
	size_t count = thrift_list(thrift, list, &element);

	if (count == 0 && schema->leaf_count > 0)
		return true;
	if (count != schema->leaf_count || count * LEAST_CHUNK_BYTES > bytes_size(thrift->input))
		return error_damaged(err, "a row group does not have the schema's columns");
	TRY(group->chunks = arena_alloc(arena, count * sizeof(Chunk), err));
	for (size_t i = 0; i < count; i++)
	{
		if (!thrift_enter(thrift, element))
			return error_invalid_footer(err);
		parse_chunk(thrift, &group->chunks[i]);
	}
	return true;
}

/* count(*) reads no page, so the columns must bear the row count out. */
static bool
check_row_group(const Footer *footer, const RowGroup *group, Error *err)
{
	if (!group->chunks && group->rows == 0)
		return true;
	if (!group->chunks || group->rows < 0 || group->rows > MOST_ROWS)
		return error_invalid_footer(err);
	for (uint32_t i = 0; i < footer->schema.leaf_count && group->rows > 0; i++)
	{
		const Chunk *chunk = &group->chunks[i];

		if (chunk->is_encrypted || chunk->is_elsewhere)
			continue;
		if (chunk->pages.offset < MAGIC_SIZE || chunk->pages.offset >= (int64_t) footer->data_end ||
			chunk->pages.size < 0 || chunk->pages.size > (int64_t) footer->data_end)
			return error_damaged(err, "a column chunk lies outside the file");
	}
	for (uint32_t i = 0; i < footer->schema.leaf_count; i++)
	{
		const Chunk *chunk = &group->chunks[i];
		bool repeats = footer->schema.leaves[i].max_repetition > 0 && group->rows > 0;

		if (!chunk->is_encrypted &&
			(repeats ? chunk->value_count < group->rows : chunk->value_count != group->rows))
			return error_damaged(
				err, "a row group of %" PRId64 " rows has a column of %" PRId64 " values",
				group->rows, chunk->value_count);
	}
	return true;
}

static bool
parse_row_group(Thrift *thrift, const Footer *footer, Arena *arena, RowGroup *group, Error *err)
{
	*group = (RowGroup){.rows = -1};
	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		if (field.id == 1)
			TRY(parse_chunks(thrift, field, &footer->schema, arena, group, err));
		else if (field.id == 3)
			group->rows = thrift_integer(thrift, field);
		else
			thrift_skip(thrift, field);
	}
	return thrift->failed ? error_invalid_footer(err) : check_row_group(footer, group, err);
}

static bool
parse_row_groups(Thrift *thrift, ThriftField list, Arena *arena, Footer *footer, Error *err)
{
	ThriftField element;
	uint32_t count = thrift_list(thrift, list, &element);

	footer->row_group_count = 0;
	TRY(footer->row_groups = arena_alloc(arena, count * sizeof(RowGroup), err));
	for (uint32_t i = 0; i < count; i++)
	{
		RowGroup *group = &footer->row_groups[footer->row_group_count];

		if (!thrift_enter(thrift, element))
			return error_invalid_footer(err);
		TRY(parse_row_group(thrift, footer, arena, group, err));
		footer->row_group_count += group->rows > 0;
	}
	return true;
}

static void
parse_column_orders(Thrift *thrift, ThriftField list, Schema *schema)
{
	ThriftField element;
	uint32_t count = thrift_list(thrift, list, &element);

	for (uint32_t i = 0; i < count; i++)
	{
		int order = thrift_union_member(thrift, element);

		if (count == schema->leaf_count)
			schema->leaves[i].has_order = order == ORDER_OF_TYPE || order == ORDER_IEEE_754;
	}
}

static bool
writer_is(Bytes writer, const char *start)
{
	return bytes_size(writer) >= strlen(start) && memcmp(writer.next, start, strlen(start)) == 0;
}

/* Arrow's C++ writer compared decimals stored as bytes wrongly before version 4. */
static bool
writer_misorders_decimals(Bytes writer)
{
	static const char *const names[] = {
		"parquet-cpp version ",
		"parquet-cpp-arrow version 2.",
		"parquet-cpp-arrow version 3.",
	};

	for (size_t i = 0; i < LENGTH_OF(names); i++)
		if (writer_is(writer, names[i]))
			return true;
	return false;
}

static void
note_writer(Footer *footer, Bytes writer)
{
	footer->misorders_decimals = writer_misorders_decimals(writer);
	footer->has_whole_chunk_pages = writer_is(writer, "DuckDB");
}

static bool
parse_footer(Thrift *thrift, Arena *arena, Footer *footer, Error *err)
{
	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		if (field.id == 2 && !footer->schema.leaves)
			TRY(schema_parse(thrift, field, arena, &footer->schema, err));
		else if (field.id == 4 && footer->schema.leaves)
			TRY(parse_row_groups(thrift, field, arena, footer, err));
		else if (field.id == 6)
			note_writer(footer, thrift_binary(thrift, field));
		else if (field.id == 7)
			parse_column_orders(thrift, field, &footer->schema);
		else
			thrift_skip(thrift, field);
	}
	return (!thrift->failed && footer->row_groups) || error_invalid_footer(err);
}

static bool
read_trailer(const File *file, uint32_t *length, Error *err)
{
	uint8_t trailer[TRAILER_SIZE];
	const uint8_t *magic = trailer + sizeof *length;

	if (file->entry.size < MAGIC_SIZE + TRAILER_SIZE)
		return error_damaged(err, "it is too short to be a Parquet file");
	TRY(file_read(file, file->entry.size - TRAILER_SIZE, TRAILER_SIZE, trailer, err));
	if (memcmp(magic, "PARE", MAGIC_SIZE) == 0)
		return error_set(err, ERROR_UNSUPPORTED, "encrypted Parquet files are not supported");
	if (memcmp(magic, "PAR1", MAGIC_SIZE) != 0)
		return error_damaged(err, "it does not end as a Parquet file does") ||
			   error_hint(err, "It may be cut short, still being written, or of another format.");
	*length = load_uint32(trailer);
	if (*length > file->entry.size - MAGIC_SIZE - TRAILER_SIZE)
		return error_damaged(err, "invalid footer length %" PRIu32, *length);
	if (*length > FOOTER_MOST_BYTES)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "the footer is larger than %d MB",
						 FOOTER_MOST_BYTES >> 20);
	return true;
}

/* The footer's bytes stay, because statistics point into them. */
static bool
load_footer(const File *file, Memory *memory, void **out, Error *err)
{
	Footer *footer = MEMORY_NEW(memory, Footer, 1);
	Arena arena = {.memory = memory};
	uint32_t length;
	uint8_t *bytes;

	TRY(read_trailer(file, &length, err));
	footer->data_end = file->entry.size - TRAILER_SIZE - length;
	TRY(bytes = memory_alloc(memory, length, err));
	TRY(file_read(file, footer->data_end, length, bytes, err));
	*out = footer;
	return parse_footer(&(Thrift){.input = {bytes, bytes + length}}, &arena, footer, err);
}

bool
footer_get(const File *file, Memory *user, const Footer **out, Error *err)
{
	return remembered_get(file, load_footer, user, (void **) out, err);
}
