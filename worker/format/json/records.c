/*
 * records.c
 *		Steps through the records of a morsel, a block of text at a time.
 */
#include "format/json/records.h"

#include "expr/nested/json_text.h"
#include "format/reject.h"

/* A block and its tokens stay in the processor's cache. */
#define BLOCK_BYTES ((size_t) 96 << 10)

/* So that blocks which differ a little share one allocation. */
#define SPARE_BYTES (BLOCK_BYTES / 4)

#define SPLIT_HINT                                                                                 \
	"A record is read whole. Write the elements of a large object as JSON Lines, or as a "         \
	"top-level array."

#define QUOTED_BYTES 20
#define UNFINISHED "the record that starts here does not end"

/* What is wrong with the next record, and where in the block. */
typedef struct Flaw
{
	const char *problem;
	size_t offset;
} Flaw;

JsonRecords *
json_records_create(const ReadRequest *request, Reader *reader, Memory *memory)
{
	JsonRecords *records = MEMORY_NEW(memory, JsonRecords, 1);

	records->memory = records->block.memory = memory;
	records->reader = reader;
	records->ignores_errors = reject_is_asked(request);
	records->stream = text_stream_create(memory);
	memory_on_destroy(memory, json_tokens_free, &records->tokens);
	return records;
}

bool
json_records_start(JsonRecords *records, const JsonSource *source, const Morsel *morsel, Error *err)
{
	uint64_t end;

	records->source = source;
	records->morsel = morsel;
	records->is_checked = source->facts->checked[morsel->number] > 0;
	records->count = records->block.size = records->cut = 0;
	records->is_last_block = records->had_error = false;
	records->token = NULL;
	records->place = JSON_AT_TOP;
	TRY(json_source_range(source, morsel, &records->block_offset, &end, err));
	return text_stream_start(records->stream, source->source.file, source->facts->shape,
							 records->block_offset, end, err);
}

bool
json_records_locate(const JsonRecords *records, size_t offset, const char *field, Error *err)
{
	const JsonSource *source = records->source;

	return text_stream_locate(&(TextPlace){source->source.file, source->facts->shape,
										   records->block_offset + offset, "field", field},
							  records->memory, err);
}

static JsonFault
find_tokens(JsonRecords *records, size_t start, size_t end)
{
	return json_tokens_find(&records->tokens, records->block.data + start, end - start, end - start,
							!records->is_checked);
}

/* The start of the string in which a text ends. */
static size_t
last_opening_quote(const char *text, size_t size)
{
	for (const char *quote; (quote = memrchr(text, '"', size));)
	{
		size_t backslashes = 0;

		size = quote - text;
		while (backslashes < size && text[size - 1 - backslashes] == '\\')
			backslashes++;
		if (backslashes % 2 == 0)
			return size;
	}
	return 0;
}

static size_t
after_last_delimiter(const Buffer *block)
{
	size_t cut = 0;

	for (const char *delimiter = "\n}, ]\""; *delimiter; delimiter++)
	{
		const char *found = memrchr(block->data + cut, *delimiter, block->size - cut);

		if (found)
			cut = found + 1 - block->data;
	}
	return cut;
}

/*
 * Where the block can end without splitting a number or a literal: best after
 * a line, which splits no string either.  One that cannot grow gives all it has.
 */
static size_t
choose_cut(const JsonRecords *records)
{
	const Buffer *block = &records->block;

	if (records->is_last_block)
		return block->size;
	if (block->size >= JSON_MOST_RECORD_BYTES)
		return after_last_delimiter(block);
	for (const char *delimiter = "\n}, "; *delimiter; delimiter++)
	{
		const char *found = memrchr(block->data, *delimiter, block->size);

		if (found && found + 1 >= block->data + block->size / 2)
			return found + 1 - block->data;
	}
	return after_last_delimiter(block);
}

/* simdjson does not say where a fault is, but strings end with their lines. */
static void
cut_before_faulty_line(JsonRecords *records)
{
	const char *text = records->block.data;

	for (size_t start = 0, end; start < records->cut; start = end)
	{
		const char *line_break = memchr(text + start, '\n', records->cut - start);

		end = line_break ? (size_t) (line_break + 1 - text) : records->cut;
		records->fault = find_tokens(records, start, end);
		if (records->fault == JSON_OPEN_STRING && !line_break && !records->is_last_block)
		{
			/* Only the cut is at fault. */
			records->cut = last_opening_quote(text, end);
			records->fault = JSON_SOUND;
			end = start;
		}
		else if (records->fault != JSON_SOUND)
			records->cut = start;
	}
}

/* The line break and indentation that are kept before the block's first record. */
static size_t
leading_space(const Buffer *block)
{
	size_t size = 0;

	while (size < MIN(block->size, BLOCK_BYTES) && json_is_space(block->data[size]))
		size++;
	return size;
}

