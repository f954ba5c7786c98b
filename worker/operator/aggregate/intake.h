/*
 * intake.h
 *		One lane's share of an aggregate's input.
 *
 * Rows are aggregated in a table, which grows while all groups seem likely to
 * fit the cache.  When it is full its groups are set aside in partitions.  While the table does not shrink the
 * input enough to pay, rows go past it, straight to the partitions.  Once memory
 * has run short, files take the place of the partitions.
 */
#ifndef DRILL_AGGREGATE_INTAKE_H
#define DRILL_AGGREGATE_INTAKE_H

#include "operator/aggregate/ascent.h"
#include "operator/aggregate/code_map.h"
#include "operator/aggregate/group_spill.h"

typedef struct Intake
{
	const Operator *self;
	const GroupLayout *layout;

	GroupTable table;
	bool has_apart; /* some row has gone to the table's group 0 */
	CodeMap code_map;
	size_t string_bytes;		   /* of the table's keys */
	size_t string_bytes_per_group; /* when the table was last full */
	Arena keep;					   /* what states point to, in an account of its own */
	Arena scratch;
	GroupRuns runs; /* of the rows last looked up, which may be some of a batch's */

	uint32_t most_groups;	 /* in the table */
	uint64_t table_rows;	 /* taken since it was empty, a run of one key counting once */
	uint64_t rows_at_growth; /* these two, when it was last allowed more groups */
	uint32_t groups_at_growth;
	uint64_t bypass_rows; /* still to go past it */
	uint64_t next_bypass_rows;

	PartitionSet partitions; /* made when the first group is set aside */
	uint64_t set_aside;		 /* groups in them */
	uint64_t next_review;	 /* how many there will be when they are next sampled for repeats */
	uint32_t to_compact;	 /* partitions that are still to be rid of repeats */
	GroupTable compactor;
	Ascent ascent;
	GroupWriter *writer; /* null until the lane spills */
} Intake;

/* How large a table may grow: to a share of the last cache.  Tests lower it. */
extern size_t intake_table_bytes;

MUST_CHECK bool intake_create(Intake *intake, const Operator *self, const GroupLayout *layout,
							  Error *err);
MUST_CHECK bool intake_add(Intake *intake, const Batch *batch, Error *err);

/*
 * At the end of the input: moves all groups to the partitions, but for group 0
 * and those that its ascent, given those of all lanes, proves complete.
 */
MUST_CHECK bool intake_finish(Intake *intake, const Ascent *const *ascents, int count, Error *err);

/* What spilling would free, and about how much more it takes to finish in memory. */
size_t intake_held(const Intake *intake);
size_t intake_extra(const Intake *intake);

/* The part of that which is for merging and finishing what states point to. */
size_t intake_extra_for_states(const Intake *intake);

/* Writes out all groups.  From then on, it sets none aside in memory. */
MUST_CHECK bool intake_spill(Intake *intake, GroupSpill *spill, Error *err);

/* In place of intake_finish, if any lane has spilled. */
MUST_CHECK bool intake_finish_spill(Intake *intake, GroupSpill *spill, Error *err);

static inline StateArenas
intake_arenas(Intake *intake)
{
	return (StateArenas){&intake->keep, &intake->scratch};
}

#endif
