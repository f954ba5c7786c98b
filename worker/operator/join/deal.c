/*
 * deal.c
 *		Chooses the part on disk for each row of a join's input.
 */
#include "operator/join/spill.h"
#include "vector/hash.h"

bool
join_can_hash(const Join *join)
{
	/* With one key, a null-aware mark needs to know only whether any right key is NULL. */
	return join->plan->null_aware ? join->plan->n_keys == 1 : join->plan->n_keys > 0;
}

void
join_deal_init(Deal *deal, const Operator *self, uint32_t depth, uint32_t count)
{
	deal->depth = depth;
	deal->count = count;
	for (uint32_t i = 0; i < count; i++)
	{
		deal->parts[JOIN_LEFT][i] = spilled_part_create(self->memory);
		deal->parts[JOIN_RIGHT][i] = spilled_part_create(self->memory);
	}
}

RowDealer *
join_deal_open(const Deal *deal, const Operator *self, JoinSide side)
{
	const Join *join = self->state;

	if (side == JOIN_LEFT)
		return row_dealer_create(self, join->types, join->left_width, deal->parts[side],
								 deal->count);
	return row_dealer_create(self, join->table_types, join->table_width, deal->parts[side],
							 deal->count);
}

/* Each depth hashes differently, and none as an exchange or a table does. */
static void
place_by_hash(const Deal *deal, const Vector *keys, size_t key_count, uint32_t rows,
			  uint32_t *places)
{
	uint64_t hashes[BATCH_ROWS];
	uint64_t seed = hash_word(deal->depth);

	hash_keys(keys, key_count, rows, hashes);
	for (uint32_t row = 0; row < rows; row++)
		places[row] = hash_partition(hashes[row] ^ seed, deal->count);
}

/* A row that a NULL keeps from matching can go anywhere, so many of them are no skew. */
static void
place_nulls(const Deal *deal, const Join *join, const Vector *keys, uint32_t rows, bool are_wanted,
			uint32_t *places)
{
	for (size_t i = 0; i < join->plan->n_keys; i++)
		for (uint32_t row = 0; keys[i].nulls && !join->nulls_match[i] && row < rows; row++)
			if (keys[i].nulls[row])
				places[row] = are_wanted ? row % deal->count : NO_ROW;
}

static void
drop_if_no_right_rows(const Deal *deal, uint32_t rows, uint32_t *places)
{
	uint64_t empty = 0;

	for (uint32_t i = 0; i < deal->count; i++)
		empty |= (uint64_t) (deal->parts[JOIN_RIGHT][i]->rows == 0) << i;
	for (uint32_t row = 0; empty != 0 && row < rows; row++)
		if (places[row] != NO_ROW && (empty >> places[row] & 1))
			places[row] = NO_ROW;
}

/* Removes the rows whose place is NO_ROW. */
static Batch
keep_placed(const Batch *batch, uint32_t width, uint32_t *places, Arena *scratch)
{
	uint32_t *picks = ARENA_NEW(scratch, uint32_t, batch->rows);
	Batch kept = {0, ARENA_NEW(scratch, Vector, width)};

	for (uint32_t row = 0; row < batch->rows; row++)
	{
		uint32_t place = places[row];

		picks[kept.rows] = row;
		places[kept.rows] = place;
		kept.rows += place != NO_ROW;
	}
	if (kept.rows == batch->rows)
		return *batch;
	for (uint32_t i = 0; i < width && kept.rows > 0; i++)
		kept.columns[i] = vector_gather(&batch->columns[i], picks, kept.rows, scratch);
	return kept;
}

bool
join_deal_batch(const Deal *deal, const Join *join, JoinSide side, const Batch *batch,
				RowDealer *dealer, Arena *scratch, Error *err)
{
	bool is_left = side == JOIN_LEFT;
	bool wants_unmatched = leftovers_have_unmatched(is_left ? join->rules.left : join->rules.right);
	uint32_t *places = ARENA_NEW(scratch, uint32_t, batch->rows);
	const Vector *keys;
	Batch kept;

	if (!join_can_hash(join))
		return row_dealer_add(dealer, batch, memset(places, 0, batch->rows * sizeof *places), err);

	keys = is_left ? join_left_keys(join, batch, scratch) : batch->columns;
	place_by_hash(deal, keys, join->plan->n_keys, batch->rows, places);
	place_nulls(deal, join, keys, batch->rows, wants_unmatched, places);
	if (is_left && !wants_unmatched)
		drop_if_no_right_rows(deal, batch->rows, places);
	kept = keep_placed(batch, is_left ? join->left_width : join->table_width, places, scratch);
	return row_dealer_add(dealer, &kept, places, err);
}
