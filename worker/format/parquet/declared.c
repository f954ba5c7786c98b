/*
 * declared.c
 *		Reads a leaf as the type that a table declares for it.
 */
#include "format/parquet/declared.h"

#include "expr/cast.h"

/* Takes the annotation that suits the declared type, where the stored bytes allow several. */
static void
reinterpret(Leaf *leaf, DataType type)
{
	bool is_string = leaf->meaning == MEANING_BYTES || leaf->meaning == MEANING_TEXT;
	bool is_temporal = leaf->meaning == MEANING_DATE || leaf->meaning == MEANING_TIME ||
					   leaf->meaning == MEANING_TIMESTAMP;

	if (is_string && type.id == TYPE_BYTEA)
	{
		leaf->meaning = MEANING_BYTES;
		leaf->type = type;
	}
	else if (leaf->type.id == TYPE_BYTEA && leaf->width == 16 && type.id == TYPE_UUID)
		leaf->type = type;
	else if (leaf->type.id == TYPE_BYTEA)
	{
		leaf->meaning = MEANING_TEXT;
		leaf->type = type_plain(TYPE_TEXT);
	}
	else if ((is_temporal && type.id == TYPE_INT8) ||
			 (leaf->meaning == MEANING_SMALL_INTEGER && type_is_integer(type) &&
			  type.id != TYPE_INT2))
	{
		leaf->meaning = MEANING_SAME;
		leaf->type = type_plain(leaf->physical == PHYSICAL_INT32 ? TYPE_INT4 : TYPE_INT8);
	}
}

/* Whether every vector of the one type is also a vector of the other. */
static bool
is_subtype(DataType from, DataType to)
{
	if (from.id == TYPE_NUMERIC && to.id == TYPE_NUMERIC)
		return to.scale == SCALE_VARIES ||
			   (to.scale == from.scale && (to.precision == 0 || to.precision >= from.precision));
	return type_equal(from, to) || (from.id == TYPE_TEXT && to.id == TYPE_OPAQUE);
}

bool
declared_plan(const Leaf *leaf, DataType type, const Environment *environment, Declared *out)
{
	*out = (Declared){.leaf = *leaf, .type = type, .environment = environment};
	reinterpret(&out->leaf, type);
	if (is_subtype(out->leaf.type, type))
		out->recast = RECAST_NONE;
	else if (out->leaf.type.id == TYPE_TEXT)
		out->recast = RECAST_PARSE;
	else if (type.id == TYPE_OPAQUE || type.id == TYPE_TEXT || type.id == TYPE_BPCHAR)
		out->recast = RECAST_FORMAT;
	else
		out->recast = RECAST_CAST;
	return out->recast != RECAST_CAST || cast_exists(out->leaf.type, type);
}

static bool
fits_varchar(const Vector *flat, uint32_t count, DataType type)
{
	uint32_t longest = 0;

	TRY(type.id == TYPE_TEXT);
	for (uint32_t i = 0; i < count; i++)
		longest = MAX(longest, ((const StringView *) flat->values)[i].length);
	return longest <= (uint32_t) type.precision;
}

/* Unlike a cast, the input function refuses text that is too long, and so loses nothing. */
static bool
parse_all(const Declared *declared, uint32_t count, Arena *arena, Vector *vector, Error *err)
{
	Vector flat = vector_flatten(vector, count, arena);
	const StringView *texts = flat.values;
	size_t width = layout_width(type_layout(declared->type));

	if (fits_varchar(&flat, count, declared->type))
		return true;
	*vector = vector_create(declared->type, count, arena);
	for (uint32_t i = 0; i < count; i++)
	{
		Cell cell;

		TRY(cast_parse(string_bytes(&texts[i]), texts[i].length, declared->type,
					   declared->environment, arena, &cell, err));
		memcpy((char *) vector->values + i * width, &cell, width);
	}
	return true;
}

static bool
append_utc(StringView *time, Arena *arena, Error *err)
{
	static const char zone[3] = {'+', '0', '0'};
	char *text;

	TRY(text = arena_alloc_bytes(arena, time->length + sizeof zone, err));
	memcpy(text, string_bytes(time), time->length);
	memcpy(text + time->length, zone, sizeof zone);
	*time = string_view(text, time->length + sizeof zone);
	return true;
}

static bool
format_all(const Declared *declared, uint32_t count, Arena *arena, Vector *vector, Error *err)
{
	const Leaf *leaf = &declared->leaf;
	Vector texts;

	TRY(cast_vector(vector, leaf->type, type_plain(TYPE_TEXT), count, declared->environment, arena,
					&texts, err));
	*vector = vector_flatten(&texts, count, arena);
	if (declared->type.id != TYPE_OPAQUE)
		return type_equal(declared->type, type_plain(TYPE_TEXT)) ||
			   parse_all(declared, count, arena, vector, err);
	for (uint32_t i = 0; leaf->meaning == MEANING_TIME && leaf->is_utc && i < count; i++)
		TRY(append_utc((StringView *) vector->values + i, arena, err));
	return true;
}

bool
declared_apply(const Declared *declared, uint32_t count, Arena *arena, Vector *vector, Error *err)
{
	Vector stored = *vector;

	switch (declared->recast)
	{
		case RECAST_NONE:
			return true;
		case RECAST_PARSE:
			return parse_all(declared, count, arena, vector, err);
		case RECAST_FORMAT:
			return format_all(declared, count, arena, vector, err);
		default:
			return cast_vector(&stored, declared->leaf.type, declared->type, count,
							   declared->environment, arena, vector, err);
	}
}
