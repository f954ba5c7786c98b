/*
 * join_index.c
 *		Chooses, builds and searches a join's index.
 */
#include "operator/join/join_index.h"

#include "operator/join/key_kernels.h"
#include "operator/store/pieces.h"
#include "vector/vector_kernels.h"

/* An array with an entry per bit saves a step, while it is small or mostly in use. */
#define DIRECT_SIZE 8192
#define DIRECT_BITS_PER_KEY 2

#define PREFETCH_DISTANCE 24

typedef struct PackedKey
{
	int64_t least;
	uint64_t span;
	uint64_t null_code; /* 0 if NULL matches nothing */
	uint64_t codes;
} PackedKey;

static const bool nulls_never_match = false;

static const Vector *
indexed_keys(const JoinIndex *index)
{
	return index->packing ? &index->words : index->keys;
}

/* out's NULLs mark the rows that cannot match. */
static void
pack_keys(const JoinIndex *index, const Vector *keys, uint32_t first, uint32_t count,
		  const Vector *out)
{
	memset(out->values, 0, count * sizeof(uint64_t));
	memset(out->nulls, 0, count);
	for (uint32_t i = 0; i < index->key_count; i++)
	{
		const PackedKey *key = &index->packing[i];
		Vector slice = vector_slice(&keys[i], first);

		key_kernels()->pack(&slice, count, key->least, key->span, key->null_code, key->codes,
							out->values, out->nulls);
	}
}

static bool
pack_piece(void *argument, uint32_t first, uint32_t count, Error *err)
{
	const JoinIndex *index = argument;
	Vector out = vector_slice(&index->words, first);

	pack_keys(index, index->keys, first, count, &out);
	return true;
}

/* Leaves the index unpacked if some key is no integer, or the ranges do not fit a word. */
static bool
plan_packing(JoinIndex *index, const Operator *owner, Error *err)
{
	PackedKey *packing;
	uint64_t product = 1;

	for (uint32_t i = 0; i < index->key_count; i++)
		if (!key_is_integer(&index->keys[i]))
			return true;
	packing = MEMORY_NEW(owner->memory, PackedKey, index->key_count);
	for (uint32_t i = 0; i < index->key_count; i++)
	{
		PackedKey *key = &packing[i];
		KeyRange range;

		TRY(key_range_measure(owner, &index->keys[i], index->rows, &range, err));
		if (range.count > 0)
			*key =
				(PackedKey){.least = range.least, .span = (uint64_t) range.greatest - range.least};
		key->null_code = index->nulls_match[i] ? key->span + 1 : 0;
		if (__builtin_add_overflow(key->span, 1 + index->nulls_match[i], &key->codes) ||
			__builtin_mul_overflow(product, key->codes, &product))
			return true;
	}
	index->packing = packing;
	return true;
}

static bool
pack_kept_keys(JoinIndex *index, const Operator *owner, Error *err)
{
	Vector *words = &index->words;

	words->layout = LAYOUT_INT64;
	TRY(words->values = memory_alloc(owner->memory, index->rows * sizeof(uint64_t), err));
	TRY(words->nulls = memory_alloc(owner->memory, index->rows, err));
	TRY(pieces_cover(owner, index->rows, pack_piece, index, err));
	if (!memchr(words->nulls, 1, index->rows))
	{
		memory_free(words->nulls);
		words->nulls = NULL;
	}
	return true;
}

static bool
clear_heads(void *heads, uint32_t first, uint32_t count, Error *err)
{
	memset((uint32_t *) heads + first, 0xff, count * sizeof(uint32_t));
	return true;
}

/* The last entry of heads takes the rows with no key. */
static bool
link_piece(void *argument, uint32_t first, uint32_t count, Error *err)
{
	const JoinIndex *index = argument;
	Vector slice = vector_slice(indexed_keys(index), first);
	uint32_t *heads = index->heads;
	uint32_t *next = index->next;
	uint32_t places[BATCH_ROWS];

	key_kernels()->offsets(&slice, count, index->bitmap.least, index->bitmap.size, places);
	if (index->ranks)
		key_kernels()->rank(index->bitmap.bits, index->ranks, places, count);

	if (!next)
		for (uint32_t i = 0; i < count; i++)
			__atomic_store_n(&heads[places[i]], first + i, __ATOMIC_RELAXED);
	else
		for (uint32_t i = 0; i < count; i++)
		{
			uint32_t *head = &heads[places[i]];

			__builtin_prefetch(&heads[places[MIN(i + PREFETCH_DISTANCE, count - 1)]], 1);
			if (index->rows > PIECE_ROWS)
				next[first + i] = __atomic_exchange_n(head, first + i, __ATOMIC_RELAXED);
			else
			{
				next[first + i] = *head;
				*head = first + i;
			}
		}
	return true;
}

