/*
 * statistics.h
 *		Gives PostgreSQL's planner statistics made of the files' own metadata.
 */
#ifndef DRILL_STATISTICS_H
#define DRILL_STATISTICS_H

/* From now on, for each column that ANALYZE has not seen of a table that has been estimated. */
extern void statistics_offer_to_planner(void);

#endif
