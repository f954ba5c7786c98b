/*
 * lists.h
 *		Makes arrays of a whole window of lists of scalars at once.
 */
#ifndef DRILL_PARQUET_LISTS_H
#define DRILL_PARQUET_LISTS_H

#include "format/parquet/entries.h"

/*
 * The leaf repeats at one level, where a list is not NULL from the given
 * definition level on.  Fills in the rows of a flat vector.
 */
MUST_CHECK bool lists_to_arrays(const Entries *leaf, uint8_t definition, uint32_t rows,
								Arena *arena, Vector *out, Error *err);

#endif
