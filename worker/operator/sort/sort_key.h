/*
 * sort_key.h
 *		One column of an order, and how values compare with a bound in it.
 */
#ifndef DRILL_SORT_KEY_H
#define DRILL_SORT_KEY_H

#include "operator/operator.h"

typedef struct SortKey
{
	uint32_t column;
	bool descending;
	bool nulls_first;
	bool groups_only;			/* equal values must come together, in any order */
	const Collation *collation; /* a null pointer wherever bytes decide */
} SortKey;

/* Rows of some types, and the keys that order them. */
typedef struct RowOrder
{
	const DataType *types;
	uint32_t width;
	const SortKey *keys;
	size_t key_count;
} RowOrder;

/* A key's collation: the given one, or a null pointer where it changes nothing. */
const Collation *sort_key_collation(DataType type, const Collation *collation);

/* Checks the plan's keys against the owner's first input, or its own columns if it has none. */
MUST_CHECK bool sort_keys_decode(const Operator *owner, Drill__SortKey *const *messages,
								 size_t count, SortKey *out, Error *err);

/* Where a value stands to a bound, in the key's direction.  They can be or-ed into a set. */
typedef enum Standing
{
	STANDING_AFTER = 0,
	STANDING_BEFORE = 1,
	STANDING_TIED = 2
} Standing;

/* Gives each row's Standing to a constant vector. */
uint8_t *sort_key_compare(const SortKey *key, DataType type, const Vector *values, uint32_t rows,
						  const Vector *bound, Arena *arena);

/* Lists the rows whose Standing is in the set.  out has room for rows + SELECT_SLACK. */
uint32_t standings_select(const uint8_t *standings, uint32_t rows, unsigned set, Arena *arena,
						  uint32_t *out);

#endif
