/*
 * probe.c
 *		Matches left batches against the table, at most one batch of pairs per call.
 */
#include "base/cancel.h"
#include "operator/fragment.h"
#include "operator/join/join.h"
#include "vector/vector_kernels.h"

/* Lanes stay to share the right side's leftovers only if there are more rows than this. */
#define SHARED_LEFTOVER_ROWS (2 * BATCH_ROWS)

static inline uint32_t
pair_left(const Pairs *pairs, uint32_t i)
{
	return pairs->left ? pairs->left[i] : i;
}

static inline uint32_t
pair_right(const Pairs *pairs, uint32_t i)
{
	return pairs->right ? pairs->right[i] : pairs->only_right;
}

/* Lanes share these flags, and only ever set them. */
static inline bool
flag_is_set(const uint8_t *flags, uint32_t row)
{
	return __atomic_load_n(&flags[row], __ATOMIC_RELAXED);
}

static inline void
flag_set(uint8_t *flags, uint32_t row)
{
	if (!flag_is_set(flags, row))
		__atomic_store_n(&flags[row], 1, __ATOMIC_RELAXED);
}

static void *
take_zeroed(Arena *arena, size_t size)
{
	return memset(arena_take(arena, size), 0, size);
}

static bool
only_flags_right_rows(const Join *join)
{
	return !join->rules.gives_pairs && join->rules.left == LEFTOVERS_NONE;
}

/* With no next, each row follows the one before it.  A chain may be the whole table. */
static inline bool
flag_chain(const Join *join, const uint32_t *next, uint32_t row, Error *err)
{
	uint8_t *flags = join->right_matched;

	for (uint32_t length = 1; row < join->table.rows && !flag_is_set(flags, row); length++)
	{
		if (length % BATCH_ROWS == 0)
			TRY(cancel_check(err));
		flag_set(flags, row);
		row = next ? next[row] : row + 1;
	}
	return true;
}

/* With no conditions, a chain is matched as a whole, and by the first row to reach it. */
static bool
flag_whole_chains(const Join *join, JoinLane *lane, Error *err)
{
	const uint32_t *next = join->index.next;
	uint8_t *flags = join->right_matched;

	if (join->plan->n_keys == 0)
		TRY(flag_chain(join, NULL, 0, err));
	else if (!next)
		for (uint32_t i = 0; i < lane->walker_count; i++)
			__atomic_store_n(&flags[lane->candidates[i]], 1, __ATOMIC_RELAXED);
	else
		for (uint32_t i = 0; i < lane->walker_count; i++)
			TRY(flag_chain(join, next, lane->candidates[i], err));
	lane->walker_count = 0;
	return true;
}

static void
drop_flagged_pairs(const Join *join, JoinLane *lane, Pairs *pairs)
{
	uint32_t *picks = ARENA_NEW(&lane->step_arena, uint32_t, pairs->count);
	uint32_t count = 0;

	for (uint32_t i = 0; i < pairs->count; i++)
	{
		picks[count] = i;
		count += !flag_is_set(join->right_matched, pair_right(pairs, i));
	}
	join_pairs_narrow(pairs, picks, count, &lane->step_arena);
}

static bool
apply_conditions(const Join *join, JoinLane *lane, Pairs *pairs, Error *err)
{
	const uint32_t *picks;
	uint32_t count;
	Batch batch;

	if (only_flags_right_rows(join))
		drop_flagged_pairs(join, lane, pairs);
	if (pairs->count == 0)
		return true;
	batch = join_pairs_for_program(join, lane, pairs, join->conditions);
	TRY(program_select(join->conditions, lane->number, &batch, &picks, &count, err));
	join_pairs_narrow(pairs, picks, count, &lane->step_arena);
	return true;
}

static bool
apply_test(const Join *join, JoinLane *lane, const Pairs *pairs, Error *err)
{
	Batch batch = join_pairs_for_program(join, lane, pairs, join->test);
	Vector result;

	TRY(program_run(join->test, lane->number, &batch, &result, err));
	result = vector_flatten(&result, pairs->count, &lane->step_arena);
	for (uint32_t i = 0; i < pairs->count; i++)
	{
		uint8_t is_null = vector_is_null(&result, i);

		lane->unknown[pair_left(pairs, i)] |= is_null;
		lane->matched[pair_left(pairs, i)] |= ((const uint8_t *) result.values)[i] && !is_null;
	}
	return true;
}

