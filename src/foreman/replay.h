/*
 * replay.h
 *		Keeps the rows that an execution has uploaded, for its next attempt.
 *
 * The plans that make them run only once, so no volatile function runs twice.
 * Rows are kept in memory up to work_mem for each upload, and then on disk.
 */
#ifndef DRILL_REPLAY_H
#define DRILL_REPLAY_H

#include "foreman/foreman.h"

typedef struct Replay Replay;

/* Makes the setup fetch its uploads through the result, which is in the current memory context. */
extern Replay *replay_create(ExecutionSetup *setup);

/* Each upload starts again from its first row. */
extern void replay_rewind(Replay *replay);

/* Whether all rows so far have been kept.  They are not if temp_file_limit is near. */
extern bool replay_is_whole(const Replay *replay);

/* There will be no further attempt, so no further rows are kept. */
extern void replay_stop_keeping(Replay *replay);

/* Closes its files. */
extern void replay_end(Replay *replay);

#endif
