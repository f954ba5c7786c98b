/*
 * key_table.c
 *		Open addressing, with one slot for each distinct key.
 *
 * A batch is looked up in passes that do not branch on what they load, so the
 * cache misses of many rows overlap.
 */
#include "operator/join/key_table.h"

#include "operator/join/key_kernels.h"
#include "operator/store/pieces.h"
#include "vector/hash.h"
#include "vector/vector_kernels.h"

#define PREFETCH_DISTANCE 24

/* Up to here a table fits the cache even when it is mostly empty, which shortens searches. */
#define ROOMY_ROWS (1 << 14)

static inline uint64_t
slot_make(uint64_t hash, uint32_t row)
{
	return hash << 32 | (row + 1);
}

/* NO_ROW for an empty slot. */
static inline uint32_t
slot_row(uint64_t slot)
{
	return (uint32_t) slot - 1;
}

static inline bool
slot_has_tag(uint64_t slot, uint64_t hash)
{
	return slot >> 32 == (uint32_t) hash;
}

static inline size_t
slot_mask(const KeyTable *table)
{
	return UINT64_MAX >> table->shift;
}

static inline bool
rows_equal(const KeyTable *table, const Vector *keys, uint32_t row, uint32_t kept_row)
{
	for (uint32_t i = 0; i < table->key_count; i++)
		if (!key_values_equal(&keys[i], row, &table->keys[i], kept_row) ||
			vector_is_null(&keys[i], row) != vector_is_null(&table->keys[i], kept_row))
			return false;
	return true;
}

/* Whether a NULL keeps the row from matching. */
static inline bool
row_is_barred(const KeyTable *table, const Vector *keys, uint32_t row)
{
	bool barred = false;

	for (uint32_t i = 0; i < table->key_count; i++)
		if (keys[i].nulls && !table->nulls_match[i])
			barred |= keys[i].nulls[row];
	return barred;
}

/* Returns whether the key was there already. */
static inline bool
insert_row(const KeyTable *table, uint64_t hash, uint32_t row)
{
	size_t at = hash >> table->shift;

	for (;;)
	{
		uint64_t *place = &table->slots[at];
		uint64_t slot = __atomic_load_n(place, __ATOMIC_RELAXED);

		if (slot &&
			!(slot_has_tag(slot, hash) && rows_equal(table, table->keys, row, slot_row(slot))))
		{
			at = (at + 1) & slot_mask(table);
			continue;
		}
		if (table->next)
			table->next[row] = slot_row(slot);
		else if (slot)
			return true;
		if (!table->shared)
			*place = slot_make(hash, row);
		else if (!__atomic_compare_exchange_n(place, &slot, slot_make(hash, row), false,
											  __ATOMIC_RELAXED, __ATOMIC_RELAXED))
			continue;
		return slot != 0;
	}
}

static bool
insert_piece(void *argument, uint32_t first, uint32_t count, Error *err)
{
	KeyTable *shared = argument;
	const KeyTable table = {shared->keys,  shared->nulls_match, shared->key_count, shared->next,
							shared->slots, shared->shift,		shared->shared,	   false};
	Vector slices[table.key_count];
	uint64_t hashes[BATCH_ROWS];
	bool duplicates = false;

	for (uint32_t i = 0; i < table.key_count; i++)
		slices[i] = vector_slice(&table.keys[i], first);
	hash_keys(slices, table.key_count, count, hashes);
	for (uint32_t i = 0; i < count; i++)
	{
		__builtin_prefetch(
			&table.slots[hashes[MIN(i + PREFETCH_DISTANCE, count - 1)] >> table.shift], 1);
		if (!row_is_barred(&table, slices, i))
			duplicates |= insert_row(&table, hashes[i], first + i);
	}
	if (duplicates)
		__atomic_store_n(&shared->has_duplicates, true, __ATOMIC_RELAXED);
	return true;
}

bool
key_table_build(KeyTable *table, const Operator *owner, uint32_t rows, Error *err)
{
	uint64_t wanted = rows <= ROOMY_ROWS ? (uint64_t) rows * 4 : (uint64_t) rows + rows / 2;
	size_t size;

	table->shift = __builtin_clzll(wanted | 7);
	table->shared = rows > PIECE_ROWS;
	size = (slot_mask(table) + 1) * sizeof(uint64_t);
	TRY(table->slots = memory_alloc_zeroed(owner->memory, size, err));
	return pieces_cover(owner, rows, insert_piece, table, err);
}

