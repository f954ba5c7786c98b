/*
 * verbatim.h
 *		Reads a page that Snappy could not compress straight into its place.
 *
 * Packed dictionary codes are such pages.  The library stores them as one
 * literal per 64 kB, so a page's two sizes give the layout away, and reading
 * the literals one by one spares a copy of it all.
 */
#ifndef DRILL_PARQUET_VERBATIM_H
#define DRILL_PARQUET_VERBATIM_H

#include "format/parquet/bytes.h"
#include "storage/file.h"

/* How many bytes before the output verbatim_read may overwrite. */
#define VERBATIM_LEAD 16

/* What so many bytes take in that layout.  size is not 0. */
uint64_t verbatim_stored_size(uint32_t size);

/* Fills out from the stream at offset, if that turns out to have the layout. */
MUST_CHECK bool verbatim_read(const File *file, uint64_t offset, Bytes out, bool *is_read,
							  Error *err);

#endif
