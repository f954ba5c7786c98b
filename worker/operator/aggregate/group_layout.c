/*
 * group_layout.c
 *		Lays groups out, and moves keys between vectors and rows.
 */
#include "operator/aggregate/group_layout.h"

#define WORD sizeof(uint64_t)

/* A byte that neither slots nor partitions are picked by. */
#define NULLS_BYTE_OF_HASH 6
#define NULLS_IN_HASH (UINT64_C(0xff) << 8 * NULLS_BYTE_OF_HASH)

/* After a join, the strings of one batch lie far apart. */
#define PREFETCH_KEYS 8

static uint32_t
words_for(size_t bytes)
{
	return (uint32_t) ((bytes + WORD - 1) / WORD);
}

static bool
is_string(const KeyColumn *column)
{
	return type_layout(column->type) == LAYOUT_STRING;
}

static size_t
width_of(const KeyColumn *column)
{
	return layout_width(type_layout(column->type));
}

static bool
nulls_fit_in_hash(const GroupLayout *layout)
{
	for (uint32_t i = 0; i < layout->column_count; i++)
		if (is_string(&layout->columns[i]))
			return layout->column_count <= 8;
	return false;
}

/* Widest first, so that each is aligned with no padding. */
static void
place_fixed_columns(GroupLayout *layout)
{
	uint32_t offset = 0;

	for (size_t width = sizeof(Cell); width > 0; width /= 2)
		for (uint32_t i = 0; i < layout->column_count; i++)
			if (!is_string(&layout->columns[i]) && width_of(&layout->columns[i]) == width)
			{
				layout->columns[i].offset = offset;
				offset += width;
			}
	layout->nulls_offset = offset;
	if (layout->column_count > 1 && !nulls_fit_in_hash(layout))
		offset += (layout->column_count + 7) / 8;
	layout->words = layout->plain_words = words_for(offset);
}

/* Adds whole words for one value, and returns their offset. */
static uint32_t
place_value(GroupLayout *layout, const KeyColumn *column)
{
	uint32_t offset = layout->words * WORD;

	if (is_string(column))
		layout->string_offsets[layout->strings++] = offset;
	layout->words += words_for(width_of(column));
	return offset;
}

static void
place_string_columns(GroupLayout *layout)
{
	for (uint32_t i = 0; i < layout->column_count; i++)
	{
		if (!is_string(&layout->columns[i]))
			continue;
		if (layout->strings == 0)
			layout->words = ++layout->plain_words;
		layout->columns[i].offset = place_value(layout, &layout->columns[i]);
	}
	if (nulls_fit_in_hash(layout))
		layout->nulls_offset = (layout->plain_words - 1) * WORD + NULLS_BYTE_OF_HASH;
	layout->key_strings = layout->strings;
	layout->key_words = layout->words;
}

static void
place_originals(GroupLayout *layout)
{
	for (uint32_t i = 0; i < layout->column_count; i++)
	{
		KeyColumn *column = &layout->columns[i];
		bool bitwise = type_equality_is_bitwise(column->type);

		column->output_offset = bitwise ? column->offset : place_value(layout, column);
		layout->keeps_originals |= !bitwise;
	}
}

static bool
place_states(GroupLayout *layout, const Operator *self, const Operator *input, Error *err)
{
	layout->first_state_string = layout->strings;
	for (uint32_t i = 0; i < layout->accumulator_count; i++)
	{
		Accumulator *accumulator = &layout->accumulators[i];

		TRY(accumulator_bind(accumulator, self->plan->aggregate->calls[i], self, input->types,
							 input->width, err));
		if (!type_equal(accumulator->type, self->types[layout->column_count + i]))
			return error_bad_plan(err, "an aggregate's output is not of its call's type");
		layout->state_offsets[i] = layout->words * WORD;
		if (accumulator->holds_string)
			layout->string_offsets[layout->strings++] = layout->state_offsets[i];
		layout->words += words_for(accumulator->state_size);
		layout->collects |= accumulator_collects(accumulator);
	}
	return true;
}

bool
group_layout_create(GroupLayout *layout, const Operator *self, const Operator *input, Error *err)
{
	const Drill__Aggregate *plan = self->plan->aggregate;

	TRY(operator_check_columns(plan->keys, plan->n_keys, input->width, err));
	if (self->width != plan->n_keys + plan->n_calls)
		return error_bad_plan(err, "an aggregate's output is not its keys and calls");

	*layout = (GroupLayout){
		.columns = MEMORY_NEW(self->memory, KeyColumn, plan->n_keys),
		.column_count = plan->n_keys,
		.string_offsets = MEMORY_NEW(self->memory, uint32_t, 2 * plan->n_keys + plan->n_calls),
		.accumulators = MEMORY_NEW(self->memory, Accumulator, plan->n_calls),
		.state_offsets = MEMORY_NEW(self->memory, uint32_t, plan->n_calls),
		.accumulator_count = plan->n_calls,
	};
	for (uint32_t i = 0; i < layout->column_count; i++)
	{
		layout->columns[i].type = input->types[plan->keys[i]];
		if (!type_equal(layout->columns[i].type, self->types[i]))
			return error_bad_plan(err, "an aggregate's output is not of its key's type");
	}
	place_fixed_columns(layout);
	place_string_columns(layout);
	place_originals(layout);
	return place_states(layout, self, input, err);
}

