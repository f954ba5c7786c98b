/*
 * key_table.c
 *		Open addressing, with one slot for each distinct key.
 *
 * A batch is looked up in passes that do not branch on what they load, so the
 * cache misses of many rows overlap.
 */
#include "operator/join/key_table.h"

#include "operator/store/pieces.h"
#include "vector/hash.h"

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

/* Lists the rows, counted from first, that no NULL keeps from matching. */
static uint32_t
list_eligible(const KeyTable *table, const Vector *keys, uint32_t first, uint32_t count,
			  uint32_t *rows)
{
	for (uint32_t i = 0; i < count; i++)
		rows[i] = i;
	for (uint32_t key = 0; key < table->key_count; key++)
	{
		const uint8_t *nulls = keys[key].nulls;
		uint32_t kept = 0;

		if (!nulls || table->nulls_match[key])
			continue;
		for (uint32_t i = 0; i < count; i++)
		{
			rows[kept] = rows[i];
			kept += !nulls[first + rows[i]];
		}
		count = kept;
	}
	return count;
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
	uint32_t rows[BATCH_ROWS];
	bool duplicates = false;

	for (uint32_t i = 0; i < table.key_count; i++)
		slices[i] = vector_slice(&table.keys[i], first);
	hash_keys(slices, table.key_count, count, hashes);
	count = list_eligible(&table, table.keys, first, count, rows);
	for (uint32_t i = 0; i < count; i++)
	{
		uint32_t ahead = rows[MIN(i + PREFETCH_DISTANCE, count - 1)];

		__builtin_prefetch(&table.slots[hashes[ahead] >> table.shift], 1);
		duplicates |= insert_row(&table, hashes[rows[i]], first + rows[i]);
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

/* For each listed row, finds the first slot that is empty or has its tag. */
static void
find_tags(const KeyTable *table, const uint64_t *hashes, const uint32_t *listed, uint32_t count,
		  uint32_t *candidates)
{
	const uint64_t *slots = table->slots;
	const size_t mask = slot_mask(table);
	const int shift = table->shift;
	uint32_t undecided[BATCH_ROWS];

	for (size_t distance = 0; count > 0; distance++, listed = undecided)
	{
		uint32_t left = 0;

		for (uint32_t i = 0; i < count; i++)
		{
			uint32_t row = listed[i];
			uint64_t slot = slots[((hashes[row] >> shift) + distance) & mask];

			if (distance == 0 && i + PREFETCH_DISTANCE < count)
				__builtin_prefetch(&slots[hashes[listed[i + PREFETCH_DISTANCE]] >> shift]);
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
keep_found(const uint32_t *candidates, uint32_t count, uint32_t *found, uint32_t *matches)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < count; i++)
	{
		uint32_t row = found[i];

		found[kept] = row;
		matches[kept] = candidates[row];
		kept += candidates[row] != NO_ROW;
	}
	return kept;
}

uint32_t
key_table_find(const KeyTable *table, const Vector *keys, uint32_t rows, uint32_t *found,
			   uint32_t *matches)
{
	uint64_t hashes[BATCH_ROWS];
	uint32_t candidates[BATCH_ROWS];
	uint32_t count = list_eligible(table, keys, 0, rows, found);

	hash_keys(keys, table->key_count, rows, hashes);
	find_tags(table, hashes, found, count, candidates);
	count = keep_found(candidates, count, found, matches);
	if (all_equal(table, keys, found, matches, count))
		return count;

	for (uint32_t i = 0; i < count; i++)
		candidates[found[i]] = find_row(table, keys, found[i], hashes[found[i]]);
	return keep_found(candidates, count, found, matches);
}
