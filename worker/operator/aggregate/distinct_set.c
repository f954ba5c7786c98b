/*
 * distinct_set.c
 *		DISTINCT calls that need no order: each group has a hash set of its values.
 *
 * A set's slots are one word each, or two for values of 16 bytes.  Zero marks
 * an empty slot, so the value that is all zeros is only a flag.
 */
#include "base/cancel.h"
#include "operator/aggregate/ordinal.h"
#include "operator/aggregate/replay.h"
#include "vector/hash.h"

#define LEAST_SLOTS 4

/* Larger sets are blocks of their own, so that growing one frees its old slots. */
#define MOST_ARENA_SLOTS 512

#define SLOTS_PER_CHECK 65536

/* Rows by which the fetch of a slot comes ahead of its use. */
#define PREFETCH_ROWS 16

typedef struct DistinctSet
{
	uint64_t *slots;
	size_t slot_count; /* 0, or a power of two */
	size_t count;	   /* without zero */
	bool has_zero;
} DistinctSet;

/* How a call's values lie in slots. */
typedef struct SetShape
{
	uint32_t words;
	bool strings;
} SetShape;

static SetShape
shape_of(const Accumulator *accumulator)
{
	Layout layout = type_layout(accumulator->arg_types[0]);

	return (SetShape){layout_has_ordinals(layout) ? 1 : 2, layout == LAYOUT_STRING};
}

static ALWAYS_INLINE uint64_t
value_hash(const uint64_t *value, SetShape shape)
{
	if (shape.strings)
		return hash_string((const StringView *) value);
	return shape.words == 1 ? hash_word(value[0]) : hash_combine(hash_word(value[0]), value[1]);
}

static ALWAYS_INLINE bool
is_zero(const uint64_t *value, SetShape shape)
{
	return (value[0] | value[shape.words - 1]) == 0;
}

/* The slot that has the value, or else the empty one where it belongs. */
static ALWAYS_INLINE uint64_t *
find_slot(const DistinctSet *set, const uint64_t *value, uint64_t hash, SetShape shape)
{
	for (size_t position = hash;; position++)
	{
		uint64_t *slot = set->slots + (position & (set->slot_count - 1)) * shape.words;

		if (is_zero(slot, shape) ||
			(shape.strings
				 ? string_equal((const StringView *) slot, (const StringView *) value)
				 : slot[0] == value[0] && slot[shape.words - 1] == value[shape.words - 1]))
			return slot;
	}
}

static void
free_slots(const DistinctSet *set)
{
	if (set->slot_count > MOST_ARENA_SLOTS)
		memory_free(set->slots);
}

/* Makes room for so many values in all. */
static bool
reserve(DistinctSet *set, size_t count, SetShape shape, Arena *keep, Error *err)
{
	DistinctSet old = *set;
	size_t slot_count = MAX(old.slot_count, LEAST_SLOTS);
	size_t slot_bytes = shape.words * sizeof(uint64_t);

	while (slot_count < 2 * count)
		slot_count *= 2;
	if (slot_count == old.slot_count)
		return true;
	TRY(set->slots = slot_count > MOST_ARENA_SLOTS
						 ? memory_alloc(keep->memory, slot_count * slot_bytes, err)
						 : arena_alloc(keep, slot_count * slot_bytes, err));
	memset(set->slots, 0, slot_count * slot_bytes);
	set->slot_count = slot_count;
	for (size_t i = 0; i < old.slot_count; i++)
	{
		const uint64_t *value = old.slots + i * shape.words;

		TRY((i + 1) % SLOTS_PER_CHECK != 0 || cancel_check(err));
		if (!is_zero(value, shape))
			memcpy(find_slot(set, value, value_hash(value, shape), shape), value, slot_bytes);
	}
	free_slots(&old);
	return true;
}

