/*
 * records.c
 *		Steps through the records of a morsel, a block of text at a time.
 */
#include "format/json/records.h"

#include "expr/nested/json_text.h"

/* A block and its tokens stay in the processor's cache. */
#define BLOCK_BYTES ((size_t) 96 << 10)

#define QUOTED_BYTES 20

JsonRecords *
json_records_create(Memory *memory)
{
	JsonRecords *records = MEMORY_NEW(memory, JsonRecords, 1);

	records->memory = records->block.memory = memory;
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
	records->is_last_block = false;
	records->fault = JSON_SOUND;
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

static bool
invalid_json(const JsonRecords *records, size_t offset, const char *problem, Error *err)
{
	error_write(err, ERROR_INVALID_TEXT, "invalid JSON: %s", problem);
	return json_records_locate(records, offset, NULL, err);
}

static bool
unexpected_token(const JsonRecords *records, const uint32_t *token, const char *problem, Error *err)
{
	const char *text = records->tokens.text + *token;
	int length = 0;

	while (length < QUOTED_BYTES && text[length] > ' ' && text[length] <= '~')
		length++;
	error_write(err, ERROR_INVALID_TEXT, "invalid JSON: %s, at \"%.*s\"", problem, length, text);
	return json_records_locate(records, *token, NULL, err);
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

/* Where the block can end without splitting a number or a literal. */
static size_t
choose_cut(const JsonRecords *records)
{
	const Buffer *block = &records->block;

	if (records->is_last_block)
		return block->size;
	for (const char *delimiter = "\n}, "; *delimiter; delimiter++)
	{
		const char *found = memrchr(block->data, *delimiter, block->size);

		if (found && found + 1 >= block->data + block->size / 2)
			return found + 1 - block->data;
	}
	return 0;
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

/* Drops the text before "from", reads on, and finds the tokens. */
static bool
load_block(JsonRecords *records, size_t from, Error *err)
{
	Buffer *block = &records->block;
	size_t kept = block->size - from;
	size_t wanted = MAX(BLOCK_BYTES, kept);
	size_t got;

	if (kept > JSON_MOST_RECORD_BYTES)
	{
		error_write(err, ERROR_LIMIT_EXCEEDED, "a record is longer than the limit of %zu MB",
					JSON_MOST_RECORD_BYTES >> 20);
		return json_records_locate(records, from, NULL, err);
	}
	if (kept > 0)
		memmove(block->data, block->data + from, kept);
	block->size = kept;
	records->block_offset += from;
	TRY(buffer_reserve(block, kept + wanted + BLOCK_BYTES / 4, err));
	TRY(json_tokens_reserve(&records->tokens, block->capacity, records->memory, err));
	TRY(text_stream_read(records->stream, block->data + kept, wanted, &got, err));
	block->size += got;
	records->is_last_block = got < wanted;

	records->cut = choose_cut(records);
	if (find_tokens(records, 0, records->cut) != JSON_SOUND)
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

/* Visits the block's whole records. */
static bool
visit_block(JsonRecords *records, uint32_t most, RecordVisitor visit, void *context, uint32_t *rows,
			Error *err)
{
	const JsonTokens *tokens = &records->tokens;

	for (; *rows < most; ++*rows)
	{
		const char *problem = skip_punctuation(records);
		const uint32_t *token = records->token;

		if (!problem && !records->is_checked)
			problem = json_check_value(tokens, &token);
		if (problem)
			return token >= tokens->end || unexpected_token(records, token, problem, err);
		if (records->token >= tokens->end)
			break;

		token = visit(context, tokens, records->token, *rows);
		if (token > tokens->end)
			break;
		records->token = token;
		if (records->place != JSON_AT_TOP)
			records->place = JSON_AFTER_ELEMENT;
	}
	return true;
}

static bool
finish_morsel(JsonRecords *records, Error *err)
{
	if (records->token < records->tokens.end)
		return invalid_json(records, *records->token, "the record that starts here does not end",
							err);
	if (records->place != JSON_AT_TOP)
		return invalid_json(records, records->cut, "the array does not end", err);
	records->source->facts->checked[records->morsel->number] = records->count + 1;
	return true;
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
		TRY(visit_block(records, most, visit, context, rows, err));
		records->count += *rows;
		if (*rows > 0)
			return true;
		if (records->fault != JSON_SOUND)
			return invalid_json(records, records->cut, json_fault_text(records->fault), err);
		if (records->is_last_block)
			return finish_morsel(records, err);
		records->block.data[records->cut] = records->byte_at_cut;
		TRY(load_block(records, *records->token, err));
	}
}
