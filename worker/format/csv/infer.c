/*
 * infer.c
 *		Finds the fields of a CSV file, and the types that hold their values.
 *
 * A type is chosen only where it loses nothing and needs no guess: 007, +49,
 * 1,234 and 01/02/2024 all stay text.
 */
#include "format/csv/infer.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

#include "base/pool.h"
#include "expr/number/spelling.h"
#include "format/csv/source.h"
#include "format/guess.h"
#include "format/reject.h"
#include "format/widen.h"
#include "proto/option.h"

#define BLOCK_BYTES ((size_t) 256 << 10)
#define TYPICAL_COMPRESSION 4
#define MOST_NUMBER_BYTES 1000

/* Kinds whose type depends on the rest of their column. */
#define SEEN_NOT_FINITE CSV_SEEN(TYPE_COUNT)
#define SEEN_GROUPED CSV_SEEN(TYPE_COUNT + 1) /* as 1.234, which is 1234 in much of Europe */

typedef struct Inference
{
	const CsvSource *source;
	const ReadRequest *request;
	Memory *memory;
	uint64_t most_records;
	_Atomic uint32_t *seen;
} Inference;

static bool
is_word(CsvField value, const char *word)
{
	return value.length == strlen(word) && strncasecmp(value.bytes, word, value.length) == 0;
}

static size_t
skip_digits(const char **next, const char *end)
{
	const char *start = *next;

	while (*next < end && spelling_is_digit(**next))
		++*next;
	return *next - start;
}

static bool
is_exponent(const char *next, const char *end)
{
	TRY(*next == 'e' || *next == 'E');
	next++;
	spelling_skip_sign(&next, end);
	return next < end && skip_digits(&next, end) <= 3 && next == end;
}

/* 0 if it is no number. */
static uint32_t
guess_digits(CsvField value)
{
	const char *end = value.bytes + value.length;
	const char *first = value.bytes + (*value.bytes == '-');
	const char *next = first;
	size_t whole = skip_digits(&next, end);
	size_t fraction = 0;

	TRY((whole <= 1 || *first != '0') && value.length <= MOST_NUMBER_BYTES);
	if (next == end && whole > 0)
		return CSV_SEEN(whole <= INT64_DIGITS ? TYPE_INT8
											  : guess_number(value.bytes, value.length));
	if (next < end && *next == '.')
	{
		next++;
		TRY(fraction = skip_digits(&next, end));
	}
	TRY(whole + fraction > 0 && (next == end || is_exponent(next, end)));
	return next == end && fraction == 3 && whole >= 1 && whole <= 3 && *first != '0'
			   ? SEEN_GROUPED
			   : CSV_SEEN(TYPE_NUMERIC);
}

uint32_t
csv_guess(CsvField value, const Environment *environment, Arena *arena)
{
	uint32_t kind;

	TRY(value.length > 0);
	if ((kind = guess_digits(value)))
		return kind;
	if (is_word(value, "true") || is_word(value, "false"))
		return CSV_SEEN(TYPE_BOOL);
	if (is_word(value, "nan") || is_word(value, "inf") || is_word(value, "-inf") ||
		is_word(value, "infinity") || is_word(value, "-infinity"))
		return SEEN_NOT_FINITE;
	return CSV_SEEN(guess_moment(value.bytes, value.length, environment, arena));
}

static bool
note_record(const Inference *inference, const CsvRecords *records, CsvRecord record, Arena *arena,
			Error *err)
{
	const CsvDialect *dialect = &inference->source->dialect;

	for (uint32_t i = 0; i < record.field_count; i++)
	{
		CsvField value =
			csv_field(records->block.data, record.edges, i, i == record.field_count - 1);
		uint32_t seen = inference->seen[i];
		const char *end;

		if ((seen & CSV_SEEN(TYPE_TEXT)) || csv_is_null(value, dialect->null))
			continue;
		TRY(!records->split.has_quote || csv_unquote(&value, dialect->text.syntax, arena, err));
		end = value.bytes + value.length;
		spelling_trim(&value.bytes, &end);
		value.length = end - value.bytes;
		seen = csv_guess(value, inference->request->environment, arena) & ~seen;
		if (seen)
			atomic_fetch_or(&inference->seen[i], seen);
	}
	return true;
}

