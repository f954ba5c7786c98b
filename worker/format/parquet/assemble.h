/*
 * assemble.h
 *		Reads a column that is, or lies within, a list, a map or a struct.
 */
#ifndef DRILL_PARQUET_ASSEMBLE_H
#define DRILL_PARQUET_ASSEMBLE_H

#include "format/parquet/binding.h"
#include "format/parquet/entries.h"
#include "format/speller.h"

/* The leaves are the binding's.  The selection counts from first_row of the row group. */
MUST_CHECK bool assemble_column(const Binding *binding, Entries *const *leaves, int64_t first_row,
								Selection rows, Speller *speller, Vector *out, Error *err);

#endif
