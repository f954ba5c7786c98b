/*
 * in_list.c
 *		IN with a list of constants: compared one by one if it is short, and else hashed.
 */
#include "expr/core/comparison.h"
#include "expr/mask_kernels.h"
#include "vector/hash.h"

/* Up to so many items, comparing all rows with each beats hashing them. */
#define SHORT_LIST_OF_WORDS 16
#define SHORT_LIST_OF_STRINGS 4

typedef struct ListSlot
{
	uint64_t hash;
	Cell key;
	bool used;
} ListSlot;

typedef struct InList
{
	bool has_null;
	DataType key_type;
	ListSlot *slots; /* a null pointer for a short list */
	size_t slot_mask;
	Arena arena;
} InList;

static bool
slot_holds(const ListSlot *slot, const Vector *keys, uint32_t row)
{
	size_t width = layout_width(keys->layout);
	const char *key = (const char *) keys->values + row * width;

	if (keys->layout == LAYOUT_STRING)
		return string_equal(&slot->key.string, (const StringView *) key);
	return memcmp(&slot->key, key, width) == 0;
}

/* The slot that holds the key, or the free one where it belongs. */
static inline ListSlot *
find_slot(const InList *list, const Vector *keys, uint32_t row, uint64_t hash)
{
	for (size_t i = hash;; i++)
	{
		ListSlot *slot = &list->slots[i & list->slot_mask];

		if (!slot->used || (slot->hash == hash && slot_holds(slot, keys, row)))
			return slot;
	}
}

/* Numerics of differing types meet in the text layout. */
static DataType
key_type(const Call *call)
{
	for (uint32_t i = 1; i < call->arg_count; i++)
		if (!type_equal(call->arg_types[i], call->arg_types[0]))
			return type_plain(call->arg_types[0].id);
	return call->arg_types[0];
}

static bool
hash_items(const Call *call, InList *list, Error *err)
{
	size_t slots = 64;

	while (slots < (size_t) call->arg_count * 4)
		slots *= 2;
	list->slot_mask = slots - 1;
	list->key_type = key_type(call);
	TRY(list->slots = memory_alloc_zeroed(call->memory, slots * sizeof(ListSlot), err));
	for (uint32_t i = 1; i < call->arg_count; i++)
	{
		Vector key;
		uint64_t hash;

		if (vector_is_null(&call->args[i], 0))
			continue;
		key = vector_as_key(&call->args[i], list->key_type, 1, &list->arena);
		hash_keys(&key, 1, 1, &hash);
		*find_slot(list, &key, 0, hash) = (ListSlot){hash, vector_cell(&key, 0), true};
	}
	return true;
}

static bool
list_create(Call *call, Error *err)
{
	InList *list = MEMORY_NEW(call->memory, InList, 1);
	bool is_word = layout_width(call->args[0].layout) <= sizeof(uint64_t);

	list->arena.memory = call->memory;
	for (uint32_t i = 1; i < call->arg_count; i++)
		list->has_null |= vector_is_null(&call->args[i], 0);
	if (call->arg_count - 1 > (is_word ? SHORT_LIST_OF_WORDS : SHORT_LIST_OF_STRINGS))
		TRY(hash_items(call, list, err));
	call->state = list;
	return true;
}

static void
search_hashed(const Call *call, const InList *list, uint8_t *found)
{
	Vector keys = vector_as_key(&call->args[0], list->key_type, call->rows, call->arena);
	uint64_t *hashes = ARENA_NEW(call->arena, uint64_t, call->rows);

	hash_keys(&keys, 1, call->rows, hashes);
	for (uint32_t row = 0; row < call->rows; row++)
		found[row] = find_slot(list, &keys, row, hashes[row])->used;
}

static void
search_each(const Call *call, uint8_t *found)
{
	uint8_t *equal = ARENA_NEW(call->arena, uint8_t, call->rows);

	memset(found, 0, call->rows);
	for (uint32_t i = 1; i < call->arg_count; i++)
	{
		if (vector_is_null(&call->args[i], 0))
			continue;
		comparison_test(call, (Test){RELATION_EQUAL, false}, call->args[0], call->args[i], equal);
		mask_kernels()->either(found, equal, call->rows, found);
	}
}

bool
function_in(Call *call, Vector *result, Error *err)
{
	uint8_t *nulls = call->args[0].nulls;
	const InList *list;

	if (!call->state)
		TRY(list_create(call, err));
	list = call->state;
	if (list->slots)
		search_hashed(call, list, result->values);
	else
		search_each(call, result->values);

	/* A value that is not found might equal a NULL in the list. */
	result->nulls = list->has_null ? ARENA_NEW(call->arena, uint8_t, call->rows) : nulls;
	if (list->has_null)
		mask_kernels()->invert(result->values, call->rows, result->nulls);
	if (list->has_null && nulls)
		mask_kernels()->either(result->nulls, nulls, call->rows, result->nulls);
	return true;
}
