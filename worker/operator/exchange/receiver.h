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

MUST_CHECK bool merge_create(Operator *self, Inbox *inbox, Error *err);

#endif
