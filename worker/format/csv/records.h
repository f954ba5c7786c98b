/*
 * records.h
 *		Cuts CSV text into records and fields, a block at a time.
 */
#ifndef DRILL_CSV_RECORDS_H
#define DRILL_CSV_RECORDS_H

#include "format/csv/split_kernels.h"
#include "format/text_stream.h"
#include "vector/vector.h"

#define CSV_MOST_RECORD_BYTES ((size_t) 256 << 20)
#define CSV_MOST_FIELDS 10000

#define ERROR_BAD_CSV "22P04"

/* A file, and how it is written. */
typedef struct CsvText
{
	const File *file;
	TextShape shape;
	CsvSyntax syntax;
	bool allows_stray_quotes; /* they mean what they do to COPY */
} CsvText;

/* Field i lies between the offsets edges[i] and edges[i + 1] of the block. */
typedef struct CsvRecord
{
	const uint32_t *edges;
	uint32_t field_count;
} CsvRecord;

typedef struct CsvField
{
	const char *bytes;
	uint32_t length;
} CsvField;

typedef struct CsvRecords
{
	Memory *memory;
	TextStream *stream;
	const CsvText *text;
	size_t block_size;
	uint64_t limit; /* a record that starts past this offset is another morsel's */
	bool is_done;

	Buffer block;
	uint64_t block_offset; /* in the text */
	uint32_t used;		   /* by whole records */
	bool is_valid_text;	   /* all of those are */

	Buffer edges;
	Buffer ends;
	SplitState split;
	uint32_t next; /* position in ends */
} CsvRecords;

CsvRecords *csv_records_create(size_t block_size, Memory *memory);

/* At a record's first byte.  No block is loaded yet. */
MUST_CHECK bool csv_records_start(CsvRecords *records, const CsvText *text, uint64_t start,
								  uint64_t limit, Error *err);

/* Moves to the next block, once this one's records are taken.  It has none only at the end. */
MUST_CHECK bool csv_records_load(CsvRecords *records, Error *err);

static inline bool
csv_records_remain(const CsvRecords *records)
{
	return records->next < records->split.end_count;
}

/* The block's next record.  There must be one. */
static inline CsvRecord
csv_records_take(CsvRecords *records)
{
	uint32_t first = records->next > 0 ? records->split.ends[records->next - 1] : 0;

	return (CsvRecord){records->split.edges + first, records->split.ends[records->next++] - first};
}

/* As it is written, with any quotes. */
static ALWAYS_INLINE CsvField
csv_field(const char *block, const uint32_t *edges, uint32_t position, bool is_last)
{
	uint32_t start = edges[position] + 1;
	uint32_t length = edges[position + 1] - start;

	return (CsvField){block + start,
					  length - (is_last && length > 0 && block[start + length - 1] == '\r')};
}

/* Takes a field's quotes and escapes away.  The result may be in the arena. */
MUST_CHECK bool csv_unquote(CsvField *field, CsvSyntax syntax, Arena *arena, Error *err);

/* Whether it is one field of nothing but spaces and control characters. */
bool csv_record_is_blank(const CsvRecords *records, CsvRecord record);

/* Whether the block's records need no check but of their number of fields. */
static inline bool
csv_records_are_plain(const CsvRecords *records)
{
	return records->is_valid_text && !records->split.has_stray_quote;
}

/*
 * Checks a record's encoding, quotes and number of fields.  The error has no
 * place yet, and is not of class 22 if it leaves in doubt where records end.
 */
MUST_CHECK bool csv_record_check(const CsvRecords *records, CsvRecord record, uint32_t width,
								 Error *err);

/* Always false: adds the file and line of an offset in the block, and any column, to the error. */
bool csv_records_locate(const CsvRecords *records, uint32_t offset, const char *column, Error *err);

#endif
