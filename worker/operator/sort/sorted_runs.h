/*
 * sorted_runs.h
 *		Sorted rows on disk, in runs that are merged as they are read.
 */
#ifndef DRILL_SORTED_RUNS_H
#define DRILL_SORTED_RUNS_H

#include "operator/sort/sort_key.h"
#include "operator/store/spill_run.h"

typedef struct SortedRuns SortedRuns;

/* Only the first limit rows of all are wanted.  They end with the account. */
SortedRuns *sorted_runs_create(RowOrder order, uint64_t limit, Memory *memory);

/* Starts a run, whose frames suit a merge in so much memory. */
SpillWriter sorted_runs_begin(SortedRuns *runs, size_t budget);

/* Adds the run.  Threads may do so at once. */
MUST_CHECK bool sorted_runs_end(SortedRuns *runs, SpillWriter *writer, Error *err);

/*
 * Once all are added: the next rows.  While the runs are too many for the
 * budget, a call merges a batch of some into a longer run, and gives no rows.
 */
MUST_CHECK Progress sorted_runs_next(SortedRuns *runs, size_t budget, Batch *out, Error *err);

/* How many runs there have been, those that merges wrote included. */
size_t sorted_runs_count(const SortedRuns *runs);

#endif