/* A new value's string is copied, unless it is kept already. */
static ALWAYS_INLINE bool
insert(DistinctSet *set, const uint64_t *value, uint64_t hash, SetShape shape, bool is_kept,
	   Arena *keep, Error *err)
{
	uint64_t *slot;

	if (is_zero(value, shape))
		return set->has_zero = true;
	if (UNLIKELY(2 * set->count >= set->slot_count))
		TRY(reserve(set, set->count + 1, shape, keep, err));
	slot = find_slot(set, value, hash, shape);
	if (!is_zero(slot, shape))
		return true;
	memcpy(slot, value, shape.words * sizeof *slot);
	set->count++;
	return !shape.strings || is_kept || string_keep((StringView *) slot, keep, err);
}

static ALWAYS_INLINE bool
insert_all(const Update *update, const uint64_t *values, SetShape shape, Error *err)
{
	uint64_t *hashes = ARENA_NEW(update->arenas.scratch, uint64_t, update->rows);
	const uint32_t *groups = update->groups;
	uint32_t rows = update->rows;

	for (uint32_t i = 0; i < rows; i++)
		hashes[i] = value_hash(values + (size_t) i * shape.words, shape);
	for (uint32_t i = 0; i < rows; i++)
	{
		uint32_t ahead = MIN(i + PREFETCH_ROWS, rows - 1);
		const DistinctSet *later = STATE_AT(DistinctSet, update->states, groups[ahead]);

		if (later->slots)
			__builtin_prefetch(later->slots +
							   (hashes[ahead] & (later->slot_count - 1)) * shape.words);
		TRY(insert(STATE_AT(DistinctSet, update->states, groups[i]),
				   values + (size_t) i * shape.words, hashes[i], shape, false, update->arenas.keep,
				   err));
	}
	return true;
}

static bool
set_update(const Update *all, Error *err)
{
	const Accumulator *accumulator = all->accumulator;
	Arena *scratch = all->arenas.scratch;
	SetShape shape = shape_of(accumulator);
	Vector values = update_column(all, accumulator->call->args[0]);
	Update update = *all;

	update.groups = update_drop_repeats(all, &values, &update.rows);
	values = vector_as_key(&values, accumulator->arg_types[0], update.rows, scratch);
	if (shape.words == 1)
		return insert_all(&update, (const uint64_t *) ordinals_of(&values, update.rows, scratch),
						  (SetShape){1, false}, err);
	return insert_all(&update, values.values, shape, err);
}

/* Uses up both sets. */
static bool
unite(DistinctSet *larger, const DistinctSet *smaller, SetShape shape, Arena *keep, Error *err)
{
	larger->has_zero |= smaller->has_zero;
	if (smaller->count == 0)
		return true;

	/* Values come in the order of their slots, and would pile up in a set that had yet to grow. */
	TRY(reserve(larger, larger->count + smaller->count, shape, keep, err));
	for (size_t i = 0; i < smaller->slot_count; i++)
	{
		const uint64_t *value = smaller->slots + i * shape.words;

		TRY((i + 1) % SLOTS_PER_CHECK != 0 || cancel_check(err));
		if (!is_zero(value, shape))
			TRY(insert(larger, value, value_hash(value, shape), shape, true, keep, err));
	}
	free_slots(smaller);
	return true;
}

static bool
set_merge(const Merge *merge, Error *err)
{
	for (uint32_t i = 0; i < merge->count; i++)
	{
		DistinctSet *target = MERGE_TARGET(DistinctSet, merge, i);
		DistinctSet other = *MERGE_SOURCE(DistinctSet, merge, i);

		if (other.count > target->count)
		{
			other = *target;
			*target = *MERGE_SOURCE(DistinctSet, merge, i);
		}
		TRY(unite(target, &other, shape_of(merge->accumulator), merge->arenas.keep, err));
	}
	return true;
}

static Cell
value_cell(const uint64_t *value, Layout layout)
{
	return layout_has_ordinals(layout) ? ordinal_to_cell((int64_t) *value, layout)
									   : *(const Cell *) value;
}

