/*
 * feed.h
 *		Brings a scan's rows from the source, in chunks that any lane can decode.
 *
 * Each connection has a thread of its own, since libpq blocks in places, such
 * as looking up a name or sending a cancel.  Nothing ever waits for those
 * threads: when the scan ends they are told, and clean up after it has gone.
 */
#ifndef DRILL_POSTGRES_FEED_H
#define DRILL_POSTGRES_FEED_H

#include "format/postgres/ranges.h"

/* From 1 to BATCH_ROWS rows, as COPY sends them. */
typedef struct CopyChunk
{
	struct CopyChunk *next;
	uint32_t rows;
	size_t size;
	char bytes[];
} CopyChunk;

typedef struct FeedSetup
{
	const Drill__Scan *scan;
	RemoteQuery query;

	/* Chunks are charged to it, and the feed stops when it is destroyed. */
	Memory *memory;

	/* These are called on the feed's threads, and never once it has stopped. */
	void (*wake)(void *argument);
	void (*count)(void *argument, const char *name, uint64_t amount);
	void (*advance)(void *argument, double share);
	void *argument;
} FeedSetup;

typedef struct Feed Feed;

MUST_CHECK bool feed_start(const FeedSetup *setup, Feed **out, Error *err);

/*
 * Never waits.  The caller frees the chunk.  With none, either *is_done is set,
 * or wake will be called.
 */
MUST_CHECK bool feed_take(Feed *feed, CopyChunk **out, bool *is_done, Error *err);

#endif
