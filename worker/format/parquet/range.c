/*
 * range.c
 *		Decides whether statistics can be trusted, and decodes their bounds.
 */
#include "format/parquet/range.h"

#include <math.h>

#include "format/parquet/convert.h"

static bool
is_float(DataType type)
{
	return type.id == TYPE_FLOAT4 || type.id == TYPE_FLOAT8;
}

static bool
is_exact_number(DataType type)
{
	return type_is_integer(type) || type.id == TYPE_NUMERIC;
}

/* Signed numbers have had one order in every version of the format.  No other type has. */
static bool
order_is_trusted(const Footer *footer, const Leaf *leaf, const Statistics *statistics)
{
	bool is_bytes = leaf->physical == PHYSICAL_BYTE_ARRAY || leaf->physical == PHYSICAL_FIXED;

	if (leaf->meaning == MEANING_INT96 || leaf->meaning == MEANING_INTERVAL ||
		leaf->annotation == ANNOTATION_OTHER || leaf->annotation == ANNOTATION_NULL)
		return false;

	/* Several writers have compared decimals of different lengths wrongly. */
	if (leaf->meaning == MEANING_DECIMAL && is_bytes &&
		(leaf->physical == PHYSICAL_BYTE_ARRAY || footer->misorders_decimals))
		return false;
	return (!is_bytes && leaf->meaning != MEANING_UNSIGNED) ||
		   (leaf->has_order && !statistics->is_legacy);
}

/* varchar(n) drops spaces past its length, which cannot take a value below a shorter bound. */
static bool
recast_keeps_order(const Declared *declared, Bytes least)
{
	DataType from = declared->leaf.type;

	if (declared->recast == RECAST_PARSE)
		return declared->type.id == TYPE_TEXT &&
			   bytes_size(least) <= (size_t) declared->type.precision;
	return declared->recast == RECAST_NONE ||
		   (is_exact_number(from) && is_exact_number(declared->type)) ||
		   (is_float(from) && is_float(declared->type));
}

static bool
decode_bound(const Declared *declared, Bytes stored, Arena *arena, Cell *out)
{
	const Leaf *leaf = &declared->leaf;
	Vector vector;
	Error ignored;

	*out = (Cell){.int128 = 0};

	/* A bound may be cut in the middle of a character, so it is not checked as text. */
	if (leaf->meaning == MEANING_TEXT || leaf->meaning == MEANING_BYTES)
	{
		out->string = string_view((const char *) stored.next, (uint32_t) bytes_size(stored));
		return true;
	}
	if (leaf->physical == PHYSICAL_BOOLEAN)
	{
		TRY(bytes_size(stored) == 1 && *stored.next <= 1);
		out->boolean = *stored.next;
		return true;
	}
	TRY(bytes_size(stored) == leaf->width);
	TRY(convert_fixed(leaf, stored.next, selection_of_all(1), arena, &vector, &ignored));
	TRY(declared_apply(declared, 1, arena, &vector, &ignored));
	vector = vector_canonical(&vector, declared->type, 1, arena);
	*out = vector_cell(&vector, 0);
	return true;
}

static bool
is_nan(const Cell *cell, DataType type)
{
	return type.id == TYPE_FLOAT4 ? isnan(cell->float32) : isnan(cell->float64);
}

bool
range_from_statistics(const Footer *footer, const Declared *declared, const Statistics *statistics,
					  Arena *arena, Range *out)
{
	TRY(statistics->least.next && statistics->greatest.next);
	TRY(order_is_trusted(footer, &declared->leaf, statistics) &&
		recast_keeps_order(declared, statistics->least));
	TRY(decode_bound(declared, statistics->least, arena, &out->least) &&
		decode_bound(declared, statistics->greatest, arena, &out->greatest));
	out->may_have_nan = is_float(declared->type) && statistics->nans != 0;

	/* A writer that let NaN into one bound may have spoiled the other too. */
	return !is_float(declared->type) ||
		   (!is_nan(&out->least, declared->type) && !is_nan(&out->greatest, declared->type));
}
