/*
 * range.h
 *		What statistics prove about the values of a chunk or a page.
 */
#ifndef DRILL_PARQUET_RANGE_H
#define DRILL_PARQUET_RANGE_H

#include "format/parquet/declared.h"
#include "format/parquet/footer.h"

/* Cells are in the declared type's canonical layout, and may borrow the statistics. */
typedef struct Range
{
	Cell least;
	Cell greatest;
	bool may_have_nan; /* which greatest does not cover */
} Range;

/*
 * False unless the file's order is known and its writer is trusted with it,
 * and reading as the declared type keeps that order.
 */
bool range_from_statistics(const Footer *footer, const Declared *declared,
						   const Statistics *statistics, Arena *arena, Range *out);

#endif
