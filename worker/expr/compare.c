/*
 * compare.c
 *		PostgreSQL's order of each type, one pair of values at a time.
 */
#include "expr/compare.h"

#include <math.h>

#include "proto/decimal.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#define COMPARE_INTEGERS(name, Type)                                                               \
	static int name(const void *a, const void *b, const Collation *collation)                      \
	{                                                                                              \
		return ORDER(*(const Type *) a, *(const Type *) b);                                        \
	}

COMPARE_INTEGERS(compare_bool, uint8_t)
COMPARE_INTEGERS(compare_int32, int32_t)
COMPARE_INTEGERS(compare_int64, int64_t)
COMPARE_INTEGERS(compare_int128, Int128)

static int
order_floats(double a, double b)
{
	return isnan(a) || isnan(b) ? !isnan(b) - !isnan(a) : ORDER(a, b);
}

static int
compare_float32(const void *a, const void *b, const Collation *collation)
{
	return order_floats(*(const float *) a, *(const float *) b);
}

static int
compare_float64(const void *a, const void *b, const Collation *collation)
{
	return order_floats(*(const double *) a, *(const double *) b);
}

static int
compare_interval(const void *a, const void *b, const Collation *collation)
{
	return ORDER(interval_span(a), interval_span(b));
}

static int
compare_bytes(const void *a, const void *b, const Collation *collation)
{
	return string_compare(a, b);
}

static int
compare_text(const void *a, const void *b, const Collation *collation)
{
	return collation ? collation_compare(collation, a, b) : string_compare(a, b);
}

static int
compare_bpchar(const void *a, const void *b, const Collation *collation)
{
	StringView a_text = string_without_padding(a);
	StringView b_text = string_without_padding(b);

	return compare_text(&a_text, &b_text, collation);
}

static int
compare_numeric_text(const void *a, const void *b, const Collation *collation)
{
	return decimal_text_compare(a, b);
}

Comparator
comparator_for(DataType type)
{
	static const Comparator by_layout[LAYOUT_COUNT] = {
		[LAYOUT_BOOL] = compare_bool,		  [LAYOUT_INT32] = compare_int32,
		[LAYOUT_INT64] = compare_int64,		  [LAYOUT_INT128] = compare_int128,
		[LAYOUT_FLOAT32] = compare_float32,	  [LAYOUT_FLOAT64] = compare_float64,
		[LAYOUT_INTERVAL] = compare_interval,
	};

	if (type_layout(type) != LAYOUT_STRING)
		return by_layout[type_layout(type)];
	switch (type.id)
	{
		case TYPE_NUMERIC:
			return compare_numeric_text;
		case TYPE_TEXT:
			return compare_text;
		case TYPE_BPCHAR:
			return compare_bpchar;
		case TYPE_BYTEA:
		case TYPE_UUID:
			return compare_bytes;
		default:
			return NULL;
	}
}
