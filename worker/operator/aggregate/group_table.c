/*
 * group_table.c
 *		Finds and adds groups.
 *
 * A search makes two passes.  The first tries each key's home slot and has no
 * branch, so its cache misses overlap.  The second probes for the keys that
 * are left, whose slots are then in cache.
 */
#include "operator/aggregate/group_table.h"

/* Keys searched at once: what the first pass fetched must still be near for the second. */
#define SEARCH_ROWS 512

/* Up to here a table is at most a quarter full, which spares branches; then half, to spare cache. */
#define MOST_SPARSE_SLOTS (1u << 17)
#define MOST_GROUPS (1u << 30)

/* The low bits of a hash pick the slot, and the top ones a partition. */
#define TAG_SHIFT 24

/* What a search's loops are specialized for. */
typedef struct KeyShape
{
	uint32_t plain_words;
	uint32_t strings;
} KeyShape;

static size_t
group_bytes(const GroupTable *table)
{
	return table->layout->words * sizeof(uint64_t);
}

bool
group_table_create(GroupTable *table, const GroupLayout *layout, Memory *memory, Error *err)
{
	*table = (GroupTable){.layout = layout, .groups.memory = memory, .slots.memory = memory};
	TRY(buffer_reserve(&table->groups, group_bytes(table) + 1, err));
	memset(table->groups.data, 0, group_bytes(table));
	table->count = 1;
	return true;
}

void
group_table_free(GroupTable *table)
{
	buffer_free(&table->groups);
	buffer_free(&table->slots);
}

void
group_table_clear(GroupTable *table, uint32_t expected)
{
	table->count = 1;
	table->mask = 0;
	table->expected = expected;
}

static bool
reserve_groups(GroupTable *table, uint32_t more, Error *err)
{
	size_t needed = ((size_t) table->count + more) * group_bytes(table);

	if (table->count + more > MOST_GROUPS)
		return error_set(err, ERROR_LIMIT_EXCEEDED, "too many groups in one partition");
	table->groups.size = table->count * group_bytes(table);
	return needed <= table->groups.capacity ||
		   buffer_reserve(&table->groups, MAX(needed, 2 * table->groups.capacity), err);
}

static ALWAYS_INLINE uint32_t
slot_tag(uint64_t hash, uint32_t mask)
{
	return (uint32_t) (hash >> TAG_SHIFT) & ~mask;
}

static void
index_groups(GroupTable *table)
{
	GroupRows groups = group_table_rows(table, 0);
	uint32_t plain_words = table->layout->plain_words;
	bool has_strings = table->layout->key_strings > 0;
	uint32_t *slots = (uint32_t *) table->slots.data;
	uint32_t mask = table->mask;

	memset(slots, 0, ((size_t) mask + 1) * sizeof *slots);
	for (uint32_t group = 1; group < groups.count; group++)
	{
		uint64_t hash = group_key_hash(group_rows_at(groups, group), plain_words, has_strings);
		uint32_t position = hash & mask;

		while (slots[position] != 0)
			position = (position + 1) & mask;
		slots[position] = slot_tag(hash, mask) | group;
	}
}

static bool
reserve_slots(GroupTable *table, uint32_t more, Error *err)
{
	size_t groups = MAX(table->count + more, table->expected);
	size_t needed = MAX(MIN(4 * groups, MOST_SPARSE_SLOTS), 2 * groups);
	size_t slots = 16;

	if (needed <= (size_t) table->mask + 1)
		return true;
	while (slots < needed)
		slots *= 2;
	TRY(buffer_reserve(&table->slots, slots * sizeof(uint32_t), err));
	table->mask = (uint32_t) (slots - 1);
	index_groups(table);
	return true;
}

static ALWAYS_INLINE bool
keys_equal(const uint64_t *a, const uint64_t *b, KeyShape shape)
{
	const StringView *a_views = (const StringView *) (a + shape.plain_words);
	const StringView *b_views = (const StringView *) (b + shape.plain_words);

	if (!group_words_equal(a, b, shape.plain_words))
		return false;
	for (uint32_t i = 0; i < shape.strings; i++)
		if (!string_equal(&a_views[i], &b_views[i]))
			return false;
	return true;
}

/* Sets found[i] to the group in the key's home slot if its words match, else to 0. */
static ALWAYS_INLINE void
try_home_slots(const GroupTable *table, GroupRows keys, uint64_t *restrict hashes,
			   uint32_t *restrict found, KeyShape shape)
{
	GroupRows groups = group_table_rows(table, 0);
	const uint32_t *slots = (const uint32_t *) table->slots.data;
	uint32_t mask = table->mask;

	for (uint32_t i = 0; i < keys.count; i++)
	{
		uint64_t hash = group_key_hash(group_rows_at(keys, i), shape.plain_words, shape.strings);
		uint32_t group = slots[hash & mask] ^ slot_tag(hash, mask);

		hashes[i] = hash;
		found[i] = group & -(uint32_t) (group <= mask);
	}
	for (uint32_t i = 0; i < keys.count; i++)
	{
		const uint64_t *group = group_rows_at(groups, found[i]);

		found[i] &= -(uint32_t) group_words_equal(group, group_rows_at(keys, i), shape.plain_words);
		if (shape.strings)
			__builtin_prefetch(((const StringView *) (group + shape.plain_words))->pointer);
	}
	for (uint32_t i = 0; shape.strings && i < keys.count; i++)
		if (found[i] && !keys_equal(group_rows_at(groups, found[i]), group_rows_at(keys, i), shape))
			found[i] = 0;
}

