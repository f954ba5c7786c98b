/*
 * guess.c
 *		The narrowest type that a piece of text spells.
 */
#include "format/guess.h"

#include "expr/cast.h"
#include "proto/decimal.h"

#define DATE_SHAPE "9999-99-99"
#define MINUTE_SHAPE "99:99"

TypeId
guess_number(const char *text, size_t length)
{
	StringView view = string_view(text, length);
	Int128 value;
	int scale;

	if (decimal_parse(&view, &value, &scale) && scale == 0 && value == (int64_t) value)
		return TYPE_INT8;
	return TYPE_NUMERIC;
}

/* Moves past text of the shape, in which 9 stands for any digit, if that is next. */
static bool
take(const char **next, const char *end, const char *shape)
{
	const char *text = *next;

	for (; *shape; shape++, text++)
		if (text == end || (*shape == '9' ? *text < '0' || *text > '9' : *text != *shape))
			return false;
	*next = text;
	return true;
}

static TypeId
shape_of(const char *next, const char *end)
{
	if (!take(&next, end, DATE_SHAPE))
		return TYPE_TEXT;
	if (next == end)
		return TYPE_DATE;
	if (!take(&next, end, "T" MINUTE_SHAPE) && !take(&next, end, " " MINUTE_SHAPE))
		return TYPE_TEXT;
	if (take(&next, end, ":99") && take(&next, end, ".9"))
		while (take(&next, end, "9"))
			;
	if (next == end)
		return TYPE_TIMESTAMP;
	if (take(&next, end, "+99") || take(&next, end, "-99"))
		(void) (take(&next, end, ":99") || take(&next, end, "99"));
	else
		take(&next, end, "Z");
	return next == end ? TYPE_TIMESTAMPTZ : TYPE_TEXT;
}

TypeId
guess_moment(const char *text, size_t length, const Environment *environment, Arena *arena)
{
	TypeId type = shape_of(text, text + length);
	Error ignored;
	Cell cell;

	if (type == TYPE_TEXT ||
		!cast_parse(text, length, type_plain(type), environment, arena, &cell, &ignored))
		return TYPE_TEXT;
	return type;
}
