/*
 * inspection.h
 *		One InspectRequest while it is being answered.
 */
#ifndef DRILL_INSPECTION_H
#define DRILL_INSPECTION_H

#include <stdatomic.h>

#include "base/pool.h"
#include "operator/inspect.h"
#include "operator/scan/prune.h"

/* So many more files are visited at once where each takes a round trip. */
#define INSPECTION_REMOTE_FILES 30

typedef struct Inspection
{
	const Drill__InspectRequest *request;
	Table table;
	InspectCaller caller;
	_Atomic uint64_t bytes_read;
	_Atomic uint64_t reported_at;
	Listing listing;
	bool finds_nothing; /* it has failed only because there is nothing at the path */
	Arena arena;		/* for the reply; not for use while files are being visited */
	Drill__InspectReply *reply;
} Inspection;

/* Sets inspection->listing.  sample_size is as in ListingRules. */
MUST_CHECK bool inspection_list(Inspection *inspection, size_t sample_size, Error *err);

MUST_CHECK bool inspection_check(const Inspection *inspection, Error *err);

/* Opens a listed file, until memory is destroyed, and has its format describe it. */
MUST_CHECK bool inspection_describe(const Inspection *inspection, size_t position, bool infer,
									Memory *memory, const File **file, const Format **format,
									FileFacts *facts, Error *err);

/* pool_for_each, for a body that opens files. */
MUST_CHECK static inline bool
inspection_for_each(const Inspection *inspection, size_t count,
					bool (*body)(void *argument, size_t i, Error *err), void *argument, Error *err)
{
	size_t more =
		folder_path_is_remote(inspection->table.message->path) ? INSPECTION_REMOTE_FILES : 0;

	return pool_for_each_wide(count, pool_threads() + more, body, argument, err);
}

/* One for each InspectKind. */
MUST_CHECK bool inspect_files(Inspection *inspection, Error *err);
MUST_CHECK bool inspect_estimate(Inspection *inspection, Error *err);
MUST_CHECK bool inspect_columns(Inspection *inspection, Error *err);
MUST_CHECK bool inspect_fields(Inspection *inspection, Error *err);
MUST_CHECK bool inspect_united_fields(Inspection *inspection, Error *err);
MUST_CHECK bool inspect_tables(Inspection *inspection, Error *err);

#endif
