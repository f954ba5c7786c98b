/*
 * receiver.h
 *		What the unordered and the merging receiver share.
 */
#ifndef DRILL_RECEIVER_H
#define DRILL_RECEIVER_H

#include "operator/exchange/stream.h"
#include "proto/batch.h"

/* Reads the batches of one source, or of whichever has some. */
typedef struct InboxReader
{
	Operator *owner;
	Inbox *inbox;
	size_t source;
	Frame *frame;
	FrameReader decoder;
	Arena arena; /* reset with each batch */
} LANE_ALIGNED InboxReader;

/* The reader must be in the operator's memory. */
void inbox_reader_open(InboxReader *reader, Operator *self, Inbox *inbox, size_t source);

/* A batch has at least one row, and lasts until the next call. */
MUST_CHECK Progress inbox_reader_next(InboxReader *reader, Batch *out, Error *err);

/*
 * Closes the receivers of a tree that no lane will call again.  A sender that waits for one of
 * them feeds no other minor fragment, so whoever goes on to another input must call this.
 */
void receivers_close(const Operator *tree);

MUST_CHECK bool merge_create(Operator *self, Inbox *inbox, Error *err);

#endif
