/*
 * infer.h
 *		Finds the fields of a CSV file, and the types that hold their values.
 */
#ifndef DRILL_CSV_INFER_H
#define DRILL_CSV_INFER_H

#include "format/csv/records.h"
#include "format/format.h"

#define CSV_SEEN(type) (UINT32_C(1) << (type))

/* A bit for the kind of an unquoted and trimmed value, or 0 if it is empty. */
uint32_t csv_guess(CsvField value, const Environment *environment, Arena *arena);

MUST_CHECK bool csv_describe(const File *file, const ReadRequest *request, bool infer,
							 Memory *memory, FileFacts *out, Error *err);

#endif
