/*
 * key_bitmap.h
 *		The range of a column of integer keys and, where it is dense, exactly which are there.
 */
#ifndef DRILL_KEY_BITMAP_H
#define DRILL_KEY_BITMAP_H

#include "operator/operator.h"

typedef struct KeyRange
{
	int64_t least; /* above greatest if all are NULL */
	int64_t greatest;
	uint32_t count; /* of those that are not NULL */
} KeyRange;

typedef struct KeyBitmap
{
	int64_t least;
	uint32_t size; /* in bits; one more, which is clear, follows them */
	uint32_t distinct;
	uint32_t *bits;
} KeyBitmap;

static inline bool
key_is_integer(const Vector *keys)
{
	return keys->layout == LAYOUT_INT32 || keys->layout == LAYOUT_INT64;
}

static inline size_t
key_bitmap_words(const KeyBitmap *bitmap)
{
	return bitmap->size / 32 + 1;
}

MUST_CHECK bool key_range_measure(const Operator *owner, const Vector *keys, uint32_t rows,
								  KeyRange *out, Error *err);

/* Whether a bitmap would be small, for so many keys and for the room that the account has. */
bool key_range_is_dense(const KeyRange *range, const Memory *memory);

/* The steps of key_bitmap_build, for keys that come in batches.  Threads may add at once. */
MUST_CHECK bool key_bitmap_begin(KeyBitmap *bitmap, const KeyRange *range, Memory *memory,
								 Error *err);
void key_bitmap_add(KeyBitmap *bitmap, const Vector *keys, uint32_t rows);
void key_bitmap_end(KeyBitmap *bitmap);

MUST_CHECK bool key_bitmap_build(const Operator *owner, const Vector *keys, uint32_t rows,
								 const KeyRange *range, KeyBitmap *out, Error *err);

/* For a batch of flat integers: whether each is there, and its bit's number. */
void key_bitmap_test(const KeyBitmap *bitmap, const Vector *keys, uint32_t rows, uint32_t *offsets,
					 uint8_t *keep);

#endif
