/*
 * records.h
 *		Steps through the records of a morsel, a block of text at a time.
 *
 * Records follow one another, or are the elements of top-level arrays.  Each
 * is checked in full, whatever is wanted of it, unless its morsel has been.
 *
 * Under on_error 'ignore', a bad record is taken to end before the next line
 * that is indented no further than it, and that closes no bracket.
 */
#ifndef DRILL_JSON_RECORDS_H
#define DRILL_JSON_RECORDS_H

#include "expr/nested/json_syntax.h"
#include "format/json/source.h"

#define JSON_MOST_RECORD_BYTES ((size_t) 256 << 20)

typedef enum JsonPlace
{
	JSON_AT_TOP,
	JSON_AT_ARRAY_START,
	JSON_AFTER_ELEMENT,
	JSON_AFTER_COMMA
} JsonPlace;

typedef struct JsonRecords
{
	Memory *memory;
	TextStream *stream;
	const JsonSource *source;
	const Morsel *morsel;
	Reader *reader; /* that counts bad records; none during inference */
	bool ignores_errors;
	bool is_checked;
	bool had_error;
	uint64_t count;

	Buffer block;
	uint64_t block_offset; /* in the text */
	bool is_last_block;
	size_t cut;		 /* the tokens cover so many of its bytes */
	JsonFault fault; /* of the line at the cut */
	char byte_at_cut;

	JsonTokens tokens;
	const uint32_t *token; /* the next record's */
	JsonPlace place;
} JsonRecords;

/*
 * Goes through one record's tokens, and returns the one after it, or one
 * past the end of the tokens if they run out.  It may see the same record again.
 */
typedef const uint32_t *(*RecordVisitor)(void *context, const JsonTokens *tokens,
										 const uint32_t *token, uint32_t row);

JsonRecords *json_records_create(const ReadRequest *request, Reader *reader, Memory *memory);

MUST_CHECK bool json_records_start(JsonRecords *records, const JsonSource *source,
								   const Morsel *morsel, Error *err);

/* Visits up to "most" records, all in one block.  *rows is 0 at the morsel's end. */
MUST_CHECK bool json_records_visit(JsonRecords *records, uint32_t most, RecordVisitor visit,
								   void *context, uint32_t *rows, Error *err);

/* Always false: adds the file and line of an offset in the block, and any field, to the error. */
bool json_records_locate(const JsonRecords *records, size_t offset, const char *field, Error *err);

/* The token after a value; past the end of the tokens if they run out. */
static ALWAYS_INLINE const uint32_t *
json_skip_value(const char *text, const uint32_t *token)
{
	static const int32_t steps[256] = {
		['{'] = 1, ['['] = 1, ['}'] = -1, [']'] = -1, [0] = INT32_MIN / 2};
	int32_t depth = 0;

	do
		depth += steps[(unsigned char) text[*token++]];
	while (depth > 0);
	return token;
}

/* The offset past a value, given its first token and the one after it. */
static ALWAYS_INLINE uint32_t
json_value_end(const char *text, const uint32_t *token, const uint32_t *after)
{
	uint32_t end = *after;

	if (after - token > 1)
		return after[-1] + 1;
	while (end > *token + 1 && (unsigned char) text[end - 1] <= ' ')
		end--;
	return end;
}

#endif
