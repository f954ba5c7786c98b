/*
 * type.h
 *		The SQL types that workers know, and how each is laid out in memory.
 *
 * Values use PostgreSQL's own units, epoch (2000-01-01) and infinities, so
 * that most become a Datum unchanged.  Text is always UTF-8.
 */
#ifndef DRILL_TYPE_H
#define DRILL_TYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/expr.pb-c.h"

typedef enum TypeId
{
	TYPE_BOOL,
	TYPE_INT2,
	TYPE_INT4,
	TYPE_INT8,
	TYPE_FLOAT4,
	TYPE_FLOAT8,
	TYPE_NUMERIC,
	TYPE_TEXT,	 /* varchar too */
	TYPE_BPCHAR, /* stored with its padding, which comparisons ignore */
	TYPE_BYTEA,
	TYPE_UUID, /* a string of 16 bytes */
	TYPE_DATE,
	TYPE_TIME,
	TYPE_TIMESTAMP,
	TYPE_TIMESTAMPTZ,
	TYPE_INTERVAL,
	TYPE_JSONB,	 /* valid JSON text, not normalized */
	TYPE_ARRAY,	 /* one dimension, counted from 1; see array.h */
	TYPE_OPAQUE, /* any other type, as its text; workers only carry it */
	TYPE_COUNT
} TypeId;

typedef enum Layout
{
	LAYOUT_BOOL,	 /* uint8_t, 0 or 1 */
	LAYOUT_INT32,	 /* smallint, integer, date */
	LAYOUT_INT64,	 /* bigint, time, timestamps, numeric times 10^scale */
	LAYOUT_INT128,	 /* numeric times 10^scale */
	LAYOUT_FLOAT32,	 /* real */
	LAYOUT_FLOAT64,	 /* double precision */
	LAYOUT_INTERVAL, /* IntervalValue */
	LAYOUT_STRING,	 /* StringView; a numeric is spelled as numeric_out spells it */
	LAYOUT_COUNT
} Layout;

#define SCALE_VARIES (-1)
#define INT64_DIGITS 18
#define INT128_DIGITS 38

typedef struct DataType
{
	TypeId id;
	TypeId element; /* of an array, which the fields below then describe */

	/*
	 * numeric: the most digits that a value can have, or 0 if it is unbounded
	 * or may be NaN or infinite.  text and char(n): the declared length, or 0.
	 */
	int32_t precision;

	/* numeric: the display scale of every value, or SCALE_VARIES. */
	int32_t scale;
} DataType;

static inline DataType
type_plain(TypeId id)
{
	return (DataType){.id = id, .scale = id == TYPE_NUMERIC ? SCALE_VARIES : 0};
}

static inline DataType
type_numeric(int32_t precision, int32_t scale)
{
	return (DataType){.id = TYPE_NUMERIC, .precision = precision, .scale = scale};
}

static inline DataType
type_array_of(DataType element)
{
	return (DataType){TYPE_ARRAY, element.id, element.precision, element.scale};
}

static inline DataType
type_element(DataType array)
{
	return (DataType){.id = array.element, .precision = array.precision, .scale = array.scale};
}

static inline bool
type_equal(DataType a, DataType b)
{
	return a.id == b.id && a.element == b.element && a.precision == b.precision &&
		   a.scale == b.scale;
}

static inline bool
type_is_integer(DataType type)
{
	return type.id == TYPE_INT2 || type.id == TYPE_INT4 || type.id == TYPE_INT8;
}

static inline size_t
layout_width(Layout layout)
{
	static const uint8_t widths[LAYOUT_COUNT] = {1, 4, 8, 16, 4, 8, 16, 16};

	return widths[layout];
}

/* The layout that holds every value of the type: its "canonical" layout. */
Layout type_layout(DataType type);

/* False where equal values can differ in their bits, as 0 and -0 or 1.0 and 1.00 do. */
bool type_equality_is_bitwise(DataType type);

/* The name that PostgreSQL uses in messages, without modifiers. */
const char *type_name(TypeId id);

void type_encode(DataType type, Drill__Type *out);

/* False if the message names no valid type. */
bool type_decode(const Drill__Type *message, DataType *out);

#endif
