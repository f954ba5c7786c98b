/*
 * datum.h
 *		Converts between PostgreSQL's Datums and the workers' values.
 *
 * Everything is allocated in the current memory context.  Text is converted
 * between the database's encoding and UTF-8, which can raise an error.
 */
#ifndef DRILL_DATUM_H
#define DRILL_DATUM_H

#include "plan/scalar.h"
#include "proto/vector.h"

/*
 * A Datum of PostgreSQL type "source", in type's canonical layout.  False for
 * an array that workers cannot hold: one of more dimensions, or not counted from 1.
 */
extern bool datum_to_cell(Datum value, Oid source, DataType type, Cell *out);

/* The reverse.  "target" matters only for opaque types and arrays. */
extern Datum datum_from_cell(const Cell *cell, DataType type, Oid target);

/* A constant of the narrowest type, so 1.50 is numeric(3,2).  Null if workers cannot hold it. */
extern Scalar *datum_constant(Datum value, bool is_null, Oid source);

/* Turns the vectors of one column into Datums of a PostgreSQL type. */
typedef struct DatumReader DatumReader;

extern DatumReader *datum_reader_create(DataType type, Oid target, int32 typmod);

/* Fills count values and nulls from row "first" on.  They do not point into the vector. */
extern void datum_reader_convert(DatumReader *reader, const Vector *vector, uint32 first,
								 uint32 count, Datum *values, bool *nulls);

#endif
