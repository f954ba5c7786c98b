/*
 * replay.c
 *		Batches single rows for a plain aggregate.
 */
#include "operator/aggregate/replay.h"

#define REPLAY_ROWS 512

Replay
replay_start(const Accumulator *plain, const Finish *finish)
{
	size_t state_bytes = finish->count * plain->state_size;
	Replay replay = {
		.plain = plain,
		.finish = finish,
		.states = {memset(arena_take(finish->scratch, state_bytes), 0, state_bytes),
				   plain->state_size},
		.scratch.memory = finish->scratch->memory,
		.groups = ARENA_NEW(finish->scratch, uint32_t, REPLAY_ROWS),
	};

	for (size_t i = 0; i < plain->call->n_args; i++)
	{
		replay.args[i] = vector_create(plain->arg_types[i], REPLAY_ROWS, finish->scratch);
		replay.args[i].nulls = ARENA_NEW(finish->scratch, uint8_t, REPLAY_ROWS);
	}
	return replay;
}

static bool
flush(Replay *replay, Error *err)
{
	Batch batch = {replay->rows, replay->args};

	replay->rows = 0;
	arena_reset(&replay->scratch);
	TRY(fragment_check(replay->plain->fragment, err));
	return accumulator_update_args(replay->plain, replay->states, &batch, replay->groups,
								   (StateArenas){replay->finish->scratch, &replay->scratch}, err);
}

bool
replay_row(Replay *replay, uint32_t group, const Cell *args, const uint8_t *nulls, Error *err)
{
	for (size_t i = 0; i < replay->plain->call->n_args; i++)
	{
		finish_store(&replay->args[i], replay->rows, &args[i]);
		replay->args[i].nulls[replay->rows] = nulls[i];
	}
	replay->groups[replay->rows++] = group;
	return replay->rows < REPLAY_ROWS || flush(replay, err);
}

bool
replay_finish(Replay *replay, Vector *out, Error *err)
{
	if (replay->rows > 0)
		TRY(flush(replay, err));
	return accumulator_finish(replay->plain, replay->states, replay->finish->count,
							  replay->finish->scratch, out, err);
}

void
replay_free(Replay *replay)
{
	arena_free(&replay->scratch);
}