static ALWAYS_INLINE void
start_group(uint64_t *group, const uint64_t *key, uint32_t key_words, uint32_t words)
{
	group_words_copy(group, key, key_words);
	for (uint32_t word = key_words; word < words; word += 4)
		memset(group + word, 0, 4 * sizeof *group);
}

/* A new group takes all the words of its key, which may be a whole group. */
static ALWAYS_INLINE void
search_shaped(GroupTable *table, GroupRows keys, uint32_t *restrict found, KeyShape shape)
{
	GroupRows groups = group_table_rows(table, 0);
	uint32_t *slots = (uint32_t *) table->slots.data;
	uint32_t mask = table->mask;
	uint64_t hashes[SEARCH_ROWS];
	uint16_t left[SEARCH_ROWS];
	uint32_t left_count = 0;

	try_home_slots(table, keys, hashes, found, shape);
	for (uint32_t i = 0; i < keys.count; i++)
	{
		left[left_count] = i;
		left_count += found[i] == 0;
	}
	for (uint32_t n = 0; n < left_count; n++)
	{
		uint32_t i = left[n];
		const uint64_t *key = group_rows_at(keys, i);
		uint32_t tag = slot_tag(hashes[i], mask);
		uint32_t group;

		for (uint32_t position = hashes[i] & mask;; position = (position + 1) & mask)
		{
			if (slots[position] == 0)
			{
				group = groups.count++;
				slots[position] = tag | group;
				start_group(group_rows_at(groups, group), key, keys.stride, groups.stride);
				break;
			}
			group = slots[position] ^ tag;
			if (group <= mask && keys_equal(group_rows_at(groups, group), key, shape))
				break;
		}
		found[i] = group;
	}
	table->count = groups.count;
}

static bool
search(GroupTable *table, GroupRows keys, uint32_t *found, Error *err)
{
	KeyShape shape = {table->layout->plain_words, table->layout->key_strings};

	TRY(reserve_groups(table, keys.count, err));
	TRY(reserve_slots(table, keys.count, err));
	if (shape.strings == 1 && shape.plain_words == 1)
		search_shaped(table, keys, found, (KeyShape){1, 1});
	else if (shape.strings == 0 && shape.plain_words == 1)
		search_shaped(table, keys, found, (KeyShape){1, 0});
	else if (shape.strings == 0 && shape.plain_words == 2)
		search_shaped(table, keys, found, (KeyShape){2, 0});
	else if (shape.strings == 0 && shape.plain_words == 3)
		search_shaped(table, keys, found, (KeyShape){3, 0});
	else
		search_shaped(table, keys, found, shape);
	return true;
}

bool
group_table_find(GroupTable *table, GroupRows keys, uint32_t *groups, Error *err)
{
	for (uint32_t first = 0; first < keys.count; first += SEARCH_ROWS)
		TRY(search(table, group_rows_slice(keys, first, SEARCH_ROWS), groups + first, err));
	return true;
}

bool
group_table_append(GroupTable *table, GroupRows keys, uint32_t *groups, Error *err)
{
	uint32_t first = table->count;
	GroupRows added;

	TRY(reserve_groups(table, keys.count, err));
	table->count += keys.count;
	added = group_table_rows(table, first);
	for (uint32_t i = 0; i < keys.count; i++)
	{
		start_group(group_rows_at(added, i), group_rows_at(keys, i), keys.stride, added.stride);
		groups[i] = first + i;
	}
	return true;
}

static bool
merge_states(GroupTable *table, const uint32_t *targets, GroupRows from, const uint32_t *sources,
			 uint32_t count, StateArenas arenas, Error *err)
{
	const GroupLayout *layout = table->layout;

	for (uint32_t i = 0; i < layout->accumulator_count; i++)
		TRY(accumulator_merge(&layout->accumulators[i],
							  group_layout_states(layout, i, group_table_rows(table, 0)), targets,
							  group_layout_states(layout, i, from), sources, count, arenas, err));
	return true;
}

static bool
merge_slice(GroupTable *table, GroupRows groups, StateArenas arenas, Error *err)
{
	uint32_t targets[SEARCH_ROWS];
	uint32_t sources[SEARCH_ROWS];
	uint32_t next_new = table->count;
	uint32_t count = 0;

	TRY(search(table, groups, targets, err));
	if (table->layout->accumulator_count == 0 || table->count - next_new == groups.count)
		return true;

	/* The first row of each new group has been copied with its states. */
	for (uint32_t i = 0; i < groups.count; i++)
	{
		bool is_new = targets[i] == next_new;

		targets[count] = targets[i];
		sources[count] = i;
		count += !is_new;
		next_new += is_new;
	}
	return merge_states(table, targets, groups, sources, count, arenas, err);
}

bool
group_table_merge(GroupTable *table, GroupRows groups, StateArenas arenas, Error *err)
{
	for (uint32_t first = 0; first < groups.count; first += SEARCH_ROWS)
		TRY(merge_slice(table, group_rows_slice(groups, first, SEARCH_ROWS), arenas, err));
	return true;
}

bool
group_table_merge_apart(GroupTable *table, const GroupTable *other, StateArenas arenas, Error *err)
{
	const uint32_t apart = 0;

	return merge_states(table, &apart, group_table_rows(other, 0), &apart, 1, arenas, err);
}
