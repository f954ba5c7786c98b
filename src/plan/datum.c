/*
 * datum.c
 *		Turns Datums into the workers' values.  datum_reader.c does the reverse.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "plan/datum.h"
#include "plan/types.h"
#include "proto/array.h"
#include "proto/decimal.h"

static StringView
utf8_view(const char *bytes, int length)
{
	const char *converted = pg_server_to_any(bytes, length, PG_UTF8);

	return string_view(converted, converted == bytes ? length : (int) strlen(converted));
}

/* A value's text in the styles that read back as the same value under any settings. */
static char *
lossless_text(Datum value, Oid type)
{
	int date_style = DateStyle;
	int interval_style = IntervalStyle;
	int float_digits = extra_float_digits;
	char *volatile text = NULL;
	Oid output;
	bool is_varlena;

	getTypeOutputInfo(type, &output, &is_varlena);
	PG_TRY();
	{
		DateStyle = USE_ISO_DATES;
		IntervalStyle = INTSTYLE_POSTGRES;
		extra_float_digits = 1;
		text = OidOutputFunctionCall(output, value);
	}
	PG_FINALLY();
	{
		DateStyle = date_style;
		IntervalStyle = interval_style;
		extra_float_digits = float_digits;
	}
	PG_END_TRY();
	return text;
}

static StringView
numeric_text(Datum value)
{
	const char *text = DatumGetCString(DirectFunctionCall1(numeric_out, value));

	return string_view(text, strlen(text));
}

static bool
numeric_to_cell(Datum value, DataType type, Cell *out)
{
	StringView text = numeric_text(value);
	Int128 scaled;
	int scale;

	if (type_layout(type) == LAYOUT_STRING)
	{
		out->string = text;
		return true;
	}
	if (!decimal_parse(&text, &scaled, &scale) || scale != type.scale)
		return false;
	if (type_layout(type) == LAYOUT_INT64)
		out->int64 = (int64) scaled;
	else
		out->int128 = scaled;
	return true;
}

static bool
array_to_cell(ArrayType *array, DataType element, Cell *out)
{
	Layout layout = type_layout(element);
	ArrayIterator iterator;
	StringInfoData bytes;
	Datum value;
	bool is_null;

	if (ARR_NDIM(array) > 1 || (ARR_NDIM(array) == 1 && ARR_LBOUND(array)[0] != 1))
		return false;

	initStringInfo(&bytes);
	iterator = array_create_iterator(array, 0, NULL);
	while (array_iterate(iterator, &value, &is_null))
	{
		Cell cell;
		const Cell *present = is_null ? NULL : &cell;

		if (present && !datum_to_cell(value, ARR_ELEMTYPE(array), element, &cell))
			return false;
		enlargeStringInfo(&bytes, (int) array_element_size(present, layout));
		bytes.len =
			(int) (array_element_write(bytes.data + bytes.len, present, layout) - bytes.data);
	}
	out->string = string_view(bytes.data, bytes.len);
	return true;
}

static StringView
string_of(Datum value, Oid source, TypeId id)
{
	const char *text;

	if (id == TYPE_UUID)
		return string_view((const char *) DatumGetUUIDP(value)->data, UUID_LEN);
	if (id == TYPE_TEXT || id == TYPE_BPCHAR || id == TYPE_BYTEA)
	{
		struct varlena *bytes = PG_DETOAST_DATUM_PACKED(value);

		if (id == TYPE_BYTEA)
			return string_view(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
		return utf8_view(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
	}
	text = id == TYPE_JSONB ? DatumGetCString(DirectFunctionCall1(jsonb_out, value))
							: lossless_text(value, source);
	return utf8_view(text, (int) strlen(text));
}

bool
datum_to_cell(Datum value, Oid source, DataType type, Cell *out)
{
	*out = (Cell){.int128 = 0};
	switch (type.id)
	{
		case TYPE_BOOL:
			out->boolean = DatumGetBool(value);
			break;
		case TYPE_INT2:
			out->int32 = DatumGetInt16(value);
			break;
		case TYPE_INT4:
		case TYPE_DATE:
			out->int32 = DatumGetInt32(value);
			break;
		case TYPE_INT8:
		case TYPE_TIME:
		case TYPE_TIMESTAMP:
		case TYPE_TIMESTAMPTZ:
			out->int64 = DatumGetInt64(value);
			break;
		case TYPE_FLOAT4:
			out->float32 = DatumGetFloat4(value);
			break;
		case TYPE_FLOAT8:
			out->float64 = DatumGetFloat8(value);
			break;
		case TYPE_INTERVAL:
		{
			const Interval *interval = DatumGetIntervalP(value);

			out->interval = (IntervalValue){interval->time, interval->day, interval->month};
			break;
		}
		case TYPE_NUMERIC:
			return numeric_to_cell(value, type, out);
		case TYPE_ARRAY:
			return array_to_cell(DatumGetArrayTypeP(value), type_element(type), out);
		default:
			out->string = string_of(value, source, type.id);
			break;
	}
	return true;
}

static DataType
narrowest_numeric(Datum value)
{
	StringView text = numeric_text(value);
	Int128 scaled;
	int scale;
	int digits = 1;

	if (!decimal_parse(&text, &scaled, &scale))
		return type_plain(TYPE_NUMERIC);
	while (digits < INT128_DIGITS && (scaled < 0 ? -scaled : scaled) >= decimal_powers[digits])
		digits++;
	return type_numeric(Max(digits, scale), scale);
}

/* SQL_ASCII checks nothing, so its text need not be UTF-8, and converting it would fail. */
static bool
is_convertible(Datum value, Oid source)
{
	const char *text;

	if (GetDatabaseEncoding() != PG_SQL_ASCII)
		return true;
	text = lossless_text(value, source);
	return pg_verify_mbstr(PG_UTF8, text, (int) strlen(text), true);
}

Scalar *
datum_constant(Datum value, bool is_null, Oid source)
{
	DataType type = type_from_postgres(source, -1);
	Cell cell;

	if (is_null)
		return scalar_constant(type, NULL);
	if (type.id == TYPE_OPAQUE && !type_survives_round_trip(source))
		return NULL;
	if (type.id == TYPE_NUMERIC)
		type = narrowest_numeric(value);
	if (!is_convertible(value, source) || !datum_to_cell(value, source, type, &cell))
		return NULL;
	return scalar_constant(type, &cell);
}
