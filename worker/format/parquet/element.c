/*
 * element.c
 *		Parses a SchemaElement.  Field numbers are those of parquet.thrift.
 */
#include "format/parquet/element.h"

#include "format/utf8.h"

/* What each ConvertedType stands for, in files that have no LogicalType. */
static const struct
{
	Annotation annotation;
	TimeUnit unit;
	uint8_t bits;
	bool is_signed;
} converted_types[] = {
	{.annotation = ANNOTATION_STRING},
	{.annotation = ANNOTATION_MAP},
	{.annotation = ANNOTATION_MAP}, /* MAP_KEY_VALUE, which writers put in MAP's place */
	{.annotation = ANNOTATION_LIST},
	{.annotation = ANNOTATION_ENUM},
	{.annotation = ANNOTATION_DECIMAL},
	{.annotation = ANNOTATION_DATE},
	{ANNOTATION_TIME, .unit = UNIT_MILLISECONDS},
	{ANNOTATION_TIME, .unit = UNIT_MICROSECONDS},
	{ANNOTATION_TIMESTAMP, .unit = UNIT_MILLISECONDS},
	{ANNOTATION_TIMESTAMP, .unit = UNIT_MICROSECONDS},
	{ANNOTATION_INTEGER, .bits = 8},
	{ANNOTATION_INTEGER, .bits = 16},
	{ANNOTATION_INTEGER, .bits = 32},
	{ANNOTATION_INTEGER, .bits = 64},
	{ANNOTATION_INTEGER, .bits = 8, .is_signed = true},
	{ANNOTATION_INTEGER, .bits = 16, .is_signed = true},
	{ANNOTATION_INTEGER, .bits = 32, .is_signed = true},
	{ANNOTATION_INTEGER, .bits = 64, .is_signed = true},
	{.annotation = ANNOTATION_JSON},
	{.annotation = ANNOTATION_BSON},
	{.annotation = ANNOTATION_INTERVAL},
};

static void
apply_converted_type(Element *element, int64_t converted)
{
	if (converted < 0 || converted >= (int64_t) LENGTH_OF(converted_types))
		return;
	element->annotation = converted_types[converted].annotation;
	element->unit = converted_types[converted].unit;
	element->bits = converted_types[converted].bits;
	element->is_signed = converted_types[converted].is_signed;
	element->is_utc = true;
}

static void
parse_time_type(Thrift *thrift, Element *element)
{
	int unit = 0;

	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		if (field.id == 1)
			element->is_utc = thrift_boolean(thrift, field);
		else if (field.id == 2)
			unit = thrift_union_member(thrift, field);
		else
			thrift_skip(thrift, field);
	}
	if (unit >= UNIT_MILLISECONDS && unit <= UNIT_NANOSECONDS)
		element->unit = unit;
	else
		element->annotation = ANNOTATION_OTHER;
}

static void
parse_logical_type(Thrift *thrift, Element *element)
{
	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		int64_t members[3];

		element->annotation =
			field.id > 0 && field.id < ANNOTATION_OTHER ? (Annotation) field.id : ANNOTATION_OTHER;
		if (field.id == ANNOTATION_TIME || field.id == ANNOTATION_TIMESTAMP)
		{
			if (thrift_enter(thrift, field))
				parse_time_type(thrift, element);
			else
				element->annotation = ANNOTATION_OTHER;
			continue;
		}
		thrift_integers(thrift, field, members, LENGTH_OF(members));
		if (field.id == ANNOTATION_DECIMAL)
		{
			element->scale = members[1];
			element->precision = members[2];
		}
		else if (field.id == ANNOTATION_INTEGER)
		{
			element->bits = members[1];
			element->is_signed = members[2] != 0;
		}
	}
}

static bool
copy_name(Bytes name, Arena *arena, const char **out, Error *err)
{
	size_t size = bytes_size(name);
	char *copy;

	if (size > 0 && !utf8_is_text((const char *) name.next, size))
		return error_damaged(err, "a field's name is not valid UTF-8");
	TRY(copy = arena_alloc_bytes(arena, size + 1, err));
	if (size > 0)
		memcpy(copy, name.next, size);
	copy[size] = '\0';
	*out = copy;
	return true;
}

bool
element_parse(Thrift *thrift, Arena *arena, Element *out, Error *err)
{
	int64_t converted = THRIFT_ABSENT;
	int64_t *const integers[] = {
		[1] = &out->physical, [2] = &out->length, [3] = &out->repetition, [5] = &out->child_count,
		[6] = &converted,	  [7] = &out->scale,  [8] = &out->precision,
	};
	Bytes name = {0};

	*out = (Element){.physical = THRIFT_ABSENT, .scale = THRIFT_ABSENT};
	for (ThriftField field = {0}; thrift_next_field(thrift, &field);)
	{
		if ((size_t) field.id < LENGTH_OF(integers) && integers[field.id])
			*integers[field.id] = thrift_integer(thrift, field);
		else if (field.id == 4)
			name = thrift_binary(thrift, field);
		else if (field.id != 10)
			thrift_skip(thrift, field);
		else if (thrift_enter(thrift, field))
			parse_logical_type(thrift, out);
	}
	if (out->annotation == ANNOTATION_NONE || out->annotation == ANNOTATION_OTHER)
		apply_converted_type(out, converted);
	return copy_name(name, arena, &out->name, err);
}
