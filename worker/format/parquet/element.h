/*
 * element.h
 *		One entry of a footer's schema, with old and new annotations made one.
 *
 * The enums have the numbers that parquet.thrift gives them.
 */
#ifndef DRILL_PARQUET_ELEMENT_H
#define DRILL_PARQUET_ELEMENT_H

#include "base/arena.h"
#include "format/parquet/thrift.h"

typedef enum Physical
{
	PHYSICAL_BOOLEAN,
	PHYSICAL_INT32,
	PHYSICAL_INT64,
	PHYSICAL_INT96,
	PHYSICAL_FLOAT,
	PHYSICAL_DOUBLE,
	PHYSICAL_BYTE_ARRAY,
	PHYSICAL_FIXED,
	PHYSICAL_COUNT
} Physical;

typedef enum Repetition
{
	REPETITION_REQUIRED,
	REPETITION_OPTIONAL,
	REPETITION_REPEATED
} Repetition;

typedef enum Annotation
{
	ANNOTATION_NONE,
	ANNOTATION_STRING,
	ANNOTATION_MAP,
	ANNOTATION_LIST,
	ANNOTATION_ENUM,
	ANNOTATION_DECIMAL,
	ANNOTATION_DATE,
	ANNOTATION_TIME,
	ANNOTATION_TIMESTAMP,
	ANNOTATION_INTERVAL,
	ANNOTATION_INTEGER,
	ANNOTATION_NULL,
	ANNOTATION_JSON,
	ANNOTATION_BSON,
	ANNOTATION_UUID,
	ANNOTATION_FLOAT16,
	ANNOTATION_VARIANT,
	ANNOTATION_OTHER /* geometries, and whatever the format adds */
} Annotation;

typedef enum TimeUnit
{
	UNIT_MILLISECONDS = 1,
	UNIT_MICROSECONDS,
	UNIT_NANOSECONDS
} TimeUnit;

/* The 64-bit members are as the file has them, unchecked, or THRIFT_ABSENT. */
typedef struct Element
{
	const char *name;
	int64_t physical;
	int64_t length;
	int64_t repetition;
	int64_t child_count;
	Annotation annotation;
	int64_t precision;
	int64_t scale;
	int64_t bits;
	TimeUnit unit;
	bool is_signed;
	bool is_utc;
} Element;

/* Reads the fields of a SchemaElement.  The name is copied into the arena. */
MUST_CHECK bool element_parse(Thrift *thrift, Arena *arena, Element *out, Error *err);

#endif
