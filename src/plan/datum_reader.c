/*
 * datum_reader.c
 *		Turns the workers' values into Datums, a run of rows at a time.
 *
 * The types that workers know are built directly, in one allocation for the
 * run.  The others go through their input functions.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "plan/datum.h"
#include "plan/types.h"
#include "proto/array.h"

struct DatumReader
{
	DataType type;
	MemoryContext memory;

	Oid base_type;
	int32 typmod;
	FmgrInfo input;
	Oid input_argument;

	Oid domain; /* whose constraints are checked, if any */
	void *domain_cache;

	/* Of an array. */
	DatumReader *element;
	int16 element_length;
	bool element_by_value;
	char element_alignment;
};

/* The rows to convert, and where their Datums go.  nulls is already filled. */
typedef struct Run
{
	const Vector *vector;
	uint32 first;
	uint32 count;
	Datum *values;
	const bool *nulls;
} Run;

/* The short form of a stored numeric, which pg_upgrade keeps from changing. */
#define NUMERIC_GROUPS 12
#define NUMERIC_SHORT_FORM 0x8000
#define NUMERIC_NEGATIVE 0x2000
#define NUMERIC_SCALE_SHIFT 7
#define NUMERIC_WEIGHT_MASK 0x7f

typedef struct ShortNumeric
{
	int32 size;
	uint16 header;
	int16 groups[NUMERIC_GROUPS]; /* of four decimal digits, the most significant first */
} ShortNumeric;

#define FOR_EACH_VALUE(i, run)                                                                     \
	for (uint32 i = 0; i < (run)->count; i++)                                                      \
		if (!(run)->nulls[i])

#define RUN_AT(type, run, i) VECTOR_AT(type, (run)->vector, (run)->first + (i))

static inline uint32
take_low_digits(UInt128 *value, uint32 unit)
{
	UInt128 whole = *value;

	*value = whole >> 64 ? whole / unit : (uint64) whole / unit;
	return (uint32) (whole - *value * unit);
}

static inline void
build_numeric(Int128 value, int scale, ShortNumeric *out)
{
	static const uint32 powers[] = {1, 10, 100, 1000, 10000};
	UInt128 rest = value < 0 ? -(UInt128) value : (UInt128) value;
	int16 groups[NUMERIC_GROUPS];
	int count = 0;
	int lowest = 0;
	int weight;

	if (rest != 0 && scale % 4 != 0)
		groups[count++] =
			(int16) (take_low_digits(&rest, powers[scale % 4]) * powers[4 - scale % 4]);
	while (rest != 0)
		groups[count++] = (int16) take_low_digits(&rest, 10000);
	weight = count > 0 ? count - (scale + 3) / 4 - 1 : 0;

	while (lowest < count && groups[lowest] == 0)
		lowest++;
	for (int i = lowest; i < count; i++)
		out->groups[count - 1 - i] = groups[i];
	out->header = NUMERIC_SHORT_FORM | (value < 0 ? NUMERIC_NEGATIVE : 0) |
				  (scale << NUMERIC_SCALE_SHIFT) | (weight & NUMERIC_WEIGHT_MASK);
	SET_VARSIZE(out, offsetof(ShortNumeric, groups) + (count - lowest) * sizeof(int16));
}

static void
read_scaled_numerics(const Run *run)
{
	ShortNumeric *numerics = palloc(run->count * sizeof(ShortNumeric));
	bool narrow = run->vector->layout == LAYOUT_INT64;

	FOR_EACH_VALUE(i, run)
	{
		build_numeric(narrow ? RUN_AT(int64, run, i) : RUN_AT(Int128, run, i), run->vector->scale,
					  &numerics[i]);
		run->values[i] = PointerGetDatum(&numerics[i]);
	}
}

static void
read_intervals(const Run *run)
{
	Interval *intervals = palloc(run->count * sizeof(Interval));

	FOR_EACH_VALUE(i, run)
	{
		IntervalValue value = RUN_AT(IntervalValue, run, i);

		intervals[i] = (Interval){value.microseconds, value.days, value.months};
		run->values[i] = IntervalPGetDatum(&intervals[i]);
	}
}

static void
read_uuids(const Run *run)
{
	pg_uuid_t *uuids = palloc(run->count * sizeof(pg_uuid_t));

	FOR_EACH_VALUE(i, run)
	{
		const StringView *value = &RUN_AT(StringView, run, i);

		if (value->length != UUID_LEN)
			ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
					errmsg("worker sent a uuid of %u bytes", value->length));
		memcpy(uuids[i].data, string_bytes(value), UUID_LEN);
		run->values[i] = UUIDPGetDatum(&uuids[i]);
	}
}

static void
read_varlenas(const Run *run)
{
	Size size = 0;
	char *next;

	FOR_EACH_VALUE(i, run)
	{
		size += INTALIGN(VARHDRSZ + (Size) RUN_AT(StringView, run, i).length);
	}
	next = palloc_extended(size, MCXT_ALLOC_HUGE);

	FOR_EACH_VALUE(i, run)
	{
		const StringView *value = &RUN_AT(StringView, run, i);

		SET_VARSIZE(next, VARHDRSZ + value->length);
		memcpy(VARDATA(next), string_bytes(value), value->length);
		run->values[i] = PointerGetDatum(next);
		next += INTALIGN(VARHDRSZ + (Size) value->length);
	}
}

