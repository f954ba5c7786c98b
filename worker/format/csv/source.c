/*
 * source.c
 *		Cuts a CSV file into morsels, and finds the fields of a request's columns.
 */
#include "format/csv/source.h"

#include <strings.h>

#include "format/remembered.h"

#define MORSEL_BYTES ((uint64_t) 8 << 20)
#define SCAN_BYTES ((size_t) 128 << 10)

/* An entry of CsvSource.odd is the quote character that it is about, and these. */
#define OWN_KNOWN 0x100
#define OWN_ODD 0x200
#define TOTAL_KNOWN 0x400 /* of this morsel and all before it */
#define TOTAL_ODD 0x800

static size_t
count_ranges(const File *file)
{
	return (file->entry.size + MORSEL_BYTES - 1) / MORSEL_BYTES;
}

static bool
create_counts(const File *file, Memory *memory, void **out, Error *err)
{
	TRY(*out = memory_alloc_zeroed(memory, count_ranges(file) * sizeof(uint16_t), err));
	return true;
}

static bool
cut_morsels(CsvSource *source, Memory *memory, Error *err)
{
	const CsvText *text = &source->dialect.text;
	uint64_t size = text->file->entry.size;
	bool is_whole = !text_is_seekable(text->shape) || text->syntax.escape != text->syntax.quote ||
					source->dialect.data_start > MORSEL_BYTES;
	size_t count = source->dialect.width == 0 ? 0 : is_whole ? 1 : count_ranges(text->file);
	Morsel *morsels;

	TRY(morsels = memory_alloc(memory, count * sizeof *morsels, err));
	for (size_t i = 0; i < count; i++)
		morsels[i] =
			(Morsel){i * MORSEL_BYTES, i < count - 1 ? MORSEL_BYTES : size - i * MORSEL_BYTES, i};
	source->source = (Source){text->file, morsels, count, 0};
	return count <= 1 ||
		   remembered_get(text->file, create_counts, memory, (void **) &source->odd, err);
}

static bool
is_folder_key(const char *name, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
		if (strncasecmp(slash + 1, name, strlen(name)) == 0 && slash[1 + strlen(name)] == '=')
			return true;
	return false;
}

/* Counts the table's columns that stand for fields, up to the one of that name if it is given. */
static uint32_t
count_columns(const ReadRequest *request, const char *until, const char *path_with_keys)
{
	uint32_t count = 0;

	for (size_t i = 0; i < request->table_column_count; i++)
	{
		const Drill__ScanColumn *column = request->table_columns[i];

		if (until && strcmp(column->name, until) == 0)
			break;
		count += column->n_field > 0 && !is_folder_key(column->field[0], path_with_keys);
	}
	return count;
}

static uint32_t
find_name(const CsvDialect *dialect, const Drill__ScanColumn *column)
{
	int found = column->n_field > 0
					? format_match_name(column->field[0], dialect->names, dialect->width)
					: -1;

	if (found < 0 || (column->exact_case && strcmp(dialect->names[found], column->field[0]) != 0))
		return CSV_NO_FIELD;
	return found;
}

static bool
has_any_name(const CsvDialect *dialect, const ReadRequest *request)
{
	for (size_t i = 0; i < request->table_column_count; i++)
		if (find_name(dialect, request->table_columns[i]) != CSV_NO_FIELD)
			return true;
	return false;
}

static bool
wrong_width(const CsvDialect *dialect, uint32_t columns, Error *err)
{
	error_write(err, ERROR_BAD_CSV, "file \"%s\" has %u %s, but the table has %u",
				dialect->text.file->entry.path, dialect->width,
				dialect->width == 1 ? "column" : "columns", columns);
	(void) error_detail(err, "Columns go by position, since no header names any of them.");
	return error_hint(err, "Check the options \"delimiter\" and \"header\".");
}

/* By name if any of the table's names is in the file, else by position. */
static bool
find_fields(CsvSource *source, const ReadRequest *request, Error *err)
{
	const CsvDialect *dialect = &source->dialect;

	/* A file may leave out the columns that its folders give. */
	const char *keys =
		count_columns(request, NULL, "") == dialect->width ? "" : dialect->text.file->entry.path;
	uint32_t columns = count_columns(request, NULL, keys);
	bool has_names = has_any_name(dialect, request);
	bool has_positions = columns == dialect->width && !(has_names && dialect->has_header);

	source->is_by_position = columns > 0 && !has_names;
	if (source->is_by_position && dialect->width > 0 && !has_positions)
		return wrong_width(dialect, columns, err);
	for (uint32_t i = 0; i < request->column_count; i++)
	{
		const Drill__ScanColumn *column = request->columns[i];
		uint32_t position = find_name(dialect, column);

		if (position == CSV_NO_FIELD && has_positions && column->n_field > 0)
			position = count_columns(request, column->name, keys);
		source->positions[i] = position < dialect->width ? position : CSV_NO_FIELD;
	}
	return true;
}

