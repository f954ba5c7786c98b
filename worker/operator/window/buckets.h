/*
 * buckets.h
 *		A window's input, dealt by the hash of its PARTITION BY.
 *
 * A small input, or one with no such keys, stays in one bucket.  If any lane
 * runs short of memory, all rows are dealt again into buckets on disk.
 */
#ifndef DRILL_WINDOW_BUCKETS_H
#define DRILL_WINDOW_BUCKETS_H

#include "operator/window/bucket_reader.h"

typedef struct Buckets Buckets;

/* The order's groups_only keys are the PARTITION BY. */
Buckets *buckets_create(const Operator *owner, RowOrder order);

MUST_CHECK bool buckets_add(Buckets *buckets, int lane, const Batch *batch, Error *err);

/* Each lane calls this after the last rows of all. */
MUST_CHECK bool buckets_settle(Buckets *buckets, int lane, Error *err);

/*
 * Works towards the lane's next run, which it must have closed.  Until that is
 * opened, the run has no rows.  Done when no bucket is left.
 */
MUST_CHECK Progress buckets_next_run(Buckets *buckets, int lane, Run *run, Error *err);

#endif
