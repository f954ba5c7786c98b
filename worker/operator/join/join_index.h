/*
 * join_index.h
 *		Finds the kept rows that have a key, in the quickest way that the keys allow.
 *
 * Several integer keys are packed into one word if their ranges fit.  One
 * integer in a dense range is looked up in a bitmap, and its row in an array.
 * All else goes to a hash table.  Rows with the same key form a chain.
 */
#ifndef DRILL_JOIN_INDEX_H
#define DRILL_JOIN_INDEX_H

#include "operator/join/key_bitmap.h"
#include "operator/join/key_table.h"

typedef struct JoinIndex
{
	/* Set by the caller.  The keys came from vector_as_key. */
	const Vector *keys;
	const bool *nulls_match;
	uint32_t key_count;
	uint32_t rows;
	bool existence_only; /* nobody asks which rows match */

	struct PackedKey *packing; /* one for each key, or a null pointer */
	Vector words;

	KeyBitmap bitmap; /* with no bits, table is in use */
	uint32_t *ranks;  /* if not null, heads has an entry per set bit, not per bit */
	uint32_t *heads;
	KeyTable table;

	uint32_t *next; /* each row's successor or NO_ROW; a null pointer if no key repeats */
} JoinIndex;

MUST_CHECK bool join_index_build(JoinIndex *index, const Operator *owner, Error *err);

/*
 * Lists the rows of a batch that have a match, ascending, and the head of
 * each one's chain.  Both lists have room for rows + SELECT_SLACK.
 */
uint32_t join_index_find(const JoinIndex *index, const Vector *keys, uint32_t rows, Arena *arena,
						 uint32_t *found, uint32_t *matches);

#endif
