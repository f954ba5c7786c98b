/*
 * leaf.h
 *		A stored column: how its values are laid out, and what they mean.
 */
#ifndef DRILL_PARQUET_LEAF_H
#define DRILL_PARQUET_LEAF_H

#include "format/parquet/element.h"
#include "proto/value.h"

typedef enum Meaning
{
	MEANING_SAME, /* booleans, floats and signed integers of full width */
	MEANING_SMALL_INTEGER,
	MEANING_UNSIGNED,
	MEANING_FLOAT16,
	MEANING_DECIMAL,
	MEANING_DATE,
	MEANING_TIME,
	MEANING_TIMESTAMP,
	MEANING_INT96,
	MEANING_INTERVAL,
	MEANING_BYTES,
	MEANING_TEXT
} Meaning;

typedef struct Leaf
{
	Physical physical;
	uint32_t width; /* of a PLAIN value; 0 for booleans and byte arrays */
	Meaning meaning;
	DataType type; /* the narrowest that holds the values; text for JSON */
	TimeUnit unit;
	Annotation annotation;
	bool is_utc;
	uint8_t max_definition;
	uint8_t max_repetition;

	/* Whether the file promises that min_value and max_value follow the type's order. */
	bool has_order;
} Leaf;

/* An annotation that is unknown, or does not suit the physical type, is ignored. */
MUST_CHECK bool leaf_from_element(const Element *element, Leaf *out, Error *err);

#endif