static bool
survey_records(const Inference *inference, size_t number, Memory *memory, Error *err)
{
	const CsvSource *source = inference->source;
	CsvRecords *records = csv_records_create(BLOCK_BYTES, memory);
	Arena arena = {.memory = memory};

	TRY(csv_source_start(source, &source->source.morsels[number], records, err));
	for (uint64_t left = inference->most_records; left > 0; left--)
	{
		CsvRecord record;

		if (!csv_records_remain(records))
		{
			arena_reset(&arena);
			TRY(csv_records_load(records, err));
			TRY(format_note_progress(inference->request,
									 text_stream_take_bytes_read(records->stream), err));
			if (!csv_records_remain(records))
				break;
		}
		record = csv_records_take(records);
		if (csv_record_check(records, record, source->dialect.width, err))
			TRY(note_record(inference, records, record, &arena, err));
		else if (!csv_record_is_blank(records, record) &&
				 !(reject_is_asked(inference->request) && reject_can_ignore(err)))
			return csv_records_locate(records, record.edges[0] + 1, NULL, err);
	}
	return true;
}

static bool
survey_morsel(void *argument, size_t number, Error *err)
{
	const Inference *inference = argument;
	Memory *memory = memory_create(inference->memory, "inference", MEMORY_UNLIMITED);
	bool surveyed = survey_records(inference, number, memory, err);

	memory_destroy(memory);
	return surveyed;
}

static FieldFacts
field_facts(const char *name, uint32_t seen, char delimiter)
{
	const uint32_t numbers = CSV_SEEN(TYPE_INT8) | CSV_SEEN(TYPE_NUMERIC) | SEEN_GROUPED;
	FieldFacts facts = {name, .untyped = !seen, .nulls = -1, .distinct = -1, .bytes = -1};
	TypeSet types = {.scalars = seen & (CSV_SEEN(TYPE_COUNT) - 1), .is_unbounded = true};

	if (seen & SEEN_NOT_FINITE)
		types.scalars |= CSV_SEEN(seen & numbers ? TYPE_NUMERIC : TYPE_TEXT);

	/* Semicolons are the delimiter where the comma is the decimal point. */
	if (seen & SEEN_GROUPED)
		types.scalars |= CSV_SEEN(
			delimiter == ';' && !(seen & CSV_SEEN(TYPE_NUMERIC)) ? TYPE_TEXT : TYPE_NUMERIC);
	facts.type = widen_result(&types, &facts.type_name);
	return facts;
}

bool
csv_describe(const File *file, const ReadRequest *request, bool infer, Memory *memory,
			 FileFacts *out, Error *err)
{
	const char *sample = option_find(request->options, request->option_count, "sample_size");
	Inference inference = {.request = request, .memory = memory, .most_records = UINT64_MAX};
	const CsvDialect *dialect;
	Source *source;
	size_t count;

	TRY(csv_source_open(file, request, memory, &source, err));
	inference.source = (const CsvSource *) source;
	dialect = &inference.source->dialect;
	*out = (FileFacts){.rows = (double) file->entry.size / dialect->record_bytes *
							   (dialect->text.shape.codec == CODEC_NONE ? 1 : TYPICAL_COMPRESSION)};

	/* To add the file's names to a table that reads it by position would end that. */
	if (!infer || dialect->width == 0 || inference.source->is_by_position)
		return true;

	count = source->morsel_count;
	if (sample)
	{
		inference.most_records = strtoull(sample, NULL, 10);
		count = 1 + (size_t) (MIN((double) inference.most_records / out->rows, 1) *
							  (double) (count - 1));
	}
	inference.seen = memory_take(memory, dialect->width * sizeof *inference.seen);
	TRY(pool_for_each(count, survey_morsel, &inference, err));

	out->field_count = dialect->width;
	out->fields = MEMORY_NEW(memory, FieldFacts, dialect->width);
	for (uint32_t i = 0; i < dialect->width; i++)
		out->fields[i] =
			field_facts(dialect->names[i], inference.seen[i], dialect->text.syntax.delimiter);
	csv_dialect_options(dialect, memory, out);
	return true;
}
