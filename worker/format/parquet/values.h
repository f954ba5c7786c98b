/*
 * values.h
 *		A place in the values of one page.  NULLs are not among them.
 */
#ifndef DRILL_PARQUET_VALUES_H
#define DRILL_PARQUET_VALUES_H

#include "format/parquet/convert.h"
#include "format/parquet/footer.h"
#include "format/parquet/hybrid.h"

typedef enum ValuesKind
{
	VALUES_FIXED,
	VALUES_STRINGS,
	VALUES_BOOLEANS,
	VALUES_CODES
} ValuesKind;

typedef struct Values
{
	ValuesKind kind;
	const Leaf *leaf;
	Bytes plain;
	Hybrid runs;
	const Vector *dictionary; /* for codes; the caller sets it */
	bool is_known_text;		  /* likewise: strings need no check */
	size_t unchecked_size;	  /* of the bytes of plain, passed or not, not yet seen to be text */
} Values;

/* The page has at most most values.  Some encodings are decoded into arena at once. */
MUST_CHECK bool values_open(Values *values, const Leaf *leaf, int64_t encoding, Bytes input,
							uint32_t most, Arena *arena, Error *err);

MUST_CHECK bool values_skip(Values *values, uint32_t count, Error *err);

/*
 * Moves past the selection's span.  Codes give a dictionary vector, and all
 * else a flat one of the leaf's type, which may borrow the page.
 */
MUST_CHECK bool values_read(Values *values, Selection selection, Arena *arena, Vector *out,
							Error *err);

#endif
