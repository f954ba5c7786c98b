/*
 * declared.h
 *		Reads a leaf as the type that a table declares for it.
 */
#ifndef DRILL_PARQUET_DECLARED_H
#define DRILL_PARQUET_DECLARED_H

#include "expr/environment.h"
#include "format/parquet/leaf.h"
#include "vector/vector.h"

typedef enum Recast
{
	RECAST_NONE,
	RECAST_PARSE,  /* text, by the type's input function */
	RECAST_FORMAT, /* to text, or to the text of a type that workers do not know */
	RECAST_CAST
} Recast;

typedef struct Declared
{
	Leaf leaf; /* as it is read: bytes may have become text, or the reverse */
	DataType type;
	Recast recast;
	const Environment *environment;
} Declared;

/* False if there is no way from the one type to the other. */
bool declared_plan(const Leaf *leaf, DataType type, const Environment *environment, Declared *out);

/* Changes at most BATCH_ROWS values, none NULL, from the leaf's type to the declared one. */
MUST_CHECK bool declared_apply(const Declared *declared, uint32_t count, Arena *arena,
							   Vector *vector, Error *err);

#endif
