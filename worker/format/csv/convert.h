/*
 * convert.h
 *		Makes a column's values of CSV fields, as COPY does.
 */
#ifndef DRILL_CSV_CONVERT_H
#define DRILL_CSV_CONVERT_H

#include "expr/environment.h"
#include "format/csv/records.h"

/*
 * Converts the usual spellings of the usual types, in one tight loop, and
 * lists the rows that it leaves for csv_convert.  Returns their number.  Fields
 * are unquoted, and have MEMORY_SLACK.  out is flat, with its nulls set.
 */
uint32_t csv_convert_usual(const CsvField *fields, uint32_t count, DataType type, Vector *out,
						   uint32_t *left);

/*
 * A numeric column in the narrowest layout, if all its values are plain
 * decimals of one scale.  If not, returns false and leaves out's layout as it was.
 */
bool csv_convert_decimals(const CsvField *fields, uint32_t count, DataType type, Vector *out);

/* As the type's input function, except that where it would refuse a blank, that is NULL. */
MUST_CHECK bool csv_convert(CsvField field, DataType type, const Environment *environment,
							Arena *arena, Cell *out, bool *is_null, Error *err);

#endif
