/*
 * types.h
 *		Maps PostgreSQL's types to the workers' and back.
 *
 * A domain maps as its base type does, and a type that workers do not know
 * is TYPE_OPAQUE.  The backend checks both when it makes Datums of them.
 */
#ifndef DRILL_TYPES_H
#define DRILL_TYPES_H

#include "proto/type.h"

/*
 * The type of values that PostgreSQL computes.  Any numeric of those may be
 * NaN, so its precision is 0 whatever the modifier says.
 */
extern DataType type_from_postgres(Oid type, int32 typmod);

/*
 * The type as which workers read a foreign table's column.  A numeric keeps
 * its precision.  A modifier that DataType cannot express makes it opaque,
 * except for the precision of a time or timestamp, to which the plan rounds.
 */
extern DataType type_of_column(Oid type, int32 typmod);

/* An opaque type gives text.  typmod may be null. */
extern Oid type_to_postgres(DataType type, int32 *typmod);

/* Whether each value that PostgreSQL holds would come back from the workers as it went. */
extern bool type_survives_round_trip(Oid type);

/* Whether workers can hash, order and compare it for equality. */
static inline bool
type_is_comparable(DataType type)
{
	return type.id != TYPE_JSONB && type.id != TYPE_ARRAY && type.id != TYPE_OPAQUE;
}

#endif
