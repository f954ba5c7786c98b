/*
 * describe.h
 *		A file's fields, with the figures that the optimizer orders joins by.
 */
#ifndef DRILL_PARQUET_DESCRIBE_H
#define DRILL_PARQUET_DESCRIBE_H

#include "format/format.h"

/* The facts last until memory is destroyed, and the caller may change them. */
MUST_CHECK bool describe_file(const File *file, bool is_for_types, Memory *memory, FileFacts *out,
							  Error *err);

#endif
