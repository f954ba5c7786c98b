/*
 * dialect.h
 *		How a CSV file is written: as the table's options say, and else as its start shows.
 */
#ifndef DRILL_CSV_DIALECT_H
#define DRILL_CSV_DIALECT_H

#include "format/csv/records.h"
#include "format/format.h"

typedef struct CsvDialect
{
	CsvText text;
	CsvField null;
	uint64_t skipped_rows;
	bool has_header;

	uint64_t data_start; /* in the text */
	uint32_t width;		 /* 0 if there is no record at all */
	const char **names;	 /* unique; column1, column2, ... where the file gives none */
	double record_bytes; /* of the text, on average */
} CsvDialect;

MUST_CHECK bool csv_dialect_find(const File *file, const ReadRequest *request, Memory *memory,
								 CsvDialect *out, Error *err);

/* Sets the options that give this dialect with no guessing. */
void csv_dialect_options(const CsvDialect *dialect, Memory *memory, FileFacts *facts);

/* Whether a field, as it is written, stands for NULL. */
static ALWAYS_INLINE bool
csv_is_null(CsvField field, CsvField null)
{
	return field.length == null.length &&
		   (null.length == 0 || memcmp(field.bytes, null.bytes, null.length) == 0);
}

#endif
