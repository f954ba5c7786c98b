/*
 * key_table.h
 *		A hash table from keys of any types to the rows that have them.
 *
 * Keys are vectors from vector_as_key.  Threads fill the table together.
 */
#ifndef DRILL_KEY_TABLE_H
#define DRILL_KEY_TABLE_H

#include "operator/operator.h"

#define NO_ROW UINT32_MAX

typedef struct KeyTable
{
	/* Set by the caller. */
	const Vector *keys;
	const bool *nulls_match;
	uint32_t key_count;
	uint32_t *next; /* gets each row's successor with the same key; may be a null pointer */

	uint64_t *slots; /* 32 bits of the hash above the first row plus 1, or 0 */
	int shift;		 /* 64 less the bits of a slot's number */
	bool shared;
	bool has_duplicates;
} KeyTable;

MUST_CHECK bool key_table_build(KeyTable *table, const Operator *owner, uint32_t rows, Error *err);

/* As join_index_find. */
uint32_t key_table_find(const KeyTable *table, const Vector *keys, uint32_t rows, uint32_t *found,
						uint32_t *matches);

/* Whether two keys have the same bits, NULL or not. */
static inline bool
key_values_equal(const Vector *a, size_t a_row, const Vector *b, size_t b_row)
{
	const uint64_t *a_words = a->values;
	const uint64_t *b_words = b->values;

	switch (a->layout)
	{
		case LAYOUT_BOOL:
			return ((const uint8_t *) a_words)[a_row] == ((const uint8_t *) b_words)[b_row];
		case LAYOUT_INT32:
		case LAYOUT_FLOAT32:
			return ((const uint32_t *) a_words)[a_row] == ((const uint32_t *) b_words)[b_row];
		case LAYOUT_INT64:
		case LAYOUT_FLOAT64:
			return a_words[a_row] == b_words[b_row];
		case LAYOUT_STRING:
			return string_equal((const StringView *) a_words + a_row,
								(const StringView *) b_words + b_row);
		default:
			return ((const Int128 *) a_words)[a_row] == ((const Int128 *) b_words)[b_row];
	}
}

#endif