static bool
build_dense(JoinIndex *index, const Operator *owner, const KeyRange *range, Error *err)
{
	KeyBitmap *bitmap = &index->bitmap;
	size_t entries;

	TRY(key_bitmap_build(owner, indexed_keys(index), index->rows, range, bitmap, err));
	if (index->existence_only)
		return true;

	entries = (size_t) bitmap->size + 1;
	if (bitmap->size > DIRECT_SIZE && bitmap->size / DIRECT_BITS_PER_KEY > bitmap->distinct)
	{
		size_t words = key_bitmap_words(bitmap);

		TRY(index->ranks = memory_alloc(owner->memory, words * sizeof(uint32_t), err));
		entries = (size_t) key_kernels()->count_bits(bitmap->bits, words, index->ranks) + 1;
	}
	TRY(index->heads = memory_alloc(owner->memory, entries * sizeof(uint32_t), err));
	if (bitmap->distinct < range->count)
	{
		TRY(index->next = memory_alloc(owner->memory, index->rows * sizeof(uint32_t), err));
		TRY(pieces_cover(owner, entries, clear_heads, index->heads, err));
	}
	return pieces_cover(owner, index->rows, link_piece, index, err);
}

static bool
build_hashed(JoinIndex *index, const Operator *owner, Error *err)
{
	KeyTable *table = &index->table;

	*table = (KeyTable){.keys = indexed_keys(index),
						.nulls_match = index->packing ? &nulls_never_match : index->nulls_match,
						.key_count = index->packing ? 1 : index->key_count};
	if (!index->existence_only)
		TRY(table->next = memory_alloc(owner->memory, index->rows * sizeof(uint32_t), err));
	TRY(key_table_build(table, owner, index->rows, err));
	if (!table->has_duplicates)
	{
		memory_free(table->next);
		table->next = NULL;
	}
	index->next = table->next;
	return true;
}

bool
join_index_build(JoinIndex *index, const Operator *owner, Error *err)
{
	bool plain = index->key_count == 1 && !(index->nulls_match[0] && index->keys->nulls);
	KeyRange range;

	if (!plain)
		TRY(plan_packing(index, owner, err));
	if (index->packing)
		TRY(pack_kept_keys(index, owner, err));
	else if (!plain || !key_is_integer(index->keys))
		return build_hashed(index, owner, err);

	TRY(key_range_measure(owner, indexed_keys(index), index->rows, &range, err));
	if (key_range_is_dense(&range, owner->memory))
		return build_dense(index, owner, &range, err);
	return build_hashed(index, owner, err);
}

static uint32_t
find_dense(const JoinIndex *index, const Vector *keys, uint32_t rows, uint32_t *found,
		   uint32_t *matches)
{
	const VectorKernels *kernels = vector_kernels();
	uint8_t keep[BATCH_ROWS + MEMORY_SLACK];
	uint32_t offsets[BATCH_ROWS];
	uint32_t kept_offsets[BATCH_ROWS];
	uint32_t *places = offsets;
	uint32_t count;

	key_bitmap_test(&index->bitmap, keys, rows, offsets, keep);
	count = kernels->select(keep, rows, found);
	if (index->existence_only)
		return count;
	if (count < rows)
	{
		kernels->gather(offsets, sizeof *offsets, found, count, kept_offsets);
		places = kept_offsets;
	}
	if (index->ranks)
		key_kernels()->rank(index->bitmap.bits, index->ranks, places, count);
	kernels->gather(index->heads, sizeof *matches, places, count, matches);
	return count;
}

uint32_t
join_index_find(const JoinIndex *index, const Vector *keys, uint32_t rows, Arena *arena,
				uint32_t *found, uint32_t *matches)
{
	Vector words;

	if (index->packing)
	{
		words = vector_create(type_plain(TYPE_INT8), rows, arena);
		words.nulls = ARENA_NEW(arena, uint8_t, rows);
		pack_keys(index, keys, 0, rows, &words);
		keys = &words;
	}
	if (index->bitmap.bits)
		return find_dense(index, keys, rows, found, matches);
	return key_table_find(&index->table, keys, rows, found, matches);
}