static bool
replay_value(Replay *replay, uint32_t group, const uint64_t *value, Error *err)
{
	Cell cell = value_cell(value, replay->args[0].layout);

	return replay_row(replay, group, &cell, &(uint8_t){0}, err);
}

static bool
set_finish(const Finish *finish, Vector *out, Error *err)
{
	SCOPED(replay_free) Replay replay = replay_start(finish->accumulator->detail, finish);
	SetShape shape = shape_of(finish->accumulator);

	for (uint32_t group = 0; group < finish->count; group++)
	{
		const DistinctSet *set = STATE_AT(DistinctSet, finish->states, group);

		if (set->has_zero)
			TRY(replay_value(&replay, group, (uint64_t[2]){0}, err));
		for (size_t i = 0; i < set->slot_count; i++)
			if (!is_zero(set->slots + i * shape.words, shape))
				TRY(replay_value(&replay, group, set->slots + i * shape.words, err));
	}
	return replay_finish(&replay, out, err);
}

static bool
set_count_finish(const Finish *finish, Vector *out, Error *err)
{
	for (uint32_t group = 0; group < finish->count; group++)
	{
		const DistinctSet *set = STATE_AT(DistinctSet, finish->states, group);

		((uint64_t *) out->values)[group] = set->count + set->has_zero;
	}
	return true;
}

static bool
unload_value(const Accumulator *accumulator, const uint64_t *value, RowSink *sink, Error *err)
{
	Cell cell = value_cell(value, type_layout(accumulator->arg_types[0]));

	return sink->put(sink, &cell, &(uint8_t){0}, err);
}

static bool
set_unload(const Accumulator *accumulator, void *state, RowSink *sink, Error *err)
{
	DistinctSet set = *(DistinctSet *) state;
	SetShape shape = shape_of(accumulator);

	*(DistinctSet *) state = (DistinctSet){0};
	if (set.has_zero)
		TRY(unload_value(accumulator, (uint64_t[2]){0}, sink, err));
	for (size_t i = 0; i < set.slot_count; i++)
		if (!is_zero(set.slots + i * shape.words, shape))
			TRY(unload_value(accumulator, set.slots + i * shape.words, sink, err));
	free_slots(&set);
	return true;
}

/* A type that tells the values apart as keys.  An interval's key is its span. */
static DataType
key_type(DataType type)
{
	if (type_layout(type) == LAYOUT_STRING)
		return type_plain(TYPE_BYTEA);
	return type.id == TYPE_INTERVAL ? type_numeric(INT128_DIGITS, 0) : type;
}

static Collection
set_collection(const Accumulator *accumulator, Memory *memory)
{
	static const SortKey by_value = {0};
	DataType *type = MEMORY_NEW(memory, DataType, 1);

	*type = key_type(accumulator->arg_types[0]);
	return (Collection){.fields = {type, 1, &by_value, 1},
						.drops_repeats = true,
						.unload = set_unload,
						.resumed = *(const Accumulator *) accumulator->detail};
}

/* A set holds values as keys, which only a count can do with unless equality is bitwise. */
bool
distinct_set_suits(const Accumulator *plain)
{
	const Drill__AggregateCall *call = plain->call;

	return call->distinct && call->n_order == 0 && call->n_args == 1 &&
		   plain->methods->strict_args == 1 &&
		   (call->function == AGG_COUNT || type_equality_is_bitwise(plain->arg_types[0]));
}

void
distinct_set_bind(Accumulator *out, const Accumulator *plain, Memory *memory)
{
	static const AggregateMethods any = {sizeof(DistinctSet), 1,		  set_update,
										 set_merge,			  set_finish, set_collection};
	static const AggregateMethods count = {
		sizeof(DistinctSet), 1, set_update, set_merge, set_count_finish, set_collection};
	Accumulator *kept = MEMORY_NEW(memory, Accumulator, 1);

	*kept = *plain;
	*out = *plain;
	out->methods = plain->call->function == AGG_COUNT ? &count : &any;
	out->state_size = sizeof(DistinctSet);
	out->detail = kept;
}
