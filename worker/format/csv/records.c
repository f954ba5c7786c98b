/*
 * records.c
 *		Cuts CSV text into records and fields, a block at a time.
 *
 * A block starts at a record.  What follows its last whole record is moved to
 * the start of the next one, and a block grows until it holds a whole record.
 */
#include "format/csv/records.h"

#include "format/utf8.h"

/* The arrays of offsets grow by what so many bytes could need. */
#define SLICE_BYTES 16384

#define QUOTE_HINT                                                                                 \
	"If quotes are ordinary characters in this file, set the option quote to ''. If a backslash "  \
	"protects them, set the option escape to '\\'."

CsvRecords *
csv_records_create(size_t block_size, Memory *memory)
{
	CsvRecords *records = MEMORY_NEW(memory, CsvRecords, 1);

	records->memory = records->block.memory = records->edges.memory = records->ends.memory = memory;
	records->stream = text_stream_create(memory);
	records->block_size = block_size;
	return records;
}

bool
csv_records_start(CsvRecords *records, const CsvText *text, uint64_t start, uint64_t limit,
				  Error *err)
{
	records->text = text;
	records->limit = limit;
	records->is_done = start > limit;
	records->block_offset = start;
	records->block.size = records->used = records->next = records->split.end_count = 0;
	return text_stream_start(records->stream, text->file, text->shape, start, UINT64_MAX, err);
}

static bool
reserve_offsets(Buffer *buffer, uint32_t count, uint32_t **offsets, Error *err)
{
	buffer->size = MIN(count * sizeof **offsets, buffer->capacity);
	TRY(buffer_reserve(buffer, ((size_t) count + SLICE_BYTES + SPLIT_SLACK) * sizeof **offsets,
					   err));
	*offsets = (uint32_t *) buffer->data;
	return true;
}

static bool
split_rest(CsvRecords *records, uint32_t from, Error *err)
{
	SplitState *split = &records->split;

	for (; from < records->block.size; from += SLICE_BYTES)
	{
		TRY(reserve_offsets(&records->edges, split->edge_count, &split->edges, err));
		TRY(reserve_offsets(&records->ends, split->end_count, &split->ends, err));
		split_kernels()->split(records->block.data, from,
							   MIN(from + SLICE_BYTES, records->block.size), records->text->syntax,
							   split);
	}
	return true;
}

static bool
blame_first_record(const CsvRecords *records, Error *err)
{
	if (records->split.is_quoted)
		(void) error_hint(err, QUOTE_HINT);
	return csv_records_locate(records, 0, NULL, err);
}

/* After a refused allocation. */
static bool
explain_lack_of_memory(const CsvRecords *records, Error *err)
{
	TRY(records->block.size > records->block_size);
	text_record_does_not_fit(records->block.size, err);
	return blame_first_record(records, err);
}

/* Gives a last line the end that it lacks. */
static bool
read_more(CsvRecords *records, Error *err)
{
	Buffer *block = &records->block;
	uint64_t reached = records->block_offset + block->size;
	uint64_t file_size = records->text->file->entry.size;
	uint64_t to_limit = records->limit - MIN(records->limit, reached);
	size_t size = MIN(records->block_size - SLICE_BYTES, to_limit) + SLICE_BYTES;
	size_t got;

	/* One byte more than is left, so that the end shows; a line end that we added lies past it. */
	if (text_is_seekable(records->text->shape))
		size = MIN(size, file_size - MIN(file_size, reached) + 1);

	/* No further than the end of the longest record, which makes the limit exact. */
	size = MIN(size, CSV_MOST_RECORD_BYTES + 1 - block->size);
	TRY(buffer_reserve(block, block->size + size + 1, err) || explain_lack_of_memory(records, err));
	TRY(text_stream_read(records->stream, block->data + block->size, size, &got, err));
	block->size += got;
	records->is_done = got < size;
	if (records->is_done && block->size > 0 &&
		block->data[block->size - 1] != records->text->syntax.newline)
		block->data[block->size++] = records->text->syntax.newline;
	return true;
}

static bool
check_unfinished_record(const CsvRecords *records, Error *err)
{
	if (records->split.edge_count > CSV_MOST_FIELDS)
		error_write(err, ERROR_LIMIT_EXCEEDED, "a record has more than %d fields", CSV_MOST_FIELDS);
	else if (records->is_done && records->block.size > 0)
		error_write(err, ERROR_CORRUPT, "a quoted field does not end");
	else if (records->block.size > CSV_MOST_RECORD_BYTES)
		text_record_is_too_long(CSV_MOST_RECORD_BYTES, err);
	else
		return true;
	return blame_first_record(records, err);
}

static uint32_t
end_of_record(const SplitState *split, uint32_t position)
{
	return split->edges[split->ends[position]] + 1;
}

