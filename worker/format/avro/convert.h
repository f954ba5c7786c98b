/*
 * convert.h
 *		Makes a column's value of an Avro one.
 */
#ifndef DRILL_AVRO_CONVERT_H
#define DRILL_AVRO_CONVERT_H

#include "format/avro/binary.h"
#include "format/speller.h"
#include "proto/table.pb-c.h"

typedef struct AvroConverter
{
	const Environment *environment;
	Speller speller; /* its arena also takes the results */
	Buffer *array;
} AvroConverter;

/*
 * The cursor is at a checked value, to which the first key of the column's
 * field has led if it has any.  Follows the other keys, and the subpath.
 */
MUST_CHECK bool avro_convert(AvroConverter *converter, AvroCursor cursor, const AvroNode *node,
							 const Drill__ScanColumn *column, DataType type, Cell *out,
							 bool *is_null, Error *err);

/* The position of a record's field, or -1. */
int avro_find_field(const AvroNode *record, const char *key, bool exact_case);

#endif