static bool
blame_first_record(const JsonRecords *records, Error *err)
{
	(void) error_hint(err, SPLIT_HINT);
	return json_records_locate(records, leading_space(&records->block), NULL, err);
}

/* After a refused allocation, with so many bytes of an unfinished record. */
static bool
explain_lack_of_memory(const JsonRecords *records, size_t kept, Error *err)
{
	TRY(kept >= BLOCK_BYTES);
	text_record_does_not_fit(kept - leading_space(&records->block), err);
	return blame_first_record(records, err);
}

/* Never reads past the longest record that could start the block, which makes the limit exact. */
static bool
read_more(JsonRecords *records, size_t wanted, Error *err)
{
	Buffer *block = &records->block;
	size_t most = leading_space(block) + JSON_MOST_RECORD_BYTES;
	size_t got;

	if (block->size >= most)
	{
		text_record_is_too_long(JSON_MOST_RECORD_BYTES, err);
		return blame_first_record(records, err);
	}
	wanted = MIN(wanted, most - block->size);

	/* The tokens take four times the text, and make room while that is copied. */
	if (block->size + wanted + SPARE_BYTES > block->capacity)
		json_tokens_free(&records->tokens);
	if (!buffer_reserve(block, block->size + wanted + SPARE_BYTES, err))
		return explain_lack_of_memory(records, block->size, err);
	TRY(text_stream_read(records->stream, block->data + block->size, wanted, &got, err));
	block->size += got;
	records->is_last_block |= got < wanted;
	return true;
}

/* Drops the text before "from", reads on, and finds the tokens. */
static bool
load_block(JsonRecords *records, size_t from, Error *err)
{
	Buffer *block = &records->block;
	size_t kept = block->size - from;
	bool had_fault = records->token && records->fault != JSON_SOUND;
	size_t wanted = from == 0 ? MAX(BLOCK_BYTES, kept) : BLOCK_BYTES - MIN(BLOCK_BYTES, kept);

	if (kept > 0)
		memmove(block->data, block->data + from, kept);
	block->size = kept;
	records->block_offset += from;
	TRY(read_more(records, wanted, err));
	records->fault = JSON_SOUND;

	records->cut = choose_cut(records);
	if (!json_tokens_reserve(&records->tokens, MAX(records->cut, BLOCK_BYTES + SPARE_BYTES),
							 records->memory, err))
		return explain_lack_of_memory(records, kept, err);

	/* Faults come in crowds, and each would otherwise cost a pass over the whole block. */
	if (had_fault || find_tokens(records, 0, records->cut) != JSON_SOUND)
	{
		cut_before_faulty_line(records);
		find_tokens(records, 0, records->cut);
	}

	/* The NUL that stops walks takes the place of a byte that the next block needs. */
	records->byte_at_cut = block->data[records->cut];
	block->data[records->cut] = '\0';
	records->token = records->tokens.first;
	return true;
}

/* Moves past the brackets and commas of a top-level array.  Returns what is wrong, or null. */
static const char *
skip_punctuation(JsonRecords *records)
{
	for (; records->token < records->tokens.end; records->token++)
	{
		char byte = records->tokens.text[*records->token];

		if (records->place == JSON_AT_TOP && byte == '[')
			records->place = JSON_AT_ARRAY_START;
		else if (records->place == JSON_AFTER_ELEMENT && byte == ',')
			records->place = JSON_AFTER_COMMA;
		else if (byte == ']' &&
				 (records->place == JSON_AT_ARRAY_START || records->place == JSON_AFTER_ELEMENT))
			records->place = JSON_AT_TOP;
		else
			return records->place == JSON_AFTER_ELEMENT ? "expected a comma or \"]\"" : NULL;
	}
	return NULL;
}

/* Visits the block's whole records, up to any flaw. */
static Flaw
visit_block(JsonRecords *records, uint32_t most, RecordVisitor visit, void *context, uint32_t *rows)
{
	const JsonTokens *tokens = &records->tokens;

	for (; *rows < most; ++*rows)
	{
		const char *problem = skip_punctuation(records);
		const uint32_t *token = records->token;

		if (!problem && !records->is_checked)
			problem = json_check_value(tokens, &token);
		if (problem)
			return (Flaw){token < tokens->end ? problem : NULL, *token};
		if (records->token >= tokens->end)
			break;

		token = visit(context, tokens, records->token, *rows);
		if (token > tokens->end)
			break;
		records->token = token;
		if (records->place != JSON_AT_TOP)
			records->place = JSON_AFTER_ELEMENT;
	}
	return (Flaw){0};
}

