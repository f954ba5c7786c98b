/*
 * bucket_reader.h
 *		Makes a run of a spilled bucket: in memory if it fits, and else sorted into pages.
 */
#ifndef DRILL_WINDOW_BUCKET_READER_H
#define DRILL_WINDOW_BUCKET_READER_H

#include "operator/sort/row_breaks.h"
#include "operator/sort/row_sorter.h"
#include "operator/store/row_dealer.h"
#include "operator/window/run.h"

/* Zero bytes have no bucket. */
typedef struct BucketReader
{
	const Operator *owner;
	RowOrder order;
	size_t budget;
	Arena scratch;

	SpilledPart *bucket; /* until it has been read */
	SpillReader reader;
	SortKey *total_keys; /* for a merge, which needs partitions in an order too */
	RowSorter *sorter;	 /* has the strings of a run in memory */
	BreakFinder finder;
	RowPages *pages;
} BucketReader;

/* Takes over the bucket.  The order's first keys may be groups_only. */
void bucket_reader_open(BucketReader *reader, const Operator *owner, RowOrder order,
						SpilledPart *bucket, size_t budget);

/* Does a batch's work.  When it is done, it has opened the run. */
MUST_CHECK Progress bucket_reader_step(BucketReader *reader, Run *run, Error *err);

/* After the run has been closed.  Leaves it zero. */
void bucket_reader_close(BucketReader *reader);

#endif
