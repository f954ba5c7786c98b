/*
 * group_layout.h
 *		How a group is laid out in memory: its key, then its states.
 *
 * A key is whole words, so it is compared and hashed without regard to its
 * columns:
 *
 *	fixed-width columns and a bit per column for NULL, packed
 *	if there are string columns: the key's hash, then their views
 *
 * Where there is a hash, up to eight NULL bits replace one of its bytes.
 *
 * After the key come the original values of the columns whose equality is not
 * bitwise.  A key of one column has no NULL bit, which would cost it a word:
 * its NULL group is held apart, as is the one group of an aggregate with no key.
 */
#ifndef DRILL_GROUP_LAYOUT_H
#define DRILL_GROUP_LAYOUT_H

#include "operator/aggregate/function.h"
#include "vector/hash.h"

typedef struct KeyColumn
{
	DataType type;
	uint32_t offset;
	uint32_t output_offset; /* of the original value, if that is kept; else offset */
} KeyColumn;

typedef struct GroupLayout
{
	KeyColumn *columns;
	uint32_t column_count;
	uint32_t nulls_offset;

	uint32_t plain_words; /* those before the views, the hash among them */
	uint32_t key_words;
	bool keeps_originals;

	/* Where a group has views: those of the key, then of originals, then of StateStrings. */
	uint32_t *string_offsets;
	uint32_t key_strings;
	uint32_t first_state_string;
	uint32_t strings;

	Accumulator *accumulators;
	uint32_t *state_offsets;
	uint32_t accumulator_count;
	bool collects; /* some call has a Collection */

	uint32_t words; /* of a whole group */
} GroupLayout;

/* Keys or whole groups, one after another. */
typedef struct GroupRows
{
	uint64_t *words;
	uint32_t stride; /* in words */
	uint32_t count;
} GroupRows;

typedef bool (*GroupSink)(void *argument, GroupRows groups, Error *err);

MUST_CHECK bool group_layout_create(GroupLayout *layout, const Operator *self,
									const Operator *input, Error *err);

/* Packs rows into keys, which borrow their strings and are not hashed yet. */
GroupRows group_layout_pack(const GroupLayout *layout, const Vector *columns, uint32_t rows,
							Arena *arena);

/* Fills in the hashes of packed keys that have a word for it. */
void group_layout_hash_strings(const GroupLayout *layout, GroupRows keys);

/* Sets the originals of new groups, from one row each.  They borrow their strings. */
void group_layout_set_originals(const GroupLayout *layout, const Vector *columns,
								const uint32_t *picks, GroupRows groups, Arena *arena);

/* One key column of at most BATCH_ROWS groups.  It borrows their strings. */
Vector group_layout_unpack(const GroupLayout *layout, uint32_t column, GroupRows groups,
						   Arena *arena);

static inline uint64_t *
group_rows_at(GroupRows rows, uint32_t i)
{
	return rows.words + (size_t) i * rows.stride;
}

static inline GroupRows
group_rows_slice(GroupRows rows, uint32_t first, uint32_t most)
{
	return (GroupRows){group_rows_at(rows, first), rows.stride, MIN(rows.count - first, most)};
}

static inline States
group_layout_states(const GroupLayout *layout, uint32_t accumulator, GroupRows groups)
{
	return (States){(char *) groups.words + layout->state_offsets[accumulator],
					groups.stride * sizeof(uint64_t)};
}

static inline StringView *
group_layout_string(const GroupLayout *layout, uint64_t *group, uint32_t string)
{
	return (StringView *) ((char *) group + layout->string_offsets[string]);
}

/* Callers pass constants where they can. */
static ALWAYS_INLINE uint64_t
group_key_hash(const uint64_t *key, uint32_t plain_words, bool has_strings)
{
	uint64_t hash;

	if (has_strings)
		return key[plain_words - 1];
	hash = hash_word(key[0]);
	for (uint32_t word = 1; word < plain_words; word++)
		hash = hash_combine(hash, key[word]);
	return hash;
}

static ALWAYS_INLINE bool
group_words_equal(const uint64_t *a, const uint64_t *b, uint32_t words)
{
	uint64_t difference = 0;

	for (uint32_t word = 0; word < words; word++)
		difference |= a[word] ^ b[word];
	return difference == 0;
}

/* Faster than a call of memcpy for so few words.  May copy up to three more. */
static ALWAYS_INLINE void
group_words_copy(uint64_t *restrict to, const uint64_t *restrict from, uint32_t words)
{
	memcpy(to, from, 4 * sizeof *to);
	for (uint32_t word = 4; word < words; word += 4)
		memcpy(to + word, from + word, 4 * sizeof *to);
}

#define GROUP_COPY_SLACK (3 * sizeof(uint64_t))

#endif
