/*
 * prune.h
 *		Lists a table's files, leaving out the folders and files whose paths
 *		fail its conditions.
 */
#ifndef DRILL_PRUNE_H
#define DRILL_PRUNE_H

#include "operator/scan/table.h"

/* Fails if the work is no longer wanted. */
typedef struct CancelCheck
{
	bool (*check)(const void *argument, Error *err);
	const void *argument;
} CancelCheck;

typedef struct PrunedListing
{
	Listing listing;
	uint64_t folders_skipped;
	uint64_t files_skipped;
} PrunedListing;

/* The table must be located.  sample_size is as in ListingRules. */
MUST_CHECK bool prune_list_files(const Table *table, size_t sample_size, CancelCheck cancel,
								 PrunedListing *out, Error *err);

#endif
