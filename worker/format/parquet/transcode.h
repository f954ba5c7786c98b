/*
 * transcode.h
 *		Rewrites a page's values from the less common encodings into PLAIN.
 *
 * Picking, skipping and converting are then written once.
 */
#ifndef DRILL_PARQUET_TRANSCODE_H
#define DRILL_PARQUET_TRANSCODE_H

#include "format/parquet/footer.h"

/* A page has at most most values.  The result is in arena. */
MUST_CHECK bool transcode_to_plain(const Leaf *leaf, int64_t encoding, Bytes input, uint32_t most,
								   Arena *arena, Bytes *out, Error *err);

#endif
