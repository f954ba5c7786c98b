/*
 * convert.h
 *		Makes a column's value of a JSON one, as jsonb_populate_record does.
 */
#ifndef DRILL_JSON_CONVERT_H
#define DRILL_JSON_CONVERT_H

#include "expr/environment.h"
#include "expr/nested/json_text.h"

/* The value is not null, and has MEMORY_SLACK after it.  The result may borrow from it. */
MUST_CHECK bool json_convert(Json json, DataType type, const Environment *environment, Arena *arena,
							 Cell *out, Error *err);

#endif
