/*
 * survey.h
 *		Finds a table's files on the workers, and makes sure that none is overlooked.
 */
#ifndef DRILL_SURVEY_H
#define DRILL_SURVEY_H

#include "catalog/placement.h"

typedef struct Survey
{
	Placement placement;
	const Drill__Scan *scan; /* only the files that its conditions leave count */

	/* See InspectRequest.  With 0, shared files are only compared, and the result stays empty. */
	uint64 range_bytes;
	int lister; /* who lists files that all can see: a position in the cluster */

	/* The result.  Holders are positions in the cluster, and a file's ranges share their array. */
	Drill__FileRange *ranges;
	size_t count;
	int64 *newest; /* by position in the cluster; see FileShare */
} Survey;

/*
 * Runs these Surveys together, normally in one round trip.  Raises an error if
 * the workers' files do not fit the placement, or missing workers could hide one.
 */
extern void survey_run(Roster *roster, List *surveys, const Drill__Environment *environment);

/* Raises an error if so many workers are missing that they could hide one of these local files. */
extern void survey_require_members(Roster *roster, Placement placement, const Drill__Scan *scan);

/* Raises an error if all these replies are that there is nothing at the path. */
extern void survey_require_presence(List *replies);

#endif
