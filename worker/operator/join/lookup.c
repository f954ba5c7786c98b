/*
 * lookup.c
 *		Finds the first candidate for each row of a left batch.
 */
#include "operator/join/join.h"
#include "vector/vector_kernels.h"

#define NOT_LOOKED_UP UINT32_C(0xfefefefe)

/* Clearing what is remembered of a larger dictionary could cost more than it saves. */
#define MOST_ENTRIES (1 << 17)

/* Against a pair whose right side is a constant. */
#define GATHERED_PAIR_COST 4

Vector *
join_left_keys(const Join *join, const Batch *left, Arena *arena)
{
	Vector *keys = ARENA_NEW(arena, Vector, join->plan->n_keys);

	for (size_t i = 0; i < join->plan->n_keys; i++)
	{
		uint32_t column = join->plan->keys[i]->left;

		keys[i] = vector_as_key(&left->columns[column], join->types[column], left->rows, arena);
	}
	return keys;
}

/* Looks up the entries that the batch is the first to use. */
static void
look_up_new_entries(const Join *join, JoinLane *lane, const Vector *key, uint32_t *heads)
{
	uint32_t codes[BATCH_ROWS];
	Vector entries = *key;
	uint32_t count = 0;

	for (uint32_t row = 0; row < lane->input.rows; row++)
		if (heads[key->codes[row]] == NOT_LOOKED_UP && !vector_is_null(key, row))
		{
			heads[key->codes[row]] = NO_ROW;
			codes[count++] = key->codes[row];
		}
	if (count == 0)
		return;

	entries.codes = codes;
	entries.nulls = NULL;
	entries = vector_as_key(&entries, join->table_types[0], count, &lane->batch_arena);
	count = join_index_find(&join->index, &entries, count, &lane->batch_arena, lane->walkers,
							lane->candidates);
	for (uint32_t i = 0; i < count; i++)
		heads[codes[lane->walkers[i]]] = lane->candidates[i];
}

static bool
look_up_by_entry(const Join *join, JoinLane *lane, const Vector *key, Error *err)
{
	EntryMatches *entries = &lane->entries;
	uint32_t *heads;
	uint32_t count = 0;

	if (entries->dictionary_id != key->dictionary_id)
	{
		TRY(buffer_reserve(&entries->heads, key->dictionary_size * sizeof *heads, err));
		memset(entries->heads.data, NOT_LOOKED_UP & 0xff, key->dictionary_size * sizeof *heads);
		entries->dictionary_id = key->dictionary_id;
	}
	heads = (uint32_t *) entries->heads.data;
	look_up_new_entries(join, lane, key, heads);

	for (uint32_t row = 0; row < lane->input.rows; row++)
	{
		uint32_t head = heads[key->codes[row]];

		lane->walkers[count] = row;
		lane->candidates[count] = head;
		count += (head != NO_ROW) & !(key->nulls && key->nulls[row]);
	}
	lane->walker_count = count;
	return true;
}

/* The only key, if it is a dictionary whose entries are worth remembering. */
static const Vector *
dictionary_key(const Join *join, const JoinLane *lane)
{
	const Vector *key = &lane->input.columns[join->plan->keys[0]->left];

	if (join->plan->n_keys > 1 || join->index.bitmap.bits || key->form != VECTOR_DICTIONARY ||
		key->dictionary_id == 0 || key->dictionary_size > MOST_ENTRIES ||
		(key->nulls && join->nulls_match[0]))
		return NULL;
	return key;
}

static bool
look_up_ranges(const Join *join, JoinLane *lane)
{
	uint32_t rows = lane->input.rows;
	RangeMatches ranges;

	TRY(range_index_find(join->range_index, lane->number, &lane->input, &lane->batch_arena,
						 &ranges));
	if (!join_stops_at_first_match(join) &&
		ranges.total > (uint64_t) rows * join->table.rows / GATHERED_PAIR_COST)
		return false;
	lane->ranges = ranges;
	lane->candidates = ARENA_NEW(&lane->batch_arena, uint32_t, rows);
	for (uint32_t row = 0; row < rows; row++)
	{
		lane->walkers[lane->walker_count] = row;
		lane->candidates[lane->walker_count] = ranges.starts[row];
		lane->walker_count += ranges.starts[row] < ranges.ends[row];
	}
	return true;
}

static void
walk_whole_table(JoinLane *lane)
{
	lane->walker_count = lane->input.rows;
	for (uint32_t row = 0, rows = lane->input.rows; row < rows; row++)
		lane->walkers[row] = row;
	lane->candidates = NULL;
	lane->shared_candidate = 0;
	lane->ranges.rows = NULL;
}

bool
join_look_up(const Join *join, JoinLane *lane, Error *err)
{
	uint32_t rows = lane->input.rows;
	const Vector *dictionary;

	lane->walker_count = 0;
	if (join->table.rows == 0)
		return true;
	lane->walkers = ARENA_NEW(&lane->batch_arena, uint32_t, rows + SELECT_SLACK);
	if (join->plan->n_keys == 0)
	{
		if (!join->range_index || !look_up_ranges(join, lane))
			walk_whole_table(lane);
		return true;
	}

	lane->candidates = ARENA_NEW(&lane->batch_arena, uint32_t, rows + SELECT_SLACK);
	dictionary = dictionary_key(join, lane);
	if (dictionary)
		return look_up_by_entry(join, lane, dictionary, err);
	lane->walker_count =
		join_index_find(&join->index, join_left_keys(join, &lane->input, &lane->batch_arena), rows,
						&lane->batch_arena, lane->walkers, lane->candidates);
	return true;
}
