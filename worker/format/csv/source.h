/*
 * source.h
 *		Cuts a CSV file into morsels, and finds the fields of a request's columns.
 *
 * A morsel is a range of bytes, and has the records that follow its line ends.
 * Which line ends are inside quotes depends on the quotes in all ranges before
 * it, so those are counted first, and remembered.  A file is one morsel if it
 * is compressed, in another encoding, or has an escape of its own.
 */
#ifndef DRILL_CSV_SOURCE_H
#define DRILL_CSV_SOURCE_H

#include "format/csv/dialect.h"

#define CSV_NO_FIELD UINT32_MAX

typedef struct CsvSource
{
	Source source;
	CsvDialect dialect;
	bool is_by_position;   /* the table has none of the file's names */
	uint32_t *positions;   /* of each requested column's field, or CSV_NO_FIELD */
	_Atomic uint16_t *odd; /* for each morsel, what is known of its quotes */
} CsvSource;

MUST_CHECK bool csv_source_open(const File *file, const ReadRequest *request, Memory *memory,
								Source **out, Error *err);

MUST_CHECK bool csv_source_start(const CsvSource *source, const Morsel *morsel, CsvRecords *records,
								 Error *err);

#endif
