/*
 * deal.h
 *		Deals a scan's ranges to the minor fragments: evenly, and much the same way each time.
 */
#ifndef DRILL_DEAL_H
#define DRILL_DEAL_H

#include "catalog/survey.h"
#include "foreman/foreman.h"

/* How long the ranges of a table of so many bytes should be, for a fragment of this width. */
extern uint64 deal_range_bytes(double table_bytes, int width);

/* Returns an array with a share for each minor fragment.  It uses up the survey's ranges. */
extern Drill__FileShare *deal_survey(const Survey *survey, const Cluster *cluster,
									 const MajorFragment *fragment);

#endif
