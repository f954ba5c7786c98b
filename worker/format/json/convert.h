/*
 * convert.h
 *		Makes a column's value of a JSON one, as jsonb_populate_record does.
 */
#ifndef DRILL_JSON_CONVERT_H
#define DRILL_JSON_CONVERT_H

#include "expr/environment.h"
#include "expr/nested/json_text.h"
#include "proto/table.pb-c.h"

/* The value is not null, and has MEMORY_SLACK after it.  The result may borrow from it. */
MUST_CHECK bool json_convert(Json json, DataType type, const Environment *environment, Arena *arena,
							 Cell *out, Error *err);

/*
 * The same for any value of a column, which has led so far along the column's field.  It follows
 * the rest of that, in which a key may differ in case, and then the subpath.
 */
MUST_CHECK bool json_convert_path(Json json, const Drill__ScanColumn *column, size_t taken,
								  DataType type, const Environment *environment, Arena *arena,
								  Cell *out, bool *is_null, Error *err);

#endif
