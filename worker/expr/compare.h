/*
 * compare.h
 *		PostgreSQL's order of each type, one pair of values at a time.
 */
#ifndef DRILL_COMPARE_H
#define DRILL_COMPARE_H

#include "expr/environment.h"

/* Both values are in the type's canonical layout, and not NULL. */
typedef int (*Comparator)(const void *a, const void *b, const Collation *collation);

/* A null pointer for the types that workers cannot order: jsonb, arrays and opaque ones. */
Comparator comparator_for(DataType type);

#endif
