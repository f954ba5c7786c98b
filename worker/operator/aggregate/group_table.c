/*
 * group_table.c
 *		Finds and adds groups.
 *
 * Whether a key is new cannot be predicted, so a search first tries all keys'
 * home slots in loops that have no branch, whose cache misses also overlap.
 * Only the keys that are then left are probed for one by one.
 */
#include "operator/aggregate/group_table.h"

/* Keys searched at once: what one loop fetched must still be near for the next. */
#define SEARCH_ROWS 512

/* Up to here a table is at most a quarter full, which spares branches; then half, to spare cache. */
#define MOST_SPARSE_SLOTS (1u << 17)
#define LEAST_PREFETCHED_SLOTS (1u << 15)
#define MOST_GROUPS (1u << 30)

/* Where new keys are rarer than this, it is cheaper to leave them to the probe. */
#define KEYS_PER_NEW_GROUP 8

/* The low bits of a hash pick the slot, and the top ones a partition. */
#define TAG_SHIFT 16

/* What a search's loops are specialized for. */
typedef struct KeyShape
{
	uint32_t plain_words;
	uint32_t strings;
} KeyShape;

typedef struct Search
{
	GroupRows keys;
	uint32_t *found; /* each key's group */
	uint32_t first_new;

	uint16_t creators[SEARCH_ROWS + 1]; /* the key that made each new group */
} Search;

static size_t
group_bytes(const GroupTable *table)
{
	return table->layout->words * sizeof(uint64_t);
}

bool
group_table_create(GroupTable *table, const GroupLayout *layout, Memory *memory, Error *err)
{
	*table = (GroupTable){.layout = layout,
						  .groups.memory = memory,
						  .slots.memory = memory,
						  .strings.memory = memory};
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
	arena_free(&table->strings);
}

void
group_table_clear(GroupTable *table, uint32_t expected)
{
	table->count = 1;
	table->mask = 0;
	table->expected = expected;
	arena_reset(&table->strings);
	table->is_growing = true;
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
	bool is_equal = group_words_equal(a, b, shape.plain_words);

	for (uint32_t i = 0; i < shape.strings && is_equal; i++)
		is_equal = string_equal(&a_views[i], &b_views[i]);
	return is_equal;
}

static ALWAYS_INLINE void
start_group(uint64_t *group, const uint64_t *key, uint32_t key_words, uint32_t words)
{
	group_words_copy(group, key, key_words);
	for (uint32_t word = key_words; word < words; word += 4)
		memset(group + word, 0, 4 * sizeof *group);
}

/* So short a loop has more misses under way at once than the one that uses the slots. */
static ALWAYS_INLINE void
prefetch_home_slots(const GroupTable *table, GroupRows keys, KeyShape shape)
{
	const uint32_t *slots = (const uint32_t *) table->slots.data;

	for (uint32_t i = 0; i < keys.count; i++, keys.words += keys.stride)
		__builtin_prefetch(
			slots + (group_key_hash(keys.words, shape.plain_words, shape.strings) & table->mask));
}

/*
 * Gives each key the group in its home slot, or 0 if their tags differ.  With
 * may_claim, a key takes that slot if it is empty.  Returns how many did.
 */
static ALWAYS_INLINE uint32_t
try_home_slots(const GroupTable *table, Search *restrict search, bool may_claim, KeyShape shape)
{
	uint32_t *restrict slots = (uint32_t *) table->slots.data;
	uint32_t *restrict found = search->found;
	GroupRows keys = search->keys;
	uint32_t first_new = search->first_new;
	uint32_t mask = table->mask;
	size_t added = 0;

	for (uint32_t i = 0; i < keys.count; i++, keys.words += keys.stride)
	{
		uint64_t hash = group_key_hash(keys.words, shape.plain_words, shape.strings);
		uint32_t tag = slot_tag(hash, mask);
		uint32_t slot = slots[hash & mask];

		if (may_claim)
		{
			uint32_t is_empty = slot == 0;

			slots[hash & mask] = slot |= (tag | (first_new + added)) & -is_empty;
			search->creators[added] = i;
			added += is_empty;
		}
		slot ^= tag;
		found[i] = slot & -(uint32_t) (slot <= mask);
	}
	return added;
}

/* A new group takes all the words of its key, which may be a whole group. */
static ALWAYS_INLINE void
start_groups(GroupTable *table, const Search *search, uint32_t added)
{
	GroupRows groups = group_table_rows(table, table->count);
	GroupRows keys = search->keys;

	for (uint32_t i = 0; i < added; i++)
		start_group(group_rows_at(groups, i), group_rows_at(keys, search->creators[i]), keys.stride,
					groups.stride);
	table->count += added;
}