bool
join_fail_on_second_partner(Error *err)
{
	return error_set(err, ERROR_CARDINALITY,
					 "more than one row returned by a subquery used as an expression");
}

static bool
note_partners(JoinLane *lane, Pairs pairs, Error *err)
{
	uint8_t *matched = lane->matched;
	uint32_t *partners = lane->partners;
	uint8_t again = 0;

	for (uint32_t i = 0; i < pairs.count; i++)
	{
		uint32_t row = pair_left(&pairs, i);

		again |= matched[row];
		matched[row] = 1;
		partners[row] = pair_right(&pairs, i);
	}
	return !again || join_fail_on_second_partner(err);
}

static bool
note_matches(const Join *join, JoinLane *lane, Pairs pairs, Error *err)
{
	uint8_t *matched = lane->matched;
	uint8_t *right_matched = join->right_matched;

	if (pairs.count == 0)
		return true;
	if (join->test)
		return apply_test(join, lane, &pairs, err);
	for (uint32_t i = 0; right_matched && i < pairs.count; i++)
		flag_set(right_matched, pair_right(&pairs, i));
	if (join->rules.left == LEFTOVERS_PARTNERED)
		return note_partners(lane, pairs, err);
	for (uint32_t i = 0; matched && i < pairs.count; i++)
		matched[pair_left(&pairs, i)] = 1;
	return true;
}

static bool
match_some(const Join *join, JoinLane *lane, Batch *out, Error *err)
{
	Pairs pairs;

	if (only_flags_right_rows(join) && !join->conditions)
		return flag_whole_chains(join, lane, err);
	pairs = join_take_pairs(join, lane);
	if (join->conditions)
		TRY(apply_conditions(join, lane, &pairs, err));
	TRY(note_matches(join, lane, pairs, err));
	if (join->rules.gives_pairs)
		*out = join_pairs_for_output(join, lane, &pairs);
	else if (join_stops_at_first_match(join) && pairs.count > 0)
		join_drop_matched_walkers(lane);
	return true;
}

static uint8_t *
negated(const uint8_t *flags, uint32_t count, Arena *arena)
{
	uint8_t *out = ARENA_NEW(arena, uint8_t, count);

	/* Eight at a time; both arrays have slack. */
	for (uint32_t i = 0; i < count; i += sizeof(uint64_t))
	{
		uint64_t word;

		memcpy(&word, flags + i, sizeof word);
		word ^= UINT64_C(0x0101010101010101);
		memcpy(out + i, &word, MIN(sizeof word, count - i));
	}
	return out;
}

static uint32_t *
list_leftovers(Leftovers wanted, const uint8_t *matched, uint32_t *count, Arena *arena)
{
	uint32_t *rows = ARENA_NEW(arena, uint32_t, *count + SELECT_SLACK);

	*count = vector_kernels()->select(
		wanted == LEFTOVERS_MATCHED ? matched : negated(matched, *count, arena), *count, rows);
	return rows;
}

static bool
give_left_rows(const Operator *self, JoinLane *lane, Batch *out, Error *err)
{
	const Join *join = self->state;
	uint32_t rows = lane->input.rows;
	Pairs pairs = {.count = rows, .no_right = true};

	if (join->rules.left == LEFTOVERS_PARTNERED)
	{
		pairs.right = lane->partners;
		pairs.no_right = !memchr(lane->matched, 1, rows);
		if (memchr(lane->matched, 0, rows))
			pairs.unmatched = negated(lane->matched, rows, &lane->step_arena);
	}
	else if (join->rules.left != LEFTOVERS_MARKED)
	{
		pairs.left =
			list_leftovers(join->rules.left, lane->matched, &pairs.count, &lane->step_arena);
		if (pairs.count == rows)
			pairs.left = NULL;
	}
	else if (join->plan->null_aware)
		TRY(join_mark_unknown(self, lane, err));
	else
		for (uint32_t row = 0; lane->unknown && row < rows; row++)
			lane->unknown[row] &= !lane->matched[row];
	if (join->is_block)
		TRY(join_pass_settle(join->pass, &pairs, err));
	*out = join_pairs_for_output(join, lane, &pairs);
	return true;
}