bool
csv_records_load(CsvRecords *records, Error *err)
{
	Buffer *block = &records->block;
	SplitState *split = &records->split;
	uint32_t done = 0;

	if (records->used > 0)
		memmove(block->data, block->data + records->used, block->size -= records->used);
	records->block_offset += records->used;
	records->used = records->next = 0;
	*split = (SplitState){.edge_count = 1, .may_open = true};
	if (records->block_offset > records->limit)
		return true;

	/* The first edge is the one before the block. */
	TRY(reserve_offsets(&records->edges, 0, &split->edges, err));
	split->edges[0] = UINT32_MAX;
	do
	{
		TRY(records->is_done || read_more(records, err));
		TRY(split_rest(records, done, err));
		done = block->size;
		TRY(split->end_count > 0 || check_unfinished_record(records, err));
	} while (split->end_count == 0 && !records->is_done);

	while (split->end_count > 1 &&
		   records->block_offset + end_of_record(split, split->end_count - 2) > records->limit)
		split->end_count--;
	records->used = split->end_count > 0 ? end_of_record(split, split->end_count - 1) : 0;
	records->is_valid_text = records->used == 0 || utf8_is_text(block->data, records->used);
	return true;
}

bool
csv_unquote(CsvField *field, CsvSyntax syntax, Arena *arena, Error *err)
{
	const char *end = field->bytes + field->length;
	const char *quote = memchr(field->bytes, syntax.quote, field->length);
	bool is_quoted = false;
	char *out;

	if (!quote)
		return true;
	if (quote == field->bytes && memchr(quote + 1, syntax.quote, field->length - 1) == end - 1 &&
		(syntax.escape == syntax.quote || !memchr(quote, syntax.escape, field->length)))
	{
		*field = (CsvField){quote + 1, field->length - 2};
		return true;
	}
	TRY(out = arena_alloc_bytes(arena, field->length, err));
	field->length = 0;
	for (const char *next = field->bytes; next < end; next++)
	{
		if (is_quoted && *next == syntax.escape && next + 1 < end &&
			(next[1] == syntax.escape || next[1] == syntax.quote))
			out[field->length++] = *++next;
		else if (*next == syntax.quote)
			is_quoted = !is_quoted;
		else
			out[field->length++] = *next;
	}
	field->bytes = out;
	return true;
}

bool
csv_record_is_blank(const CsvRecords *records, CsvRecord record)
{
	CsvField field = csv_field(records->block.data, record.edges, 0, true);

	TRY(record.field_count == 1);
	for (uint32_t i = 0; i < field.length; i++)
		TRY(field.bytes[i] != '\0' && (unsigned char) field.bytes[i] <= ' ');
	return true;
}

/* A quote that opens after other text than spaces, and does not double the one before it. */
static bool
has_stray_quote(CsvField field, CsvSyntax syntax)
{
	bool is_quoted = false;
	bool may_open = true;

	for (const char *next = field.bytes; next < field.bytes + field.length; next++)
	{
		if (*next == syntax.quote && !is_quoted && !may_open)
			return true;
		may_open = *next == syntax.quote || (may_open && *next == ' ');
		if (*next == syntax.quote)
			is_quoted = !is_quoted;
		else if (is_quoted && *next == syntax.escape)
			next++;
	}
	return false;
}

/* COPY would drop such a quote, and join the lines up to the next one, without a word. */
static bool
check_quotes(const CsvRecords *records, CsvRecord record, Error *err)
{
	for (uint32_t i = 0; i < record.field_count; i++)
	{
		CsvField field = csv_field(records->block.data, record.edges, i, false);

		if (!has_stray_quote(field, records->text->syntax))
			continue;
		error_write(err,
					memchr(field.bytes, records->text->syntax.newline, field.length)
						? ERROR_CORRUPT
						: ERROR_BAD_CSV,
					"field %u has a quote in its middle", i + 1);
		return error_hint(err, QUOTE_HINT);
	}
	return true;
}

bool
csv_record_check(const CsvRecords *records, CsvRecord record, uint32_t width, Error *err)
{
	uint32_t start = record.edges[0] + 1;

	if (records->split.has_stray_quote && !records->text->allows_stray_quotes)
		TRY(check_quotes(records, record, err));
	if (!records->is_valid_text &&
		!utf8_is_text(records->block.data + start, record.edges[record.field_count] - start))
	{
		error_write(err, ERROR_BAD_ENCODING, "the record is not valid %s, or has a NUL",
					records->text->shape.encoding ? records->text->shape.encoding : "UTF-8");
		return error_hint(err, "Set the option \"encoding\", for example to 'WIN1252'.");
	}
	if (record.field_count == width)
		return true;
	error_write(err, ERROR_BAD_CSV, "the record has %u %s, not %u", record.field_count,
				record.field_count == 1 ? "field" : "fields", width);
	return error_hint(err, "Check the options \"delimiter\", \"quote\" and \"skip_rows\", or set "
						   "on_error to 'ignore'.");
}

bool
csv_records_locate(const CsvRecords *records, uint32_t offset, const char *column, Error *err)
{
	const CsvText *text = records->text;

	return text_stream_locate(
		&(TextPlace){text->file, text->shape, records->block_offset + offset, "column", column},
		records->memory, err);
}
