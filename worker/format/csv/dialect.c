/*
 * dialect.c
 *		Works out how a CSV file is written.
 *
 * Only the first records are looked at.  A wrong guess at the delimiter shows
 * later as a record with the wrong number of fields, which is an error.
 */
#include "format/csv/dialect.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "expr/number/spelling.h"
#include "format/csv/infer.h"
#include "proto/option.h"

#define SAMPLE_BYTES 65536
#define SAMPLE_RECORDS 64

/* In order of preference: 1,5;2,5 has decimal commas. */
#define DELIMITERS "\t;,|"

typedef struct Sniffer
{
	CsvDialect *dialect;
	const ReadRequest *request;
	Arena scratch;
	CsvRecords *records;

	CsvRecord sample[SAMPLE_RECORDS];
	uint32_t count;
	uint32_t width;		/* that most of them have */
	uint32_t agreement; /* how many do, in thousandths */
} Sniffer;

static const char *
option(const Sniffer *sniffer, const char *name)
{
	return option_find(sniffer->request->options, sniffer->request->option_count, name);
}

/* Whether there are quotes, but none at the start of a field, as in 5" disk. */
static bool
quotes_are_ordinary(const char *text, size_t size, const char *delimiters)
{
	const char *quote = memchr(text, '"', size);

	TRY(quote);
	for (; quote; quote = memchr(quote + 1, '"', text + size - quote - 1))
	{
		const char *start = quote;

		while (start > text && start[-1] == ' ' && *delimiters != ' ')
			start--;
		TRY(start > text && start[-1] != '\n' && start[-1] != '\r' &&
			!strchr(delimiters, start[-1]));
	}
	return true;
}

/* Whether the first line that ends outside quotes does so in a lone "\r", as on old Macs. */
static bool
lines_end_in_return(const char *text, size_t size, char quote)
{
	bool is_quoted = false;

	for (size_t i = 0; i < size; i++)
	{
		is_quoted ^= quote && text[i] == quote;
		if (is_quoted || (text[i] != '\r' && text[i] != '\n'))
			continue;
		while (i < size && text[i] == '\r')
			i++;
		return i < size ? text[i] != '\n' : size < SAMPLE_BYTES;
	}
	return false;
}

static bool
choose_quote_and_newline(Sniffer *sniffer, Error *err)
{
	CsvText *text = &sniffer->dialect->text;
	const char *quote = option(sniffer, "quote");
	const char *escape = option(sniffer, "escape");
	const char *delimiter = option(sniffer, "delimiter");
	char *head = memory_take_unzeroed(sniffer->scratch.memory, SAMPLE_BYTES);
	size_t size;

	TRY(text_stream_start(sniffer->records->stream, text->file, text->shape, text->shape.start,
						  UINT64_MAX, err));
	TRY(text_stream_read(sniffer->records->stream, head, SAMPLE_BYTES, &size, err));
	text->allows_stray_quotes = quote != NULL;
	if (!quote)
		quote = quotes_are_ordinary(head, size, delimiter ? delimiter : DELIMITERS) ? "" : "\"";
	text->syntax.quote = *quote;
	text->syntax.escape = *(escape && *quote ? escape : quote);
	text->syntax.newline = lines_end_in_return(head, size, *quote) ? '\r' : '\n';
	return true;
}

static void
count_widths(Sniffer *sniffer)
{
	uint32_t most = 0;
	uint32_t voters = 0;

	sniffer->width = MIN(sniffer->count, 1);
	for (uint32_t i = 0; i < sniffer->count; i++)
	{
		uint32_t same = 0;

		if (csv_record_is_blank(sniffer->records, sniffer->sample[i]))
			continue;
		voters++;
		for (uint32_t j = i; j < sniffer->count; j++)
			same += sniffer->sample[j].field_count == sniffer->sample[i].field_count &&
					!csv_record_is_blank(sniffer->records, sniffer->sample[j]);
		if (same > most)
			sniffer->width = sniffer->sample[i].field_count;
		most = MAX(most, same);
	}
	sniffer->agreement = most * 1000 / MAX(voters, 1);
}

static bool
take_sample(Sniffer *sniffer, char delimiter, Error *err)
{
	CsvDialect *dialect = sniffer->dialect;
	CsvRecords *records = sniffer->records;
	uint64_t skipped = 0;

	dialect->text.syntax.delimiter = delimiter;
	TRY(csv_records_start(records, &dialect->text, dialect->text.shape.start, UINT64_MAX, err));
	do
	{
		TRY(csv_records_load(records, err));
		for (; skipped < dialect->skipped_rows && csv_records_remain(records); skipped++)
			csv_records_take(records);
	} while (records->used > 0 && !csv_records_remain(records));

	for (sniffer->count = 0; sniffer->count < SAMPLE_RECORDS && csv_records_remain(records);)
		sniffer->sample[sniffer->count++] = csv_records_take(records);
	count_widths(sniffer);
	return true;
}