static Progress
give_right_rows(Join *join, JoinLane *lane, Batch *out)
{
	Pairs pairs = {.no_left = true};
	uint32_t *rows;
	size_t first;

	if (join->probing_lanes > 0)
		return join->table.rows > SHARED_LEFTOVER_ROWS ? PROGRESS_WAIT : PROGRESS_DONE;
	first = atomic_fetch_add(&join->next_right_row, BATCH_ROWS);
	if (first >= join->table.rows)
		return PROGRESS_DONE;

	pairs.count = MIN(join->table.rows - first, BATCH_ROWS);
	pairs.right = rows = list_leftovers(join->rules.right, join->right_matched + first,
										&pairs.count, &lane->step_arena);
	for (uint32_t i = 0; i < pairs.count; i++)
		rows[i] += first;
	*out = join_pairs_for_output(join, lane, &pairs);
	return PROGRESS_MORE;
}

/* Where each left row has one sure answer that the lookup gives, there is nothing to note. */
static bool
answer_at_once(const Join *join, JoinLane *lane, Batch *out, Error *err)
{
	const JoinRules *rules = &join->rules;
	Pairs pairs = {.count = lane->input.rows};

	if (join->plan->n_keys == 0 && join->table.rows == 1 && !join->conditions && !join->is_block &&
		rules->right == LEFTOVERS_NONE &&
		(rules->gives_pairs || rules->left == LEFTOVERS_PARTNERED))
	{
		*out = join_pairs_for_output(join, lane, &pairs);
		return true;
	}

	TRY(join_look_up(join, lane, err));
	if (join->index.existence_only && rules->left == LEFTOVERS_MATCHED && !join->is_block)
	{
		pairs = join_pairs_of_walkers(lane);
		pairs.no_right = true;
		*out = join_pairs_for_output(join, lane, &pairs);
	}
	else
		lane->stage = STAGE_MATCH;
	return true;
}

static bool
start_batch(const Join *join, JoinLane *lane, Batch *out, Error *err)
{
	Arena *arena = &lane->batch_arena;
	uint32_t rows = lane->input.rows;

	arena_reset(arena);
	TRY(answer_at_once(join, lane, out, err));
	if (lane->stage != STAGE_MATCH || join->rules.left == LEFTOVERS_NONE)
		return true;
	lane->matched = take_zeroed(arena, rows);
	lane->unknown = join->test ? take_zeroed(arena, rows) : NULL;
	if (join->rules.left == LEFTOVERS_PARTNERED)
		lane->partners = take_zeroed(arena, rows * sizeof *lane->partners);
	if (join->is_block)
		join_pass_recall(join->pass);
	return true;
}

static Progress
fetch_batch(Operator *self, JoinLane *lane, Batch *out, Error *err)
{
	Join *join = self->state;
	Progress progress;

	if (join->table.rows == 0 && !leftovers_have_unmatched(join->rules.left))
		return PROGRESS_DONE;
	progress = join->pass ? join_pass_read_left(join->pass, &lane->input, err)
						  : operator_next(self->inputs[0], lane->number, &lane->input, err);
	if (progress == PROGRESS_MORE && lane->input.rows > 0)
		TRY(start_batch(join, lane, out, err));
	if (progress != PROGRESS_DONE || join->rules.right == LEFTOVERS_NONE)
		return progress;

	lane->stage = STAGE_RIGHT_ROWS;
	if (--join->probing_lanes == 0 && join->table.rows > SHARED_LEFTOVER_ROWS)
		fragment_wake(self->fragment);
	return PROGRESS_MORE;
}

Progress
join_next(Operator *self, int number, Batch *out, Error *err)
{
	Join *join = self->state;
	JoinLane *lane = &join->lanes[number];

	*out = (Batch){0};
	arena_reset(&lane->step_arena);
	if (lane->stage == STAGE_FETCH)
	{
		Progress progress = fetch_batch(self, lane, out, err);

		if (progress != PROGRESS_MORE)
			return progress;
	}
	if (lane->stage == STAGE_MATCH)
	{
		if (lane->walker_count > 0)
			TRY(match_some(join, lane, out, err));
		if (lane->walker_count == 0)
			lane->stage = join->rules.left == LEFTOVERS_NONE ? STAGE_FETCH : STAGE_LEFT_ROWS;
	}
	if (lane->stage == STAGE_LEFT_ROWS && out->rows == 0)
	{
		TRY(give_left_rows(self, lane, out, err));
		lane->stage = STAGE_FETCH;
	}
	return lane->stage == STAGE_RIGHT_ROWS ? give_right_rows(join, lane, out) : PROGRESS_MORE;
}
