/*
 * leaf.c
 *		Maps Parquet's physical and logical types to SQL types.
 */
#include "format/parquet/leaf.h"

/* PostgreSQL's bound on a declared precision. */
#define MOST_PRECISION 1000
#define UINT64_DIGITS 20

static const struct
{
	uint8_t width;
	Meaning meaning;
	TypeId type;
} physical_types[PHYSICAL_COUNT] = {
	[PHYSICAL_BOOLEAN] = {0, MEANING_SAME, TYPE_BOOL},
	[PHYSICAL_INT32] = {4, MEANING_SAME, TYPE_INT4},
	[PHYSICAL_INT64] = {8, MEANING_SAME, TYPE_INT8},
	[PHYSICAL_INT96] = {12, MEANING_INT96, TYPE_TIMESTAMP},
	[PHYSICAL_FLOAT] = {4, MEANING_SAME, TYPE_FLOAT4},
	[PHYSICAL_DOUBLE] = {8, MEANING_SAME, TYPE_FLOAT8},
	[PHYSICAL_BYTE_ARRAY] = {0, MEANING_BYTES, TYPE_BYTEA},
	[PHYSICAL_FIXED] = {0, MEANING_BYTES, TYPE_BYTEA},
};

static void
set_meaning_if(Leaf *leaf, bool suits, Meaning meaning, TypeId type)
{
	if (!suits)
		return;
	leaf->meaning = meaning;
	leaf->type = type_plain(type);
}

static void
annotate_integer(Leaf *leaf, const Element *element)
{
	bool is_small = element->bits == 8 || (element->bits == 16 && element->is_signed);

	if (leaf->physical == PHYSICAL_INT64 && !element->is_signed)
	{
		leaf->meaning = MEANING_UNSIGNED;
		leaf->type = type_numeric(UINT64_DIGITS, 0);
	}
	else if (leaf->physical == PHYSICAL_INT32)
	{
		set_meaning_if(leaf, is_small, MEANING_SMALL_INTEGER, TYPE_INT2);
		set_meaning_if(leaf, element->bits == 32 && !element->is_signed, MEANING_UNSIGNED,
					   TYPE_INT8);
	}
}

static bool
annotate_decimal(Leaf *leaf, const Element *element, Error *err)
{
	int64_t scale = element->scale == THRIFT_ABSENT ? 0 : element->scale;

	if (leaf->meaning != MEANING_BYTES && !type_is_integer(leaf->type))
		return true;
	if (element->precision < 1 || element->precision > MOST_PRECISION || scale < 0 ||
		scale > element->precision)
		return error_damaged(err, "field \"%s\" has invalid type DECIMAL(%" PRId64 ",%" PRId64 ")",
							 element->name, element->precision, scale);
	leaf->meaning = MEANING_DECIMAL;
	leaf->type = type_numeric((int32_t) element->precision, (int32_t) scale);
	return true;
}

static void
annotate(Leaf *leaf, const Element *element)
{
	uint32_t fixed_width = leaf->physical == PHYSICAL_FIXED ? leaf->width : 0;
	Physical time_physical = element->unit == UNIT_MILLISECONDS ? PHYSICAL_INT32 : PHYSICAL_INT64;

	switch (element->annotation)
	{
		case ANNOTATION_STRING:
		case ANNOTATION_ENUM:
		case ANNOTATION_JSON:
			set_meaning_if(leaf, leaf->meaning == MEANING_BYTES, MEANING_TEXT, TYPE_TEXT);
			break;
		case ANNOTATION_INTEGER:
			annotate_integer(leaf, element);
			break;
		case ANNOTATION_DATE:
			set_meaning_if(leaf, leaf->physical == PHYSICAL_INT32, MEANING_DATE, TYPE_DATE);
			break;
		case ANNOTATION_TIME:
			set_meaning_if(leaf, leaf->physical == time_physical, MEANING_TIME, TYPE_TIME);
			break;
		case ANNOTATION_TIMESTAMP:
			set_meaning_if(leaf, leaf->physical == PHYSICAL_INT64, MEANING_TIMESTAMP,
						   element->is_utc ? TYPE_TIMESTAMPTZ : TYPE_TIMESTAMP);
			break;
		case ANNOTATION_INTERVAL:
			set_meaning_if(leaf, fixed_width == 12, MEANING_INTERVAL, TYPE_INTERVAL);
			break;
		case ANNOTATION_UUID:
			set_meaning_if(leaf, fixed_width == 16, MEANING_BYTES, TYPE_UUID);
			break;
		case ANNOTATION_FLOAT16:
			set_meaning_if(leaf, fixed_width == 2, MEANING_FLOAT16, TYPE_FLOAT4);
			break;
		default:
			break;
	}
}

bool
leaf_from_element(const Element *element, Leaf *out, Error *err)
{
	if (element->physical < 0 || element->physical >= PHYSICAL_COUNT)
		return error_damaged(err, "field \"%s\" has an invalid type", element->name);
	*out = (Leaf){
		.physical = (Physical) element->physical,
		.width = physical_types[element->physical].width,
		.meaning = physical_types[element->physical].meaning,
		.type = type_plain(physical_types[element->physical].type),
		.unit = element->unit,
		.annotation = element->annotation,
		.is_utc = element->is_utc,
	};
	if (out->physical == PHYSICAL_FIXED)
	{
		if (element->length < 1 || element->length > STRING_MOST_BYTES)
			return error_damaged(err, "field \"%s\" has an invalid length", element->name);
		out->width = (uint32_t) element->length;
	}
	if (element->annotation == ANNOTATION_DECIMAL)
		return annotate_decimal(out, element, err);
	annotate(out, element);
	return true;
}