/* Why the tokens ran out, unless it is just that the block ends. */
static Flaw
flaw_at_cut(const JsonRecords *records)
{
	if (records->fault != JSON_SOUND)
		return (Flaw){json_fault_text(records->fault), records->cut};
	if (records->is_last_block && records->token < records->tokens.end)
		return (Flaw){UNFINISHED, *records->token};
	if (records->is_last_block && records->place != JSON_AT_TOP)
		return (Flaw){"the array does not end", records->cut};
	return (Flaw){0};
}

/* Moves back from a line's first token to the line break before it, and else stays. */
static size_t
with_line_break(const char *text, size_t offset)
{
	size_t start = offset;

	while (start > 0 && (text[start - 1] == ' ' || text[start - 1] == '\t'))
		start--;
	return start > 0 && text[start - 1] == '\n' ? start - 1 : offset;
}

/* Goes on at a line of the block.  No string crosses a line, so the tokens that it has still hold. */
static bool
resume_at(JsonRecords *records, size_t line, Error *err)
{
	if (line >= records->cut)
		return load_block(records, line - 1, err);
	while (records->token < records->tokens.end && *records->token < line)
		records->token++;
	records->block.data[records->cut] = '\0';
	return true;
}

/* Goes on at the first line after "from" that can start a record. */
static bool
skip_record(JsonRecords *records, size_t from, size_t indentation, Error *err)
{
	for (const Buffer *block = &records->block;; from = 0)
	{
		const char *end = block->data + block->size;
		const char *line = block->data + from;
		size_t keep_from = block->size;

		while ((line = memchr(line, '\n', end - line)))
		{
			const char *first = ++line;

			while (first < end && (*first == ' ' || *first == '\t'))
				first++;
			if (first == end)
				keep_from = line - 1 - block->data;
			else if ((size_t) (first - line) <= indentation && !strchr("}]\r\n", *first))
				return resume_at(records, line - block->data, err);
		}
		if (records->is_last_block)
		{
			records->place = JSON_AT_TOP;
			return load_block(records, block->size, err);
		}
		TRY(load_block(records, keep_from, err));
		block->data[records->cut] = records->byte_at_cut;
	}
}

static void
describe_flaw(const JsonRecords *records, Flaw flaw, Error *err)
{
	const char *text = records->block.data + flaw.offset;
	int room = (int) MIN(QUOTED_BYTES, records->block.size - flaw.offset);
	int length = 0;

	while (length < room && text[length] > ' ' && text[length] <= '~')
		length++;
	error_write(err, ERROR_INVALID_TEXT, "invalid JSON: %s, at \"%.*s\"", flaw.problem, length,
				text);
}

/* Returns true if the record is left out, and reading goes on. */
static bool
reject_flawed(JsonRecords *records, Flaw flaw, Error *err)
{
	const char *text = records->block.data;
	size_t start = *records->token;
	size_t line_break;
	bool can_skip;

	while (start < records->block.size && json_is_space(text[start]))
		start++;
	line_break = with_line_break(text, start);

	/* Within an array, the rest of a line may be any number of good records. */
	can_skip = records->ignores_errors && (records->place == JSON_AT_TOP || line_break < start);

	/* A line that is cut short takes the next record for its value, and fails only after that. */
	if (flaw.offset > start && memmem(text + start, flaw.offset - start + 1, "\n{", 2))
		flaw = (Flaw){UNFINISHED, start};
	describe_flaw(records, flaw, err);
	if (!can_skip || (records->reader && reject_needs_place(records->reader, err)))
		json_records_locate(records, flaw.offset, NULL, err);
	TRY(can_skip && (!records->reader || reject_record(records->reader, err)));

	records->had_error = true;
	if (records->place != JSON_AT_TOP)
		records->place = JSON_AT_ARRAY_START;
	return skip_record(records, start, line_break < start ? start - line_break - 1 : 0, err);
}

bool
json_records_visit(JsonRecords *records, uint32_t most, RecordVisitor visit, void *context,
				   uint32_t *rows, Error *err)
{
	*rows = 0;
	if (!records->token)
		TRY(load_block(records, 0, err));
	for (;;)
	{
		Flaw flaw = visit_block(records, most, visit, context, rows);

		records->count += *rows;
		if (*rows > 0)
			return true;
		if (!flaw.problem)
			flaw = flaw_at_cut(records);
		if (!flaw.problem && records->is_last_block)
			break;

		records->block.data[records->cut] = records->byte_at_cut;
		if (flaw.problem)
			TRY(reject_flawed(records, flaw, err));
		else
			TRY(load_block(records, with_line_break(records->block.data, *records->token), err));
	}
	if (!records->had_error)
		records->source->facts->checked[records->morsel->number] = records->count + 1;
	return true;
}
