/*
 * infer.h
 *		Finds the fields of a JSON file, and the types that hold their values.
 */
#ifndef DRILL_JSON_INFER_H
#define DRILL_JSON_INFER_H

#include "expr/nested/json_text.h"
#include "format/format.h"

MUST_CHECK bool json_describe(const File *file, const ReadRequest *request, bool infer,
							  Memory *memory, FileFacts *out, Error *err);

/* Always false: sets the error for a record that has no fields to make columns of. */
bool json_not_an_object(JsonKind kind, Error *err);

#endif