/* Lists the keys that are not those of the groups they were given, and returns their number. */
static ALWAYS_INLINE size_t
check_groups(const GroupTable *table, const Search *search, uint16_t *restrict left, KeyShape shape)
{
	GroupRows groups = group_table_rows(table, 0);
	GroupRows keys = search->keys;
	const uint32_t *found = search->found;
	size_t count = 0;

	for (uint32_t i = 0; shape.strings && i < keys.count; i++)
		__builtin_prefetch(
			string_bytes((StringView *) (group_rows_at(groups, found[i]) + shape.plain_words)));
	for (uint32_t i = 0; i < keys.count; i++, keys.words += keys.stride)
	{
		left[count] = i;
		count += !keys_equal(group_rows_at(groups, found[i]), keys.words, shape) | (found[i] == 0);
	}
	return count;
}

static ALWAYS_INLINE void
probe(GroupTable *table, Search *search, const uint16_t *left, size_t count, KeyShape shape)
{
	GroupRows groups = group_table_rows(table, 0);
	GroupRows keys = search->keys;
	uint32_t *slots = (uint32_t *) table->slots.data;
	uint32_t mask = table->mask;

	for (size_t n = 0; n < count; n++)
	{
		const uint64_t *key = group_rows_at(keys, left[n]);
		uint64_t hash = group_key_hash(key, shape.plain_words, shape.strings);
		uint32_t tag = slot_tag(hash, mask);
		uint32_t group;

		for (uint32_t position = hash & mask;; position = (position + 1) & mask)
		{
			if (slots[position] == 0)
			{
				search->creators[groups.count - search->first_new] = left[n];
				group = groups.count++;
				slots[position] = tag | group;
				start_group(group_rows_at(groups, group), key, keys.stride, groups.stride);
				break;
			}
			group = slots[position] ^ tag;
			if (group <= mask && keys_equal(group_rows_at(groups, group), key, shape))
				break;
		}
		search->found[left[n]] = group;
	}
	table->count = groups.count;
}

static ALWAYS_INLINE void
search_shaped(GroupTable *table, Search *search, KeyShape shape)
{
	uint16_t left[SEARCH_ROWS];

	if (table->mask >= LEAST_PREFETCHED_SLOTS)
		prefetch_home_slots(table, search->keys, shape);
	if (table->is_growing)
		start_groups(table, search, try_home_slots(table, search, true, shape));
	else
		try_home_slots(table, search, false, shape);
	probe(table, search, left, check_groups(table, search, left, shape), shape);
	table->is_growing =
		(table->count - search->first_new) * KEYS_PER_NEW_GROUP > search->keys.count;
}

static bool
search_keys(GroupTable *table, GroupRows keys, uint32_t *found, Search *search, Error *err)
{
	KeyShape shape = {table->layout->plain_words, table->layout->key_strings};

	search->keys = keys;
	search->found = found;
	search->first_new = table->count;
	TRY(reserve_groups(table, keys.count, err));
	TRY(reserve_slots(table, keys.count, err));
	if (shape.strings == 1 && shape.plain_words == 1)
		search_shaped(table, search, (KeyShape){1, 1});
	else if (shape.strings == 0 && shape.plain_words == 1)
		search_shaped(table, search, (KeyShape){1, 0});
	else if (shape.strings == 0 && shape.plain_words == 2)
		search_shaped(table, search, (KeyShape){2, 0});
	else if (shape.strings == 0 && shape.plain_words == 3)
		search_shaped(table, search, (KeyShape){3, 0});
	else if (shape.strings == 1 && shape.plain_words == 2)
		search_shaped(table, search, (KeyShape){2, 1});
	else
		search_shaped(table, search, shape);
	return true;
}

bool
group_table_find(GroupTable *table, GroupRows keys, uint32_t *groups, Error *err)
{
	Search search;

	for (uint32_t first = 0; first < keys.count; first += SEARCH_ROWS)
		TRY(search_keys(table, group_rows_slice(keys, first, SEARCH_ROWS), groups + first, &search,
						err));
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
							  group_layout_states(layout, i, from), sources, count,
							  group_table_arenas(table, i, arenas), err));
	return true;
}

static bool
merge_slice(GroupTable *table, GroupRows groups, StateArenas arenas, Error *err)
{
	uint32_t targets[SEARCH_ROWS];
	uint32_t sources[SEARCH_ROWS];
	uint32_t count = 0;
	uint32_t added;
	Search search;

	TRY(search_keys(table, groups, targets, &search, err));
	added = table->count - search.first_new;
	if (table->layout->accumulator_count == 0 || added == groups.count)
		return true;

	/* The row that made a group has been copied with its states. */
	for (uint32_t i = 0; i < added; i++)
		targets[search.creators[i]] = 0;
	for (uint32_t i = 0; i < groups.count; i++)
	{
		uint32_t target = targets[i];

		targets[count] = target;
		sources[count] = i;
		count += target != 0;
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
group_table_merge_apart(GroupTable *table, GroupRows groups, StateArenas arenas, Error *err)
{
	const uint32_t apart = 0;

	for (uint32_t i = 0; i < groups.count; i++)
		TRY(merge_states(table, &apart, groups, &i, 1, arenas, err));
	return true;
}
