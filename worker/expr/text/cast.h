/*
 * cast.h
 *		Input, output and casts of text, char(n), bytea and uuid.
 */
#ifndef DRILL_TEXT_CAST_H
#define DRILL_TEXT_CAST_H

#include "expr/call.h"

/*
 * A function body: an explicit cast among text, varchar(n) and char(n), from
 * call->arg_types[0] to call->type.  It cuts, pads and strips padding.
 */
MUST_CHECK bool text_cast(Call *call, Vector *result, Error *err);

/* As cast_parse and cast_format. */
MUST_CHECK bool text_parse(const char *text, uint32_t length, DataType type, Arena *arena,
						   Cell *out, Error *err);
MUST_CHECK bool text_format(const Cell *value, TypeId type, const Environment *environment,
							Arena *arena, StringView *out, Error *err);

#endif
