/*
 * cast.h
 *		Input, output and casts of dates, times, timestamps and intervals.
 */
#ifndef DRILL_DATETIME_CAST_H
#define DRILL_DATETIME_CAST_H

#include "expr/call.h"

/* Whether PostgreSQL has a cast between two different date and time types. */
bool datetime_cast_exists(TypeId from, TypeId to);

/* A function body: such a cast, from call->arg_types[0] to call->type. */
MUST_CHECK bool datetime_cast(Call *call, Vector *result, Error *err);

/* As cast_parse and cast_format. */
MUST_CHECK bool datetime_parse(const char *text, uint32_t length, TypeId type,
							   const Environment *environment, Cell *out, Error *err);
MUST_CHECK bool datetime_format(const Cell *value, TypeId type, const Environment *environment,
								Arena *arena, StringView *out, Error *err);

#endif