static bool
choose_delimiter(Sniffer *sniffer, Error *err)
{
	const char *given = option(sniffer, "delimiter");
	char best = strcasestr(sniffer->dialect->text.file->entry.path, ".tsv") ? '\t' : ',';
	uint32_t best_agreement = 0;

	if (given)
		return take_sample(sniffer, *given, err);
	for (const char *candidate = DELIMITERS; *candidate; candidate++)
	{
		if (*candidate == sniffer->dialect->text.syntax.quote)
			continue;
		TRY(take_sample(sniffer, *candidate, err));
		if (sniffer->width == 1 || sniffer->agreement <= best_agreement)
			continue;
		if (sniffer->agreement == 1000)
			return true;
		best = *candidate;
		best_agreement = sniffer->agreement;
	}
	return take_sample(sniffer, best, err);
}

/* Without its quotes and the spaces around it. */
static CsvField
field_text(Sniffer *sniffer, CsvRecord record, uint32_t position)
{
	CsvField field = csv_field(sniffer->records->block.data, record.edges, position, true);
	CsvSyntax syntax = sniffer->dialect->text.syntax;
	const char *end;
	Error ignored;

	if (csv_is_null(field, sniffer->dialect->null) ||
		(syntax.quote && !csv_unquote(&field, syntax, &sniffer->scratch, &ignored)))
		field.length = 0;
	end = field.bytes + field.length;
	spelling_trim(&field.bytes, &end);
	field.length = end - field.bytes;
	return field;
}

static uint32_t
guess_types(Sniffer *sniffer, uint32_t first, uint32_t end, uint32_t position)
{
	uint32_t seen = 0;

	for (uint32_t i = first; i < end; i++)
		if (position < sniffer->sample[i].field_count &&
			(i == first || sniffer->sample[i].field_count == sniffer->width))
			seen |= csv_guess(field_text(sniffer, sniffer->sample[i], position),
							  sniffer->request->environment, &sniffer->scratch);
	return seen;
}

static uint32_t
count_table_names(Sniffer *sniffer, CsvRecord record)
{
	const ReadRequest *request = sniffer->request;
	uint32_t count = 0;

	for (uint32_t position = 0; position < record.field_count; position++)
	{
		CsvField field = field_text(sniffer, record, position);

		for (size_t i = 0; field.length > 0 && i < request->table_column_count; i++)
		{
			const Drill__ScanColumn *column = request->table_columns[i];

			count += column->n_field > 0 &&
					 strncasecmp(column->field[0], field.bytes, field.length) == 0 &&
					 strlen(column->field[0]) == field.length;
		}
	}
	return count;
}

static bool
table_names_fields(const ReadRequest *request)
{
	for (size_t i = 0; i < request->table_column_count; i++)
		if (request->table_columns[i]->n_field > 0)
			return true;
	return false;
}

typedef enum Verdict
{
	IS_DATA,
	MAY_BE_HEADER, /* all is text, above and below */
	IS_HEADER
} Verdict;

/* One value that happens to be a column's name does not make a header of numbers and dates. */
static bool
has_table_names(Sniffer *sniffer, uint32_t row)
{
	CsvRecord record = sniffer->sample[row];
	uint32_t count = count_table_names(sniffer, record);

	if (count * 2 > MIN(record.field_count, sniffer->request->table_column_count))
		return true;
	for (uint32_t i = 0; count > 0 && i < record.field_count; i++)
		TRY((guess_types(sniffer, row, row + 1, i) & ~CSV_SEEN(TYPE_TEXT)) == 0);
	return count > 0;
}

/* A header has the table's names, or with no table yet, words above numbers or dates. */
static Verdict
judge_record(Sniffer *sniffer, uint32_t row)
{
	CsvRecord record = sniffer->sample[row];
	Verdict verdict = MAY_BE_HEADER;

	if (record.field_count > CSV_MOST_FIELDS)
		return IS_DATA;
	if (table_names_fields(sniffer->request))
		return has_table_names(sniffer, row) ? IS_HEADER : IS_DATA;
	for (uint32_t i = 0; i < record.field_count; i++)
	{
		uint32_t own = guess_types(sniffer, row, row + 1, i);
		uint32_t below;

		if (own != CSV_SEEN(TYPE_TEXT))
		{
			verdict = own ? IS_DATA : verdict;
			continue;
		}
		below = guess_types(sniffer, row + 1, sniffer->count, i);
		if (below && !(below & CSV_SEEN(TYPE_TEXT)))
			return IS_HEADER;
	}
	return verdict;
}

/* Nothing but a first field, as a spreadsheet saves a title or an empty row. */
static bool
may_be_title(Sniffer *sniffer, CsvRecord record)
{
	for (uint32_t i = 1; i < record.field_count; i++)
		TRY(field_text(sniffer, record, i).length == 0);
	return sniffer->width > 1;
}

