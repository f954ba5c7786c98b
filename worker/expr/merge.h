/*
 * merge.h
 *		Makes one vector of several of a type, whose numerics may differ in layout and scale.
 *
 * None of the vectors is a dictionary vector.
 */
#ifndef DRILL_MERGE_H
#define DRILL_MERGE_H

#include "vector/vector.h"

/* A flat vector, with no values yet, of the narrowest layout that holds those of all parts. */
Vector merge_shape(const Vector *parts, uint32_t count, DataType type);

/* The part in the layout of such a shape.  Its form stays the same. */
Vector merge_conform(const Vector *part, const Vector *shape, uint32_t rows, Arena *arena);

/* Each row comes from the one part whose mask has it. */
Vector merge_vectors(const Vector *parts, const uint8_t *const *masks, uint32_t count,
					 DataType type, uint32_t rows, Arena *arena);

/* The reverse of vector_gather.  Rows that were not picked mean nothing. */
Vector merge_spread(const Vector *vector, const uint32_t *picks, uint32_t count, uint32_t rows,
					Arena *arena);

#endif
