/*
 * types.c
 *		Maps PostgreSQL's types to the workers' and back.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
#include "utils/xml.h"

#include "plan/types.h"

static const Oid postgres_types[TYPE_COUNT] = {
	[TYPE_BOOL] = BOOLOID,
	[TYPE_INT2] = INT2OID,
	[TYPE_INT4] = INT4OID,
	[TYPE_INT8] = INT8OID,
	[TYPE_FLOAT4] = FLOAT4OID,
	[TYPE_FLOAT8] = FLOAT8OID,
	[TYPE_NUMERIC] = NUMERICOID,
	[TYPE_TEXT] = TEXTOID,
	[TYPE_BPCHAR] = BPCHAROID,
	[TYPE_BYTEA] = BYTEAOID,
	[TYPE_UUID] = UUIDOID,
	[TYPE_DATE] = DATEOID,
	[TYPE_TIME] = TIMEOID,
	[TYPE_TIMESTAMP] = TIMESTAMPOID,
	[TYPE_TIMESTAMPTZ] = TIMESTAMPTZOID,
	[TYPE_INTERVAL] = INTERVALOID,
	[TYPE_JSONB] = JSONBOID,
	[TYPE_OPAQUE] = TEXTOID,
};

static TypeId
known_type(Oid type)
{
	if (type == VARCHAROID)
		return TYPE_TEXT;
	for (TypeId id = 0; id < TYPE_ARRAY; id++)
		if (postgres_types[id] == type)
			return id;
	return TYPE_OPAQUE;
}

/* A numeric's modifier has the precision above 16 bits, and a signed scale in the lowest 11. */
static DataType
declared_numeric(int32 typmod)
{
	int32 bits = typmod - VARHDRSZ;

	return type_numeric((bits >> 16) & 0xffff, ((bits & 0x7ff) ^ 0x400) - 0x400);
}

/* Sets *exact to whether the result says all that the modifier does. */
static DataType
with_modifier(TypeId id, int32 typmod, bool *exact)
{
	DataType type = type_plain(id);

	*exact = true;
	if (typmod < 0)
		return type;

	switch (id)
	{
		case TYPE_NUMERIC:
			type = declared_numeric(typmod);
			*exact = type.scale >= 0 && type.scale <= type.precision;
			return *exact ? type : type_plain(id);
		case TYPE_TEXT:
		case TYPE_BPCHAR:
			type.precision = typmod - VARHDRSZ;
			return type;
		case TYPE_TIME:
		case TYPE_TIMESTAMP:
		case TYPE_TIMESTAMPTZ:
			*exact = typmod >= MAX_TIMESTAMP_PRECISION;
			return type;
		default:
			*exact = false;
			return type;
	}
}

static DataType
declared_type(Oid type, int32 typmod, bool *exact)
{
	TypeId id = known_type(type);
	TypeId element;

	if (id == TYPE_OPAQUE)
	{
		type = getBaseTypeAndTypmod(type, &typmod);
		id = known_type(type);
	}
	if (id != TYPE_OPAQUE)
		return with_modifier(id, typmod, exact);

	/* int2vector has an element type too, but is not that type's array. */
	element = known_type(get_element_type(type));
	if (element != TYPE_OPAQUE && get_array_type(get_element_type(type)) == type)
		return type_array_of(with_modifier(element, typmod, exact));

	*exact = true;
	return type_plain(TYPE_OPAQUE);
}

DataType
type_from_postgres(Oid type, int32 typmod)
{
	bool exact;
	DataType result = declared_type(type, typmod, &exact);

	if (result.id == TYPE_NUMERIC || (result.id == TYPE_ARRAY && result.element == TYPE_NUMERIC))
		result.precision = 0;
	return result;
}

DataType
type_of_column(Oid type, int32 typmod)
{
	bool exact;
	DataType result = declared_type(type, typmod, &exact);
	bool is_rounded =
		result.id == TYPE_TIME || result.id == TYPE_TIMESTAMP || result.id == TYPE_TIMESTAMPTZ;

	return exact || is_rounded ? result : type_plain(TYPE_OPAQUE);
}

Oid
type_to_postgres(DataType type, int32 *typmod)
{
	Oid result = postgres_types[type.id];
	int32 modifier = -1;

	if (type.id == TYPE_ARRAY)
		return get_array_type(type_to_postgres(type_element(type), typmod));

	if (type.id == TYPE_NUMERIC && type.precision > 0 && type.scale != SCALE_VARIES)
		modifier = ((type.precision << 16) | type.scale) + VARHDRSZ;
	else if ((type.id == TYPE_TEXT || type.id == TYPE_BPCHAR) && type.precision > 0)
	{
		modifier = type.precision + VARHDRSZ;
		result = type.id == TYPE_TEXT ? VARCHAROID : BPCHAROID;
	}
	if (typmod)
		*typmod = modifier;
	return result;
}

static bool
domain_is_validated(Oid domain)
{
	Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;
	bool validated = true;

	ScanKeyInit(&key, Anum_pg_constraint_contypid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(domain));
	scan = systable_beginscan(catalog, ConstraintTypidIndexId, true, NULL, 1, &key);
	while (HeapTupleIsValid(row = systable_getnext(scan)))
		validated &= ((Form_pg_constraint) GETSTRUCT(row))->convalidated;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return validated;
}

static bool
fields_survive_round_trip(Oid type)
{
	TupleDesc fields = lookup_rowtype_tupdesc_copy(type, -1);

	for (int i = 0; i < fields->natts; i++)
		if (!TupleDescAttr(fields, i)->attisdropped &&
			!type_survives_round_trip(TupleDescAttr(fields, i)->atttypid))
			return false;
	return true;
}

bool
type_survives_round_trip(Oid type)
{
	char category;
	bool is_preferred;

	if (known_type(type) != TYPE_OPAQUE)
		return true;

	/* What comes back is checked, and stored values may break a constraint that is NOT VALID. */
	if (get_typtype(type) == TYPTYPE_DOMAIN)
		return domain_is_validated(type) &&
			   type_survives_round_trip(
				   GetSysCacheOid1(TYPEOID, Anum_pg_type_typbasetype, ObjectIdGetDatum(type)));
	if (get_typtype(type) == TYPTYPE_COMPOSITE)
		return fields_survive_round_trip(type);
	if (type_is_array(type))
		return Array_nulls && type_survives_round_trip(get_element_type(type));
	if (type == XMLOID)
		return xmloption == XMLOPTION_CONTENT;

	/* An overloaded name is ambiguous, and types such as pg_node_tree take no input. */
	get_type_category_preferred(type, &category, &is_preferred);
	return type != REGPROCOID && type != REGOPEROID && get_typtype(type) != TYPTYPE_PSEUDO &&
		   (category != TYPCATEGORY_INTERNAL || type == CHAROID);
}
