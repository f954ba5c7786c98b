/*
 * walk.c
 *		Pairs left rows with their candidates, a batch at a time.
 *
 * All rows of a left batch walk in step, so that their cache misses overlap,
 * and a row drops out as soon as its answer is known.
 */
#include "operator/join/join.h"

/* With no keys, so many left rows make a batch of their own against each right row. */
#define ROWS_FOR_CONSTANTS 256

/* Lets the walkers stand for the pairs, which is right until they next move. */
Pairs
join_pairs_of_walkers(const JoinLane *lane)
{
	return (Pairs){.count = lane->walker_count,
				   .left = lane->walker_count == lane->input.rows ? NULL : lane->walkers};
}

/* Writes each walker and its candidate as a pair, and moves it on. */
static inline void
step_along_chains(const Join *join, JoinLane *lane, uint32_t *restrict left,
				  uint32_t *restrict right)
{
	const uint32_t *next = join->index.next;
	uint32_t *walkers = lane->walkers;
	uint32_t *candidates = lane->candidates;
	size_t count = lane->walker_count;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
	{
		uint32_t walker = left[i] = walkers[i];
		uint32_t candidate = next[right[i] = candidates[i]];

		walkers[kept] = walker;
		candidates[kept] = candidate;
		kept += candidate != NO_ROW;
	}
	lane->walker_count = kept;
}

static uint32_t
take_shared_candidate(const Join *join, JoinLane *lane)
{
	if (lane->shared_candidate + 1 == join->table.rows || join->index.existence_only)
		lane->walker_count = 0;
	return lane->shared_candidate++;
}

/* Takes as many whole steps as fit in a batch. */
static Pairs
take_several_steps(const Join *join, JoinLane *lane)
{
	uint32_t *left = ARENA_NEW(&lane->step_arena, uint32_t, BATCH_ROWS);
	uint32_t *right = ARENA_NEW(&lane->step_arena, uint32_t, BATCH_ROWS);
	bool whole_batch = lane->walker_count == lane->input.rows;
	uint32_t count = 0;

	for (uint32_t step; (step = lane->walker_count) > 0 && count + step <= BATCH_ROWS;
		 count += step)
	{
		if (join->plan->n_keys > 0)
			step_along_chains(join, lane, left + count, right + count);
		else
			for (uint32_t i = 0, candidate = take_shared_candidate(join, lane); i < step; i++)
			{
				left[count + i] = lane->walkers[i];
				right[count + i] = candidate;
			}
	}
	return (Pairs){.count = count,
				   .left = whole_batch && count == lane->input.rows ? NULL : left,
				   .right = right};
}

/* Gives each walker an equal share of the batch. */
static Pairs
take_from_ranges(JoinLane *lane)
{
	uint32_t *left = ARENA_NEW(&lane->step_arena, uint32_t, BATCH_ROWS);
	uint32_t *right = ARENA_NEW(&lane->step_arena, uint32_t, BATCH_ROWS);
	const RangeMatches ranges = lane->ranges;
	uint32_t share = BATCH_ROWS / lane->walker_count;
	uint32_t count = 0;
	uint32_t kept = 0;

	for (uint32_t i = 0; i < lane->walker_count; i++)
	{
		uint32_t row = lane->walkers[i];
		uint32_t place = lane->candidates[i];

		for (uint32_t end = MIN(place + share, ranges.ends[row]); place < end; place++, count++)
		{
			left[count] = row;
			right[count] = ranges.rows[place];
		}
		lane->walkers[kept] = row;
		lane->candidates[kept] = place;
		kept += place < ranges.ends[row];
	}
	lane->walker_count = kept;
	return (Pairs){.count = count, .left = left, .right = right};
}

Pairs
join_take_pairs(const Join *join, JoinLane *lane)
{
	Pairs pairs = join_pairs_of_walkers(lane);

	if (lane->ranges.rows)
		pairs = take_from_ranges(lane);
	else if (join->plan->n_keys > 0 && !join->index.next)
	{
		pairs.right = lane->candidates;
		lane->walker_count = 0;
	}
	else if (join->plan->n_keys == 0 && (pairs.count >= ROWS_FOR_CONSTANTS ||
										 join->table.rows == 1 || join->index.existence_only))
		pairs.only_right = take_shared_candidate(join, lane);
	else
		pairs = take_several_steps(join, lane);
	return pairs;
}

void
join_drop_matched_walkers(JoinLane *lane)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < lane->walker_count; i++)
	{
		uint32_t row = lane->walkers[i];

		lane->walkers[kept] = row;
		if (lane->candidates)
			lane->candidates[kept] = lane->candidates[i];
		kept += !lane->matched[row];
	}
	lane->walker_count = kept;
}