bool
csv_source_open(const File *file, const ReadRequest *request, Memory *memory, Source **out,
				Error *err)
{
	CsvSource *source = MEMORY_NEW(memory, CsvSource, 1);

	source->positions = MEMORY_NEW(memory, uint32_t, request->column_count);
	*out = &source->source;
	return csv_dialect_find(file, request, memory, &source->dialect, err) &&
		   cut_morsels(source, memory, err) && find_fields(source, request, err);
}

static unsigned
known_of(const CsvSource *source, size_t number)
{
	unsigned entry = source->odd[number];
	unsigned quote = (unsigned char) source->dialect.text.syntax.quote;

	return (entry & UINT8_MAX) == quote ? entry : quote;
}

static bool
count_quotes(const CsvSource *source, size_t number, char *buffer, unsigned *entry, Error *err)
{
	for (uint64_t done = 0; done < MORSEL_BYTES; done += SCAN_BYTES)
	{
		TRY(file_read(source->source.file, number * MORSEL_BYTES + done, SCAN_BYTES, buffer, err));
		if (split_kernels()->count_is_odd(buffer, SCAN_BYTES, source->dialect.text.syntax.quote))
			*entry ^= OWN_ODD;
	}
	*entry |= OWN_KNOWN;
	return true;
}

/* Threads may repeat each other's work, but all that they store is true. */
static bool
starts_in_quotes(const CsvSource *source, size_t number, char *buffer, bool *out, Error *err)
{
	size_t first = number;

	*out = false;
	if (!source->dialect.text.syntax.quote)
		return true;
	for (; first > 0; first--)
	{
		unsigned entry = known_of(source, first - 1);

		if (entry & TOTAL_KNOWN)
		{
			*out = entry & TOTAL_ODD;
			break;
		}

		/* From the back, so that threads which start together count different ranges. */
		if (!(entry & OWN_KNOWN))
		{
			TRY(count_quotes(source, first - 1, buffer, &entry, err));
			source->odd[first - 1] = entry;
		}
	}
	for (; first < number; first++)
	{
		unsigned entry = known_of(source, first);

		TRY((entry & OWN_KNOWN) || count_quotes(source, first, buffer, &entry, err));
		*out ^= (entry & OWN_ODD) != 0;
		source->odd[first] = entry | TOTAL_KNOWN | (*out ? TOTAL_ODD : 0);
	}
	return true;
}

/* Past the morsel's first line end outside quotes, or UINT64_MAX if it has none. */
static bool
find_first_record(const CsvSource *source, const Morsel *morsel, char *buffer, uint64_t *out,
				  Error *err)
{
	CsvSyntax syntax = source->dialect.text.syntax;
	bool is_quoted;

	TRY(starts_in_quotes(source, morsel->number, buffer, &is_quoted, err));
	for (size_t done = 0, size; done < morsel->size; done += size)
	{
		size = MIN(4096, morsel->size - done);
		TRY(file_read(source->source.file, morsel->offset + done, size, buffer, err));
		for (size_t i = 0; i < size; i++)
		{
			is_quoted ^= syntax.quote && buffer[i] == syntax.quote;
			*out = morsel->offset + done + i + 1;
			if (buffer[i] == syntax.newline && !is_quoted)
				return true;
		}
	}
	*out = UINT64_MAX;
	return true;
}

/* The next morsel needs this count, and would have to fetch the bytes again for it. */
static bool
count_own_quotes(const CsvSource *source, size_t number, Buffer *block, Error *err)
{
	unsigned entry;

	if (number + 1 >= source->source.morsel_count || !source->dialect.text.syntax.quote)
		return true;
	entry = known_of(source, number);
	if (entry & OWN_KNOWN)
		return true;
	TRY(buffer_reserve(block, SCAN_BYTES, err));
	TRY(count_quotes(source, number, block->data, &entry, err));
	source->odd[number] = entry;
	return true;
}

bool
csv_source_start(const CsvSource *source, const Morsel *morsel, CsvRecords *records, Error *err)
{
	uint64_t start = source->dialect.data_start;

	if (file_is_remote(source->source.file))
		TRY(count_own_quotes(source, morsel->number, &records->block, err));
	if (morsel->number > 0)
	{
		TRY(buffer_reserve(&records->block, SCAN_BYTES, err));
		TRY(find_first_record(source, morsel, records->block.data, &start, err));
	}
	return csv_records_start(
		records, &source->dialect.text, start,
		source->source.morsel_count == 1 ? UINT64_MAX : morsel->offset + morsel->size, err);
}
