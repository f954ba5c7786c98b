/*
 * portion.h
 *		Cuts a file into morsels.
 */
#ifndef DRILL_PARQUET_PORTION_H
#define DRILL_PARQUET_PORTION_H

#include "format/format.h"
#include "format/parquet/footer.h"

/* Some rows of a row group, and usually all of them. */
typedef struct Portion
{
	const RowGroup *group;
	int64_t first_row;
	int64_t end_row;
} Portion;

/* Fills in the source's morsels, which depend on nothing but the file, and a portion for each. */
MUST_CHECK bool portions_list(const Footer *footer, Arena *arena, Source *source,
							  const Portion **out, Error *err);

#endif