static void
read_through_input(DatumReader *reader, const Run *run)
{
	/* A value that workers computed already has its modifier applied. */
	int32 typmod = reader->type.id == TYPE_OPAQUE ? reader->typmod : -1;

	FOR_EACH_VALUE(i, run)
	{
		const StringView *value = &RUN_AT(StringView, run, i);
		char *text = palloc(value->length + 1);

		memcpy(text, string_bytes(value), value->length);
		text[value->length] = '\0';
		text = pg_any_to_server(text, (int) value->length, PG_UTF8);
		run->values[i] = InputFunctionCall(&reader->input, text, reader->input_argument, typmod);
	}
}

static Datum
read_cell(DatumReader *reader, const Cell *cell)
{
	Vector vector = {
		.form = VECTOR_CONSTANT,
		.layout = type_layout(reader->type),
		.scale = (uint8) Max(reader->type.scale, 0),
		.values = (void *) cell,
	};
	Datum value;
	bool is_null;

	datum_reader_convert(reader, &vector, 0, 1, &value, &is_null);
	return value;
}

static Datum
read_array(DatumReader *reader, const StringView *array)
{
	ArrayCursor cursor = array_cursor(array, type_layout(reader->element->type));
	Size most = array->length / sizeof(uint32);
	Datum *values = palloc_extended(most * sizeof(Datum), MCXT_ALLOC_HUGE);
	bool *nulls = palloc(most + 1);
	int count = 0;
	int lower_bound = 1;
	Cell cell;

	for (; array_cursor_next(&cursor, &cell, &nulls[count]); count++)
		values[count] = nulls[count] ? (Datum) 0 : read_cell(reader->element, &cell);
	return PointerGetDatum(construct_md_array(values, nulls, 1, &count, &lower_bound,
											  reader->element->base_type, reader->element_length,
											  reader->element_by_value, reader->element_alignment));
}

static void
read_strings(DatumReader *reader, const Run *run)
{
	TypeId id = reader->type.id;
	bool is_text = id == TYPE_TEXT || id == TYPE_BPCHAR;

	if (id == TYPE_BYTEA || (is_text && GetDatabaseEncoding() == PG_UTF8))
		read_varlenas(run);
	else if (id == TYPE_UUID)
		read_uuids(run);
	else if (id != TYPE_ARRAY)
		read_through_input(reader, run);
	else
		FOR_EACH_VALUE(i, run)
		{
			run->values[i] = read_array(reader, &RUN_AT(StringView, run, i));
		}
}

#define READ_BY_VALUE(type, make_datum, run)                                                       \
	do                                                                                             \
	{                                                                                              \
		const Vector vector = *(run)->vector; /* a copy, which the stores cannot change */         \
		for (uint32 i = 0, first = (run)->first, count = (run)->count; i < count; i++)             \
			(run)->values[i] = make_datum(VECTOR_AT(type, &vector, first + i));                    \
	} while (0)

static void
read_values(DatumReader *reader, const Run *run)
{
	switch (run->vector->layout)
	{
		case LAYOUT_BOOL:
			READ_BY_VALUE(uint8, BoolGetDatum, run);
			break;
		case LAYOUT_INT32:
			READ_BY_VALUE(int32, Int32GetDatum, run);
			break;
		case LAYOUT_FLOAT32:
			READ_BY_VALUE(float, Float4GetDatum, run);
			break;
		case LAYOUT_FLOAT64:
			READ_BY_VALUE(double, Float8GetDatum, run);
			break;
		case LAYOUT_INT64:
		case LAYOUT_INT128:
			if (reader->type.id == TYPE_NUMERIC)
				read_scaled_numerics(run);
			else
				READ_BY_VALUE(int64, Int64GetDatum, run);
			break;
		case LAYOUT_INTERVAL:
			read_intervals(run);
			break;
		default:
			read_strings(reader, run);
			break;
	}
}

void
datum_reader_convert(DatumReader *reader, const Vector *vector, uint32 first, uint32 count,
					 Datum *values, bool *nulls)
{
	Run run = {vector, first, count, values, nulls};

	if (vector->nulls && vector->form != VECTOR_CONSTANT)
		memcpy(nulls, vector->nulls + first, count);
	else
		memset(nulls, vector_is_null(vector, 0), count);
	read_values(reader, &run);

	/* NULLs are not checked: an outer join makes them in any domain. */
	if (OidIsValid(reader->domain))
		FOR_EACH_VALUE(i, &run)
		{
			domain_check(values[i], false, reader->domain, &reader->domain_cache, reader->memory);
		}
}

DatumReader *
datum_reader_create(DataType type, Oid target, int32 typmod)
{
	DatumReader *reader = palloc0(sizeof(DatumReader));
	Oid input;

	reader->type = type;
	reader->memory = CurrentMemoryContext;
	reader->base_type = getBaseTypeAndTypmod(target, &typmod);
	reader->typmod = typmod;
	reader->domain = reader->base_type == target ? InvalidOid : target;
	getTypeInputInfo(reader->base_type, &input, &reader->input_argument);
	fmgr_info(input, &reader->input);

	if (type.id == TYPE_ARRAY)
	{
		Oid element = get_element_type(reader->base_type);

		reader->element = datum_reader_create(type_element(type), element, -1);
		get_typlenbyvalalign(element, &reader->element_length, &reader->element_by_value,
							 &reader->element_alignment);
	}
	return reader;
}

Datum
datum_from_cell(const Cell *cell, DataType type, Oid target)
{
	if (!OidIsValid(target))
		target = type_to_postgres(type, NULL);
	return read_cell(datum_reader_create(type, target, -1), cell);
}
