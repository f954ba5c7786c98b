/*
 * replay.h
 *		Gives rows that were kept back to a plain aggregate, in batches that span groups.
 */
#ifndef DRILL_AGGREGATE_REPLAY_H
#define DRILL_AGGREGATE_REPLAY_H

#include "operator/aggregate/methods.h"

typedef struct Replay
{
	const Accumulator *plain;
	const Finish *finish;
	States states;
	Arena scratch;

	Vector args[ACCUMULATOR_MOST_ARGS];
	uint32_t *groups;
	uint32_t rows;
} Replay;

Replay replay_start(const Accumulator *plain, const Finish *finish);

/* Takes a Cell and a NULL flag for each argument.  Strings must last until the replay ends. */
MUST_CHECK bool replay_row(Replay *replay, uint32_t group, const Cell *args, const uint8_t *nulls,
						   Error *err);

/* The plain aggregate's results, in the scratch arena of the Finish. */
MUST_CHECK bool replay_finish(Replay *replay, Vector *out, Error *err);

void replay_free(Replay *replay);

#endif