static ALWAYS_INLINE void
copy_values_of(char *to, size_t to_stride, const char *from, size_t from_stride, uint32_t count,
			   size_t width)
{
	for (uint32_t i = 0; i < count; i++)
		memcpy(to + i * to_stride, from + i * from_stride, width);
}

static void
copy_values(char *to, size_t to_stride, const char *from, size_t from_stride, uint32_t count,
			size_t width)
{
	if (width == 1)
		copy_values_of(to, to_stride, from, from_stride, count, 1);
	else if (width == 4)
		copy_values_of(to, to_stride, from, from_stride, count, 4);
	else if (width == 8)
		copy_values_of(to, to_stride, from, from_stride, count, 8);
	else
		copy_values_of(to, to_stride, from, from_stride, count, 16);
}

static void
store_values(GroupRows rows, uint32_t offset, const Vector *flat)
{
	size_t width = layout_width(flat->layout);

	copy_values((char *) rows.words + offset, rows.stride * WORD, flat->values, width, rows.count,
				width);
}

static void
store_nulls(const GroupLayout *layout, GroupRows keys, uint32_t column, const uint8_t *nulls)
{
	uint8_t *bits = (uint8_t *) keys.words + layout->nulls_offset + column / 8;

	for (uint32_t i = 0; i < keys.count; i++)
		bits[(size_t) i * keys.stride * WORD] |= nulls[i] << (column % 8);
}

GroupRows
group_layout_pack(const GroupLayout *layout, const Vector *columns, uint32_t rows, Arena *arena)
{
	GroupRows keys = {.stride = layout->key_words, .count = rows};

	if (layout->column_count == 1 && width_of(layout->columns) == layout->key_words * WORD)
	{
		keys.words = vector_as_key(columns, layout->columns->type, rows, arena).values;
		return keys;
	}

	keys.words = ARENA_NEW(arena, uint64_t, (size_t) rows * keys.stride);
	memset(keys.words, 0, (size_t) rows * keys.stride * WORD);
	for (uint32_t i = 0; i < layout->column_count; i++)
	{
		Vector key = vector_as_key(&columns[i], layout->columns[i].type, rows, arena);

		store_values(keys, layout->columns[i].offset, &key);
		if (key.nulls && layout->column_count > 1)
			store_nulls(layout, keys, i, key.nulls);
	}
	return keys;
}

void
group_layout_hash_strings(const GroupLayout *layout, GroupRows keys)
{
	uint32_t hash_word_at = layout->plain_words - 1;
	uint32_t strings = layout->key_strings;

	if (strings == 0)
		return;
	for (uint32_t i = 0; i < keys.count; i++)
	{
		uint64_t *key = group_rows_at(keys, i);
		const StringView *views = (const StringView *) (key + hash_word_at + 1);
		const StringView *later =
			(const StringView *) (group_rows_at(keys, MIN(i + PREFETCH_KEYS, keys.count - 1)) +
								  hash_word_at + 1);
		uint64_t nulls = key[hash_word_at];
		uint64_t hash;

		for (uint32_t string = 0; string < strings; string++)
			__builtin_prefetch(string_bytes(&later[string]));
		hash = hash_string(&views[0]) + (nulls >> 8 * NULLS_BYTE_OF_HASH);
		for (uint32_t string = 1; string < strings; string++)
			hash = hash_combine(hash, hash_string(&views[string]));
		for (uint32_t word = 0; word < hash_word_at; word++)
			hash = hash_combine(hash, key[word]);
		key[hash_word_at] = (hash & ~NULLS_IN_HASH) | nulls;
	}
}

void
group_layout_set_originals(const GroupLayout *layout, const Vector *columns, const uint32_t *picks,
						   GroupRows groups, Arena *arena)
{
	for (uint32_t i = 0; i < layout->column_count; i++)
	{
		const KeyColumn *column = &layout->columns[i];
		Vector values;

		if (column->output_offset == column->offset)
			continue;
		values = vector_gather(&columns[i], picks, groups.count, arena);
		values = vector_canonical(&values, column->type, groups.count, arena);
		store_values(groups, column->output_offset, &values);
	}
}

static uint8_t *
load_nulls(const GroupLayout *layout, GroupRows groups, uint32_t column, Arena *arena)
{
	const uint8_t *bits = (const uint8_t *) groups.words + layout->nulls_offset + column / 8;
	uint8_t *nulls = ARENA_NEW(arena, uint8_t, groups.count);
	uint8_t any = 0;

	for (uint32_t i = 0; i < groups.count; i++)
	{
		nulls[i] = (bits[(size_t) i * groups.stride * WORD] >> (column % 8)) & 1;
		any |= nulls[i];
	}
	return any ? nulls : NULL;
}

Vector
group_layout_unpack(const GroupLayout *layout, uint32_t column, GroupRows groups, Arena *arena)
{
	const KeyColumn *key = &layout->columns[column];
	Vector result = vector_create(key->type, groups.count, arena);

	copy_values(result.values, width_of(key), (const char *) groups.words + key->output_offset,
				groups.stride * WORD, groups.count, width_of(key));
	if (layout->column_count > 1)
		result.nulls = load_nulls(layout, groups, column, arena);
	return result;
}