/* For each row, finds the first slot that is empty or has its tag.  hashes has room to look ahead. */
static void
find_tags(const KeyTable *table, const uint64_t *hashes, uint32_t rows,
		  uint32_t *restrict candidates)
{
	const uint64_t *slots = table->slots;
	const size_t mask = slot_mask(table);
	const int shift = table->shift;
	uint32_t undecided[BATCH_ROWS];
	size_t count = 0;

	for (size_t row = 0; row < rows; row++)
	{
		uint64_t slot = slots[hashes[row] >> shift];

		__builtin_prefetch(&slots[hashes[row + PREFETCH_DISTANCE] >> shift]);
		candidates[row] = slot_row(slot);
		undecided[count] = row;
		count += (slot != 0) & !slot_has_tag(slot, hashes[row]);
	}
	for (size_t distance = 1; count > 0; distance++)
	{
		size_t left = 0;

		for (size_t i = 0; i < count; i++)
		{
			uint32_t row = undecided[i];
			uint64_t slot = slots[((hashes[row] >> shift) + distance) & mask];

			candidates[row] = slot_row(slot);
			undecided[left] = row;
			left += (slot != 0) & !slot_has_tag(slot, hashes[row]);
		}
		count = left;
	}
}

static uint32_t
find_row(const KeyTable *table, const Vector *keys, uint32_t row, uint64_t hash)
{
	for (size_t at = hash >> table->shift;; at = (at + 1) & slot_mask(table))
	{
		uint64_t slot = table->slots[at];

		if (!slot || (slot_has_tag(slot, hash) && rows_equal(table, keys, row, slot_row(slot))))
			return slot_row(slot);
	}
}

static ALWAYS_INLINE bool
column_all_equal(Vector probe, Vector kept, Layout layout, const uint32_t *rows,
				 const uint32_t *matches, uint32_t count)
{
	bool equal = true;

	probe.layout = layout;
	for (uint32_t i = 0; i < count; i++)
		equal &= key_values_equal(&probe, rows[i], &kept, matches[i]);
	return equal;
}

/* Nearly always true, since the tags agree. */
static bool
all_equal(const KeyTable *table, const Vector *keys, const uint32_t *rows, const uint32_t *matches,
		  uint32_t count)
{
	bool equal = true;

	for (uint32_t key = 0; key < table->key_count; key++)
	{
		const Vector *probe = &keys[key];
		const Vector *kept = &table->keys[key];

		if (probe->layout == LAYOUT_INT64)
			equal &= column_all_equal(*probe, *kept, LAYOUT_INT64, rows, matches, count);
		else if (probe->layout == LAYOUT_INT32)
			equal &= column_all_equal(*probe, *kept, LAYOUT_INT32, rows, matches, count);
		else
			equal &= column_all_equal(*probe, *kept, probe->layout, rows, matches, count);
		if (table->nulls_match[key] && (probe->nulls || kept->nulls))
			for (uint32_t i = 0; i < count; i++)
				equal &= vector_is_null(probe, rows[i]) == vector_is_null(kept, matches[i]);
	}
	return equal;
}

static uint32_t
list_found(const KeyTable *table, const Vector *keys, const uint32_t *candidates, uint32_t rows,
		   uint32_t *found, uint32_t *matches)
{
	uint8_t keep[BATCH_ROWS];
	uint32_t count;

	key_kernels()->test_below(candidates, rows, NO_ROW, keep);
	for (uint32_t i = 0; i < table->key_count; i++)
		if (keys[i].nulls && !table->nulls_match[i])
			key_kernels()->set_nulls(keys[i].nulls, rows, 0, keep);
	count = vector_kernels()->select(keep, rows, found);
	vector_kernels()->gather(candidates, sizeof *candidates, found, count, matches);
	return count;
}

uint32_t
key_table_find(const KeyTable *table, const Vector *keys, uint32_t rows, uint32_t *found,
			   uint32_t *matches)
{
	uint64_t hashes[BATCH_ROWS + PREFETCH_DISTANCE];
	uint32_t candidates[BATCH_ROWS];
	uint32_t count;

	hash_keys(keys, table->key_count, rows, hashes);
	memset(hashes + rows, 0, PREFETCH_DISTANCE * sizeof *hashes);
	find_tags(table, hashes, rows, candidates);
	count = list_found(table, keys, candidates, rows, found, matches);
	if (all_equal(table, keys, found, matches, count))
		return count;

	for (uint32_t i = 0; i < count; i++)
		candidates[found[i]] = find_row(table, keys, found[i], hashes[found[i]]);
	return list_found(table, keys, candidates, rows, found, matches);
}
