/*
 * vector.h
 *		Record batches and their columns, as both halves see them.
 *
 * A vector owns nothing and is never written through once it is handed on.
 * Its values can be read at every row: under a NULL they mean nothing, but a
 * string there is still a valid view, and a code still a valid index.
 */
#ifndef DRILL_PROTO_VECTOR_H
#define DRILL_PROTO_VECTOR_H

#include "proto/value.h"

#define BATCH_ROWS 4096

typedef enum VectorForm
{
	VECTOR_FLAT,	  /* values[row], nulls[row] */
	VECTOR_CONSTANT,  /* values[0], nulls[0] */
	VECTOR_DICTIONARY /* values[codes[row]], nulls[row] */
} VectorForm;

typedef struct Vector
{
	VectorForm form;

	/*
	 * The type's canonical layout, except that a numeric may use a narrower
	 * one (INT64, INT128, STRING, in that order) when all its values fit.
	 */
	Layout layout;

	/* Of a numeric in an integer layout: the scale of all its values, at most INT128_DIGITS. */
	uint8_t scale;

	/* Of integers: if not 0, every value, under NULLs too, is within +-2^magnitude_bits. */
	uint8_t magnitude_bits;

	void *values;
	uint8_t *nulls; /* 1 for NULL, else 0; a null pointer if there are none */

	uint32_t *codes;
	uint32_t dictionary_size; /* may be far more than BATCH_ROWS */

	/*
	 * If not 0, all vectors with this id have the same values, so what is
	 * worked out per entry can be kept from one batch to the next.
	 */
	uint64_t dictionary_id;
} Vector;

/* Rows are always dense: a filter gathers the survivors. */
typedef struct Batch
{
	uint32_t rows; /* 0 to BATCH_ROWS */
	Vector *columns;
} Batch;

static inline bool
vector_is_null(const Vector *vector, uint32_t row)
{
	return vector->nulls && vector->nulls[vector->form == VECTOR_CONSTANT ? 0 : row];
}

/* Where a row's value is in values.  Hot loops test the form once instead. */
static inline uint32_t
vector_index(const Vector *vector, uint32_t row)
{
	if (vector->form == VECTOR_FLAT)
		return row;
	return vector->form == VECTOR_CONSTANT ? 0 : vector->codes[row];
}

#define VECTOR_AT(type, vector, row) (((const type *) (vector)->values)[vector_index(vector, row)])

static inline Cell
vector_cell(const Vector *vector, uint32_t row)
{
	Cell cell = {.int128 = 0};
	size_t width = layout_width(vector->layout);

	memcpy(&cell, (const char *) vector->values + vector_index(vector, row) * width, width);
	return cell;
}

#endif
