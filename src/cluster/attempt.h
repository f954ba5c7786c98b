/*
 * attempt.h
 *		Runs work again on the survivors when a worker is lost.
 *
 * A loss is raised as an error and caught here with no subtransaction.  So
 * while work waits for workers, it must hold nothing but memory: no open
 * relation, pin or lightweight lock.  Code that it merely calls between two
 * waits is not concerned, since no other error is caught.
 */
#ifndef DRILL_ATTEMPT_H
#define DRILL_ATTEMPT_H

#include "cluster/roster.h"

typedef void (*AttemptWork)(Roster *roster, void *argument);

/*
 * Runs some of an attempt's work.  False if the attempt is void: the caller
 * frees its memory, calls the roll and starts again.  When the work fails,
 * *obstacle is a sentence that says why it cannot be run again, or null.
 */
extern bool attempt_try(Roster *roster, AttemptWork work, void *argument,
						const char *const *obstacle);

/* All of that, for work that may simply be repeated.  It runs in the caller's memory context. */
extern void attempt_run(const Cluster *cluster, AttemptWork work, void *argument);

#endif
