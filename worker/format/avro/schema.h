/*
 * schema.h
 *		The schema of an Avro file, and the PostgreSQL type of each of its parts.
 *
 * Named types may refer to themselves, so nodes form a graph with cycles.
 */
#ifndef DRILL_AVRO_SCHEMA_H
#define DRILL_AVRO_SCHEMA_H

#include "base/arena.h"
#include "proto/value.h"

typedef enum AvroKind
{
	AVRO_NULL,
	AVRO_BOOLEAN,
	AVRO_INT,
	AVRO_LONG,
	AVRO_FLOAT,
	AVRO_DOUBLE,
	AVRO_BYTES,
	AVRO_STRING,
	AVRO_FIXED,
	AVRO_ENUM,
	AVRO_RECORD,
	AVRO_ARRAY,
	AVRO_MAP,
	AVRO_UNION
} AvroKind;

typedef struct AvroNode
{
	AvroKind kind;
	DataType type;		 /* a logical type shows here */
	bool untyped;		 /* it can hold nothing but NULL, or an array of them */
	bool is_empty;		 /* its values take no bytes */
	int32_t nanoseconds; /* in the unit of a time or timestamp */

	/* Of a fixed's bytes, an enum's symbols, a record's fields or a union's branches. */
	uint32_t count;
	const char **names;
	const struct AvroNode **children; /* an array or map has one */
} AvroNode;

static inline bool
avro_is_container(const AvroNode *node)
{
	return node->kind >= AVRO_RECORD;
}

/* The nodes are in memory.  Errors name no file. */
MUST_CHECK bool avro_schema_parse(const char *text, size_t size, Memory *memory,
								  const AvroNode **out, Error *err);

#endif
