/*
 * bounds.h
 *		Works out from a scan's conditions what each column's values must be.
 */
#ifndef DRILL_BOUNDS_H
#define DRILL_BOUNDS_H

#include "operator/scan/table.h"

/*
 * Fills in a bound for each column that the conditions limit, by the scan's
 * positions, and returns their number.  The conditions must have compiled.
 */
size_t bounds_derive(const Table *table, Arena *arena, ColumnBound *out);

#endif
