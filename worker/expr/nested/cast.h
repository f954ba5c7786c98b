/*
 * cast.h
 *		The casts of jsonb and arrays, and the text of an array.
 */
#ifndef DRILL_NESTED_CAST_H
#define DRILL_NESTED_CAST_H

#include "expr/call.h"

/* From jsonb to a number or a boolean. */
MUST_CHECK bool json_cast(Call *call, Vector *result, Error *err);

/* From an array to one of another element type. */
MUST_CHECK bool array_cast(Call *call, Vector *result, Error *err);

/* As cast_parse and cast_format.  Only one dimension that starts at 1 can be read. */
MUST_CHECK bool array_parse(const char *text, uint32_t length, DataType type,
							const Environment *environment, Arena *arena, Cell *out, Error *err);
MUST_CHECK bool array_format(const StringView *array, DataType type, const Environment *environment,
							 Arena *arena, StringView *out, Error *err);

#endif
