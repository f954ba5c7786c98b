/*
 * spool.h
 *		Moves the frames of an inbox that never holds its senders back to disk.
 *
 * Frames arrive under the switchboard's lock, often on the sockets' thread, so a
 * task of the pool writes them.  Meanwhile the senders get no credit.  They wait
 * for the disk, but never for the receiver.
 */
#ifndef DRILL_SPOOL_H
#define DRILL_SPOOL_H

#include "operator/exchange/stream.h"

/* These three need the lock. */

/* Notes that a frame was queued.  False if its credit has to wait for the disk. */
bool spool_add(Inbox *inbox);

/*
 * Frames on disk are older than those in the queues, so they go first.  With
 * PROGRESS_MORE the caller must load *block, and with PROGRESS_DONE there is none.
 */
Progress spool_claim(Inbox *inbox, size_t *block);

/* For an inbox that will not be read again. */
void spool_close(Inbox *inbox);

/* Returns a frame with one reference, or null. */
MUST_CHECK Frame *spool_load(Inbox *inbox, size_t block, Error *err);

#endif
