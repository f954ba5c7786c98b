/*
 * minors.h
 *		Builds the message of each minor fragment that runs on a worker.
 */
#ifndef DRILL_MINORS_H
#define DRILL_MINORS_H

#include "foreman/wiring.h"

/*
 * Returns a List of PlanFragments for each endpoint.  It asks the plan's roster about files.
 * *comparisons gets Surveys that the messages do not depend on, to run before any row is taken.
 */
extern List **minors_create(const Wiring *wiring, const ExecutionSetup *setup, List **comparisons);

#endif
