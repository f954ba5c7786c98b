/*
 * statistics.h
 *		Estimates a table from what the source's planner knows of it.
 */
#ifndef DRILL_POSTGRES_STATISTICS_H
#define DRILL_POSTGRES_STATISTICS_H

#include "format/postgres/link.h"

/* Sets the reply's rows, bytes and facts. */
MUST_CHECK bool statistics_estimate(Link *link, const Drill__Scan *scan, Arena *arena,
									Drill__InspectReply *reply, Error *err);

#endif
