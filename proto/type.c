/*
 * type.c
 *		Facts about each type.
 */
#include "proto/type.h"

/* PostgreSQL's bound on a numeric's display scale. */
#define MOST_SCALE 16383

static const struct
{
	const char *name;
	Layout layout;
} types[TYPE_COUNT] = {
	[TYPE_BOOL] = {"boolean", LAYOUT_BOOL},
	[TYPE_INT2] = {"smallint", LAYOUT_INT32},
	[TYPE_INT4] = {"integer", LAYOUT_INT32},
	[TYPE_INT8] = {"bigint", LAYOUT_INT64},
	[TYPE_FLOAT4] = {"real", LAYOUT_FLOAT32},
	[TYPE_FLOAT8] = {"double precision", LAYOUT_FLOAT64},
	[TYPE_NUMERIC] = {"numeric", LAYOUT_STRING},
	[TYPE_TEXT] = {"text", LAYOUT_STRING},
	[TYPE_BPCHAR] = {"character", LAYOUT_STRING},
	[TYPE_BYTEA] = {"bytea", LAYOUT_STRING},
	[TYPE_UUID] = {"uuid", LAYOUT_STRING},
	[TYPE_DATE] = {"date", LAYOUT_INT32},
	[TYPE_TIME] = {"time without time zone", LAYOUT_INT64},
	[TYPE_TIMESTAMP] = {"timestamp without time zone", LAYOUT_INT64},
	[TYPE_TIMESTAMPTZ] = {"timestamp with time zone", LAYOUT_INT64},
	[TYPE_INTERVAL] = {"interval", LAYOUT_INTERVAL},
	[TYPE_JSONB] = {"jsonb", LAYOUT_STRING},
	[TYPE_ARRAY] = {"array", LAYOUT_STRING},
	[TYPE_OPAQUE] = {"text", LAYOUT_STRING},
};

Layout
type_layout(DataType type)
{
	if (type.id == TYPE_NUMERIC && type.scale != SCALE_VARIES && type.precision > 0)
	{
		if (type.precision <= INT64_DIGITS)
			return LAYOUT_INT64;
		if (type.precision <= INT128_DIGITS)
			return LAYOUT_INT128;
	}
	return types[type.id].layout;
}

bool
type_equality_is_bitwise(DataType type)
{
	switch (type.id)
	{
		case TYPE_FLOAT4:
		case TYPE_FLOAT8:
		case TYPE_BPCHAR:
		case TYPE_INTERVAL:
		case TYPE_JSONB:
		case TYPE_OPAQUE:
			return false;
		case TYPE_NUMERIC:
			return type.scale != SCALE_VARIES;
		case TYPE_ARRAY:
			return type_equality_is_bitwise(type_element(type));
		default:
			return true;
	}
}

const char *
type_name(TypeId id)
{
	return types[id].name;
}

void
type_encode(DataType type, Drill__Type *out)
{
	drill__type__init(out);
	out->id = type.id;
	out->element = type.element;
	out->precision = type.precision;
	out->scale = type.scale;
}

bool
type_decode(const Drill__Type *message, DataType *out)
{
	if (message->id >= TYPE_COUNT || message->element >= TYPE_COUNT ||
		message->element == TYPE_ARRAY || message->precision < 0 || message->scale < SCALE_VARIES ||
		message->scale > MOST_SCALE)
		return false;
	*out = (DataType){message->id, message->element, message->precision, message->scale};
	return true;
}
