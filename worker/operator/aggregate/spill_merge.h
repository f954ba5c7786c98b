/*
 * spill_merge.h
 *		One lane's share of reading spilled groups back, a file at a time.
 */
#ifndef DRILL_AGGREGATE_SPILL_MERGE_H
#define DRILL_AGGREGATE_SPILL_MERGE_H

#include "operator/aggregate/cargo.h"

typedef struct SpillMerge SpillMerge;

/* At most BATCH_ROWS complete groups, which last until the next call. */
typedef struct MergedGroups
{
	GroupRows groups;
	bool is_apart;
	const Cargo *cargo; /* has the states of some calls; may be a null pointer */
} MergedGroups;

/* Lanes share out the spill's files through next_file. */
MUST_CHECK SpillMerge *spill_merge_create(const GroupSpill *spill, atomic_uint *next_file,
										  Error *err);

/* Most calls do a block's work, and give no groups. */
MUST_CHECK Progress spill_merge_next(SpillMerge *merge, MergedGroups *out, Error *err);

/* How many files had too many groups, and were dealt again. */
uint64_t spill_merge_splits(const SpillMerge *merge);

#endif
