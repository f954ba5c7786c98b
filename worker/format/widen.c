/*
 * widen.c
 *		Finds the type that holds a field's values in all files, whatever their order.
 */
#include "format/widen.h"

#define BIT(id) (UINT32_C(1) << (id))
#define INTEGERS (BIT(TYPE_INT2) | BIT(TYPE_INT4) | BIT(TYPE_INT8))
#define TIMES (BIT(TYPE_DATE) | BIT(TYPE_TIMESTAMP) | BIT(TYPE_TIMESTAMPTZ))

/* The most that PostgreSQL lets a column declare. */
#define MOST_PRECISION 1000

/* The first rule whose types include all those seen gives the result. */
static const struct
{
	uint32_t types;
	TypeId result;
} rules[] = {
	{BIT(TYPE_INT2) | BIT(TYPE_INT4), TYPE_INT4},
	{INTEGERS, TYPE_INT8},
	{INTEGERS | BIT(TYPE_NUMERIC), TYPE_NUMERIC},
	{BIT(TYPE_INT2) | BIT(TYPE_FLOAT4), TYPE_FLOAT4},
	{INTEGERS | BIT(TYPE_NUMERIC) | BIT(TYPE_FLOAT4) | BIT(TYPE_FLOAT8), TYPE_FLOAT8},
	{BIT(TYPE_DATE) | BIT(TYPE_TIMESTAMP), TYPE_TIMESTAMP},
	{TIMES, TYPE_TIMESTAMPTZ},
	{BIT(TYPE_TEXT) | BIT(TYPE_BYTEA), TYPE_BYTEA},
	{TIMES | BIT(TYPE_TIME) | BIT(TYPE_UUID) | BIT(TYPE_TEXT), TYPE_TEXT},
};

void
widen_merge(TypeSet *set, const TypeSet *other)
{
	set->scalars |= other->scalars;
	set->elements |= other->elements;
	set->has_untyped_array |= other->has_untyped_array;
	set->is_schemaless |= other->is_schemaless;
	set->has_plain_text |= other->has_plain_text;
	set->is_unbounded |= other->is_unbounded;
	set->whole_digits = MAX(set->whole_digits, other->whole_digits);
	set->scale = MAX(set->scale, other->scale);
	set->opaque_names_differ |=
		other->opaque_names_differ || (set->opaque_name && other->opaque_name &&
									   strcmp(set->opaque_name, other->opaque_name) != 0);
	if (!set->opaque_name)
		set->opaque_name = other->opaque_name;
}

void
widen_add(TypeSet *set, const FieldFacts *field, bool is_schemaless)
{
	bool is_array = field->type.id == TYPE_ARRAY;
	DataType type = is_array ? type_element(field->type) : field->type;
	TypeSet one = {.is_schemaless = is_schemaless, .opaque_name = field->type_name};

	if (field->untyped)
	{
		set->has_untyped_array |= is_array;
		return;
	}
	*(is_array ? &one.elements : &one.scalars) = BIT(type.id);
	one.has_plain_text = !is_schemaless && (one.scalars & (BIT(TYPE_TEXT) | BIT(TYPE_BYTEA)));
	if (type_is_integer(type))
		one.whole_digits = type.id == TYPE_INT2 ? 5 : type.id == TYPE_INT4 ? 10 : 19;
	else if (type.id == TYPE_NUMERIC)
	{
		one.is_unbounded = type.precision == 0 || type.scale == SCALE_VARIES;
		one.whole_digits = type.precision - type.scale;
		one.scale = type.scale;
	}
	widen_merge(set, &one);
}

static TypeId
common_type(const TypeSet *set, uint32_t types)
{
	if (types == 0 || (types == BIT(TYPE_OPAQUE) && set->opaque_names_differ))
		return TYPE_TEXT;
	if (__builtin_popcount(types) == 1)
		return __builtin_ctz(types);
	for (size_t i = 0; i < LENGTH_OF(rules); i++)
		if ((types & ~rules[i].types) == 0)
			return rules[i].result;
	return set->is_schemaless || (types & BIT(TYPE_JSONB)) ? TYPE_JSONB : TYPE_TEXT;
}

DataType
widen_result(const TypeSet *set, const char **type_name)
{
	bool is_array = set->elements != 0 || set->has_untyped_array;
	DataType type = type_plain(common_type(set, set->scalars | set->elements));

	*type_name = NULL;
	if (type.id == TYPE_JSONB || (is_array && set->scalars != 0))
		return type_plain(set->has_plain_text ? TYPE_TEXT : TYPE_JSONB);
	if (type.id == TYPE_OPAQUE)
		*type_name = set->opaque_name;
	if (type.id == TYPE_NUMERIC && !set->is_unbounded &&
		set->whole_digits + set->scale <= MOST_PRECISION)
		type = type_numeric(set->whole_digits + set->scale, set->scale);
	return is_array ? type_array_of(type) : type;
}
