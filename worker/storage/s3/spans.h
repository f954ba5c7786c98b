/*
 * spans.h
 *		The ranges of an open object that are in memory, or on their way.
 *
 * Reads are served from what was fetched for them ahead of time.  A read that
 * nobody foresaw asks for its bytes then, and for more if it seems to be one
 * of a series.  Any thread may call these.
 */
#ifndef DRILL_S3_SPANS_H
#define DRILL_S3_SPANS_H

#include "storage/s3/object.h"

typedef struct Spans Spans;

/* They last until memory is destroyed, as the object must. */
Spans *spans_create(const Object *object, Memory *memory);

/* As the functions of file.h. */
MUST_CHECK bool spans_read(Spans *spans, uint64_t offset, size_t size, void *out, Error *err);
FileLoan spans_lend(Spans *spans, ByteRange range);
Fetch *spans_fetch(Spans *spans, const ByteRange *ranges, size_t count, Waker waker,
				   Memory *holder);

#endif