/* Returns the position in the sample of the header, or else of the first record. */
static uint32_t
find_header(Sniffer *sniffer)
{
	CsvDialect *dialect = sniffer->dialect;
	const char *given = option(sniffer, "header");
	uint32_t first = 0;
	uint32_t untitled = 0;

	while (sniffer->width > 1 && first < sniffer->count - 1 &&
		   csv_record_is_blank(sniffer->records, sniffer->sample[first]))
		first++;
	if (given)
	{
		dialect->has_header = strcmp(given, "true") == 0;
		return first;
	}
	while (untitled < sniffer->count - 1 && may_be_title(sniffer, sniffer->sample[untitled]))
		untitled++;
	dialect->has_header = true;
	if (untitled > first && !option(sniffer, "skip_rows") &&
		judge_record(sniffer, untitled) == IS_HEADER)
	{
		dialect->skipped_rows = untitled;
		return untitled;
	}
	dialect->has_header = judge_record(sniffer, first) != IS_DATA;
	return first;
}

static bool
is_among(const char *name, const char *const *names, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (strcmp(names[i], name) == 0)
			return true;
	return false;
}

/* A name that has come before gets its position, as in price_7. */
static bool
name_fields(Sniffer *sniffer, CsvRecord header, Memory *memory, Error *err)
{
	CsvDialect *dialect = sniffer->dialect;
	Arena arena = {.memory = memory};

	dialect->names = ARENA_NEW(&arena, const char *, dialect->width);
	for (uint32_t i = 0; i < dialect->width; i++)
	{
		CsvField given = dialect->has_header ? field_text(sniffer, header, i) : (CsvField){"", 0};
		size_t size = given.length + sizeof "column4294967295_4294967295";
		char *name;
		int length;

		TRY(name = arena_alloc_bytes(&arena, size, err));
		length = given.length > 0 ? snprintf(name, size, "%.*s", (int) given.length, given.bytes)
								  : snprintf(name, size, "column%u", i + 1);
		for (uint32_t number = i + 1; dialect->has_header && is_among(name, dialect->names, i);
			 number += dialect->width)
			snprintf(name + length, size - length, "_%u", number);
		dialect->names[i] = name;
	}
	return true;
}

static bool
read_header(Sniffer *sniffer, Memory *memory, Error *err)
{
	CsvDialect *dialect = sniffer->dialect;
	const CsvRecords *records = sniffer->records;
	CsvRecord first = sniffer->sample[find_header(sniffer)];
	uint32_t start = first.edges[0] + 1;

	dialect->width = dialect->has_header ? first.field_count : sniffer->width;
	dialect->data_start =
		records->block_offset + (dialect->has_header ? first.edges[first.field_count] + 1 : start);
	dialect->record_bytes = (double) records->used / records->split.end_count;
	if (dialect->width > CSV_MOST_FIELDS)
		error_write(err, ERROR_LIMIT_EXCEEDED, "a record has more than %d fields", CSV_MOST_FIELDS);
	else if (!dialect->has_header || csv_record_check(records, first, dialect->width, err))
		return name_fields(sniffer, first, memory, err);
	return csv_records_locate(records, start, NULL, err);
}

static bool
sniff(Sniffer *sniffer, Memory *memory, Error *err)
{
	CsvDialect *dialect = sniffer->dialect;
	const char *null = option(sniffer, "null");
	const char *skipped = option(sniffer, "skip_rows");

	dialect->null = (CsvField){null, null ? strlen(null) : 0};
	dialect->skipped_rows = skipped ? strtoull(skipped, NULL, 10) : 0;
	TRY(text_stream_shape(dialect->text.file, option(sniffer, "encoding"), sniffer->scratch.memory,
						  &dialect->text.shape, err));
	TRY(choose_quote_and_newline(sniffer, err));
	TRY(choose_delimiter(sniffer, err));
	return sniffer->count == 0 || read_header(sniffer, memory, err);
}

bool
csv_dialect_find(const File *file, const ReadRequest *request, Memory *memory, CsvDialect *out,
				 Error *err)
{
	Memory *scratch = memory_create(memory, "file's sample", MEMORY_UNLIMITED);
	Sniffer sniffer = {out, request, .scratch.memory = scratch,
					   .records = csv_records_create(SAMPLE_BYTES, scratch)};
	bool is_found;

	*out = (CsvDialect){.text.file = file, .record_bytes = 1};
	is_found = sniff(&sniffer, memory, err);
	memory_destroy(scratch);
	return is_found;
}

static void
add_option(FileFacts *facts, const char *name, const char *value, Memory *memory)
{
	Drill__Option *option = &facts->options[facts->option_count++];

	drill__option__init(option);
	option->name = (char *) name;
	option->value = memory_strdup(memory, value);
}

void
csv_dialect_options(const CsvDialect *dialect, Memory *memory, FileFacts *facts)
{
	char number[24];

	facts->options = MEMORY_NEW(memory, Drill__Option, 4);
	add_option(facts, "delimiter", (char[]){dialect->text.syntax.delimiter, '\0'}, memory);
	add_option(facts, "header", dialect->has_header ? "true" : "false", memory);
	if (!dialect->text.syntax.quote)
		add_option(facts, "quote", "", memory);
	snprintf(number, sizeof number, "%" PRIu64, dialect->skipped_rows);
	if (dialect->skipped_rows > 0)
		add_option(facts, "skip_rows", number, memory);
}
